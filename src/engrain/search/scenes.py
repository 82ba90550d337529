"""Finds the stretches of coding sessions that a prompt is about.

There the words that match are seldom the answer: a symptom is described, and its cause comes several turns later. So a
passage is scored together with those around it, and its score then spreads along its session, mostly forwards.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from engrain.index.columns import Floats, Ints, Mask
from engrain.index.scope import ScopeIndex
from engrain.index.tables import LEVELS, NOBODY, ROLES
from engrain.records import Level
from engrain.search.filters import passage_mask
from engrain.search.intent import understand
from engrain.search.keywords import Keywords, match_keywords
from engrain.search.query import Filters, Query
from engrain.search.semantic import measure_meaning

_CANDIDATES, _SEEDS = 48, 16
# What a passage's own words and meaning count, and those of the turns around it.
_WORDS, _WORDS_AROUND, _MEANING, _MEANING_AROUND = 0.6, 0.6, 0.7, 0.4
_AROUND, _FADE = 3, 0.9
# A score this far behind the best counts 1/e as much.
_TEMPERATURE = 0.18
# What is left of a score after each turn forwards and backwards, and after passing into another request.
_FORWARD, _BACKWARD, _NEXT_REQUEST = 0.85, 0.6, 0.6
_ENDS = 0.5
_FAINT = 0.03
_LONGEST_TASK = 60
_MESSAGES_A_STEP = 10
# From this cosine with the best passage, a later one closes in on its score, so many times as fast as it nears 1.
_SAME_MATTER, _LATER = 0.5, 3.0
_MEANING_FROM_WORDS = 0.6


@dataclass(slots=True)
class Spot:
    """A message in or near a match. Its numbers are relative to the best match, which has 1."""

    passages: dict[int, float] = field(default_factory=dict)
    """By their numbers, how well those that match do so themselves."""
    heat: float = 0.0
    """What has spread to it from other messages."""
    request: int = 0
    """The seq of the request that it is or answers."""
    concludes_before: int | None = None
    """For the last reply to a request, the seq of the next request, or -1 if there is none."""

    @property
    def own(self) -> float:
        return max(self.passages.values(), default=0.0)


class Fit(NamedTuple):
    """How well the best passage matches, with the turns around it."""

    words: float
    """The share of the query's weight that is found there."""
    meaning: float | None
    unknown: float
    """The share whose terms are nowhere in the scope."""

    @property
    def strength(self) -> float:
        """From about 0.2 for an unrelated prompt to 1 and more for one that repeats a request."""
        meaning = _MEANING_FROM_WORDS * self.words if self.meaning is None else self.meaning
        return meaning + self.words / 2 - self.unknown / 4


class Scenes(NamedTuple):
    spots: dict[int, Spot]
    """By seq."""
    steps: dict[int, float]
    """By seq, how well the matching steps do so, relative to the best match."""
    weights: dict[int, float]
    """By the hash of each of the query's terms, its share."""
    fit: Fit


class StepMatch(NamedTuple):
    seq: int
    words: float
    meaning: float


def sessions_of_steps(index: ScopeIndex) -> Ints:
    """Returns the session's key for each step that edited or ran something, from the index of derived records."""
    records = index.records
    return records.session.compress((records.level == LEVELS[Level.STEP]) & (records.importance > 0))


def coding_sessions(index: ScopeIndex, of_steps: Ints) -> Ints:
    """Returns the keys of the sessions that have many steps for their messages. A chat may run a command too."""
    sessions, steps = np.unique(of_steps, return_counts=True)
    said = np.sort(index.records.session)
    messages = said.searchsorted(sessions, side="right") - said.searchsorted(sessions)
    return sessions[steps * _MESSAGES_A_STEP >= messages]


