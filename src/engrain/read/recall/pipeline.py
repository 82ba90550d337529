"""Searches the scopes of a request, and turns matches into hits."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

from engrain.core import keys
from engrain.core.retention import as_it_stands
from engrain.core.scope import Scope
from engrain.index.vectors import quantise
from engrain.read.recall.hits import Found, admits, found
from engrain.read.recall.nearest import nearest, nearest_latent
from engrain.read.recall.request import Request
from engrain.read.recall.successors import current_first
from engrain.read.recall.topics import with_topics
from engrain.read.recall.weights import faded_last, weighed
from engrain.records import Level
from engrain.search.query import Filters, Match, Query
from engrain.search.search import search
from engrain.store.protocol import Reader, Store

_POOL_TO_REORDER = 50


def find(request: Request, limit: int) -> list[Found]:
    """The best hits, best first."""
    if not limit or (not request.query.text and request.vector is None):
        return []
    return _merged(_find_in(scope, request, limit) for scope in request.scopes)[:limit]


def filters_in(scope: Scope, request: Request) -> Filters:
    if not (request.where or request.columns):
        return request.filters
    with scope.read() as reader:
        return replace(request.filters, seqs=_having(scope.store, reader, request))


def _find_in(scope: Scope, request: Request, limit: int) -> list[Found]:
    filters = filters_in(scope, request)
    if request.weights.reorder:
        limit = max(_POOL_TO_REORDER, 3 * limit)
    if request.vector is not None or not request.weights.keyword:
        ranked = _look_by_vector(scope, request, filters, limit)
    elif request.deep or request.related:
        ranked = _look_further(scope, request, filters, limit)
    else:
        ranked = _look(scope, request.query, filters, limit)
    if request.query.text and request.weights.keyword:
        with scope.read(snapshot=False) as reader:
            ranked = with_topics(scope.store, reader, ranked, request.query.text, filters)
    if request.min_score:
        ranked = [each for each in ranked if each.hit.score >= request.min_score]
    ranked = faded_last([_as_it_stands(scope, each, filters.present) for each in ranked])
    if request.weights.reorder:
        ranked = weighed(ranked, request.weights, request.query.now, request.mood)
    if any(each.hit.outdated for each in ranked):
        with scope.read(snapshot=False) as reader:
            ranked = current_first(reader, ranked, filters)
    return _once_each(ranked)


def _look_further(scope: Scope, request: Request, filters: Filters, limit: int) -> list[Found]:
    from engrain.read.recall import deep
    from engrain.read.recall.graph import add_related
    from engrain.read.recall.hits import Searcher, in_step

    within = Searcher(
        scope=scope, query=request.query, filters=filters, indexes=_indexes_for(scope, filters),
        look=partial(_look, scope),
    )  # fmt: skip
    ranked = in_step(within.search(request.query, max(limit, deep.POOL) if request.deep else limit))
    if request.related:
        ranked = add_related(within, ranked, request.related)
    return deep.deepen(within, ranked) if request.deep else ranked


def _look(scope: Scope, query: Query, filters: Filters, limit: int) -> list[Found]:
    indexes = _indexes_for(scope, filters)
    return _fetched(scope, filters, [_matches(scope, query, filters, limit, each) for each in indexes])


def _look_by_vector(scope: Scope, request: Request, filters: Filters, limit: int) -> list[Found]:
    """A caller's vector finds callers' vectors. Without text, it also stands in for the embedder's."""
    query, own = request.query, request.vector
    parts = []
    if own is not None:
        with scope.read() as reader:
            parts.append(nearest_latent(scope.store, reader, own, filters, limit))
    vector = quantise(own[None])[0] if own is not None and not query.text else query.vector
    for derived in _indexes_for(scope, filters):
        if query.text and request.weights.keyword:
            parts.append(_matches(scope, query, filters, limit, derived))
        elif vector is not None:
            with scope.index(derived=derived) as index:
                if scope.vectoriser and query.text:
                    scope.vectoriser.confirm_reading(len(vector), index.space)
                parts.append(nearest(index, vector, filters, limit))
    best: dict[int, Found] = {}
    for each in _fetched(scope, filters, parts):
        best.setdefault(each.row.seq, each)
    return list(best.values())


def _as_it_stands(scope: Scope, each: Found, now: datetime) -> Found:
    record = as_it_stands(scope.settings, each.hit.record, now)
    return each if record is each.hit.record else each._replace(hit=replace(each.hit, record=record))


def _fetched(scope: Scope, filters: Filters, parts: list[list[Match]]) -> list[Found]:
    with scope.read(snapshot=False) as reader:
        rows = {row.seq: row for row in reader.rows([match.seq for matches in parts for match in matches])}
        # A record may have been forgotten or erased since the index was asked.
        return _merged(
            [
                found(reader, match, row, filters)
                for match in matches
                if (row := rows.get(match.seq)) and admits(reader, row, filters)
            ]
            for matches in parts
        )


def _indexes_for(scope: Scope, filters: Filters) -> tuple[bool, ...]:
    """A message stands for the facts taken from it, unless the filters ask for something other than messages."""
    levels = filters.levels or {Level.MESSAGE}
    narrowed = filters.kinds is not None or Level.MESSAGE not in levels or bool(levels & {Level.EPISODE, Level.THEME})
    # Where messages are archived after a time, their facts must speak for themselves.
    return (False, True) if narrowed or scope.settings.message_days else (False,)


def _matches(scope: Scope, query: Query, filters: Filters, limit: int, derived: bool) -> list[Match]:
    vector = query.vector
    with scope.index(derived=derived) as index:
        if scope.vectoriser and vector is not None:
            scope.vectoriser.confirm_reading(len(vector), index.space)
        return search(index, query, filters, limit)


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


def _having(store: Store, reader: Reader, request: Request) -> set[int]:
    sets = [set(reader.find(keys.metadata(store, name, value))) for name, value in request.where.items()]
    return set.intersection(*sets, *([set(reader.seqs(**request.columns))] if request.columns else []))
