"""Finds and ranks the records of one scope."""

from collections.abc import Sequence

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.search.candidates import on_days
from engrain.search.order import arranged, by_record, leaders_of
from engrain.search.query import Filters, Match, Query
from engrain.search.ranker import GROUPS, falling, shipped_ranker
from engrain.search.signals import Evidence, examine

_SURE, _HOPELESS = 4.0, -6.0
_ON_THE_DAY = 0.5
_FULL_COVER, _FOREIGN_COVER, _RARE = 0.85, 0.2, 0.4
_RELATIVE_GROUPS = np.array([group in ("speaker", "style") for group in GROUPS], np.float64)
# The share of `Hit.why` that goes to a rule that lifted a match.
_RULE_SHARE = 0.5


def search(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> list[Match]:
    """Returns the best matches, best first and with falling scores."""
    evidence = examine(index, query, filters, limit) if limit > 0 else None
    if evidence is None:
        return []
    ranker = shipped_ranker()
    contributions = ranker.contributions(evidence)
    scores = contributions.sum(axis=0)
    answerable = _answerable_by_rule(index, evidence) or ranker.answerable(evidence, scores)
    ranked = by_record(index, evidence, scores, limit)
    chances = ranker.chances(evidence, scores, leaders_of(ranked), answerable)
    if evidence.intent.only_time and answerable > 0:
        chances = np.maximum(chances, _ON_THE_DAY)
    for each, chance in zip(ranked, chances.tolist(), strict=True):
        each.chance = chance
    ranked = arranged(index, evidence, scores, ranker, ranked, limit)

    best, candidates = leaders_of(ranked), evidence.candidates
    matched = [each.candidates[0] if each.through is None else each.through for each in ranked]
    numbers = (candidates.passages - index.records.first.take(candidates.records)).tolist()
    columns = (
        index.records.seq.take(candidates.records.take(best)).tolist(),
        falling([each.chance for each in ranked]),
        _shares(contributions, best),
        ranked,
        evidence.signals["keyword.cover"].take(matched).tolist(),
        evidence.signals["meaning.near"].take(matched).tolist()
        if "meaning.near" in evidence.signals
        else [0.0] * len(best),
    )
    return [
        Match(
            seq=seq,
            score=chance,
            why=_with_rule(why, each.reason) if each.reason else why,
            passages=tuple([numbers[candidate] for candidate in each.candidates]),
            cover=cover,
            nearness=nearness,
            among=index.visible,
            answerable=answerable > 0,
        )
        for seq, chance, why, each, cover, nearness in zip(*columns, strict=True)
    ]


def anything_relevant(matches: Sequence[Match]) -> bool:
    """Whether the matches are worth showing to a model that did not ask for them."""
    return any(match.answerable for match in matches)


def _answerable_by_rule(index: ScopeIndex, evidence: Evidence) -> float | None:
    """Returns the log-odds that the query is answerable where a rule decides it, and otherwise `None`."""
    intent = evidence.intent
    if intent.days is not None:
        then = on_days(index.records, evidence.candidates.records, intent.days).any()
        if then and (intent.only_time or {"own", "past"} <= intent.cues):
            return _SURE
        if intent.only_time:
            return _HOPELESS
    if intent.small_talk:
        return _HOPELESS
    # Exact words are evidence whatever an embedder makes of them.
    covered, rarity = evidence.conditions["covered"], evidence.conditions["rarity"]
    if covered >= (_FOREIGN_COVER if intent.foreign else _FULL_COVER) and rarity >= _RARE:
        return _SURE
    return None


def _shares(contributions: Floats, chosen: Ints) -> list[dict[str, float]]:
    """Returns for each chosen candidate each group's share of what lifts it, which becomes `Hit.why`."""
    # A match counts in full even if every rival shares it; who said it, and how, only counts against rivals.
    floor = contributions.sum(axis=1) * _RELATIVE_GROUPS / contributions.shape[1]
    lifts = np.maximum(contributions.T.take(chosen, axis=0) - floor, 0)
    shares = (lifts / (lifts.sum(axis=1, keepdims=True) + 1e-12)).tolist()
    return [{group: share for group, share in zip(GROUPS, row, strict=True) if share} for row in shares]


def _with_rule(why: dict[str, float], rule: str) -> dict[str, float]:
    return {group: (1 - _RULE_SHARE) * share for group, share in why.items()} | {rule: _RULE_SHARE if why else 1.0}
