"""The verbs of the working buffer."""

from functools import partial
from typing import Any

import click

from engrain.cli import arguments, views
from engrain.cli.verb import Run, verb, verb_group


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
    run.show(run.open().working.recent(limit), views.records, empty="The buffer is empty.")


@verb
@click.argument("query", nargs=-1)
def search(run: Run, query: tuple[str, ...]) -> None:
    """Search the buffer."""
    asked = arguments.text(query)
    run.show(run.open(models=True).working.search(asked), views.hits, empty="Nothing found.")


@verb
def clear(run: Run) -> None:
    """Empty the buffer, promoting what is important."""
    run.show(run.open(models=True).working.clear(), partial(views.changed, "Promoted"), empty="Nothing to promote.")


working = verb_group("working", "Use the short-term buffer.", add, recent, search, clear)
