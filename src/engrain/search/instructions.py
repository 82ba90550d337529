"""Judges whether a standing instruction bears on a request, from the ranker's signals alone.

An instruction says little and seldom shares a word with the requests that it is for, so among messages on the same
subject it ranks low. It is therefore judged by a model of its own, and not against them.
"""

from engrain.index.columns import Floats
from engrain.search.signals import Evidence


def instruction_features(evidence: Evidence) -> dict[str, float | Floats]:
    """Returns the features of each candidate that is a standing instruction."""
    places, signals, conditions = evidence.candidates.instructions, evidence.signals, evidence.conditions
    words = signals["keyword.soft"].take(places)
    features: dict[str, float | Floats] = {
        "always": 1.0,
        "past": conditions.get("past", 0.0),
        "words": words,
        "words behind": words.max() - words,
    }
    if evidence.reads_meaning:
        # In a scope on one subject everything is near, so the scope's mean is no measure here.
        cosines = conditions["mean"] + (1 - conditions["mean"]) * signals["meaning.near"].take(places)
        features |= {"cosine": cosines, "cosine behind": cosines.max() - cosines}
    return features
