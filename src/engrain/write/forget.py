"""Forgets records, and restores them."""

from collections.abc import Sequence

from engrain.core import keys
from engrain.core.events import EventName
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.records import CURRENT, Level, Record, Status
from engrain.store.protocol import Row
from engrain.write import lifecycle, provenance
from engrain.write.documents import tombstones
from engrain.write.facts import disputes
from engrain.write.facts.reconcile import Reconciler
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change, changing
from engrain.write.vectors import fill_vectors
from engrain.write.versions import copies, supersede

_FOLLOWERS = (Level.FACT, Level.STEP)


def forget(scope: Scope, id: str | None, topic: str | None) -> list[Record]:
    if (id is None) == (topic is None):
        raise InvalidInput("Give either a record's id or a topic to forget.")
    with changing(scope) as change:
        rows = change.find(keys.topic(change.store, topic)) if topic else copies(change, change.existing(id))
        for row in rows:
            row.detail["forgotten"] = True
            change.save(row)
            tombstones.bury(change, row)
            lifecycle.set_archived(change, row, True)
            drop_summaries(change, row)
        _refresh_around(change, rows)
    fill_vectors(scope, change.rewritten)
    return change.told(EventName.ARCHIVED)


def restore(scope: Scope, id: str) -> Record:
    with changing(scope) as change:
        row = change.existing(id)
        if row.record.status is Status.ARCHIVED:
            _unarchive(change, row)
        elif row.record.status is Status.SUPERSEDED:
            _revive(change, row)
        elif row.record.status is Status.QUARANTINED:
            _release(change, row)
    fill_vectors(scope, change.rewritten)
    return row.record


def _unarchive(change: Change, row: Row) -> None:
    # One that went only because of its source, or of its facts, comes back by bringing those back.
    forgotten = copies(change, row) if row.detail.get("forgotten") else []
    for cause in forgotten:
        cause.detail.pop("forgotten", None)
    expired = row.record.expires is not None and row.record.expires <= change.now
    if lifecycle.unfade(row) or expired:
        change.save(row, renewed_at=change.now, expires=None if expired else row.record.expires)
    _refresh_around(change, forgotten or [row])
    if row.record.status is Status.ARCHIVED:
        nearby = change.sources(row) if row.supports else change.dependents(row)
        causes = [other for other in nearby if other.detail.pop("forgotten", None)]
        _refresh_around(change, causes)


def _release(change: Change, row: Row) -> None:
    """Takes a record out of quarantine. A fact then does to the others what it would have done on arrival."""
    if row.record.level is not Level.FACT:
        lifecycle.activate(change, row)
        return
    for old in change.by_id(filter(None, [row.detail.pop("rewords", None)])):
        if old.record.status in CURRENT:
            supersede(change, old, row)
            disputes.refresh(change, old)
            provenance.refresh_sources(change, old)
    reconciler = Reconciler(change)
    reconciler.place(row)
    reconciler.finish()
    disputes.refresh(change, row)
    provenance.refresh_sources(change, row)


def _revive(change: Change, row: Row) -> None:
    """Makes it current beside its successor."""
    successors = change.by_id(filter(None, [row.record.superseded_by]))
    while successors and (later := change.by_id(filter(None, [successors[-1].record.superseded_by]))):
        successors += later
    for successor in successors:
        disputes.let_stand_together(change, row, successor)
    row.detail.pop("copied", None)
    lifecycle.reopen(change, row)
    provenance.refresh_sources(change, row)


def _around(change: Change, rows: Sequence[Row]) -> list[Row]:
    """Returns the rows, their sources, and the facts and steps of the messages among both."""
    nearby = {other.seq: other for row in rows for other in (row, *change.sources(row))}
    for message in [row for row in nearby.values() if row.record.level in provenance.QUOTED]:
        nearby.update((row.seq, row) for row in change.dependents(message) if row.record.level in _FOLLOWERS)
    return list(nearby.values())


def _refresh_around(change: Change, rows: Sequence[Row]) -> None:
    for row in rows:
        change.save(row)
    nearby = _around(change, rows)
    messages = [row for row in nearby if row.record.level in provenance.QUOTED]
    for message in messages:
        provenance.refresh_message(change, message)
    for row in nearby:
        if row.record.level is Level.FACT:
            provenance.refresh_fact(change, row)
            disputes.refresh(change, row)
        elif row.record.level is Level.STEP:
            lifecycle.follow_sources(change, row)
        elif row.record.level not in provenance.QUOTED:
            lifecycle.set_archived(change, row, bool(row.detail.get("forgotten")))
    for message in messages:
        provenance.refresh_message(change, message)
