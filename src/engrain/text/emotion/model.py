"""Linear models of valence, arousal and dominance, fitted by tools/fit_emotion.py. See NOTICE beside this file."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WEIGHTS = Path(__file__).parent
SCALE = 1000
"""Weights and estimates are whole thousandths."""

# A word's three weights share one integer, so that a text's sums take one pass.
_BITS = 24
_HALF = 1 << _BITS - 1
_MASK = (1 << _BITS) - 1
_OFFSETS = _HALF | _HALF << _BITS | _HALF << 2 * _BITS


class Model:
    def __init__(self, fitted: Mapping[str, Any]) -> None:
        self.embedder: str | None = fitted.get("embedder")
        self._bias: Sequence[int] = fitted["bias"]
        packed = (v + (a << _BITS) + (d << 2 * _BITS) for v, a, d in zip(*fitted["word_weights"], strict=True))
        self._words = dict(zip(fitted["words"].split(), packed, strict=True))
        self._vector = np.array(fitted.get("vector_weights", ()), np.float32)

    def rate(self, words: Sequence[str], vectors: NDArray[Any] | None = None) -> tuple[float, float, float]:
        """Returns the text's ratings, in thousandths. `vectors` are those of its passages, of any length."""
        total = sum(map(self._words.get, words, repeat(0)), _OFFSETS)
        weight = word_weight(len(words))
        v, a, d = self._bias if vectors is None else (self._bias + self._vector @ direction(vectors)).tolist()
        return (
            v + weight * ((total & _MASK) - _HALF),
            a + weight * ((total >> _BITS & _MASK) - _HALF),
            d + weight * ((total >> 2 * _BITS) - _HALF),
        )


def word_weight(count: int) -> float:
    return 1 / math.sqrt(count + 2)


def direction(vectors: NDArray[Any]) -> NDArray[np.float32]:
    """Returns the mean of the vectors, each at unit length."""
    rows = np.atleast_2d(vectors).astype(np.float32)
    mean: NDArray[np.float32] = 1 / (len(rows) * np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-12)) @ rows
    return mean


@cache
def load(name: str) -> Model:
    return Model(json.loads((WEIGHTS / f"{name}.json").read_bytes()))
