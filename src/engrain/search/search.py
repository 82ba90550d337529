"""Finds and ranks the records of one scope."""

import math
from collections.abc import Sequence

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.search.candidates import on_days
from engrain.search.query import Filters, Match, Query
from engrain.search.ranker import GROUPS, shipped_ranker
from engrain.search.signals import Evidence, examine

_SURE, _HOPELESS = 4.0, -6.0
_ON_THE_DAY = 0.5
_FULL_COVER, _FOREIGN_COVER, _RARE = 0.85, 0.2, 0.4
_RELATIVE_GROUPS = np.array([group in ("speaker", "style") for group in GROUPS], np.float64)

Ranked = list[list[int]]
"""For each record in order of rank, its candidates that matter, best first."""

# Scores are logarithms of odds.
_CLOSE = 0.1
_PASSAGE_MARGIN = 2.0
# Two leading matches with the same words of the query, and much the same meaning, are likely two versions
# of one statement. Style and novelty then say nothing of which one holds.
_LEADERS = 6
_TWIN_COVER, _TWIN_NEARNESS, _TWIN_SCORE = 0.7, 0.12, 2.0


def search(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> list[Match]:
    """Returns the best matches, best first. Of two that are close, the newer comes first."""
    evidence = examine(index, query, filters, limit) if limit > 0 else None
    if evidence is None:
        return []
    ranker = shipped_ranker()
    contributions = ranker.contributions(evidence)
    scores = contributions.sum(axis=0)
    ranked = order_records(index, evidence, scores, limit)
    best = np.array([candidates[0] for candidates in ranked])
    records = evidence.candidates.records.take(best)

    answerable = _answerable_by_rule(index, evidence) or ranker.answerable(evidence, scores)
    chances = ranker.chances(evidence, scores, best, answerable)
    if evidence.intent.only_time and answerable > 0:
        chances = np.maximum(chances, _ON_THE_DAY)
    numbers = (evidence.candidates.passages - index.records.first.take(evidence.candidates.records)).tolist()
    columns = (
        index.records.seq.take(records).tolist(),
        chances.tolist(),
        _shares(contributions, best),
        ranked,
        evidence.signals["keyword.cover"].take(best).tolist(),
        evidence.signals.get("meaning.near", np.zeros_like(scores)).take(best).tolist(),
    )
    return [
        Match(
            seq=seq,
            score=chance,
            why=why,
            passages=tuple([numbers[candidate] for candidate in candidates]),
            cover=cover,
            nearness=nearness,
            among=index.visible,
            answerable=answerable > 0,
        )
        for seq, chance, why, candidates, cover, nearness in zip(*columns, strict=True)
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


def order_records(index: ScopeIndex, evidence: Evidence, scores: Floats, limit: int) -> Ranked:
    """Returns the best records by their best passage, with the newer of two close matches first."""
    records = evidence.candidates.records
    owners, score = records.tolist(), scores.tolist()
    ages = list(zip(index.records.at.take(records).tolist(), owners, strict=True))
    ranked: Ranked = []
    close: Ranked = []
    for own in _by_record(owners, score, max(limit, _LEADERS)):
        if close and score[close[0][0]] - score[own[0]] > _CLOSE:
            ranked += sorted(close, key=lambda own: ages[own[0]], reverse=True)
            close = []
        close.append(own)
    ranked += sorted(close, key=lambda own: ages[own[0]], reverse=True)
    if "past" not in evidence.intent.cues and evidence.intent.days is None:
        twins = _twins_of_best(index, evidence, score, [own[0] for own in ranked[:_LEADERS]])
        newest = max(twins, key=lambda place: ages[ranked[place][0]])
        ranked.insert(0, ranked.pop(newest))
    return ranked[:limit]


def _by_record(owners: list[int], score: list[float], limit: int) -> Ranked:
    """Groups candidates by record, and returns the best records and any that are close to the last of them."""
    kept: dict[int, list[int]] = {}
    floor = -math.inf
    for candidate in sorted(range(len(score)), key=score.__getitem__, reverse=True):
        if own := kept.get(owners[candidate]):
            if score[own[0]] - score[candidate] < _PASSAGE_MARGIN:
                own.append(candidate)
        elif score[candidate] >= floor:
            kept[owners[candidate]] = [candidate]
            if len(kept) == limit:
                floor = score[candidate] - _CLOSE
    return list(kept.values())


def _twins_of_best(index: ScopeIndex, evidence: Evidence, score: list[float], leaders: list[int]) -> list[int]:
    """Returns the places of the first leader, and of those that match the query in just the same way."""
    signals = evidence.signals
    cover = signals["keyword.cover"].take(leaders).tolist()
    if cover[0] < _TWIN_COVER:
        return [0]
    nearness = signals["meaning.near"].take(leaders).tolist() if "meaning.near" in signals else [0] * len(leaders)
    rows = evidence.candidates.records.take(leaders)
    columns = (index.records.speaker.take(rows), index.records.role.take(rows), signals["style.question"].take(leaders))
    voices = list(zip(*(column.tolist() for column in columns), strict=True))
    return [
        place
        for place, leader in enumerate(leaders)
        if voices[place] == voices[0]
        and cover[place] > cover[0] - 0.01
        and nearness[place] > nearness[0] - _TWIN_NEARNESS
        and score[leader] > score[leaders[0]] - _TWIN_SCORE
    ]
