"""Joins blocks into an index, the same as one that was given their rows."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from engrain.index.blocks import PASSAGE_COLUMNS, RECORD_COLUMNS, Block
from engrain.index.postings import Packer
from engrain.index.remote import RemoteVectors
from engrain.index.scope import ScopeIndex
from engrain.index.vectors import Vectors, mixed_sizes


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

    def add(self, block: Block) -> None:
        index, size = self._index, Size.of(block)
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
        self._add_vectors(block, passages)
        index.admit(records, passages)

    def finish(self) -> None:
        """Gives the index its postings, after which it can be searched and changed."""
        index = self._index
        firsts = index.postings.start_with(self._packer.finish())
        np.add.at(index.passages.novel, firsts, 1)

    def _add_vectors(self, block: Block, passages: slice) -> None:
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
        else:
            for name, _ in vectors.COLUMNS:
                getattr(vectors, name)[passages] = block[name]
