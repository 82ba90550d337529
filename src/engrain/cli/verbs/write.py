"""The verbs that add, change and remove records."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click

from engrain import inputs
from engrain.api.memory import scope_of
from engrain.cli import arguments, terminal, views
from engrain.cli.group import INCOMPLETE
from engrain.cli.verb import Run, verb
from engrain.inputs import Progress
from engrain.records import Form, Function, Kind, Record, Status

_conversation = arguments.together(
    click.option("--session", metavar="NAME", help="The session of messages that name none."),
    click.option("--embed/--no-embed", default=True, help="Make the vectors now, or leave them to `engrain tend`."),
)
_SOME_STORED = "What was read so far is stored. Run the import again for the rest."
_TEXT_STORED = "All the text is stored. Run the import again, or `engrain tend`, for its vectors and facts."
_fact = arguments.together(
    click.option("--kind", type=click.Choice([kind.value for kind in Kind])),
    click.option("--topic", metavar="NAME", help="What it is about, such as home."),
    click.option("--at", metavar="TIME", help="When it was said."),
    click.option("--importance", type=float, metavar="0..1"),
    click.option("--confidence", type=float, metavar="0..1"),
    click.option("--emotion", metavar="LABEL", help="Such as joy or fear, in place of the estimate."),
    click.option("--expires", metavar="TIME", help="When it stops being recalled."),
    click.option("--pinned/--no-pinned", default=None, help="Mark it as one to keep."),
    arguments.pairs_option("--metadata", "Your own data, for `recall --where`. Repeatable."),
)


@verb
@click.argument("path", required=False, type=click.Path(exists=True, allow_dash=True))
@_conversation
@click.option("--since", metavar="TIME", help="Leave out what was said before then.")
@click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251, if it is detected wrongly.")
@click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2024.")
@click.option("--restore", is_flag=True, help="Let an export bring back a scope erased recursively or elsewhere.")
@click.option("--dry-run", is_flag=True, help="Count what would be added, and store nothing.")
@click.option("--watch", is_flag=True, help="Keep importing what changes, until interrupted.")
def ingest(run: Run, path: str | None, dry_run: bool, watch: bool, **options: Any) -> None:
    """Import chats, notes or another memory: a file, folder or archive, or standard input."""
    if watch:
        if dry_run or path is None or path == "-":
            raise click.UsageError("--watch needs a file or folder, and does not go with --dry-run.")
        from engrain.cli.verbs.watch import keep_in_step

        keep_in_step(run, path, options)
        return
    if path in (None, "-"):
        arguments.require_input(asked=path == "-")
    memory = run.open(expected=False) if dry_run else run.open(models=True, create=True)
    with terminal.progress_bar() as draw, _telling_what_is_stored(draw) as progress:
        report = memory.ingest(path or "-", dry_run=dry_run, progress=draw if dry_run else progress, **options)
    run.show(report, partial(views.stored, dry_run=dry_run))
    if report.unreadable:
        raise click.exceptions.Exit(INCOMPLETE)


@contextmanager
def _telling_what_is_stored(draw: Progress | None) -> Iterator[Progress]:
    """Yields an import's progress, which says when the text can be searched and, if interrupted, what is left."""
    from engrain.sources.ingest import READING

    left, told = "", False

    def progress(stage: str, done: int, total: int | None) -> None:
        nonlocal left, told
        left = _SOME_STORED if stage == READING and done != total else _TEXT_STORED
        if draw and stage != READING and done != total and not told:
            told = True
            terminal.note("All the text is stored, and can be searched by its words while the rest goes on.")
        if draw:
            draw(stage, done, total)

    try:
        yield progress
    except KeyboardInterrupt:
        if left:
            terminal.note(left)
        raise


@verb
@click.option("--undo", metavar="ID", help="Remove what this import added, and revive what it replaced.")
@click.option("-n", "--limit", type=int, default=20, show_default=True, help="The most imports to list.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before undoing.")
def imports(run: Run, undo: str | None, limit: int, yes: bool) -> None:
    """List the imports, with what each read and left out, or undo one."""
    memory = run.open()
    if undo is None:
        page = memory.imports(limit=limit)
        run.show(list(page.items), views.imports, empty="Nothing has been imported.")
        if page.next:
            click.echo("There are more. Raise --limit to list them.", err=True)
        return
    if not yes:
        terminal.confirm(f"Remove all that the import {undo!r} added to the scope {memory.scope!r}?")
    with terminal.progress_bar() as progress:
        removed = memory.undo_import(undo, progress=progress)
    run.show({"removed": removed}, lambda _: [f"Removed {views.counted(removed, 'record')}."])


@verb
@click.argument("text", nargs=-1)
@_conversation
@click.option("--plain", is_flag=True, help="Take the text as one message, even if it looks like JSON.")
@click.option("--role", metavar="ROLE", help="Who said it: user (the default), assistant or tool.")
@click.option("--name", metavar="NAME", help="The speaker's name.")
@click.option("--at", metavar="TIME", help="When it was said.")
@click.option("--id", metavar="ID", help="Your own id for the message.")
@arguments.pairs_option("--metadata", "Your own data, for `recall --where`. Repeatable.")
def retain(run: Run, text: tuple[str, ...], session: str | None, embed: bool, plain: bool, **fields: Any) -> None:
    """Store messages: plain text, JSON or JSON Lines."""
    given = arguments.text(text)
    fields = {name: value for name, value in fields.items() if value is not None}
    messages = None if plain else arguments.messages(given)
    if messages is None:
        messages = [{**fields, "content": inputs.statement(given, "The text")}]
    elif fields:
        click.get_current_context().fail(f"--{min(fields)} is for plain text. In JSON, give it in each message.")
    run.show(run.open(models=True, create=True).retain(messages, session=session, embed=embed), views.stored)


