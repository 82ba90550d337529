"""Rows that hold a store's own notes on a scope. They go with the scope, but are never recalled or exported."""

from engrain.core.scope import Scope
from engrain.records import Kind, Level, Record
from engrain.store.detail import Detail
from engrain.store.protocol import Row, Writer
from engrain.write.row_keys import keys_of
from engrain.write.transaction import new_id


def add_hidden(scope: Scope, writer: Writer, detail: Detail) -> None:
    now = scope.now()
    record = Record(
        id=new_id(), scope=scope.name, text="", level=Level.LINK, kind=Kind.FACT, at=now, recorded_at=now,
        valid_from=now,
    )  # fmt: skip
    writer.insert([row := Row(record=record, lineage=record.id, detail=detail)])
    writer.file([(key, row.seq) for key in keys_of(scope.store, row)])
