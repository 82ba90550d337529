"""Estimates the feeling in a text from its words and, where there is one, its vector."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any

from numpy.typing import NDArray

from engrain import inputs
from engrain.errors import InvalidInput
from engrain.records import Emotion
from engrain.text.emotion.model import SCALE, load
from engrain.text.emotion.words import FEELINGS, words_of

__all__ = ["estimate_emotion", "given_emotion", "reads_vectors_of"]

# The valence, arousal and dominance that a label alone stands for.
_TYPICAL = {
    "neutral": (0.0, 0.5, 0.5),
    "joy": (0.8, 0.7, 0.65),
    "sadness": (-0.7, 0.35, 0.3),
    "anger": (-0.7, 0.85, 0.65),
    "fear": (-0.7, 0.8, 0.25),
    "surprise": (0.2, 0.85, 0.45),
    "disgust": (-0.7, 0.6, 0.55),
    "calm": (0.4, 0.2, 0.6),
}
# How far from 0 valence must be to show a feeling by itself, and to overrule a word for the opposite one.
_CLEAR = 0.3
_LEANING = 0.1


def estimate_emotion(text: str, vector: NDArray[Any] | None = None) -> Emotion:
    """Returns the emotion that the text shows.

    `vector` is the text's, or one for each passage, from an embedder that `reads_vectors_of` accepts.
    """
    words = words_of(text)
    v, a, d = load("words" if vector is None else "vectors").rate(words, vector)
    valence, arousal, dominance = _within(v, -SCALE), _within(a, 0), _within(d, 0)
    label = _named(words, valence) or _nearest(valence, arousal, dominance)
    return Emotion(valence=valence, arousal=arousal, dominance=dominance, label=label, estimated=True)


def reads_vectors_of(embedder: str) -> bool:
    """Returns whether the weights were fitted on the embedder of that name."""
    return embedder == load("vectors").embedder


def given_emotion(value: object, what: str) -> Emotion:
    """Checks an `Emotion`, a mapping of some of its fields, or a label; and fills in the rest."""
    if isinstance(value, Emotion):
        value = asdict(value)
    parts = {"label": value} if isinstance(value, str) else value
    known = {"valence", "arousal", "dominance", "label", "estimated"}
    if not isinstance(parts, Mapping) or not parts or parts.keys() - known:
        raise InvalidInput(
            f"{what} must be an Emotion, a label, or a mapping of valence, arousal, dominance and label."
        )
    label = None if parts.get("label") is None else inputs.name(parts["label"], f"The label of {what}")
    spelled = (label or "neutral").lower()
    typical = _TYPICAL.get(FEELINGS.get(spelled, spelled))
    if typical is None and "valence" not in parts:
        raise InvalidInput(f"Unknown {what} {label!r}. Use one of {', '.join(_TYPICAL)}; or give its valence too.")
    valence, arousal, dominance = typical or _TYPICAL["neutral"]
    valence = parts.get("valence", valence)
    if isinstance(valence, bool) or not isinstance(valence, Real) or not -1 <= float(valence) <= 1:
        raise InvalidInput(f"valence must be a number from -1 to 1, not {valence!r}.")
    arousal = inputs.fraction(parts.get("arousal", arousal), "arousal")
    dominance = inputs.fraction(parts.get("dominance", dominance), "dominance")
    label = label or _nearest(float(valence), arousal, dominance)
    return Emotion(valence=float(valence), arousal=arousal, dominance=dominance, label=label)


def _within(thousandths: float, least: int) -> float:
    return (least if thousandths < least else SCALE if thousandths > SCALE else round(thousandths)) / SCALE


def _named(words: Sequence[str], valence: float) -> str | None:
    """Returns the feeling that the words name most often, among those that the valence does not speak against."""
    if FEELINGS.keys().isdisjoint(words):
        return None
    named = [FEELINGS[word] for word in words if word in FEELINGS]
    fitting = [label for label in named if label == "surprise" or _TYPICAL[label][0] * valence > -_LEANING / 2]
    return max(fitting, key=fitting.count, default=None)


def _nearest(valence: float, arousal: float, dominance: float) -> str:
    if valence >= _CLEAR:
        return "joy" if arousal >= 0.45 else "calm"
    if valence > -_CLEAR:
        return "neutral" if arousal > 0.25 else "calm"
    if arousal < 0.65:
        return "sadness"
    return "anger" if dominance >= 0.5 else "fear"
