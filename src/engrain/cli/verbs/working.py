"""The verbs of the working buffer."""

from functools import partial
from typing import Any

import click

from engrain.cli import arguments, views
from engrain.cli.verb import Run, note_limit, verb, verb_group


@verb
@click.argument("text", nargs=-1)
@click.option("--role", metavar="ROLE", default="user", help="Who said it: user (the default), assistant or tool.")
@click.option("--name", metavar="NAME", help="The speaker's name.")
@click.option("--importance", type=float, metavar="0..1")
def add(run: Run, text: tuple[str, ...], **fields: Any) -> None:
    """Put an item in the buffer."""
    item = arguments.text(text)
    record = run.open(models=True, create=True).working.add(item, **fields)
    run.show(record, lambda record: views.changed("Added", [record]))


@verb
@click.option("-n", "--limit", type=int, help="Only the latest so many.")
def recent(run: Run, limit: int | None) -> None:
    """List the items, oldest first."""
    found = run.open().working.recent(limit)
    run.show(found, views.records, empty="The buffer is empty.")
    note_limit(found, limit)


@verb
@click.argument("query", nargs=-1)
@click.option("-n", "--limit", type=int, default=10, show_default=True, help="The most hits to print.")
def search(run: Run, query: tuple[str, ...], limit: int) -> None:
    """Search the buffer."""
    asked = arguments.text(query)
    hits = run.open(models=True).working.search(asked, limit=limit)
    run.show(hits, views.hits, empty="Nothing found.")
    note_limit(hits, limit)


@verb
def clear(run: Run) -> None:
    """Empty the buffer, promoting what is important."""
    run.show(run.open(models=True).working.clear(), partial(views.changed, "Promoted"), empty="Nothing to promote.")


working = verb_group("working", "Use the short-term buffer.", add, recent, search, clear)
