"""Finds and ranks the records of one scope."""

from collections.abc import Sequence

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.read.candidates import on_days
from engrain.read.order import order_records
from engrain.read.query import Filters, Match, Query
from engrain.read.rank import GROUPS, shipped_ranker
from engrain.read.signals import Evidence, examine

_SURE, _HOPELESS = 4.0, -6.0
_ON_THE_DAY = 0.5
_FULL_COVER, _FOREIGN_COVER, _RARE = 0.85, 0.2, 0.4
_RELATIVE_GROUPS = np.array([group in ("speaker", "style") for group in GROUPS], np.float64)


def search(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> list[Match]:
    """The best matches, best first. Of two that are close, the newer comes first."""
    evidence = examine(index, query, filters, limit) if limit > 0 else None
    if evidence is None:
        return []
    ranker = shipped_ranker()
    contributions = ranker.contributions(evidence)
    scores = contributions.sum(axis=0)
    ranked = order_records(index, evidence, scores, limit)
    best = np.array([candidates[0] for candidates in ranked])
    records = evidence.candidates.records.take(best)

    answerable = _plain_verdict(index, evidence) or ranker.answerable(evidence, scores)
    chances = ranker.chances(evidence, scores, best, answerable)
    if evidence.intent.only_time and answerable > 0:
        chances = np.maximum(chances, _ON_THE_DAY)
    numbers = (evidence.candidates.passages - index.records.first.take(evidence.candidates.records)).tolist()
    columns = (
        index.records.seq.take(records).tolist(),
        chances.tolist(),
        _shares(contributions, best),
        ranked,
    )
    return [
        Match(
            seq=seq,
            score=chance,
            why=why,
            passages=tuple([numbers[candidate] for candidate in candidates]),
            among=index.visible,
            answerable=answerable > 0,
        )
        for seq, chance, why, candidates in zip(*columns, strict=True)
    ]


def anything_relevant(matches: Sequence[Match]) -> bool:
    """Whether the matches are worth showing to a model that did not ask for them."""
    return any(match.answerable for match in matches)


def _plain_verdict(index: ScopeIndex, evidence: Evidence) -> float | None:
    """Whether the query is answerable, where that takes no weighing."""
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
    """Each group's share of what lifts a candidate."""
    # A match counts in full even if every rival shares it; who said it, and how, only counts against rivals.
    floor = contributions.sum(axis=1) * _RELATIVE_GROUPS / contributions.shape[1]
    lifts = np.maximum(contributions.T.take(chosen, axis=0) - floor, 0)
    shares = (lifts / (lifts.sum(axis=1, keepdims=True) + 1e-12)).tolist()
    return [{group: share for group, share in zip(GROUPS, row, strict=True) if share} for row in shares]
