"""Vectors that stay in the database, for a scope that has more than the memory budget allows."""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Floats, Ints, Table
from engrain.index.tables import Passages, Records
from engrain.index.vectors import Int8s

COSINE = np.dtype([("seq", ">i8"), ("passage", ">i4"), ("cosine", ">f4")])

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
        rows = self._passages.record.take(passages)
        seqs = self._records.seq.take(rows).tolist()
        stored = self._fetch(seqs)
        matrix = np.zeros((len(seqs), self.dimensions), np.float32)
        for vector, seq, number in zip(matrix, seqs, passages - self._records.first.take(rows), strict=True):
            if own := stored.get(seq, b"")[number * self.dimensions : (number + 1) * self.dimensions]:
                vector[:] = np.frombuffer(own, np.int8)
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
