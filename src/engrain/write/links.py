"""The rows that only the graph reads: aliases, and edges that have a record at an end."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Unpack

from engrain.core import keys
from engrain.graph.names import Alias, alias_in
from engrain.graph.stated import triples_in
from engrain.records import CURRENT, Kind, Level, Record
from engrain.store.detail import Detail
from engrain.store.protocol import Row, Support
from engrain.write.transaction import Change, new_id


def link(
    change: Change, subject: str | Row, kind: str, target: str | Row, *, weight: float | None, at: datetime | None
) -> Row:
    """Stores the edge, or gives the one that is there its new weight. It is erased with either record."""
    ends = (subject, target)
    records = [end for end in ends if isinstance(end, Row)]
    words = [end if isinstance(end, str) else None for end in ends]
    # The text says nothing of the records, which may be forgotten while it stays.
    row = _row(change, f"{words[0] or 'A record'} {kind} {words[1] or 'a record'}", at, link=[words[0], kind, words[1]])
    row.supports, row.derived = [Support(end.seq, end.record.id) for end in records], True
    for twin in change.dependents(records[0]):
        if "link" in twin.detail and twin.record.status in CURRENT and _identity(twin) == _identity(row):
            confidence = twin.record.confidence if weight is None else weight
            change.save(twin, confidence=confidence, valid_from=min(twin.record.valid_from, row.record.valid_from))
            return twin
    change.save(row, entities=tuple(filter(None, words)), confidence=1.0 if weight is None else weight)
    change.add([row])
    return row


def add_alias(change: Change, alias: Alias) -> None:
    change.add([_row(change, f"{alias.name} is another name for {alias.of}", None, alias=list(alias))])


def aliases_at(change: Change, name: str) -> list[tuple[Row, Alias]]:
    """Returns the aliases that point from the name or to it."""
    return [(row, alias) for row in change.find(keys.alias(change.store, name)) if (alias := alias_in(row))]


def drop_orphan_aliases(change: Change, names: Iterable[str]) -> None:
    """Deletes the aliases that would keep a name in the store after the last record that used it is erased."""
    for name in names:
        aliases = aliases_at(change, name)
        if aliases and not change.writer.find(keys.entity(change.store, name), newest=1):
            change.delete([row for row, alias in aliases if keys.folded(name) in map(keys.folded, _needs(alias))])


def _needs(alias: Alias) -> Sequence[str]:
    return (alias.name, alias.of) if alias.merged else (alias.of,)


def _identity(link: Row) -> list[object]:
    return [keys.folded(part) if isinstance(part, str) else part for part in triples_in(link)[0]]


def _row(change: Change, text: str, at: datetime | None, **detail: Unpack[Detail]) -> Row:
    at = at or change.now
    record = Record(
        id=new_id(),
        scope=change.scope,
        text=text,
        level=Level.LINK,
        kind=Kind.FACT,
        at=at,
        recorded_at=change.now,
        valid_from=at,
    )
    return Row(record=record, lineage=record.id, detail=detail)
