"""Rows for the tests."""

from datetime import UTC, datetime, timedelta
from typing import Any

from engrain.records import Kind, Level, Record
from engrain.store.protocol import Row, Space, Store, Support

NOW = datetime(2025, 9, 1, 12, tzinfo=UTC)
SPACE = Space("test", 4, 77)


def row(id: str, level: Level = Level.FACT, *, on: Row | None = None, session: int = 0, **fields: Any) -> Row:
    """Returns a row with those fields in its record. If it stands `on` a stored row, it is derived from that."""
    supports = [Support(on.seq, on.record.id)] if on else []
    at = fields.pop("at", NOW)
    usual = {"scope": "ana", "text": f"Text of {id}", "kind": Kind.FACT, "recorded_at": at, "valid_from": at}
    record = Record(id=id, level=level, at=at, sources=tuple(each.id for each in supports), **usual | fields)
    return Row(record=record, lineage=id, session_key=session, supports=supports, derived=bool(on), terms=id.encode())


def messages(count: int, session: int) -> list[Row]:
    """Returns messages that were said a minute apart."""
    times = (NOW + timedelta(minutes=number) for number in range(count))
    return [row(f"m{session}x{at.minute}", Level.MESSAGE, session=session, role="user", at=at) for at in times]


def stored(store: Store, *rows: Row, scope: str = "ana") -> list[Row]:
    with store.write(scope) as writer:
        writer.insert(rows)
    return list(rows)
