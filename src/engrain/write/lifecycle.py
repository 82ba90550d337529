"""Every change of a stored record's status. No other module makes one.

    active <-> disputed             set_disputed
    either  -> superseded           supersede, retire, close        back: reopen
    any     -> quarantined          quarantine                      back: activate
    any     -> archived             set_archived, fade              back: set_archived, unfade

An archived record keeps its earlier status in `detail["was"]`, and is superseded there if that happens meanwhile.
The callers see to what follows for other records: disputes, sources and lineages.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from engrain.core.events import EventName
from engrain.records import CURRENT, Status
from engrain.store.protocol import Row
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change


def activate(change: Change, row: Row) -> None:
    """Makes the record active, and changes nothing else."""
    change.save(row, status=Status.ACTIVE)


def set_disputed(change: Change, row: Row, disputed: bool) -> None:
    """Marks a current fact as disputed, or as active again."""
    status = Status.DISPUTED if disputed else Status.ACTIVE
    if status is not row.record.status:
        change.save(row, status=status)


def quarantine(change: Change, row: Row, verdict: Mapping[str, Any]) -> None:
    """Quarantines a stored record, with the fields that `screen.quarantine.verdict` gave."""
    change.save(row, **verdict)


def supersede(change: Change, row: Row, successor: Row, valid_to: datetime) -> None:
    """Ends the record in favour of a successor. One that had only faded leaves the archive, to be history."""
    was_current = row.record.status in CURRENT
    row.detail["retired_at"] = successor.record.at.isoformat()
    if row.detail.pop("faded", None) and not row.detail.get("forgotten"):
        change.save(row, status=Status(row.detail.pop("was")))
    _end(change, row, valid_to=valid_to, superseded_by=successor.record.id)
    if was_current:
        change.tell(EventName.SUPERSEDED, row)


def retire(change: Change, row: Row, at: datetime | None = None) -> None:
    """Ends a record that its file no longer has, `at` that moment or now. It has no successor."""
    record = row.record
    until = at if at and at > record.valid_from else max(change.now, record.valid_from)
    row.detail["retired_at"] = until.isoformat()
    _end(change, row, valid_to=until)
    if record.status in CURRENT:
        change.tell(EventName.SUPERSEDED, row)


def close(change: Change, row: Row, valid_to: datetime | None = None) -> None:
    """Marks the record as superseded with neither a successor nor an event: a manifest, or a fact that never held."""
    change.save(row, status=Status.SUPERSEDED, valid_to=valid_to or row.record.valid_to)


def reopen(change: Change, row: Row, valid_to: datetime | None = None) -> None:
    """Makes a superseded record active again. `valid_to` is an end that its own words give."""
    row.detail.pop("retired_at", None)
    if row.record.status is Status.ARCHIVED:
        row.detail["was"] = Status.ACTIVE
        change.save(row, valid_to=valid_to, superseded_by=None)
    else:
        change.save(row, status=Status.ACTIVE, valid_to=valid_to, superseded_by=None)


def set_archived(change: Change, row: Row, archived: bool) -> None:
    """Archives the record, or gives it back its earlier status. A faded one stays until `unfade`."""
    faded = row.detail.get("faded")
    if archived and row.record.status is not Status.ARCHIVED:
        row.detail["was"] = row.record.status
        change.save(row, status=Status.ARCHIVED)
        change.tell(EventName.ARCHIVED, row)
        if not faded:
            drop_summaries(change, row)
    elif not archived and row.record.status is Status.ARCHIVED and not faded:
        change.save(row, status=Status(row.detail.pop("was", Status.ACTIVE)))


def follow_sources(change: Change, step: Row) -> None:
    """Archives a step of the work log while it, or a message that it stands on, is forgotten."""
    set_archived(change, step, any(row.detail.get("forgotten") for row in (step, *change.sources(step))))


def fade(change: Change, row: Row) -> None:
    """Archives the record as upkeep does, which leaves the summaries of it standing."""
    row.detail["faded"] = True
    set_archived(change, row, True)


def unfade(row: Row) -> bool:
    """Lets a faded record leave the archive at the next `set_archived`. Returns whether it had faded."""
    return row.detail.pop("faded", False)


def _end(change: Change, row: Row, **fields: Any) -> None:
    if row.record.status is Status.ARCHIVED:
        row.detail["was"] = Status.SUPERSEDED
        change.save(row, **fields)
    else:
        change.save(row, status=Status.SUPERSEDED, **fields)
