"""Forgetting, which can be undone, and erasing, which cannot."""

from engrain.errors import InvalidInput, NotFound
from engrain.events import EventName
from engrain.records import CURRENT, Level, Record, Status
from engrain.runtime import Runtime
from engrain.store import keys
from engrain.write.change import changing, existing
from engrain.write.versions import versions


def forget(runtime: Runtime, scope: str, id: str | None, topic: str | None) -> list[Record]:
    if (id is None) == (topic is None):
        raise InvalidInput("Give either a record's id or a topic to forget.")
    with changing(runtime, scope) as change:
        if topic is None:
            rows = [existing(change.writer, id, scope)]
        else:
            rows = change.writer.rows(change.writer.find(keys.topic(change.store, topic)))
        for row in rows:
            if row.record.status is not Status.ARCHIVED:
                row.detail["was"] = row.record.status
                change.save(row, status=Status.ARCHIVED)
                change.tell(EventName.ARCHIVED, row)
    return change.events[EventName.ARCHIVED]


def restore(runtime: Runtime, scope: str, id: str) -> Record:
    with changing(runtime, scope) as change:
        row = existing(change.writer, id, scope)
        if row.record.status is Status.ARCHIVED:
            change.save(row, status=Status(row.detail.pop("was", Status.ACTIVE)))
        elif row.record.status not in CURRENT:
            change.save(row, status=Status.ACTIVE, valid_to=None, superseded_by=None)
    return row.record


def erase(runtime: Runtime, scope: str, id: str) -> list[Record]:
    try:
        with changing(runtime, scope) as change:
            row = existing(change.writer, id, scope)
            same = versions(change.store, change.writer, row)
            change.delete([v for v in same if v.record.level is Level.MESSAGE or v.record.text == row.record.text])
    except NotFound:
        # The caller may be repeating an erasure that could not finish.
        runtime.store.scrub()
        raise
    runtime.store.scrub()
    return change.events[EventName.ERASED]


def erase_scope(runtime: Runtime, scope: str) -> int:
    with runtime.store.write(scope) as writer:
        count = sum(count for *_, count in writer.counts())
        writer.clear()
    runtime.indexes.drop(scope)
    runtime.events.emit(scope, EventName.ERASED)
    runtime.store.scrub()
    return count
