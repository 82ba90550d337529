"""Finds the constraints, preferences and instructions that a request should heed, though they share no word with it.

Vectors pick a few candidates, and the reader judges those.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engrain.claims.claim import Mood
from engrain.claims.relations import relation_named
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.index.tables import KINDS, LEVELS
from engrain.index.vectors import quantise, unit
from engrain.models.hub import DEFAULT_EMBEDDER
from engrain.read.context.bearings import shipped_bearings
from engrain.read.context.judge import Judge, log_odds
from engrain.read.recall.hits import Found, admits, make_hit
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import filters_in
from engrain.read.salience import comes_first, is_defining
from engrain.read.stored_claim import claim_in
from engrain.records import Function, Kind, Level
from engrain.search.filters import record_mask
from engrain.search.query import Filters, Match, Query
from engrain.store.encoding import microseconds
from engrain.store.protocol import Reader, Row

# What adds to a fact's nearness, in choosing which to judge. First its kind; other kinds do not stand.
_HEAD_STARTS = {Kind.CONSTRAINT: 0.2, Kind.INSTRUCTION: 0.15, Kind.FACT: 0.05, Kind.PREFERENCE: 0.0, Kind.GOAL: 0.0}
_DEFINING, _LASTING, _PASSING = 0.2, 0.05, -0.2
_LEAST_PROMISE = 0.3
_LOADED = 30
# How much nearness counts. That of a turned vector says more than a plain cosine.
_PLAIN, _TURNED = 1.5, 2.5
_JUDGED, _MOST_GIVEN = 12, 4
# The reader's word is taken as it is for a fact of this promise. For one of more, less sureness will do.
_EVEN_PROMISE, _ODDS_A_PROMISE = 0.25, 3.0
# To leave out a constraint, such as an allergy, does more harm than to give it in vain. It gets these log-odds too.
_FOR_CAUTION = 1.5
# A message up to this long is shown whole, in place of its fact.
_SHORT_MESSAGE = 300


def that_apply(request: Request, judge: Judge) -> list[Found]:
    """Returns the standing facts that apply to the prompt, the surest first."""
    candidates = [each for scope in request.scopes for each in _candidates(scope, request)]
    candidates = sorted(candidates, key=lambda each: -each[0])[:_JUDGED]
    chances = judge.applies([fact.record.text for _, fact, _ in candidates])
    chances = [_weighed(fact, promise, chance) for chance, (promise, fact, _) in zip(chances, candidates, strict=True)]
    found: dict[str, Found] = {}
    for chance, (_, fact, filters) in sorted(zip(chances, candidates, strict=True), key=lambda pair: -pair[0]):
        if chance >= max(0.5, request.min_score or 0):
            with request.scope.sibling(fact.record.scope).read(snapshot=False) as reader:
                row = _shown(reader, fact, filters)
                match = Match(seq=row.seq, score=chance, why={"applies": 1.0})
                found.setdefault(row.record.id, make_hit(reader, match, row, filters))
    return list(found.values())[:_MOST_GIVEN]


def _weighed(fact: Row, promise: float, chance: float) -> float:
    """Returns the reader's chance for the fact, moved by its promise and by the harm of leaving it out."""
    caution = _FOR_CAUTION * (fact.record.kind is Kind.CONSTRAINT)
    return 1 / (1 + math.exp(_ODDS_A_PROMISE * (_EVEN_PROMISE - promise) - caution - log_odds(chance)))


def _candidates(scope: Scope, request: Request) -> Iterator[tuple[float, Row, Filters]]:
    """Yields the scope's facts that are most worth judging, each with its promise and the scope's filters."""
    filters = filters_in(scope, request)
    wanted = replace(
        filters, kinds=frozenset(_HEAD_STARTS).intersection(Kind if filters.kinds is None else filters.kinds)
    )
    promises: dict[int, float] = {}
    for derived in (False, True):
        with scope.index(derived=derived) as index:
            records = index.records
            holds = records.valid_to > microseconds(filters.as_of or filters.present)
            facts = (record_mask(index, wanted) & holds & (records.level == LEVELS[Level.FACT])).nonzero()[0]
            if len(facts):
                promise = _promise(scope, index, request.query, facts)
                best = [
                    place
                    for place in np.argsort(-promise)[:_LOADED]
                    if promise[place] >= _LEAST_PROMISE - _DEFINING - _LASTING
                ]
                promises |= {int(records.seq[facts[place]]): float(promise[place]) for place in best}
    with scope.read(snapshot=False) as reader:
        rows = [row for row in reader.rows(promises) if admits(reader, row, filters)]
        coding = bool(rows and reader.find(keys.steps(scope.store), newest=1))
    for row in rows:
        promised = promises[row.seq] + _bearing(row, coding=coding)
        if promised >= _LEAST_PROMISE and row.record.function is not Function.WORKING:
            yield promised, row, filters


def _bearing(fact: Row, *, coding: bool) -> float:
    """Returns what adds to a fact's promise by what it states: most for health or rules, least for a passing remark."""
    if not fact.derived or fact.record.pinned:
        return _DEFINING + _LASTING
    claim = claim_in(fact)
    # Most of what is said to a coding agent holds only for the task in hand.
    if coding and not (is_defining(fact) and comes_first(fact)):
        return -math.inf
    passing = claim.mood in (Mood.PAST, Mood.HEDGED) or claim.dangling or bool(claim.referent or claim.question)
    defining = relation_named(claim.relation).defining
    return _DEFINING * defining**2 + _LASTING * fact.record.lasting + _PASSING * passing


def _promise(scope: Scope, index: ScopeIndex, query: Query, facts: Ints) -> Floats:
    """Returns how likely each fact is to apply, on a scale of its own."""
    head_starts = np.zeros(len(KINDS), np.float32)
    head_starts[[KINDS[kind] for kind in _HEAD_STARTS]] = list(_HEAD_STARTS.values())
    promise: Floats = head_starts[index.records.kind[facts]]
    if query.vector is None or index.vectors is None or index.vectors.dimensions != len(query.vector):
        return promise + index.records.importance[facts] / 10
    passages = index.records.first[facts]
    if scope.vectoriser is None or scope.vectoriser.name != f"onnx:{DEFAULT_EMBEDDER}":
        return promise + _PLAIN * (query.scale.gain * index.vectors.cosines(query.vector)[passages] + query.scale.shift)
    turned, offset = shipped_bearings().turned(unit(query.vector.astype(np.float32)[None])[0])
    nearness = offset + float(np.linalg.norm(turned)) * index.vectors.cosines(quantise(turned))[passages]
    return promise + _TURNED * nearness


def _shown(reader: Reader, fact: Row, filters: Filters) -> Row:
    """Returns the latest message that states the fact if that is short and says it whole, and else the fact."""
    sources = reader.rows([support.seq for support in fact.supports[-1:]]) if fact.derived else []
    return next(
        (
            row
            for row in sources
            if len(row.record.text) <= _SHORT_MESSAGE
            and fact.record.text in row.record.text
            and row.outdated_at is None
            and admits(reader, row, filters)
        ),
        fact,
    )
