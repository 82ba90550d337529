"""Marks the rows that the language model has yet to review, so that no failure of the model loses work."""

from collections.abc import Iterator

from engrain.records import CURRENT, Level
from engrain.store.protocol import Reader, Row, Store

_LEVELS = (Level.MESSAGE, Level.FACT)


def mark(row: Row) -> None:
    """Marks a fact or a user's message for the language model's review, unless the caller chose its topic."""
    record = row.record
    if (record.level is Level.FACT or record.role == "user") and not row.detail.get("exact"):
        row.detail.setdefault("unreviewed", 0)


def clear(row: Row) -> None:
    row.detail.pop("unreviewed", None)
    row.detail.pop("retired", None)


def is_waiting(row: Row) -> bool:
    return "unreviewed" in row.detail and "unread" not in row.detail and row.record.status in CURRENT


def keys_of(store: Store, row: Row) -> Iterator[int]:
    if is_waiting(row):
        yield _key(store, row.record.level)


def waiting(store: Store, reader: Reader, *levels: Level) -> list[int]:
    """Returns the seqs of the rows that await review, of those levels or of all."""
    return [seq for level in levels or _LEVELS for seq in reader.find(_key(store, level))]


def _key(store: Store, level: Level) -> int:
    return store.key("unreviewed", level)
