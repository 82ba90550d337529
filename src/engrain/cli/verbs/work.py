"""The verbs of the work log."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from engrain.cli import terminal, views
from engrain.cli.terminal import inert, one_line
from engrain.cli.verb import Run, verb, verb_group
from engrain.drafts import write_atomically
from engrain.errors import InvalidInput, StoreError
from engrain.read.work.lines import opening
from engrain.read.work.results import Command, LogEntry, Session
from engrain.reports import Listing

_SAID = 300
_running = click.option("--session", metavar="NAME", help="The session now running.")


@verb
@_running
@click.option("--max-tokens", type=int, default=1000, show_default=True, help="The budget of the block.")
@click.option("--also", metavar="SCOPE", multiple=True, help="Add this scope's standing rules. Repeatable.")
def handoff(run: Run, session: str | None, max_tokens: int, also: tuple[str, ...]) -> None:
    """Print where the last session stopped, and the project's commands and rules."""
    found = run.open().work.handoff(session=session, max_tokens=max_tokens, also=also)
    run.show(found, views.context, empty="Nothing to hand over.")


@verb
@click.argument("path")
@_running
@click.option("--max-tokens", type=int, default=400, show_default=True, help="The budget of the block.")
def file(run: Run, path: str, session: str | None, max_tokens: int) -> None:
    """Print what is known about a file."""
    found = run.open().work.about_file(path, session=session, max_tokens=max_tokens)
    run.show(found, views.context, empty="Nothing is known about that file.")


@verb
@click.argument("line")
@click.option("--error", metavar="TEXT", default="", help="What it printed this time.")
@click.option("--max-tokens", type=int, default=300, show_default=True, help="The budget of the block.")
def command(run: Run, line: str, error: str, max_tokens: int) -> None:
    """Print what made a command pass when it failed before."""
    found = run.open().work.about_command(line, error, max_tokens=max_tokens)
    run.show(found, views.context, empty="No fix is known.")


@verb
@click.option("-n", "--limit", type=int, default=20, show_default=True, help="The most sessions to print.")
@click.option("--cursor", metavar="TEXT", help="Go on from the page before.")
def sessions(run: Run, limit: int, cursor: str | None) -> None:
    """List the conversations and coding sessions, the latest first."""
    page = run.open().work.sessions(limit=limit, cursor=cursor)
    run.show(page, _sessions, empty="No sessions.")
    if page.next:
        terminal.note(f"There are more. Raise --limit, or go on with --cursor={page.next}.")


@verb
@click.argument("session")
def log(run: Run, session: str) -> None:
    """Print each request of a session, and what was done about it."""
    run.show(run.open().work.log(session), _entries)


@verb
@click.argument("name")
@click.option("--to", metavar="FOLDER", type=click.Path(path_type=Path), help="Write FOLDER/NAME/SKILL.md.")
def skill(run: Run, name: str, to: Path | None) -> None:
    """Print a skill that `reflect` suggests as a SKILL.md, or write it."""
    text = run.open().work.skill(name)
    if to is None:
        run.show(text, lambda text: [inert(text.rstrip())])
        return
    target = to.expanduser() / name / "SKILL.md"
    if target.exists():
        raise InvalidInput(f"{target} exists, and may have been edited. Remove it, or choose another folder.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, text.encode())
    except OSError as error:
        raise StoreError(f"Cannot write {target}: {error.strerror}. Choose another folder.") from error
    run.show({"path": str(target)}, lambda _: [f"Wrote {one_line(str(target))}."])


def _sessions(page: Listing[Session]) -> Iterator[str]:
    for session in page.items:
        counts = [views.counted(session.messages, "message"), session.steps and views.counted(session.steps, "step")]
        about = ", ".join(one_line(part) for part in (*counts, session.source, session.folder) if part)
        yield f"{session.last:%Y-%m-%d %H:%M}  {click.style(one_line(session.name), bold=True)}  {about}"
        yield f"    {one_line(session.title)}"


def _entries(entries: Iterable[LogEntry]) -> Iterator[str]:
    for entry in entries:
        if asked := entry.request:
            yield f"{asked.at:%Y-%m-%d %H:%M}  {click.style(one_line(opening(asked.text, _SAID)), bold=True)}"
        yield from (f"    edited {one_line(path)}" for path in entry.files)
        yield from (f"    {one_line(line)}" for each in entry.commands for line in _command(each))
        yield from (f"    to do: {one_line(item)}" for item in entry.open_items)
        if entry.conclusion:
            yield f"    → {one_line(opening(entry.conclusion.text, _SAID))}"


def _command(ran: Command) -> Iterator[str]:
    yield f"$ {ran.text}{' (failed)' if ran.failed else ' (unfinished)' if ran.failed is None else ''}"
    yield from (f"error: {line}" for line in ran.error.split("\n")[:1] if line)
    if ran.commit:
        yield f"committed {ran.commit}"
    if ran.fix:
        changes = ", ".join((*ran.fix.files, *ran.fix.commands))
        yield f"fixed by {changes}" if changes else f"passed as {ran.fix.passed}"


work = verb_group("work", "Read the work log of coding agents.", handoff, file, command, sessions, log, skill)
