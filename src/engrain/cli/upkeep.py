"""The verbs that keep a store in order."""

import click

from engrain.cli import terminal, views
from engrain.cli.group import INCOMPLETE
from engrain.cli.verb import Run, verb
from engrain.reports import Tended


@verb
def tend(run: Run) -> None:
    """Do the scope's upkeep that is due. Safe to interrupt."""
    memory = run.open(models=True)
    with terminal.progress_bar() as progress:
        report = memory.tend(progress=progress)
    _finish(run, report)


@verb
@click.argument("model", required=False)
def reembed(run: Run, model: str | None) -> None:
    """Move every scope to another embedder.

    That is MODEL, or else the configured one. If interrupted, run it again.
    """
    memory = run.open(expected=True)
    with terminal.progress_bar() as progress:
        report = memory.reembed(run.options["embedder"] if model is None else model, progress=progress)
    if model not in (None, run.options["embedder"]):
        terminal.note(f"From now on, open this store with --embedder {model}, or set ENGRAIN_EMBEDDER.")
    _finish(run, report)


def _finish(run: Run, report: Tended) -> None:
    run.show(report, views.tended)
    if report.problems:
        raise click.exceptions.Exit(INCOMPLETE)
