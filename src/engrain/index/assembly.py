"""Joins blocks into an index, the same as one that was given their rows."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from engrain.index.blocks import PASSAGE_COLUMNS, RECORD_COLUMNS, Block
from engrain.index.postings import Packer
from engrain.index.remote import RemoteVectors, SignVectors
from engrain.index.scope import ScopeIndex
from engrain.index.vectors import Int8s, Vectors, mixed_sizes


class Size(NamedTuple):
    records: int = 0
    passages: int = 0
    postings: int = 0

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(len(block["seq"]), len(block["record"]), len(block["postings"]))


class Assembly:
    """Fills an empty index with blocks, which are added in order. Room is made at once for the `expected` size."""

    def __init__(self, index: ScopeIndex, expected: Size, new_vectors: Callable[[int], Vectors]) -> None:
        self._index = index
        self._expected = expected
        self._new_vectors = new_vectors
        self._packer = Packer(expected.postings)
        index.records.reserve(expected.records)
        index.passages.reserve(expected.passages)

    def add(self, block: Block, matrix: Iterable[Int8s]) -> None:
        """Adds a block and its whole vectors. If reading those fails, the same rows can be added again."""
        index, size = self._index, Size.of(block)
        self._add_vectors(block, matrix, slice(index.passages.size, index.passages.size + size.passages))
        records, passages = index.records.grow(size.records), index.passages.grow(size.passages)
        for name in RECORD_COLUMNS:
            getattr(index.records, name)[records] = block[name]
        for name in PASSAGE_COLUMNS:
            getattr(index.passages, name)[passages] = block[name]
        index.records.first[records] += passages.start - 1
        index.passages.record[passages] += records.start - 1
        names = (block["names"][start:end].tobytes() for start, end in pairwise([0, 0, *block["name_ends"].tolist()]))
        index.records.speaker[records] = np.array([index.speakers.number(name) for name in names]).take(
            block["speaker"]
        )
        self._packer.add(block["terms"], block["uses"], block["postings"], passages.start - 1)
        index.sittings.join(records, block["session_firsts"], block["session_lasts"])
        index.admit(records, passages)

    def finish(self) -> None:
        """Gives the index its postings, after which it can be searched and changed."""
        index = self._index
        firsts = index.postings.start_with(self._packer.finish())
        np.add.at(index.passages.novel, firsts, 1)

    def _add_vectors(self, block: Block, matrix: Iterable[Int8s], passages: slice) -> None:
        index = self._index
        if index.vectors is None and "dimensions" in block:
            index.vectors = self._new_vectors(int(block["dimensions"][0]))
            index.vectors.reserve(self._expected.passages)
        if (vectors := index.vectors) is None:
            return
        vectors.grow(passages.stop - vectors.size)
        if "dimensions" not in block:
            return
        if block["dimensions"][0] != vectors.dimensions:
            raise mixed_sizes()
        if isinstance(vectors, RemoteVectors):
            vectors.scale[passages] = block["scale"] > 0
            return
        if not isinstance(vectors, SignVectors):
            start = passages.start
            for rows in matrix:
                vectors.matrix[start : start + len(rows)] = rows
                start += len(rows)
        vectors.signs[passages], vectors.scale[passages] = block["signs"], block["scale"]
