"""The verbs that keep a store in order: tend, clean and reembed."""

import re
import sys
import time
from collections.abc import Iterator
from itertools import groupby

import click

from engrain.cli import terminal, views
from engrain.cli.group import INCOMPLETE
from engrain.cli.verb import Run, verb
from engrain.cli.views import counted
from engrain.reports import Cleaned, Tended

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

_COLOURS = {"high": "red", "medium": "yellow", "low": "cyan"}


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter(f"{text!r} is not a length of time like 90s, 15m, 1h or 1d.")
    return float(found[1]) * _SECONDS[found[2]]


@verb
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--every", type=duration, help="Keep running, and tend again after this long: 90s, 15m, 1h, 1d.")
def tend(run: Run, dry_run: bool, every: float | None) -> None:
    """Do the scope's upkeep that is due. Safe to interrupt."""
    memory = run.open(models=True, create=every is not None)
    while True:
        with terminal.progress_bar() as progress:
            report = memory.tend(dry_run=dry_run, progress=progress)
        if every is None:
            return _finish(run, report)
        run.show(report, views.tended)
        sys.stdout.flush()
        time.sleep(every)


@verb
def reread(run: Run) -> None:
    """Bring the facts of older messages up to the present reader.

    What you edited, pinned, settled, forgot or erased stays as it is. If interrupted, run it again.
    """
    memory = run.open(models=True)
    with terminal.progress_bar() as progress:
        report = memory.reread(progress=progress)
    run.show(report, views.reread)
    if report.problems:
        raise click.exceptions.Exit(INCOMPLETE)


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


@verb
@click.option("-y", "--yes", is_flag=True, help="Remove the secrets for good, and quarantine the junk.")
def clean(run: Run, yes: bool) -> None:
    """Report secrets and junk. Changes nothing without --yes."""
    memory = run.open(models=yes)
    with terminal.progress_bar() as progress:
        report = memory.clean(apply=yes, progress=progress)
    run.show(report, _lines)


def _lines(report: Cleaned) -> Iterator[str]:
    for severity, findings in groupby(report.findings, key=lambda finding: finding.severity):
        yield click.style(f"{severity.capitalize()} severity", fg=_COLOURS[severity], bold=True)
        for finding in findings:
            yield f"  {click.style(finding.id, dim=True)}  {finding.kind}: {', '.join(finding.reasons)}"
            yield f"      {terminal.one_line(finding.preview)}"
    secret = sum(finding.kind == "secret" for finding in report.findings)
    junk = len(report.findings) - secret
    if not report.findings:
        yield f"Scanned {counted(report.scanned, 'record')}: nothing to clean."
    elif report.applied:
        yield f"Removed the secrets of {counted(secret, 'record')}, and quarantined {junk:,}."
    else:
        yield f"Scanned {counted(report.scanned, 'record')}: {secret:,} with secrets, {junk:,} junk."
        yield "Nothing was changed. Add --yes to remove the secrets for good and quarantine the junk."