def match_steps(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> list[StepMatch]:
    """Returns the best matches in the index of derived records, among those that the filters let through."""
    keywords = match_keywords(index, understand(query, index))
    meaning = measure_meaning(index, query, keywords)
    nearness = meaning.nearness if meaning else np.zeros(index.passages.size, np.float32)
    best = _best(keywords, nearness, passage_mask(index, filters), limit)
    words = keywords.weights @ _term_strengths(keywords, best)
    seqs = index.records.seq[index.passages.record[best]]
    return list(map(StepMatch, seqs.tolist(), words.tolist(), nearness[best].tolist()))


def find_scenes(
    index: ScopeIndex, query: Query, filters: Filters, sessions: Ints, steps: Mapping[int, list[StepMatch]]
) -> Scenes | None:
    """Returns the messages of those sessions that match or lie near a match.

    `steps` are by the seq of the message that each follows.
    """
    intent = understand(query, index)
    if intent.small_talk:
        return None
    keywords = match_keywords(index, intent)
    meaning = measure_meaning(index, query, keywords)
    nearness = meaning.nearness if meaning else np.zeros(index.passages.size, np.float32)
    allowed = passage_mask(index, filters) & np.isin(index.records.session, sessions).take(index.passages.record)
    best = _best(keywords, nearness, allowed, _CANDIDATES)
    if not len(best) and not steps:
        return None
    rows = index.passages.record[best]
    around = [_words_and_meaning_around(index, keywords, nearness, row) for row in rows.tolist()]
    words_around, meaning_around = np.array(around, np.float32).reshape(-1, 2).T
    scores = _WORDS * (keywords.weights @ _term_strengths(keywords, best)) + _WORDS_AROUND * words_around
    scores += _MEANING * nearness[best] + _MEANING_AROUND * meaning_around
    scores = _with_later_words(index, query, best, scores)
    matches = [match for matched in steps.values() for match in matched]
    top = max([*scores.tolist(), *map(_step_score, matches)])

    spots: defaultdict[int, Spot] = defaultdict(Spot)
    for passage, row, share in zip(best.tolist(), rows.tolist(), _relative(scores, top).tolist(), strict=True):
        spots[row].passages[passage - int(index.records.first[row])] = share
    shares = {match.seq: float(_relative(_step_score(match), top)) for match in matches}
    seeds = {row: spot.own for row, spot in spots.items()}
    for seq, matched in steps.items():
        for row in index.locate([seq]).tolist():
            share = max(shares[match.seq] for match in matched)
            spots[row].heat, seeds[row] = share, max(share, seeds.get(row, 0.0))
    for row in sorted(seeds, key=seeds.__getitem__, reverse=True)[:_SEEDS]:
        for other, share in _spread(index, row, seeds[row]).items():
            spots[other].heat += share * (1 - spots[other].heat)
    for row, spot in spots.items():
        asked = (other for other in chain([row], _along(index.records.before, row)) if _is_request(index, other))
        spot.request, following = int(index.records.seq[next(asked, NOBODY)]), int(index.records.after[row])
        if not _is_request(index, row) and _is_request(index, following):
            spot.concludes_before = int(index.records.seq[following])

    fit = Fit(
        words=max([*words_around.tolist(), *(match.words for match in matches)]),
        meaning=max([*nearness[best].tolist(), *(match.meaning for match in matches)]) if meaning else None,
        unknown=float(keywords.weights @ (keywords.counts == 0)),
    )
    weights = dict(zip(keywords.hashes.tolist(), keywords.weights.tolist(), strict=True))
    return Scenes({int(index.records.seq[row]): spot for row, spot in spots.items()}, shares, weights, fit)


def _best(keywords: Keywords, nearness: Floats, allowed: Mask, limit: int) -> Ints:
    """Returns the allowed passages that match best by themselves."""
    rough = (2 * keywords.exact + keywords.related + nearness) * allowed
    best = np.argpartition(-rough, min(limit, len(rough) - 1))[:limit]
    return best[rough[best] > 0]


def _term_strengths(keywords: Keywords, passages: Ints) -> Floats:
    """Returns each term's strongest match in each of the passages."""
    found = np.zeros((len(keywords.weights), len(passages)), np.float32)
    if len(passages):
        order = passages.argsort()
        places = order.take(passages.searchsorted(keywords.passage, sorter=order), mode="clip")
        inside = passages[places] == keywords.passage
        np.maximum.at(found, (keywords.term[inside], places[inside]), keywords.strength[inside])
    return found


def _words_and_meaning_around(index: ScopeIndex, keywords: Keywords, nearness: Floats, row: int) -> tuple[float, float]:
    """Returns the share of the query that the message and those around it hold together, and their best nearness."""
    fades = {row: 1.0}
    for links in (index.records.before, index.records.after):
        fades |= {other: _FADE**far for far, other in zip(range(1, _AROUND + 1), _along(links, row), strict=False)}
    rows = np.array(list(fades))
    passages = index.passages_of(rows)
    fade = np.array(list(fades.values()), np.float32).repeat(index.records.parts[rows])
    fade *= index.passages.visible[passages]
    words = keywords.weights @ (_term_strengths(keywords, passages) * fade).max(axis=1)
    return float(words), float((nearness[passages] * fade).max())


def _with_later_words(index: ScopeIndex, query: Query, passages: Ints, scores: Floats) -> Floats:
    """Raises the passages that come back to the best one's matter later, since they may overrule it."""
    if index.vectors is None or not len(passages):
        return scores
    directions, leader = index.vectors.directions(passages), int(scores.argmax())
    cosines = query.scale.between_passages(directions @ directions[leader])
    likeness = np.clip((cosines - _SAME_MATTER) / (1 - _SAME_MATTER), 0, 1)
    said = index.records.at[index.passages.record[passages]]
    raised: Floats = scores + (said > said[leader]) * np.minimum(_LATER * likeness, 1) * (scores[leader] - scores)
    return raised


def _step_score(match: StepMatch) -> float:
    return (_WORDS + _WORDS_AROUND) * match.words + (_MEANING + _MEANING_AROUND) * match.meaning


def _relative(scores: Floats | float, top: float) -> Floats:
    shares: Floats = np.exp((np.asarray(scores, np.float32) - top) / _TEMPERATURE)
    return shares


def _spread(index: ScopeIndex, seed: int, score: float) -> dict[int, float]:
    """Returns what the messages around a seed get of its score. Its request and that request's last reply get most."""
    records = index.records
    reached: dict[int, float] = {}
    share, previous, within = score, seed, True
    for row in _along(records.after, seed):
        if _is_request(index, row):
            share *= _NEXT_REQUEST
            if within and previous != seed:
                reached[previous] = max(reached[previous], _ENDS * score)
            within = False
        reached[row] = share = share * _FORWARD
        if share < _FAINT and not within:
            break
        previous = row
    share, within = score, not _is_request(index, seed)
    for row in _along(records.before, seed):
        reached[row] = share = share * _BACKWARD * (1 if within else _NEXT_REQUEST)
        if within and _is_request(index, row):
            reached[row], within = max(share, _ENDS * score), False
        if share < _FAINT and not within:
            break
    return {row: share for row, share in reached.items() if share >= _FAINT}


def _along(links: Ints, row: int) -> Iterator[int]:
    for _ in range(_LONGEST_TASK):
        if (row := int(links[row])) == NOBODY:
            return
        yield row


def _is_request(index: ScopeIndex, row: int) -> bool:
    """Whether it is a person's message. So is `NOBODY`, which ends a sitting."""
    return int(index.records.role[row]) not in ROLES.values()
