"""Estimates how much a record matters, where the caller has not said."""

from engrain.records import Kind, Record

SMALL_TALK = 0.2
"""The importance of a message that states no fact."""

_BY_KIND = {
    Kind.INSTRUCTION: 0.7,
    Kind.CONSTRAINT: 0.65,
    Kind.BELIEF: 0.55,
    Kind.PREFERENCE: 0.5,
    Kind.GOAL: 0.5,
    Kind.PROCEDURE: 0.5,
    Kind.FACT: 0.4,
    Kind.TASK: 0.4,
    Kind.EVENT: 0.3,
    Kind.EMOTIONAL: 0.3,
    Kind.OBSERVATION: 0.2,
}
_LASTING, _NOVELTY, _EMOTION, _CONNECTIONS = 0.2, 0.1, 0.15, 0.1
_WELL_CONNECTED = 4


def importance_of(fact: Record, *, like_it: int = 0) -> float:
    """Returns a fact's importance, from 0 to 1.

    It goes by its kind, confidence, emotion and connections, and by how many facts `like_it` came before.
    """
    feeling = max(abs(fact.emotion.valence), 2 * (fact.emotion.arousal - 0.5))
    connections = min(len(fact.entities) + bool(fact.topic), _WELL_CONNECTED) / _WELL_CONNECTED
    worth = _BY_KIND[fact.kind] + _LASTING * fact.lasting + _NOVELTY / (1 + like_it)
    worth += _EMOTION * feeling + _CONNECTIONS * connections
    return round(min(1.0, worth * (0.5 + 0.5 * fact.confidence)), 3)
