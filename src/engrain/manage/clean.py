"""Finds the secrets and the junk among records that are already stored, and deals with them if told to."""

from collections.abc import Iterator, Sequence
from typing import Any

from engrain.core.paging import row_pages
from engrain.core.scope import Scope
from engrain.inputs import Progress
from engrain.manage import secrets
from engrain.records import CURRENT, Level
from engrain.reports import Cleaned, Finding
from engrain.settings import Settings
from engrain.store.protocol import Row
from engrain.write import lifecycle
from engrain.write.forget import withdraw
from engrain.write.screen import quarantine
from engrain.write.screen.junk import score_junk
from engrain.write.transaction import changing
from engrain.write.vectors import fill_vectors

_PREVIEW = 100
_SURE = 0.75
_SEVERITIES = ("high", "medium", "low")


def clean(scope: Scope, *, apply: bool, progress: Progress | None = None) -> Cleaned:
    """Scans every row, and with `apply` deals with what it finds.

    Each page is one transaction, so an interrupted run is finished by the next.
    """
    findings: list[Finding] = []
    rewritten: list[int] = []
    scanned = 0
    for rows in _pages(scope):
        found = {row.seq: some for row in rows if (some := list(_findings(scope.settings, row)))}
        findings += (finding for some in found.values() for finding in some)
        if apply and found:
            rewritten += _apply(scope, list(found))
        scanned += len(rows)
        if progress:
            progress("Scanning", scanned, None)
    problems: tuple[str, ...] = ()
    if apply:
        with scope.erasing():
            scope.store.scrub()
        problems = fill_vectors(scope, rewritten).problems
    findings.sort(key=lambda finding: (_SEVERITIES.index(finding.severity), -finding.score))
    return Cleaned(scanned=scanned, findings=tuple(findings), applied=apply, problems=problems)


def _pages(scope: Scope) -> Iterator[Sequence[Row]]:
    for level in (None, Level.LINK):
        yield from row_pages(scope, level=level, status=None)


def _findings(settings: Settings, row: Row) -> Iterator[Finding]:
    id = row.record.id
    if kinds := secrets.kinds_in(row, settings.secret_patterns):
        yield Finding(id=id, kind="secret", severity="high", score=1.0, reasons=kinds, preview=_preview(settings, row))
    if junk := _verdict(settings, row):
        score, reasons = junk["junk_score"], junk["junk_reasons"]
        yield Finding(
            id=id,
            kind="junk",
            severity="medium" if score >= _SURE else "low",
            score=score,
            reasons=reasons,
            preview=_preview(settings, row),
        )


def _preview(settings: Settings, row: Row) -> str:
    return secrets.safe_text(row, settings.secret_patterns)[:_PREVIEW]


def _verdict(settings: Settings, row: Row) -> dict[str, Any]:
    """Returns the fields that would quarantine the row, or none."""
    record = row.record
    if record.status not in CURRENT or record.pinned or quarantine.was_restored(row):
        return {}
    return quarantine.verdict(settings, record.text, record.level, record.role, score_junk)


def _apply(scope: Scope, seqs: Sequence[int]) -> list[int]:
    """Quarantines and redacts the rows, and returns the seqs that need new vectors.

    Each is judged again under the lock, since it may have changed.
    """
    with changing(scope) as change:
        for seq in seqs:
            for row in change.rows([seq]):
                if junk := _verdict(change.settings, row):
                    lifecycle.quarantine(change, row, junk)
                    withdraw(change, row)
                if secrets.kinds_in(row, change.settings.secret_patterns):
                    secrets.remove(change, row)
    return change.rewritten
