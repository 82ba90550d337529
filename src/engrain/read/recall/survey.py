"""Picks the themes and facts for a broad query: those that matter most and differ most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from engrain.core.keys import Rank, rank_of
from engrain.core.scope import Scope
from engrain.index.columns import Floats, Mask
from engrain.index.features import Features
from engrain.index.scope import ScopeIndex
from engrain.index.tables import KINDS, LEVELS
from engrain.read.recall.hits import Found, admits, make_hit
from engrain.read.recall.request import Request
from engrain.read.salience import salience
from engrain.records import CURRENT, Function, Kind, Level
from engrain.search.filters import record_mask
from engrain.search.query import Filters, Match, Query
from engrain.store.encoding import microseconds
from engrain.store.protocol import Reader, Row
from engrain.text.analysis import term_hash
from engrain.text.breadth import Breadth
from engrain.text.dates import expressions
from engrain.text.english.chatter import CHATTER
from engrain.text.passages import passages
from engrain.text.terms import terms

_CANDIDATES_EACH = 10
# Counted back from the latest record, so that a memory left alone for a year still has a "lately".
_HALF_LIFE_LATELY, _HALF_LIFE = 14, 365
_DOINGS = (Kind.TASK, Kind.GOAL, Kind.EVENT, Kind.PROCEDURE)
_LONE_EPISODE = 0.6
_MOST_SALIENCE = 2.0


@dataclass(frozen=True, kw_only=True, slots=True)
class Focus:
    """What a broad prompt is limited to."""

    names: frozenset[str]
    """The terms of the speakers' names that it holds."""
    kinds: frozenset[Kind]
    days: tuple[date, date] | None
    lately: bool


def focus_of(scope: Scope, query: Query, breadth: Breadth) -> Focus | None:
    """Returns whom and when a broad query is about, or `None` if it has another subject or speaks of no one."""
    times = expressions(query.text, query.now, query=True) if breadth.subject else []
    time = next((time for time in times if time.definite), None)
    names = set(breadth.subject).difference(terms(query.text[time.start : time.end]) if time else ())
    if names:
        with scope.index() as index:
            if not all(index.speakers.named(term_hash(name)) for name in names):
                return None
    elif not breadth.personal:
        return None
    return Focus(names=frozenset(names), kinds=breadth.kinds, days=time.days if time else None, lately=breadth.lately)


