"""Finds and ranks the records of one scope."""

from collections.abc import Sequence

import numpy as np

from engrain.index.columns import Floats
from engrain.index.scope import ScopeIndex
from engrain.read.candidates import on_days
from engrain.read.query import Filters, Match, Query
from engrain.read.rank import GROUPS, shipped_ranker
from engrain.read.signals import Evidence, examine

# Scores are logarithms of odds. Matches nearer than this are ordered by time.
_CLOSE = 0.1
# A record's other passages matter if they come this near to its best.
_PASSAGE_MARGIN = 2.0
_SURE, _HOPELESS = 4.0, -6.0
_ON_THE_DAY = 0.5
_FULL_COVER, _FOREIGN_COVER, _RARE = 0.85, 0.2, 0.4
_RELATIVE_GROUPS = np.array([[group in ("speaker", "style")] for group in GROUPS])


def search(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> list[Match]:
    """The best matches, best first. Of two that are close, the newer comes first."""
    evidence = examine(index, query, filters, limit) if limit > 0 else None
    if evidence is None:
        return []
    ranker = shipped_ranker()
    contributions = ranker.contributions(evidence)
    scores = contributions.sum(axis=0)
    ranked = _rank_records(index, evidence, scores, limit)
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
        _shares(contributions, best.tolist()),
        ranked,
    )
    return [
        Match(
            seq=seq,
            score=chance,
            why=why,
            passages=tuple([numbers[candidate] for candidate in candidates]),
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
    if intent.only_time and intent.days is not None:
        return _SURE if on_days(index.records, evidence.candidates.records, intent.days).any() else _HOPELESS
    if intent.small_talk:
        return _HOPELESS
    # Exact words are evidence whatever an embedder makes of them.
    covered, rarity = evidence.conditions["covered"], evidence.conditions["rarity"]
    if covered >= (_FOREIGN_COVER if intent.foreign else _FULL_COVER) and rarity >= _RARE:
        return _SURE
    return None


def _rank_records(index: ScopeIndex, evidence: Evidence, scores: Floats, limit: int) -> list[list[int]]:
    """For each record in order of rank, the candidates that matter, best first."""
    records = evidence.candidates.records
    times = index.records.at.take(records)
    order = np.lexsort((-records, -times, -scores)).tolist()
    owners, said, score = records.tolist(), times.tolist(), scores.tolist()
    kept: dict[int, list[int]] = {}
    for candidate in order:
        own = kept.setdefault(owners[candidate], [])
        if not own or score[own[0]] - score[candidate] < _PASSAGE_MARGIN:
            own.append(candidate)

    ranked: list[list[int]] = []
    close: list[list[int]] = []
    for candidates in [*kept.values(), []]:
        if close and (not candidates or score[close[0][0]] - score[candidates[0]] > _CLOSE):
            ranked += sorted(close, key=lambda own: (said[own[0]], owners[own[0]]), reverse=True)
            close = []
            if len(ranked) >= limit:
                break
        close.append(candidates)
    return ranked[:limit]


def _shares(contributions: Floats, chosen: list[int]) -> list[dict[str, float]]:
    """Each group's share of what lifts a candidate."""
    # A match counts in full even if every rival shares it; who said it, and how, only counts against rivals.
    floor = contributions.mean(axis=1, keepdims=True) * _RELATIVE_GROUPS
    lifts = np.maximum(contributions[:, chosen] - floor, 0).astype(np.float64)
    shares = (lifts / np.maximum(lifts.sum(axis=0), 1e-9)).T.round(3).tolist()
    return [{group: share for group, share in zip(GROUPS, row, strict=True) if share} for row in shares]
