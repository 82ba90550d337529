"""A set of seqs as a bitmap, so that a filter which takes most of a large scope costs no more than a narrow one."""

from collections.abc import Collection, Iterator
from typing import Self

import numpy as np

from engrain.index.columns import Ints, Mask


class SeqSet(Collection[int]):
    """An immutable set of seqs, with `&`, `|` and `-`."""

    def __init__(self, mask: Mask) -> None:
        # It ends in False, which stands for every seq beyond it.
        self._mask = mask

    @classmethod
    def of(cls, seqs: Collection[int] | Ints) -> Self:
        given = seqs if isinstance(seqs, np.ndarray) else np.fromiter(seqs, np.int64, len(seqs))
        mask = np.zeros(given.max(initial=0) + 2, bool)
        mask[given] = True
        return cls(mask)

    def holds(self, seqs: Ints) -> Mask:
        """Returns whether each of the seqs is in the set."""
        return self._mask.take(seqs, mode="clip")

    def __contains__(self, seq: object) -> bool:
        return isinstance(seq, int | np.integer) and bool(0 <= seq < len(self._mask) and self._mask[seq])

    def __iter__(self) -> Iterator[int]:
        return iter(self._mask.nonzero()[0].tolist())

    def __len__(self) -> int:
        return int(np.count_nonzero(self._mask))

    def __and__(self, other: "SeqSet") -> "SeqSet":
        return SeqSet(self._mask & other._resized(len(self._mask)))

    def __sub__(self, other: "SeqSet") -> "SeqSet":
        return SeqSet(self._mask & ~other._resized(len(self._mask)))

    def __or__(self, other: "SeqSet") -> "SeqSet":
        size = max(len(self._mask), len(other._mask))
        return SeqSet(self._resized(size) | other._resized(size))

    def _resized(self, size: int) -> Mask:
        return np.concatenate([self._mask[:size], np.zeros(max(size - len(self._mask), 0), bool)])