def survey(scope: Scope, focus: Focus, filters: Filters) -> tuple[list[Found], list[Found]]:
    """Returns the summaries and the facts for the focus, each best first."""
    settings = scope.settings
    summaries, facts = dict[int, float](), dict[int, float]()
    for derived in (False, True):
        with scope.index(derived=derived) as index:
            facts |= _strongest(index, Level.FACT, focus, filters, settings.context_facts)
            for level in (Level.THEME, Level.EPISODE) if derived else ():
                summaries |= _strongest(index, level, focus, filters, 2 * settings.context_themes)
    space = scope.store.space()
    with scope.read() as reader:
        picker = _Picker(reader, focus, filters, space.dimensions if space else 0)
        chosen = picker.varied(facts, settings.context_facts)
        if focus.kinds and chosen:
            # One who asks for preferences wants only the themes that those belong to.
            summaries = dict.fromkeys(reader.dependents([each.row.seq for each in chosen]), 0.5)
        return picker.varied(summaries, settings.context_themes // (2 if focus.kinds else 1)), chosen


def fits(reader: Reader, row: Row, focus: Focus, filters: Filters) -> bool:
    """Whether the row passes the filters and is within the focus.

    A summary must lie wholly within the times asked for, as any of its words may come from either end.
    """
    record = row.record
    if not record.text or record.function is Function.WORKING or not admits(reader, row, filters):
        return False
    if not rank_of(row):
        on_the_days = not focus.days or focus.days[0] <= record.at.date() <= focus.days[1]
        return on_the_days and (not focus.names or not focus.names.isdisjoint(terms(record.name or record.text)))
    first, last = record.occurred or (record.at.date(), record.at.date())
    return (
        (filters.since is None or record.level is Level.EPISODE or first > filters.since.date())
        and (filters.until is None or record.valid_from <= filters.until)
        and (not focus.days or (focus.days[0] <= first and last <= focus.days[1]))
        and (not focus.names or not focus.names.isdisjoint(terms(record.text)))
    )


def as_found(reader: Reader, row: Row, strength: float, filters: Filters) -> Found:
    """Returns the row as a hit. Its score, from 0.3 to 0.7, goes by its strength and not by the query."""
    return make_hit(reader, Match(seq=row.seq, score=0.3 + 0.4 * min(strength, 1), why={"overview": 1.0}), row, filters)


def _strongest(index: ScopeIndex, level: Level, focus: Focus, filters: Filters, wanted: int) -> dict[int, float]:
    """Returns the level's best candidates by seq, each with its importance discounted by its age."""
    records = index.records
    chosen = (_allowed(index, focus, filters) & (records.level == LEVELS[level])).nonzero()[0]
    if level is Level.FACT and focus.kinds:
        chosen = chosen[np.isin(records.kind[chosen], [KINDS[kind] for kind in focus.kinds])]
    if level is Level.FACT and focus.names:
        named = [speaker for name in focus.names for speaker in index.speakers.named(term_hash(name))]
        chosen = chosen[np.isin(records.speaker[chosen], [*named, index.speakers.NAMELESS])]
    age = records.day[chosen].max(initial=0) - records.day[chosen]
    recency = 0.5 ** (age / (_HALF_LIFE_LATELY if focus.lately else _HALF_LIFE))
    strength = records.importance[chosen] * (0.25 + 0.75 * recency)
    if level is Level.FACT and focus.lately:
        strength *= np.where(np.isin(records.kind[chosen], [KINDS[kind] for kind in _DOINGS]), 1.5, 0.6)
    best = np.argsort(-strength, kind="stable")[: _CANDIDATES_EACH * wanted]
    return dict(zip(records.seq[chosen[best]].tolist(), strength[best].tolist(), strict=True))


def _allowed(index: ScopeIndex, focus: Focus, filters: Filters) -> Mask:
    """Returns which records are candidates: those that pass the filters, still hold, and are on the focus's days."""
    records = index.records
    allowed = record_mask(index, filters)
    if focus.days:
        allowed &= (records.day >= focus.days[0].toordinal()) & (records.day <= focus.days[1].toordinal())
    return allowed & (records.valid_to > microseconds(filters.as_of or filters.present))


@dataclass(frozen=True, slots=True)
class _Picker:
    reader: Reader
    focus: Focus
    filters: Filters
    dimensions: int

    def varied(self, strengths: dict[int, float], count: int) -> list[Found]:
        """Returns up to `count` of the candidates, strong and unlike each other, best first."""
        rows = [row for row in self.reader.rows(strengths) if self._is_candidate(row)]
        if not rows:
            return []
        features = Features.of(self.reader.indexed([row.seq for row in rows]), self.dimensions)
        weights = np.array(
            [strengths[row.seq] * (_LONE_EPISODE if rank_of(row) is Rank.EPISODE else 1) for row in rows]
        )
        factors = {row.seq: salience(row) for row in rows if row.record.level is Level.FACT}
        weights *= [min(factors.get(row.seq, 1), _MOST_SALIENCE) for row in rows]
        order = _by_marginal_relevance(
            features.points(features.common_direction()), weights * features.weights(), 3 * count
        )
        chosen: list[Found] = []
        covered: set[int] = set()
        for place in order:
            row, members = rows[place], {support.seq for support in rows[place].supports if rank_of(rows[place])}
            if len(chosen) < count and row.seq not in covered:
                chosen.append(self._mark_outdated(as_found(self.reader, row, weights[place], self.filters), members))
                covered |= members
        return sorted(chosen, key=lambda each: -each.hit.score)

    def _is_candidate(self, row: Row) -> bool:
        passing = row.derived and row.record.kind is Kind.OBSERVATION
        wanted = (row.record.level is Level.FACT and not passing) or rank_of(row) in (Rank.THEME, Rank.EPISODE)
        return wanted and fits(self.reader, row, self.focus, self.filters)

    def _mark_outdated(self, each: Found, members: set[int]) -> Found:
        """Marks a summary as outdated if a member has been superseded since it was written."""
        if any(row.record.status not in CURRENT for row in self.reader.rows(members)):
            return each._replace(hit=replace(each.hit, outdated=True))
        return each


def _by_marginal_relevance(points: Floats, weights: Floats, count: int) -> Sequence[int]:
    """Returns `count` places in order of maximal marginal relevance (Carbonell and Goldstein, 1998)."""
    likeness = np.clip(points @ points.T, 0, 1)
    nearest = np.zeros(len(points))
    order: list[int] = []
    for _ in range(min(count, len(points))):
        worth = weights * (1 - nearest)
        worth[order] = -1
        order.append(int(worth.argmax()))
        nearest = np.maximum(nearest, likeness[order[-1]])
    return order


def focuses_of(request: Request, breadth: Breadth) -> dict[Scope, Focus]:
    """Returns the focus in each scope of the request that has one."""
    return {scope: focus for scope in request.scopes if (focus := focus_of(scope, request.query, breadth))}


def content_terms(each: Found) -> set[str]:
    """Returns the terms of the hit's first passage, without chatter."""
    text = each.hit.record.text
    return set(terms(text[: passages(text[:2000])[0][1]])) - CHATTER
