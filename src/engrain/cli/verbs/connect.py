"""The verb that adds Engrain to another program's settings."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from engrain.api.memory import Memory
from engrain.cli import terminal, views
from engrain.cli.group import INCOMPLETE
from engrain.cli.verb import Run, verb
from engrain.cli.verbs.mcp import allowed_folders, require_sdk
from engrain.errors import InvalidInput
from engrain.integrations.connect import history
from engrain.integrations.connect.edits import Change
from engrain.integrations.connect.hosts import HOSTS, edits_for
from engrain.integrations.hooks import health
from engrain.integrations.hooks import hosts as hooked
from engrain.models.hub import as_folder
from engrain.settings import OPENING_OPTIONS, configured

_PASSWORD = re.compile(r"://[^/@]*:[^/]*@|[?&]password=")


@verb
@click.argument("program", type=click.Choice(list(HOSTS)))
@click.option("--undo", is_flag=True, help="Take out what this put in.")
@click.option("--dry-run", is_flag=True, help="Only show the change.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option(
    "--import/--no-import", "past", default=None, help="Whether to import its past sessions. By default, ask."
)
@allowed_folders
def connect(
    run: Run, program: str, undo: bool, dry_run: bool, yes: bool, past: bool | None, folders: tuple[Path, ...]
) -> None:
    """Give another program this memory, by changing its settings."""
    options = [] if undo else list(_store_options(run))
    if not undo:
        require_sdk()
        # A hook fails in silence, so a wrong store or model has to show here.
        run.open(models=True, expected=False)
        Memory(":memory:", **{name: run.options[name] for name in ("embedder", "llm", "reranker")}).close()
    edits = edits_for(program, options, [part for folder in folders for part in ("--allow-folder", str(folder))])
    changes = [change for edit in edits if (change := Change(edit, undo=undo)).after != change.before]
    shown = [{"path": str(change.path), "diff": change.diff()} for change in changes]
    if asks := bool(changes) and not (yes or dry_run):
        click.echo("\n".join(terminal.inert(each["diff"]) for each in shown), err=True)
        terminal.confirm("Make this change?")
    if not dry_run:
        # Worked out afresh, since the program may have written its settings while the question stood.
        for change in [Change(edit, undo=undo) for edit in edits]:
            change.make()
        if program in hooked.HOSTS and changes:
            (health.forget if undo else health.note_connection)(program)
    found = [] if undo or past is False else history.past_sessions(program)
    offer = f"{views.counted(len(found), 'past session')} of {views.counted(history.projects_in(found), 'project')}"
    if found and past is None and not (yes or dry_run) and sys.stdin.isatty():
        past = click.confirm(f"Import {offer}, each into its own project's scope?", default=True, err=True)
    imported = _import(run, found) if found and past and not dry_run else None

    def lines(_: Any) -> Iterator[str]:
        yield from (terminal.inert(each["diff"]) for each in shown if not asks)
        if not changes:
            yield f"Nothing to change: {program} is {'not' if undo else 'already'} connected."
        elif not dry_run:
            yield f"{'Disconnected' if undo else 'Connected'} {program}. Restart it."
            if program == "codex" and not undo:
                yield "Codex runs hooks only once you trust them: type /hooks there."
        if imported is not None:
            for scope, added in imported.added.items():
                yield f"Imported {views.counted(added, 'message')} into {terminal.one_line(scope)}."
        elif found:
            yield f"Found {offer}. `engrain connect {program} --import` imports each into its own project's scope."
        elif past:
            yield "There are no past sessions to import."

    result = {"program": program, "changes": shown, "made": bool(changes) and not dry_run, "past_sessions": len(found)}
    run.show(result | {"imported": imported.added if imported else {}}, lines)
    if imported and imported.unreadable:
        raise click.exceptions.Exit(INCOMPLETE)


def _import(run: Run, found: list[history.PastSession]) -> history.Imported:
    with terminal.progress_bar() as progress:
        imported = history.import_sessions(run.open(models=True, create=True), found, progress)
    for problem in imported.problems:
        terminal.warn(problem)
    return imported


def _store_options(run: Run) -> Iterator[str]:
    """Returns the store, and the options that the other program would not find without our flags and variables."""
    typed = click.get_current_context().params
    from_own_file = configured() if os.environ.get("ENGRAIN_CONFIG") else {}
    for name in OPENING_OPTIONS:
        value = run.options[name]
        named = typed[name] or os.environ.get(f"ENGRAIN_{name.upper()}") or from_own_file.get(name)
        # Even the default store depends on variables, such as XDG_DATA_HOME, that the program may not pass on.
        if not (named or (name == "db" and not _PASSWORD.search(value))):
            continue
        if _PASSWORD.search(value):
            raise InvalidInput(
                f"The {name} holds a password, which does not belong in another program's settings. "
                "Use ~/.pgpass, or set it in config.toml in Engrain's configuration folder."
            )
        if name == "db" and "://" not in value and value != ":memory:":
            value = str(Path(value).expanduser().absolute())
        elif name in ("embedder", "reranker") and value not in ("default", "multilingual", "none"):
            value = str(as_folder(value) or value)
        yield from (f"--{name}", value)
