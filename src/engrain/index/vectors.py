"""The int8 vectors of a scope's passages, and their exact scan."""

import numkong
import numpy as np
from numpy.typing import ArrayLike, NDArray

from engrain.index.columns import Floats, Ints, Table

Int8s = NDArray[np.int8]


def quantise(vectors: ArrayLike) -> Int8s:
    """Scales each vector to fill the range of int8. Only its direction is kept."""
    floats = np.nan_to_num(np.asarray(vectors, np.float32), nan=0, posinf=0, neginf=0)
    peaks = np.abs(floats).max(axis=-1, keepdims=True, initial=0)
    quantised: Int8s = np.rint(floats / np.where(peaks > 0, peaks, 1) * 127).astype(np.int8, order="C")
    return quantised


class Vectors(Table):
    """A row for each passage. One that has no vector yet is all zeros, with a `scale` of 0."""

    matrix: Int8s
    scale: Floats
    """What brings each row to unit length."""

    def __init__(self, dimensions: int) -> None:
        self.COLUMNS = (("matrix", (np.int8, (dimensions,))), ("scale", np.float32))
        self.dimensions = dimensions
        super().__init__()

    def put(self, passages: Ints, matrix: Int8s) -> None:
        lengths = np.sqrt(np.asarray(numkong.dot(matrix, matrix))).reshape(-1)
        self.matrix[passages] = matrix
        self.scale[passages] = (lengths > 0) / np.maximum(lengths, 1)

    def clear(self, passages: Ints) -> None:
        self.matrix[passages] = 0
        self.scale[passages] = 0

    def cosines(self, vector: Int8s) -> Floats:
        """The cosine of every row with the vector."""
        dots = np.empty((1, self.size), np.float32)
        numkong.cdist(vector[None], self.matrix, metric="dot", out=dots)
        dots *= self.scale
        floats = vector.astype(np.float32)
        dots /= max(float(floats @ floats) ** 0.5, 1)
        return dots.reshape(-1)
