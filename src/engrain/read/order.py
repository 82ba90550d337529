"""Orders records by their best passage, and puts the newer of two close matches first."""

import math

from engrain.index.columns import Floats
from engrain.index.scope import ScopeIndex
from engrain.read.signals import Evidence

Ranked = list[list[int]]
"""For each record in order of rank, its candidates that matter, best first."""

# Scores are logarithms of odds.
_CLOSE = 0.1
_PASSAGE_MARGIN = 2.0
# Two leading matches with the same words of the query, and much the same meaning, are likely two versions
# of one statement. Style and novelty then say nothing of which one holds.
_LEADERS = 6
_TWIN_COVER, _TWIN_NEARNESS, _TWIN_SCORE = 0.7, 0.12, 2.0


def order_records(index: ScopeIndex, evidence: Evidence, scores: Floats, limit: int) -> Ranked:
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
    """The best records by score, and any that are close to the last of them."""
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
    """The places of the first leader, and of those that match the query in just the same way."""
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
