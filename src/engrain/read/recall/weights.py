"""Orders hits by what the caller says matters."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from math import dist, isfinite
from numbers import Real

from engrain.errors import InvalidInput
from engrain.read.recall.hits import Found
from engrain.records import Emotion

_RECENCY_HALF_LIFE = timedelta(days=30)
_WIDEST_MOOD_GAP = dist((-1, 0), (1, 1))


@dataclass(frozen=True, slots=True)
class Weights:
    """How much each signal counts in the order of the hits."""

    meaning: float = 1.0
    recency: float = 0.0
    importance: float = 0.0
    mood: float = 0.0
    belief: float = 0.0
    keyword: float = 1.0
    vector: float = 1.0
    """`keyword` and `vector` weigh the two ways of matching within `meaning`. 0 switches one off."""

    @classmethod
    def given(cls, weights: object) -> "Weights":
        """Checks a caller's mapping, and returns it as weights."""
        names = [field.name for field in fields(cls)]
        if not isinstance(weights, Mapping) or not weights.keys() <= set(names):
            raise InvalidInput(f"weights must map some of {', '.join(names)} to numbers; not {weights!r}.")
        for name, weight in weights.items():
            if not isinstance(weight, Real) or not isfinite(weight) or weight < 0:
                raise InvalidInput(f"The weight of {name} must be a number, 0 or more, not {weight!r}.")
        chosen = cls(**{name: float(weight) for name, weight in weights.items()})
        if not chosen.keyword + chosen.vector:
            raise InvalidInput("The weights of keyword and vector cannot both be 0: nothing would be searched.")
        return chosen

    @property
    def reorder(self) -> bool:
        """Whether they can change the ranker's order."""
        blends = self.keyword != self.vector and self.keyword and self.vector
        return bool(blends or self.recency or self.importance or self.mood or self.belief)


def weighed(ranked: list[Found], weights: Weights, now: datetime, mood: Emotion) -> list[Found]:
    """Returns the hits sorted by the weighted sum of their signals, each of which runs from 0 to 1."""
    matches = [_blended_score(each, weights) for each in ranked]
    best = max(matches, default=0) or 1
    totals = []
    for each, match in zip(ranked, matches, strict=True):
        record, feeling = each.hit.record, each.hit.record.emotion
        gap = dist((feeling.valence, feeling.arousal), (mood.valence, mood.arousal))
        added = {
            "recency": weights.recency * 0.5 ** max(0, (now - record.at) / _RECENCY_HALF_LIFE),
            "importance": weights.importance * record.importance,
            "mood": weights.mood * (1 - gap / _WIDEST_MOOD_GAP),
            "belief": weights.belief * (1 + record.compatibility) / 2,
        }
        # Scores fall steeply after the best; the root gives the other signals a say.
        meaning = weights.meaning * (match / best) ** 0.5
        total = meaning + sum(added.values())
        parts = {name: meaning * share for name, share in each.hit.why.items()} | added
        why = {name: round(part / total, 3) for name, part in parts.items() if part}
        totals.append((total, each._replace(hit=replace(each.hit, why=why))))
    return [each for _, each in sorted(totals, key=lambda pair: -pair[0])]


def faded_last(ranked: list[Found]) -> list[Found]:
    """Moves each fading fact behind the fresher hits that match nearly as well, in place, and returns the hits."""
    for place in reversed(range(len(ranked) - 1)):
        hit = ranked[place].hit
        if hit.record.retention < 0.5:
            strength = hit.score * (0.5 + hit.record.retention)
            while place + 1 < len(ranked) and _faded_score(ranked[place + 1]) > strength:
                ranked[place], ranked[place + 1] = ranked[place + 1], ranked[place]
                place += 1
    return ranked


def _faded_score(each: Found) -> float:
    return each.hit.score * min(1, 0.5 + each.hit.record.retention)


def _blended_score(each: Found, weights: Weights) -> float:
    """Returns the hit's score, scaled by the weights of the ways in which it matched."""
    by_words, by_vector = (each.hit.why.get(group, 0) for group in ("keyword", "meaning"))
    blend = (weights.keyword * by_words + weights.vector * by_vector) / ((by_words + by_vector) or 1)
    return each.hit.score * (blend if by_words + by_vector else min(weights.keyword, weights.vector))
