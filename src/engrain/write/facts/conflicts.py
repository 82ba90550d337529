"""Lists the disputes between facts, and settles them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import Literal

from engrain import inputs
from engrain.claims.referents import bare
from engrain.core.paging import row_pages
from engrain.core.scope import Scope
from engrain.errors import InvalidInput, NotFound
from engrain.read.stored_claim import claim_in
from engrain.records import Conflict, Kind, Level, Record, Status
from engrain.store.detail import Detail
from engrain.store.protocol import Reader, Row
from engrain.text.dates import expressions
from engrain.write import provenance
from engrain.write.facts import disputes
from engrain.write.facts.build import understood
from engrain.write.forget import reopen
from engrain.write.transaction import Change, changing, new_id
from engrain.write.vectors import fill_vectors
from engrain.write.versions import origin, supersede


class Strategy(StrEnum):
    NEWEST = "newest"
    MOST_CONFIDENT = "most_confident"
    KEEP_BOTH = "keep_both"
    MERGE = "merge"
    SPLIT = "split"
    UNDO = "undo"


def conflicts(scope: Scope, limit: int | None = None) -> list[Conflict]:
    """Returns the open conflicts, or the first `limit`."""
    with scope.read() as reader:
        pages = row_pages(reader, level=Level.FACT, status=Status.DISPUTED, size=limit and 2 * limit)
        pairs = (pair for page in pages for pair in _disputes_of(reader, page))
        return [_conflict(*pair) for pair in islice(pairs, limit)]


def _disputes_of(reader: Reader, rows: Sequence[Row]) -> Iterator[tuple[Row, Row]]:
    """Yields each of the rows with each later fact that it is in dispute with."""
    by_id = {row.record.id: row for row in rows}
    for row in rows:
        for other in filter(None, (by_id.get(id) or reader.row(id) for id in row.record.contradicting)):
            if (
                other.record.status is Status.DISPUTED
                and _order(row) < _order(other)
                and disputes.in_dispute(row, other)
            ):
                yield row, other


def resolve(
    scope: Scope, conflict: Conflict | str, strategy: str | None, keep: str | None, at: datetime | None
) -> list[Record]:
    """Returns the records that are current afterwards."""
    if strategy is not None and keep is not None:
        raise InvalidInput("Give a strategy or the id to keep, not both.")
    chosen = inputs.choice(strategy or Strategy.NEWEST, Strategy, "The strategy")
    if at is not None and chosen is not Strategy.SPLIT:
        raise InvalidInput('`at` is the moment at which "split" divides the periods. Use it with that strategy.')
    with changing(scope) as change:
        older, newer = _pair(change, conflict.id if isinstance(conflict, Conflict) else conflict, chosen)
        if keep is not None:
            if keep not in (older.record.id, newer.record.id):
                raise InvalidInput(f"keep must be {older.record.id} or {newer.record.id}, not {keep!r}.")
            kept = _prefer(change, older, newer, newer_wins=keep == newer.record.id)
        else:
            kept = _settle(change, older, newer, chosen, at)
        for row in (older, newer, *kept):
            disputes.refresh(change, row)
        provenance.refresh_sources(change, older, newer)
    fill_vectors(scope, change.rewritten)
    return [row.record for row in kept]


def _settle(change: Change, older: Row, newer: Row, strategy: Strategy, at: datetime | None) -> list[Row]:
    match strategy:
        case Strategy.NEWEST:
            return _prefer(change, older, newer, newer_wins=True)
        case Strategy.MOST_CONFIDENT:
            return _prefer(change, older, newer, newer_wins=newer.record.confidence >= older.record.confidence)
        case Strategy.KEEP_BOTH:
            disputes.let_stand_together(change, older, newer)
            return [older, newer]
        case Strategy.MERGE:
            return [_merge(change, older, newer)]
        case Strategy.SPLIT:
            first, second = sorted((older, newer), key=lambda row: row.record.valid_from)
            if at is not None:
                if at <= first.record.valid_from:
                    raise InvalidInput(f"`at` must be after {first.record.valid_from}, when the first began to hold.")
                change.save(second, valid_from=at)
            supersede(change, first, second)
            return [second]
        case Strategy.UNDO:
            for row, other in ((older, newer), (newer, older)):
                if row.record.status is Status.SUPERSEDED and row.record.superseded_by == other.record.id:
                    reopen(change, row)
            disputes.set_apart(change, older, newer)
            if not disputes.in_dispute(older, newer):
                raise InvalidInput("That cannot be undone: the two were merged, or one has changed since.")
            return [older, newer]


def _prefer(change: Change, older: Row, newer: Row, *, newer_wins: bool) -> list[Row]:
    """Settles a conflict for one fact.

    An older fact that loses held until the newer began; a newer one that loses never held.
    """
    if newer_wins:
        supersede(change, older, newer)
        return [newer]
    supersede(change, newer, older, until=newer.record.valid_from)
    return [older]


def _merge(change: Change, older: Row, newer: Row) -> Row:
    """Returns one fact with the words, the sources and the periods of both."""
    first, second = older.record, newer.record
    # Words in brackets belong to other messages, whose erasure would not reach the merge.
    (one, first_words), (other, second_words) = (bare(claim_in(row), row.record.text) for row in (older, newer))
    days = [day for record in (first, second) for day in record.occurred or ()]
    record = replace(
        second,
        id=new_id(),
        text=f"{first_words.rstrip('. ')}; {second_words}",
        status=Status.ACTIVE,
        recorded_at=change.now,
        occurred=(min(days), max(days)) if days else None,
        valid_from=min(first.valid_from, second.valid_from),
        entities=tuple(dict.fromkeys(understood(one)["entities"] + understood(other)["entities"])),
        supporting=(),
        contradicting=(),
    )
    if second_words != second.text:
        record = replace(record, subject=other.subject or None, topic=other.topic, value=other.value or None)
    # It quotes both, so erasing or forgetting either must take it too.
    detail: Detail = {"claim": other.to_json(), "merges": [origin(older), origin(newer)]}
    merged = Row(record=record, lineage=newer.lineage, supports=older.supports + newer.supports, detail=detail)
    change.add([merged])
    for row in (older, newer):
        row.detail["copied"] = True
        supersede(change, row, merged, until=row.record.valid_from)
    return merged


def _pair(change: Change, id: object, strategy: Strategy) -> list[Row]:
    """Returns the facts of a conflict, which must be open unless its settlement is to be undone."""
    rows = change.by_id(inputs.text(id, "The conflict", limit=inputs.MAX_NAME).split("-")[:3])
    is_pair = len(rows) == 2 and rows[1].record.id in rows[0].record.contradicting
    if not (is_pair and (strategy is Strategy.UNDO or disputes.in_dispute(*rows))):
        raise NotFound(f"There is no open conflict {id!r}. `conflicts` lists them.")
    return sorted(rows, key=_order)


def _order(row: Row) -> tuple[datetime, int]:
    return row.record.at, row.seq


def _conflict(older: Row, newer: Row) -> Conflict:
    first, second = older.record, newer.record
    return Conflict(
        id=f"{first.id}-{second.id}",
        kind=_kind(first, second),
        topic=second.topic or first.topic,
        records=(first, second),
    )


def _kind(first: Record, second: Record) -> Literal["factual", "preference", "temporal"]:
    if Kind.PREFERENCE in (first.kind, second.kind):
        return "preference"
    about_days = first.value == second.value or all(expressions(r.value or "", r.at) for r in (first, second))
    return "temporal" if first.occurred and second.occurred and about_days else "factual"
