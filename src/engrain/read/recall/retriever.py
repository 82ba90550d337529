"""First-stage retrieval: searches one scope's indexes, and loads the matching rows as hits."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engrain.core.scope import Scope
from engrain.index.calibration import Scale
from engrain.index.scope import ScopeIndex
from engrain.index.seqs import SeqSet
from engrain.index.vectors import quantise
from engrain.read.recall.hits import Found, admits, make_hit, merge_by_score
from engrain.read.recall.request import Request
from engrain.records import Level
from engrain.search.query import Filters, Match, Query
from engrain.search.search import search

_DERIVED = {Level.EPISODE, Level.THEME, Level.STEP}


@dataclass(frozen=True, kw_only=True, slots=True)
class Retriever:
    """Searches one scope under one request's filters. Later stages use it to search again."""

    scope: Scope
    query: Query
    filters: Filters
    indexes: Sequence[bool]
    """For each index to search, whether it is that of derived records."""

    @classmethod
    def of(cls, scope: Scope, request: Request) -> Self:
        filters = filters_in(scope, request)
        levels = filters.levels or {Level.MESSAGE}
        # A message stands for the facts taken from it, unless the filters ask for something other than messages.
        narrowed = filters.kinds is not None or Level.MESSAGE not in levels or levels & _DERIVED
        # Where messages are archived after a time, their facts must speak for themselves.
        indexes = (False, True) if narrowed or scope.settings.message_days else (False,)
        return cls(scope=scope, query=request.query, filters=filters, indexes=indexes)

    def search(self, limit: int) -> list[Found]:
        """Returns the ranker's best `limit` hits from each index, best first."""
        return self._load([self._ranked(derived, limit) for derived in self.indexes])

    def matches(self, limit: int) -> list[Match]:
        """Returns the ranker's best `limit` of what callers stored, without loading their rows."""
        return self._ranked(False, limit)

    def search_by_vector(self, own: NDArray[np.float32] | None, limit: int, *, keywords: bool) -> list[Found]:
        """Returns the hits for a caller's `own` vector, or for the query's vector without `keywords`.

        A caller's vector finds callers' vectors. Without text, it also stands in for the embedder's.
        """
        from engrain.read.recall.nearest import nearest, nearest_latent

        parts = []
        if own is not None:
            with self.scope.read() as reader:
                parts.append(nearest_latent(self.scope.store, reader, own, self.filters, limit))
        vector = quantise(own[None])[0] if own is not None and not self.query.text else self.query.vector
        for derived in self.indexes:
            if self.query.text and keywords:
                parts.append(self._ranked(derived, limit))
            elif vector is not None:
                vectoriser, space = self.scope.vectoriser, self.scope.store.space()
                scale = (
                    vectoriser.scale(vector) if vectoriser and space and space.dimensions == len(vector) else Scale()
                )
                with self.scope.index(derived=derived) as index:
                    self._check_space(index)
                    parts.append(nearest(index, vector, scale, self.filters, limit))
        best: dict[int, Found] = {}
        for each in self._load(parts):
            best.setdefault(each.row.seq, each)
        return list(best.values())

    def reworded(self, text: str) -> Self:
        """Returns a retriever for the query in other words. An embedder that has just failed is not asked again."""
        vectoriser = self.scope.vectoriser if self.query.vector is not None else None
        query = replace(self.query, text=text, vector=vectoriser.query(text) if vectoriser else None)
        return replace(self, query=query)

    def among(self, seqs: Collection[int]) -> Self:
        """Returns a retriever that finds only those records, if they pass the filters."""
        allowed = self.filters.seqs
        narrowed = seqs if allowed is None else [seq for seq in seqs if seq in allowed]
        return replace(self, filters=replace(self.filters, seqs=narrowed))

    def _ranked(self, derived: bool, limit: int) -> list[Match]:
        with self.scope.index(derived=derived) as index:
            self._check_space(index)
            return search(index, self.query, self.filters, limit)

    def _check_space(self, index: ScopeIndex) -> None:
        """Raises `EmbedderMismatch` if another process has moved the store to another embedder."""
        if self.scope.vectoriser and self.query.vector is not None:
            self.scope.vectoriser.confirm_reading(len(self.query.vector), index.space)

    def _load(self, parts: Sequence[Sequence[Match]]) -> list[Found]:
        """Returns the matches as hits, less any that were forgotten or erased since the index was asked."""
        with self.scope.read(snapshot=False) as reader:
            loaded = reader.rows([match.seq for matches in parts for match in matches])
            rows = {row.seq: row for row in loaded if admits(reader, row, self.filters)}
            return merge_by_score(
                [make_hit(reader, match, rows[match.seq], self.filters) for match in matches if match.seq in rows]
                for matches in parts
            )


def filters_in(scope: Scope, request: Request) -> Filters:
    """Returns the request's filters, with those that the index cannot apply resolved to the scope's seqs."""
    filters = request.filters
    if hidden := scope.hidden():
        filters = replace(filters, without=filters.without | hidden)
    if not request.selective:
        return filters
    from engrain.core.where import labelled, matching

    wanted = [labelled(name, values) for name, values in request.columns.items()]
    wanted += [request.where] if request.where else []
    sets = [matching(scope, *wanted)] if wanted else []
    if request.sessions is not None:
        said = matching(scope, labelled("session", [scope.store.key("session", name) for name in request.sessions]))
        with scope.read(snapshot=False) as reader:
            sets.append(said | SeqSet.of(reader.dependents(said)))
    return replace(filters, seqs=reduce(operator.and_, sets))
