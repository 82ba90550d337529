"""Keeps values under keys exactly as they were given, for callers that use a scope as a key-value store.

An item is a passage, so nothing is extracted from it and it neither merges nor fades. Its key and value lie in the
row's notes, which no screening reads. The passage's text is only what finds it.
"""

import json
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from engrain.core import keys
from engrain.records import Function, Kind, Level, Record
from engrain.store.protocol import Reader, Row, Store
from engrain.write import fingerprints
from engrain.write.transaction import Change, new_id

_MOST_MINUTES = 100 * 365 * 24 * 60


class Item(NamedTuple):
    key: str
    value: str
    minutes: float | None
    """How long it lives after it was last written or refreshed."""
    row: Row


def get(store: Store, reader: Reader, now: datetime, key: str) -> Item | None:
    """Returns the item of that key, if it is live."""
    return next(reversed(live(reader, now, reader.find(keys.item(store, json.dumps(key))))), None)


def seqs(store: Store, reader: Reader) -> list[int]:
    """Returns the seqs of the scope's items, oldest first, whether or not they are live."""
    return reader.find(keys.item(store, None))


def live(reader: Reader, now: datetime, seqs: Collection[int]) -> list[Item]:
    """Returns the live items among those rows, oldest first."""
    return [_item(row) for row in reader.rows(seqs) if "item" in row.detail and _is_live(row, now)]


def put(change: Change, key: str, value: str, text: str, minutes: float | None, **metadata: str) -> None:
    """`value` must be storable as it is. Afterwards, `fill_vectors` for `change.rewritten`."""
    # As JSON, since a key may hold what a database refuses.
    note = {"key": json.dumps(key), "value": value, "minutes": minutes}
    rows = change.find(keys.item(change.store, json.dumps(key)))
    if rows and _is_live(row := rows[-1], change.now):
        row.detail["item"] = note
        change.save(row, text=text, at=change.now, expires=_expiry(change.now, minutes))
        change.writer.expect_scrub()
        return
    _delete(change, rows)
    record = Record(
        id=new_id(), scope=change.scope, text=text, level=Level.PASSAGE, kind=Kind.OBSERVATION, at=change.now,
        recorded_at=change.now, valid_from=change.now, function=Function.FACTUAL, expires=_expiry(change.now, minutes),
        metadata=metadata,
    )  # fmt: skip
    change.add([Row(record=record, lineage=record.id, detail={"item": note})])


def delete(change: Change, key: str) -> None:
    """Deletes the item, and leaves its tombstones. Commit it inside `Scope.erasing`."""
    rows = change.find(keys.item(change.store, json.dumps(key)))
    fingerprints.put(change, {each for row in rows for each in fingerprints.of_row(row, {})})
    _delete(change, rows)


def refresh(change: Change, seqs: list[int]) -> None:
    for row in change.rows(seqs):
        if _is_live(row, change.now):
            change.save(row, expires=_expiry(change.now, _item(row).minutes))


def sweep(change: Change) -> int:
    """Deletes those that have expired, and returns how many."""
    rows = [row for row in change.find(keys.item(change.store, None)) if _has_expired(row, change.now)]
    _delete(change, rows)
    return len(rows)


def _delete(change: Change, rows: list[Row]) -> None:
    if rows:
        change.delete(rows)
        change.writer.expect_scrub()


def _item(row: Row) -> Item:
    note = row.detail["item"]
    return Item(json.loads(note["key"]), note["value"], note["minutes"], row)


def _is_live(row: Row, now: datetime) -> bool:
    """Not by its status, which cleaning may change. Only its time, or the owner's `forget`, hides an item."""
    return not row.detail.get("forgotten") and not _has_expired(row, now)


def _has_expired(row: Row, now: datetime) -> bool:
    return row.record.expires is not None and row.record.expires <= now


def _expiry(now: datetime, minutes: float | None) -> datetime | None:
    return None if minutes is None else now + timedelta(minutes=max(0, min(minutes, _MOST_MINUTES)))