@verb
@click.argument("text", nargs=-1)
@_fact
@click.option("--triple", nargs=3, metavar="SUBJECT PREDICATE VALUE", help="Its structure, if you know it.")
@click.option("--entity", "entities", metavar="NAME", multiple=True, help="A name it speaks of. Repeatable.")
@click.option("--lasting", is_flag=True, default=None, help="It must never fade.")
@click.option("--function", type=click.Choice([each.value for each in Function]), help="What it is for.")
@click.option("--form", type=click.Choice([each.value for each in Form]), help="How it is held.")
@click.option("--resistance", type=float, metavar="0..1", help="For a belief, how hard it is to revise.")
@click.option("--supports", metavar="ID", multiple=True, help="A fact that it is evidence for. Repeatable.")
@click.option("--contradicts", metavar="ID", multiple=True, help="A fact that it is evidence against. Repeatable.")
def remember(run: Run, text: tuple[str, ...], **fields: Any) -> None:
    """Store one fact."""
    fact = arguments.text(text)
    record = run.open(models=True, create=True).remember(fact, **fields)
    run.show(record, lambda record: views.changed(_outcome(record, "Remembered"), [record]))


@verb
@click.argument("id")
@click.argument("text", nargs=-1)
@click.option("--correction", is_flag=True, help="The old wording was never true: keep its dates and conversation.")
@_fact
def update(run: Run, id: str, text: tuple[str, ...], correction: bool, **fields: Any) -> None:
    """Supersede a record with a new version. What is not given is kept."""
    keeps_text = not text and any(value is not None for value in fields.values())
    wording = None if keeps_text else arguments.text(text)
    record = run.open(models=True).update(id, wording, correction=correction, **fields)
    run.show(record, lambda record: views.changed(_outcome(record, "Updated; it is now"), [record]))


@verb
@click.argument("id", required=False)
@click.option("--topic", metavar="NAME", help="Forget every record of this topic.")
@click.option("--also", metavar="SCOPE", multiple=True, help="Look for the id in this scope too. Repeatable.")
def forget(run: Run, id: str | None, topic: str | None, also: tuple[str, ...]) -> None:
    """Archive a record or a topic. `restore` undoes it."""
    gone = run.open().forget(id, topic=topic, also=also)
    run.show(gone, partial(views.changed, "Archived"), empty="Nothing to forget.")


@verb
@click.argument("id")
def restore(run: Run, id: str) -> None:
    """Undo an archiving, a quarantine or a supersession."""
    run.show(run.open().restore(id), lambda record: views.changed(_outcome(record, "Restored"), [record]))


@verb
@click.argument("id", required=False)
@click.option("--versions", is_flag=True, help="Also erase the fact's other versions, and their words.")
@click.option("--along", metavar="ID", multiple=True, help="Erase this record in the same step. Repeatable.")
@click.option("--session", metavar="NAME", multiple=True, help="Erase this session. Repeatable.")
@arguments.where_option("Erase the records whose metadata matches. Repeatable.")
@click.option("--dry-run", is_flag=True, help="List what would go, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before erasing by --session or --where.")
def erase(
    run: Run,
    id: str | None,
    session: tuple[str, ...],
    where: dict[str, Any] | None,
    dry_run: bool,
    yes: bool,
    **taken: Any,
) -> None:
    """Remove a record, a session or all that matches for good, with all that was derived from it."""
    if (id is not None) == bool(session or where) or (id is None and any(taken.values())):
        raise click.UsageError("Give an ID, or else --session or --where. --versions and --along go with an ID.")
    memory = run.open()
    if dry_run and id is not None:
        run.show(memory.preview_erase(id, **taken), views.erasure)
        return
    by_filter = partial(memory.erase_matching, session=session or None, where=where)
    if dry_run:
        run.show(by_filter(dry_run=True), partial(views.changed, "Would erase"), empty="Nothing matches.")
        return
    if id is None and not yes and (due := by_filter(dry_run=True)):
        terminal.confirm(f"Erase {views.counted(len(due), 'record')} of the scope {memory.scope!r} for good?")
    gone = by_filter() if id is None else memory.erase(id, **taken)
    # The text is not shown again: it would outlive the erasure in a scrollback or a log.
    run.show(gone, lambda gone: (f"Erased {record.id}" for record in gone), empty="Nothing matches.")


@verb
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--recursive",
    is_flag=True,
    help="Delete a person: also erase every scope beneath it, and their records wherever a later export is ingested.",
)
def erase_scope(run: Run, yes: bool, recursive: bool) -> None:
    """Remove the whole scope from this store for good."""
    memory = run.open()
    beneath = scope_of(memory).beneath() if recursive else []
    what = f"the scope {memory.scope!r}" + (
        f" with {views.counted(len(beneath), 'scope')} beneath it" if beneath else ""
    )
    if not yes:
        held = sum(memory.scoped(name).stats().records for name in (memory.scope, *beneath))
        terminal.confirm(f"Erase {what} and its {views.counted(held, 'record')} for good?")
    erased = memory.erase_scope(recursive=recursive)
    summary = f"Erased {views.counted(erased, 'record')} of {what}."
    run.show({"scope": memory.scope, "erased": erased}, lambda _: [terminal.one_line(summary)])


def _outcome(record: Record, usual: str) -> str:
    if record.status is Status.DISPUTED:
        return f"{usual} (in a conflict: see engrain conflicts)"
    if record.status is not Status.QUARANTINED:
        return usual
    return f"Quarantined ({', '.join(record.junk_reasons)}). To release it: engrain restore"
