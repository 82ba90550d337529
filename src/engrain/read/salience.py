"""How much a fact says of the person who stated it, when it is read without its conversation."""

import math
from collections import Counter
from collections.abc import Sequence

from engrain.store.protocol import Row
from engrain.text.english import vocabulary
from engrain.text.phrases import phrases
from engrain.text.terms import words

# A caller meant its own facts to be kept. One with an edge from its speaker is a home, a job, a pet or the like.
_GIVEN, _WITH_EDGE, _EDGE_OF_A_TASTE = 3.0, 2.5, 1.2
_NOT_OF_ONESELF, _PASSING, _TO_THE_LISTENER = 0.4, 0.5, 0.6
_A_GOOD_PHRASE = 0.5
_FOR_RECURRING = 0.25
_USUAL_CHARACTERS, _READ_CHARACTERS = 90, 500


def salience(facts: Sequence[Row]) -> dict[int, float]:
    """By seq, a factor around 1. A fact gains from naming what other facts name too."""
    named = {row.seq: list(phrases(row.record.text[:_READ_CHARACTERS])) for row in facts if row.derived}
    spread = Counter(key for found in named.values() for key in {phrase.key for phrase in found})
    factors = {}
    for row in facts:
        if not row.derived:
            factors[row.seq] = _GIVEN
            continue
        weights = [
            min(phrase.weight / _A_GOOD_PHRASE, 1) * (1 + _FOR_RECURRING * math.log(spread[phrase.key]))
            for phrase in named[row.seq]
        ]
        factors[row.seq] = max(weights, default=0.1) ** 0.5 * _by_form(row)
    return factors


def _by_form(row: Row) -> float:
    record, claim = row.record, row.detail.get("claim", {})
    roots = {word.partition("'")[0] for word in words(record.text[:_READ_CHARACTERS])}
    speaker = (record.name or "user").casefold()
    has_edge = any(subject.casefold().startswith(speaker) for subject, _, _ in claim.get("edges", ()))
    factors = (
        (has_edge, _EDGE_OF_A_TASTE if record.kind == "preference" else _WITH_EDGE),
        (not has_edge and roots.isdisjoint(vocabulary.FIRST_PERSON), _NOT_OF_ONESELF),
        (not roots.isdisjoint(vocabulary.SECOND_PERSON), _TO_THE_LISTENER),
        (claim.get("mood") in ("temporary", "hedged"), _PASSING),
        (len(record.text) > _USUAL_CHARACTERS, (_USUAL_CHARACTERS / max(len(record.text), 1)) ** 0.5),
    )
    return float(math.prod(factor for holds, factor in factors if holds))
