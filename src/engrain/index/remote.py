"""Vectors that stay in the database, for a scope that has too many to keep in memory, or to load for one search."""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Floats, Ints, Table
from engrain.index.tables import Passages, Records
from engrain.index.vectors import Int8s, Vectors

COSINE = np.dtype([("seq", ">i8"), ("passage", ">i4"), ("cosine", ">f4")])

# How many vectors are loaded in bulk in the time of fetching one.
_BULK_GAIN = 8

Scan = Callable[[Int8s], bytes]
"""Gives a `COSINE` for each stored vector."""
Fetch = Callable[[Collection[int]], dict[int, bytes]]
"""Gives the vectors of records, by seq."""


class RemoteVectors(Table):
    """Stands in for `Vectors`, so the ranking is the same. It keeps only which passages have one."""

    COLUMNS = (("scale", np.float32),)

    scale: Floats

    def __init__(self, dimensions: int, records: Records, passages: Passages, scan: Scan, fetch: Fetch) -> None:
        self.dimensions = dimensions
        self._records = records
        self._passages = passages
        self._scan = scan
        self._fetch = fetch
        super().__init__()

    def clear(self, passages: Ints) -> None:
        self.scale[passages] = 0

    def directions(self, passages: Ints) -> Floats:
        """Returns those passages' vectors at unit length, or zeros where there is none."""
        matrix = _fetched(self._fetch, self._records, self._passages, self.dimensions, passages).astype(np.float32)
        directions: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1)
        return directions

    def cosines(self, vector: Int8s) -> Floats:
        """Returns the cosine of every passage with the vector, as the database works it out."""
        records, found = self._records, np.frombuffer(self._scan(vector), COSINE)
        rows = np.minimum(records.seq.searchsorted(found["seq"].astype(np.int64)), records.size - 1)
        # The database may be a commit ahead of the index, and also holds the other index's vectors.
        ours = (records.seq[rows] == found["seq"]) & (found["passage"] < records.parts[rows])
        cosines: NDArray[np.float32] = np.zeros(self.size, np.float32)
        cosines[(records.first[rows] + found["passage"])[ours]] = np.nan_to_num(found["cosine"][ours])
        cosines *= self.scale
        return cosines


class SignVectors(Vectors):
    """Keeps only the signs, and fetches the few vectors that are compared exactly. For when `estimates` holds."""

    def __init__(self, dimensions: int, records: Records, passages: Passages, fetch: Fetch) -> None:
        super().__init__(dimensions, matrix=False)
        self._source = (fetch, records, passages, dimensions)
        self._fetched = 0

    @property
    def worth_loading(self) -> bool:
        """Whether fetching has by now cost about as much as loading them all would."""
        return self._fetched * _BULK_GAIN > self.size

    def _keep(self, passages: Ints, rows: Int8s | int) -> None:
        """Keeps nothing."""

    def _rows(self, passages: Ints) -> Int8s:
        self._fetched += len(passages)
        return _fetched(*self._source, passages)


def _fetched(fetch: Fetch, records: Records, passages: Passages, dimensions: int, wanted: Ints) -> Int8s:
    """Returns the vectors of the wanted passages, or zeros where the database has none."""
    rows = passages.record.take(wanted)
    seqs, starts = records.seq.take(rows).tolist(), ((wanted - records.first.take(rows)) * dimensions).tolist()
    stored, zeros = fetch(set(seqs)), bytes(dimensions)
    # A passage from before its record was rewritten starts below 0.
    found = (
        stored.get(seq, b"")[start : start + dimensions] if start >= 0 else b""
        for seq, start in zip(seqs, starts, strict=True)
    )
    data = b"".join([each if len(each) == dimensions else zeros for each in found])
    return np.frombuffer(data, np.int8).reshape(len(seqs), dimensions)
