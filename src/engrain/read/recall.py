"""Searches the scopes of a request, and turns matches into hits."""

import heapq
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from engrain.read.query import Filters, Match
from engrain.read.request import Request
from engrain.read.search import search
from engrain.records import CURRENT, Hit, Status
from engrain.runtime import Runtime
from engrain.store import keys
from engrain.store.protocol import Reader, Row, Store


class Found(NamedTuple):
    hit: Hit
    match: Match
    row: Row


def find(runtime: Runtime, request: Request, limit: int) -> list[Found]:
    """The best hits, best first."""
    if not request.query.text or not limit:
        return []
    by_scope = [_find_in(runtime, scope, request, limit) for scope in request.scopes]
    return list(heapq.merge(*by_scope, key=lambda found: -found.hit.score))[:limit]


def _find_in(runtime: Runtime, scope: str, request: Request, limit: int) -> list[Found]:
    filters, vector = request.filters, request.query.vector
    with runtime.store.read(scope, snapshot=False) as reader:
        space = reader.version().space
        if request.where:
            filters = replace(filters, seqs=_having(runtime.store, reader, request.where))
    if runtime.vectoriser and vector is not None:
        runtime.vectoriser.confirm_reading(len(vector), space)
    with runtime.indexes.open(scope) as index:
        matches = search(index, request.query, filters, limit)
    if request.min_score is not None:
        matches = [match for match in matches if match.score >= request.min_score]
    with runtime.store.read(scope, snapshot=False) as reader:
        rows = {row.seq: row for row in reader.rows([match.seq for match in matches])}
    # A record may have been forgotten or erased since the index was asked.
    pairs = [(match, row) for match in matches if (row := rows.get(match.seq)) and _visible(row, filters)]
    return [Found(_hit(match, row), match, row) for match, row in pairs]


def _having(store: Store, reader: Reader, where: Mapping[str, Any]) -> set[int]:
    return set.intersection(*(set(reader.find(keys.metadata(store, name, value))) for name, value in where.items()))


def _visible(row: Row, filters: Filters) -> bool:
    return row.record.status in CURRENT or (filters.as_of is not None and row.record.status is Status.SUPERSEDED)


def _hit(match: Match, row: Row) -> Hit:
    record = row.record
    return Hit(record=record, score=match.score, why=match.why, refs=(record.ref,) if record.ref else ())
