"""Puts the newer of two statements on one matter first, whether or not a fact was taken from either.

A fitted model judges pairs of leading matches by one speaker: how alike they are, and whether the later one matches
the query about as well. It reads vectors and terms, so it works in any language that the embedder reads.
"""

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.index.tables import LEVELS
from engrain.records import Level
from engrain.search.ranker import model_name
from engrain.search.signals import Evidence
from engrain.text.analysis import term_hash
from engrain.text.english.cues import CHANGING

LEADERS = 10
"""Among how many of the leading matches versions are sought."""

# So many of each speaker's best may have a newer version.
_EARLIER = 2
# So many imagined, unrelated pairs join those of the leaders, which may be few.
_PRIOR = 10
_WHOLE = 0.95
_MESSAGE, _FACT = LEVELS[Level.MESSAGE], LEVELS[Level.FACT]
_COLUMNS = ("keyword.soft", "keyword.cover", "style.number", "style.name", "style.first_person")
_CHANGING = np.array([term_hash(term) for term in CHANGING], np.int64)
OTHER_LANGUAGES = "other languages"
ENGLISH_FEATURES = frozenset({"names", "name lost", "personal", "words", "words in a crowd", "tells of a change"})
"""Those that the model for other languages gives no weight."""


def pairs_in_time(index: ScopeIndex, evidence: Evidence, leaders: Ints) -> Ints:
    """Returns a column for each leader and one behind it that the same speaker said later.

    It holds the places of the two, and then their ranks among that speaker's. There are none if the query asks how
    things were, whether something ever happened, or how long lay between two events.
    """
    pairs = []
    if evidence.intent.days is None and evidence.intent.cues.isdisjoint(("bygone", "any time")):
        records, rows = index.records, evidence.candidates.records.take(leaders[:LEADERS])
        columns = (records.at, records.speaker, records.role, records.level, records.kind)
        at, speaker, role, level, kind = (column.take(rows).tolist() for column in columns)
        times = list(zip(at, rows.tolist(), strict=True))
        voices: dict[tuple[int, int], list[int]] = {}
        # Summaries and the parts of a document replace nothing, nor does a fact replace one of another kind.
        for new in (place for place, own in enumerate(level) if own in (_MESSAGE, _FACT)):
            ahead = voices.setdefault((speaker[new], role[new]), [])
            for rank, old in enumerate(ahead[:_EARLIER]):
                if times[old] < times[new] and (kind[old] == kind[new] or _MESSAGE in (level[old], level[new])):
                    pairs.append((old, new, rank, len(ahead)))
            ahead.append(new)
        if "numbered" in evidence.intent.cues:
            # One who asks about error 4012 is not asking about error 4013, however alike they are.
            whole = (evidence.signals["keyword.cover"].take(leaders) > _WHOLE).tolist()
            pairs = [pair for pair in pairs if whole[pair[1]] or not whole[pair[0]]]
    return np.array(pairs, np.intp).reshape(-1, 4).T


def version_model(evidence: Evidence) -> str:
    """Returns the name of the model that judges the pairs."""
    return OTHER_LANGUAGES if evidence.reads_meaning and not evidence.intent.english else model_name(evidence)


def version_features(index: ScopeIndex, evidence: Evidence, leaders: Ints, pairs: Ints) -> dict[str, float | Floats]:
    """Returns the features of those pairs of the leaders, for the chance that the later one holds instead."""
    earlier, later, earlier_rank, later_rank = pairs
    leaders = leaders[:LEADERS]
    passages = evidence.candidates.passages.take(leaders)
    lengths = np.log1p(index.passages.length.take(passages), dtype=np.float32)
    table = np.array([evidence.signals[name].take(leaders) for name in _COLUMNS], np.float32)
    old, new = table.take(earlier, axis=1), table.take(later, axis=1)
    _, cover_lost, number_lost, name_lost, _ = np.maximum(old - new, 0)
    _, _, numbers, names, personal = old * new
    features: dict[str, float | Floats] = {
        "always": 1.0,
        "leaders ahead": np.log1p(earlier, dtype=np.float32),
        "own ahead": earlier_rank.astype(np.float32),
        "places behind": np.log(later_rank, dtype=np.float32),
        "words": new[0],
        # "The spare tyre" has part of a query for "the spare key". A change more often has all of it, or none.
        "part lost": cover_lost * (old[1] > _WHOLE) * (new[1] > 0),
        "lengths apart": np.abs(lengths[earlier] - lengths[later]),
        "numbers": numbers,
        "number lost": number_lost,
        "names": names,
        "name lost": name_lost,
        "personal": personal,
        "tells of a change": index.postings.hold_any(_CHANGING, passages).take(later),
    }
    if evidence.reads_meaning and index.vectors is not None:
        vectors = index.vectors.directions(passages)
        cosines = evidence.scale.between_passages(vectors @ vectors.T)
        # Where all the leaders are on one subject, being alike says less.
        usual = float(cosines.sum() - cosines.trace()) / (len(leaders) * (len(leaders) - 1) + _PRIOR)
        features |= {"likeness": cosines[earlier, later], "usual likeness": usual, "words in a crowd": usual * new[0]}
        nearness = evidence.signals["meaning.near"].take(leaders)
        features |= {"nearness": nearness[later], "nearness lost": np.maximum(nearness[earlier] - nearness[later], 0)}
    return features
