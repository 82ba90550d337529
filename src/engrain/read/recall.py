"""Searches the scopes of a request, and turns matches into hits."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from engrain.read.currency import current_first
from engrain.read.found import Found, admits, found
from engrain.read.query import Filters, Match
from engrain.read.request import Request
from engrain.read.search import search
from engrain.records import Level
from engrain.runtime import Runtime
from engrain.store import keys
from engrain.store.protocol import Reader, Store


def find(runtime: Runtime, request: Request, limit: int) -> list[Found]:
    """The best hits, best first."""
    if not request.query.text or not limit:
        return []
    return _merged(_find_in(runtime, scope, request, limit) for scope in request.scopes)[:limit]


def _find_in(runtime: Runtime, scope: str, request: Request, limit: int) -> list[Found]:
    filters = request.filters
    if request.where:
        with runtime.store.read(scope) as reader:
            filters = replace(filters, seqs=_having(runtime.store, reader, request.where))
    parts = [_matches(runtime, scope, request, filters, limit, derived) for derived in _indexes_for(filters)]
    with runtime.store.read(scope, snapshot=False) as reader:
        rows = {row.seq: row for row in reader.rows([match.seq for matches in parts for match in matches])}
        # A record may have been forgotten or erased since the index was asked.
        ranked = _merged(
            [
                found(reader, match, row, filters)
                for match in matches
                if (row := rows.get(match.seq)) and admits(reader, row, filters)
            ]
            for matches in parts
        )
        return _once_each(current_first(reader, ranked, filters))


def _indexes_for(filters: Filters) -> tuple[bool, ...]:
    """A message stands for the facts taken from it, unless the filters ask for something other than messages."""
    narrowed = filters.kinds is not None or (filters.levels is not None and Level.MESSAGE not in filters.levels)
    return (False, True) if narrowed else (False,)


def _matches(
    runtime: Runtime, scope: str, request: Request, filters: Filters, limit: int, derived: bool
) -> list[Match]:
    vector = request.query.vector
    with runtime.indexes.open(scope, derived=derived) as index:
        if runtime.vectoriser and vector is not None:
            runtime.vectoriser.confirm_reading(len(vector), index.space)
        matches = search(index, request.query, filters, limit)
    return [match for match in matches if match.score >= request.min_score] if request.min_score else matches


def _merged(lists: Iterable[list[Found]]) -> list[Found]:
    return list(heapq.merge(*lists, key=lambda each: -each.hit.score))


def _once_each(ranked: list[Found]) -> list[Found]:
    """A fact and a message that states it make one hit: whichever ranks higher."""
    if not any(each.row.supports for each in ranked):
        return ranked
    kept, messages, sources = [], set[int](), set[int]()
    for each in ranked:
        stands_on = {support.seq for support in each.row.supports if each.row.record.level is Level.FACT}
        if each.row.seq not in sources and not stands_on & messages:
            kept.append(each)
            messages.add(each.row.seq)
            sources |= stands_on
    return kept


def _having(store: Store, reader: Reader, where: Mapping[str, Any]) -> set[int]:
    return set.intersection(*(set(reader.find(keys.metadata(store, name, value))) for name, value in where.items()))
