"""Puts the newer of two statements on one matter first, whether or not a fact was taken from either.

A fitted model judges pairs of leading matches by one speaker: how alike they are, and whether the later one matches
the query about as well. It reads vectors and terms, so it works in any language that the embedder reads.
"""

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.index.tables import LEVELS
from engrain.records import Level
from engrain.search.signals import Evidence

EARLIER, LATER = 3, 10
"""How many of the leading matches may have a newer version, and among how many it is sought."""

# Past this, a match is so far behind that nothing more is learnt from the distance.
_FAR_BEHIND = 8.0
# So many imagined, unrelated pairs join those of the leaders, which may be few.
_PRIOR = 10


def pairs_in_time(index: ScopeIndex, evidence: Evidence, leaders: Ints) -> tuple[Ints, Ints]:
    """Returns the places of each leader and of those behind it that the same speaker said later.

    There are none if the query asks how things were.
    """
    if evidence.intent.days is not None or "bygone" in evidence.intent.cues:
        return leaders[:0], leaders[:0]
    rows = evidence.candidates.records.take(leaders[:LATER])
    records = index.records
    at, voice = records.at.take(rows), records.speaker.take(rows) * 4 + records.role.take(rows)
    # Of two at one moment, the one that was stored later is the later.
    first, stored = at[:EARLIER, None], rows[:EARLIER, None]
    later = (at > first) | ((at == first) & (rows > stored))
    earlier_places, later_places = (later & (voice == voice[:EARLIER, None])).nonzero()
    # The parts of a document follow one another, and replace nothing.
    behind = (later_places > earlier_places) & (records.level.take(rows.take(later_places)) != LEVELS[Level.PASSAGE])
    return earlier_places[behind], later_places[behind]


def version_features(
    index: ScopeIndex, evidence: Evidence, scores: Floats, leaders: Ints, earlier: Ints, later: Ints
) -> dict[str, float | Floats]:
    """Returns the features of those pairs of the leaders, for the chance that the later one holds instead."""
    signals, conditions, leaders = evidence.signals, evidence.conditions, leaders[:LATER]
    columns = [scores, signals["keyword.soft"], signals["style.number"], signals["style.name"]]
    columns += [signals["style.first_person"], signals["style.length"]]
    table = np.array([column.take(leaders) for column in columns], np.float32)
    old, new = table.take(earlier, axis=1), table.take(later, axis=1)
    lost, both = np.maximum(old - new, 0), old * new
    features: dict[str, float | Floats] = {
        "always": 1.0,
        "amount": conditions.get("amount", 0.0) * both[2],
        "advice": conditions.get("advice", 0.0),
        "behind": np.minimum(lost[0], _FAR_BEHIND),
        "place": np.log(later, dtype=np.float32),
        "words": new[1],
        "numbers": both[2],
        "number lost": lost[2],
        "names": both[3],
        "name lost": lost[3],
        "personal": np.maximum(old[4], new[4]),
        "impersonal length": (1 - new[4]) * new[5],
    }
    if evidence.reads_meaning and index.vectors is not None:
        vectors = index.vectors.directions(evidence.candidates.passages.take(leaders))
        cosines = evidence.scale.between_passages(vectors @ vectors.T)
        # Where all the leaders are on one subject, being alike says less.
        usual = float(cosines.sum() - cosines.trace()) / (len(leaders) * (len(leaders) - 1) + _PRIOR)
        features |= {"likeness": cosines[earlier, later], "usual likeness": usual}
        # Among many on one subject, a new version has to name the matter as the old one did.
        features |= {"words lost in a crowd": usual * lost[1], "behind in a crowd": usual * features["behind"]}
    return features
