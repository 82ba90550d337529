"""The verbs for facts in dispute."""

from collections.abc import Iterable, Iterator
from functools import partial

import click

from engrain.cli import views
from engrain.cli.verb import Run, verb
from engrain.records import Conflict
from engrain.write.facts.conflicts import Strategy


@verb
def conflicts(run: Run) -> None:
    """List the pairs of facts that are in dispute."""
    run.show(run.open().conflicts(), _conflicts, empty="No conflicts.")


@verb
@click.argument("conflict")
@click.argument("strategy", required=False, type=click.Choice([strategy.value for strategy in Strategy]))
@click.option("--keep", metavar="ID", help="The record of your choice, in place of a strategy.")
@click.option("--at", metavar="TIME", help="Where split divides the two periods.")
def resolve(run: Run, conflict: str, strategy: str | None, keep: str | None, at: str | None) -> None:
    """Settle a conflict. By default the newest fact wins."""
    current = run.open(models=True).resolve(conflict, strategy, keep=keep, at=at)
    run.show(current, partial(views.changed, "Current:"))


def _conflicts(found: Iterable[Conflict]) -> Iterator[str]:
    for number, conflict in enumerate(found):
        yield f"{chr(10) if number else ''}{conflict.kind} conflict {click.style(conflict.id, bold=True)}"
        yield from (f"  {line}" for line in views.records(conflict.records))
