"""Forgets records or puts them back in quarantine, and restores them."""

from collections.abc import Sequence

from engrain.core import keys
from engrain.core.events import EventName
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Kind, Level, Record, Status
from engrain.store.protocol import Row
from engrain.write import choices, lifecycle, provenance
from engrain.write.documents import tombstones
from engrain.write.facts import disputes
from engrain.write.facts.build import period
from engrain.write.facts.reconcile import Reconciler
from engrain.write.facts.update import give_way
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change, changing, rehearsed
from engrain.write.vectors import fill_vectors
from engrain.write.versions import copies, history

_FOLLOWERS = (Level.FACT, Level.STEP)


def forget(scope: Scope, id: str | None, topic: str | None, along: Sequence[str] = ()) -> list[Record]:
    if (id is None) == (topic is None):
        raise InvalidInput("Give either a record's id or a topic to forget.")
    with changing(scope) as change:
        if topic:
            rows = change.shown(change.find(keys.topic(change.store, topic)))
        else:
            rows = copies(change, change.existing(id))
        rows += [copy for other in along for copy in copies(change, change.existing(other))]
        choices.note(change, rows, "ruled_at")
        _forget(change, rows)
    fill_vectors(scope.unfenced(), change.rewritten)
    return change.told(EventName.ARCHIVED)


def restore(scope: Scope, id: str) -> Record:
    def bring_back(change: Change) -> tuple[Row, list[int]]:
        row = change.existing(id)
        if row.record.status is Status.QUARANTINED:
            choices.note(change, [row], "ruled_at")
            _release(change, row)
        elif row.record.status not in CURRENT:
            (_unarchive if row.record.status is Status.ARCHIVED else _revive)(change, row)
            for fact in (each for each in _around(change, [row]) if each.record.level is Level.FACT):
                Reconciler(change, may_retire=False).contest(fact)
        return row, change.rewritten

    row, rewritten = rehearsed(scope, bring_back)
    fill_vectors(scope, rewritten)
    return row.record


def quarantine(scope: Scope, id: str) -> Record:
    with changing(scope) as change:
        row = change.existing(id)
        if not (row.record.junk_reasons and row.record.status in (*CURRENT, Status.QUARANTINED)):
            raise InvalidInput(f"{id} is no current record that came out of quarantine. To hide it, forget it.")
        choices.note(change, [row], "ruled_at")
        lifecycle.quarantine(change, row, {"status": Status.QUARANTINED})
        withdraw(change, row)
    fill_vectors(scope, change.rewritten)
    return row.record


def withdraw(change: Change, junk: Row) -> None:
    """Undoes what a record did to others before it was quarantined."""
    drop_summaries(change, junk)
    if junk.record.level is not Level.FACT:
        return
    disputes.refresh(change, junk)
    own = {row.record.id for row in copies(change, junk)}
    for row in history(change, junk):
        record = row.record
        if record.status is Status.SUPERSEDED and record.superseded_by in own and record.id not in own:
            junk.detail["rewords"] = record.id
            change.save(junk)
            reopen(change, row)


def reopen(change: Change, row: Row) -> None:
    """Makes a superseded record current, and shows again the words that a correction hid."""
    record = row.record
    row.detail.pop("copied", None)
    row.detail.pop("corrected", None)
    choices.note(change, [row], "revived_at")
    is_fact = record.level is Level.FACT
    lifecycle.reopen(change, row, period(record.at, record.occurred, claim_in(row))["valid_to"] if is_fact else None)
    disputes.refresh(change, row)
    provenance.refresh_sources(change, row)
    provenance.refresh_replies(change, row)


def follow_ruling(change: Change, ours: Row, theirs: Row) -> None:
    """In a merge, gives the record and its copies the latest choice, in either store, to forget or to restore it."""
    group = copies(change, ours)
    latest = max(*group, theirs, key=lambda row: (choices.made_at(row, "ruled_at"), "forgotten" in row.detail))
    if "ruled_at" not in latest.detail:
        _refresh_around(change, [ours])
        return
    for row in group:
        row.detail["ruled_at"] = latest.detail["ruled_at"]
    if latest.detail.get("forgotten"):
        _forget(change, group)
        return
    for row in group:
        row.detail.pop("forgotten", None)
    _refresh_around(change, group)
    if latest is theirs and theirs.record.status in CURRENT and ours.record.status is Status.QUARANTINED:
        _release(change, ours)


def _forget(change: Change, rows: Sequence[Row]) -> None:
    for row in rows:
        if not row.detail.get("forgotten"):
            row.detail["forgotten"] = True
            tombstones.bury(change, row)
        change.save(row)
        lifecycle.set_archived(change, row, True)
        drop_summaries(change, row)
    _refresh_around(change, rows)


def _unarchive(change: Change, row: Row) -> None:
    # One that went only because of its source, or of its facts, comes back by bringing those back.
    forgotten = copies(change, row) if row.detail.get("forgotten") else []
    choices.note(change, forgotten, "ruled_at")
    for cause in forgotten:
        cause.detail.pop("forgotten", None)
    expired = row.record.expires is not None and row.record.expires <= change.now
    if lifecycle.unfade(row) or expired:
        change.save(row, renewed_at=change.now, expires=None if expired else row.record.expires)
    _refresh_around(change, forgotten or [row])
    if row.record.status is Status.ARCHIVED:
        nearby = change.sources(row) if row.supports else change.dependents(row)
        causes = [other for other in nearby if other.detail.pop("forgotten", None)]
        choices.note(change, causes, "ruled_at")
        _refresh_around(change, causes)
    if row.record.status is Status.ARCHIVED and row.whole_text is not None:
        raise InvalidInput("All its words state or echo a fact that was forgotten or corrected. Restore that fact.")


def _release(change: Change, row: Row) -> None:
    """Takes a record out of quarantine. A fact then does to the others what it would have done on arrival."""
    if row.record.level is not Level.FACT:
        lifecycle.activate(change, row)
        return
    for old in change.by_id(filter(None, [row.detail.pop("rewords", None)])):
        if old.record.status in CURRENT:
            give_way(change, old, row)
    reconciler = Reconciler(change)
    reconciler.place(row)
    reconciler.finish()
    disputes.refresh(change, row)
    provenance.refresh_sources(change, row)


def _revive(change: Change, row: Row) -> None:
    """Makes it current again. A fact is then in dispute with what holds in its place, unless that has its words."""
    successors = change.by_id(filter(None, [row.record.superseded_by]))
    while successors and (later := change.by_id(filter(None, [successors[-1].record.superseded_by]))):
        successors += later
    same_words = {copy.seq for copy in copies(change, row)}
    row.detail["revived"] = True
    reopen(change, row)
    for successor in successors:
        if successor.seq in same_words or Kind.BELIEF in (row.record.kind, successor.record.kind):
            disputes.let_stand_together(change, row, successor)
        elif disputes.in_dispute(row, successor):
            disputes.dispute(change, row, successor)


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
    provenance.refresh_replies(change, *rows)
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
