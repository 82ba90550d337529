"""The int8 vectors of a scope's passages, and their exact scan."""

import numpy as np
import simsimd
from numpy.typing import ArrayLike, NDArray

from engrain.errors import StoreError
from engrain.index.columns import Floats, Ints, Table

Int8s = NDArray[np.int8]

_TINY = 1e-37
# Beyond this many rows a scan waits on memory, so their signs, an eighth of the bytes, are compared first.
_MOST_SCANNED = 250_000
_RESCORED = 8_000
_SAMPLE_STEP = 101


def quantise(vectors: ArrayLike) -> Int8s:
    """Scales each vector to fill the range of int8. Only its direction is kept."""
    floats = np.asarray(vectors, np.float32)
    peaks = np.abs(floats).max(axis=-1, keepdims=True, initial=_TINY)
    if not np.isfinite(peaks).all():
        return quantise(np.nan_to_num(floats, nan=0, posinf=0, neginf=0))
    quantised: Int8s = np.rint(floats / peaks * 127).astype(np.int8, order="C")
    return quantised


def unit(vectors: Floats) -> Floats:
    """Returns the vectors scaled to unit length. Zeros stay zeros."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def estimates_among(rows: int) -> bool:
    """Whether so many vectors are compared by their signs first."""
    return rows > _MOST_SCANNED


def mixed_sizes() -> StoreError:
    return StoreError("The store's vectors differ in size. Run `engrain reembed`.")


class Vectors(Table):
    """A row for each passage. One that has no vector yet is all zeros, with a `scale` of 0."""

    matrix: Int8s
    signs: NDArray[np.uint8]
    scale: Floats
    """What brings each row to unit length."""

    def __init__(self, dimensions: int, *, matrix: bool = True) -> None:
        self.COLUMNS = (
            *([("matrix", (np.int8, (dimensions,)))] if matrix else []),
            ("signs", (np.uint8, ((dimensions + 7) // 8,))),
            ("scale", np.float32),
        )
        self.dimensions = dimensions
        super().__init__()

    def put(self, passages: Ints, matrix: Int8s) -> None:
        if not len(matrix):
            return
        lengths = np.sqrt(np.asarray(simsimd.dot(matrix, matrix))).reshape(-1)
        self._keep(passages, matrix)
        self.signs[passages] = np.packbits(matrix > 0, axis=1)
        self.scale[passages] = (lengths > 0) / np.maximum(lengths, 1)

    def clear(self, passages: Ints) -> None:
        self._keep(passages, 0)
        self.signs[passages] = self.scale[passages] = 0

    @property
    def estimates(self) -> bool:
        """Whether there are so many rows that `cosines` estimates most of them from their signs."""
        return estimates_among(self.size)

    def cosines(self, vector: Int8s) -> Floats:
        """Returns the cosine of every row with the vector. Where it `estimates`, only the nearest rows' are exact."""
        if not self.estimates:
            return _cosines(vector, self.matrix, self.scale)
        signs = np.packbits(vector > 0)[None]
        differing = simsimd.cdist(signs, self.signs, metric="hamming", dtype="bin8", out_dtype="float32")
        cosines: Floats = np.asarray(differing).reshape(-1)
        sample = cosines[::_SAMPLE_STEP]
        place = min(_RESCORED // _SAMPLE_STEP, len(sample) - 1)
        near = (cosines <= np.partition(sample, place)[place]).nonzero()[0]
        # The angle between two vectors is about pi times the share of their signs that differ.
        cosines *= -np.pi / self.dimensions
        cosines += np.pi / 2
        cosines *= self.scale > 0
        cosines[near] = self.exact(vector, near)
        return cosines

    def directions(self, passages: Ints) -> Floats:
        """Returns those passages' vectors at unit length, or zeros where there is none."""
        return self._rows(passages) * self.scale.take(passages)[:, None]

    def exact(self, vector: Int8s, passages: Ints) -> Floats:
        """Returns the exact cosines of those passages."""
        return _cosines(vector, self._rows(passages), self.scale.take(passages))

    def _keep(self, passages: Ints, rows: Int8s | int) -> None:
        self.matrix[passages] = rows

    def _rows(self, passages: Ints) -> Int8s:
        return self.matrix.take(passages, axis=0)


def _cosines(vector: Int8s, matrix: Int8s, scale: Floats) -> Floats:
    if not len(matrix):  # SimSIMD refuses an empty one.
        return np.zeros(0, np.float32)
    # Given `out`, SimSIMD 6.5 drops a reference to None, and Python 3.11 aborts when none is left.
    dots: Floats = np.asarray(simsimd.cdist(vector[None], matrix, metric="dot", out_dtype="float32"))
    dots *= scale
    floats = vector.astype(np.float32)
    dots /= max(float(floats @ floats) ** 0.5, 1)
    return dots.reshape(-1)
