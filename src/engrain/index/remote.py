"""Vectors that stay in the database, for a scope that has more than the memory budget allows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Floats, Ints, Table
from engrain.index.tables import Records
from engrain.index.vectors import Int8s

COSINE = np.dtype([("seq", ">i8"), ("passage", ">i4"), ("cosine", ">f4")])

Scan = Callable[[Int8s], bytes]
"""Gives a `COSINE` for each stored vector."""


class RemoteVectors(Table):
    """Stands in for `Vectors`, so the ranking is the same. It keeps only which passages have one."""

    COLUMNS = (("scale", np.float32),)

    scale: Floats

    def __init__(self, dimensions: int, records: Records, scan: Scan) -> None:
        self.dimensions = dimensions
        self._records = records
        self._scan = scan
        super().__init__()

    def clear(self, passages: Ints) -> None:
        self.scale[passages] = 0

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
