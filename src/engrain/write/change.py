"""One transaction on one scope. Every write goes through here."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from engrain import inputs
from engrain.errors import NotFound
from engrain.events import EventName
from engrain.records import Level, Record
from engrain.runtime import Runtime
from engrain.store import keys
from engrain.store.protocol import Reader, Row, Writer
from engrain.text.analysis import analyse


class Change:
    """Keeps a row's terms and keys in step with it, and gathers the events to send once it is committed."""

    def __init__(self, runtime: Runtime, scope: str, writer: Writer) -> None:
        self.store = runtime.store
        self.settings = runtime.settings
        self.scope = scope
        self.writer = writer
        self.now = runtime.now()
        self.events: defaultdict[EventName, list[Record]] = defaultdict(list)
        self.rewritten: list[int] = []
        """The seqs of rows whose text is new, and so need vectors."""

    def add(self, rows: Sequence[Row]) -> None:
        for row in rows:
            row.terms = row.terms or analyse(row.record.text, row.record.name)
        self.writer.insert(rows)
        self.writer.file([(key, row.seq) for row in rows for key in self._keys(row)])
        self.rewritten += [row.seq for row in rows]
        self.tell(EventName.ADDED, *rows)

    def save(self, row: Row, **fields: Any) -> None:
        """Stores the row, with these fields of its record replaced."""
        before = row.record
        row.record = replace(before, sources=tuple(dict.fromkeys(support.id for support in row.supports)), **fields)
        if row.record.text != before.text:
            row.terms = analyse(row.record.text, row.record.name)
            self.rewritten.append(row.seq)
        self.writer.update(row)
        self.writer.unfile(row.seq)
        self.writer.file([(key, row.seq) for key in self._keys(row)])

    def delete(self, rows: Sequence[Row]) -> None:
        self.writer.delete([row.seq for row in rows])
        self.tell(EventName.ERASED, *rows)

    def tell(self, event: EventName, *rows: Row) -> None:
        if rows:
            self.events[event] += [row.record for row in rows]

    def _keys(self, row: Row) -> Iterator[int]:
        record = row.record
        if row.lineage != record.id:
            yield keys.lineage(self.store, row.lineage)
        if record.level is Level.FACT:
            yield keys.wording(self.store, record)
        if record.topic:
            yield keys.topic(self.store, record.topic)
        yield from keys.of_metadata(self.store, record.metadata)


@contextmanager
def changing(runtime: Runtime, scope: str) -> Iterator[Change]:
    """No model may run inside: the scope, and on SQLite the whole file, is locked against other writers."""
    with runtime.store.write(scope) as writer:
        change = Change(runtime, scope, writer)
        yield change
    for name, records in change.events.items():
        runtime.events.emit(scope, name, records)


def new_id() -> str:
    """Unique across stores. It begins with the time so that new ids land together in the database's index."""
    return f"{int(time.time()):08x}{os.urandom(7).hex()}"


def existing(reader: Reader, id: object, scope: str) -> Row:
    row = reader.row(inputs.text(id, "The id", limit=inputs.MAX_NAME))
    if row is None:
        raise NotFound(f"The scope {scope!r} has no record {id!r}. Ids are on the records that recall returns.")
    return row
