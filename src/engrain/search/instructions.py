"""Judges whether a standing instruction or a stated preference bears on a request, from the ranker's signals alone.

An instruction says little and seldom shares a word with the requests that it is for, so among messages on the same
subject it ranks low. It is therefore judged by a model of its own, and not against them.
"""

import numpy as np

from engrain.index.columns import Floats
from engrain.index.scope import ScopeIndex
from engrain.search.signals import Evidence
from engrain.search.standing import state_preferences

_CUES = ("advice", "past", "several", "assistant")
# The mean cosine of a scope that is all on the subject of the query.
_ONE_SUBJECT = 0.2


def instruction_features(index: ScopeIndex, evidence: Evidence) -> dict[str, float | Floats]:
    """Returns the features of each candidate that is a standing instruction or a preference."""
    places, signals, conditions = evidence.candidates.instructions, evidence.signals, evidence.conditions
    preference = state_preferences(index, evidence.candidates.passages.take(places))
    same_kind = preference == preference[:, None]

    def behind(values: Floats) -> Floats:
        best: Floats = np.where(same_kind, values, -np.inf).max(axis=1)
        return best - values

    words = signals["keyword.soft"].take(places)
    features: dict[str, float | Floats] = {cue: conditions.get(cue, 0.0) for cue in _CUES}
    features |= {
        "always": 1.0,
        "length": signals["style.length"].take(places),
        "preference": preference.astype(np.float32),
        "words": words,
        "words behind": behind(words),
    }
    if evidence.reads_meaning:
        # In a scope on one subject everything is near, so the cosine and the scope's mean are weighed apart.
        cosines = conditions["mean"] + (1 - conditions["mean"]) * signals["meaning.near"].take(places)
        crowd = min(conditions["mean"], _ONE_SUBJECT)
        features |= {"cosine": cosines, "cosine behind": behind(cosines), "crowd": crowd}
    return features
