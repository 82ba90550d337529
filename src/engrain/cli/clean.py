"""The verb that finds secrets and junk in a store."""

from collections.abc import Iterator
from itertools import groupby

import click

from engrain.cli import terminal
from engrain.cli.verb import Run, verb
from engrain.cli.views import counted
from engrain.reports import Cleaned

_COLOURS = {"high": "red", "medium": "yellow", "low": "cyan"}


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
