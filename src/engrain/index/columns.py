"""Arrays that grow, and small helpers for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


class Table:
    """Columns of equal length, each an attribute. A subclass names them, with their types, in `COLUMNS`."""

    COLUMNS: tuple[tuple[str, Any], ...] = ()

    def __init__(self) -> None:
        self.size = 0
        self._capacity = 0
        self._buffers = {name: np.zeros(0, dtype) for name, dtype in self.COLUMNS}
        self._expose()

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._buffers.values())

    def grow(self, count: int) -> slice:
        """Adds rows of zeros, and returns where they are."""
        start = self.size
        self._make_room(start + count, spare=16)
        self.size += count
        self._expose()
        return slice(start, self.size)

    def reserve(self, count: int) -> None:
        """Makes room for so many more rows at once."""
        self._make_room(self.size + count, spare=64)
        self._expose()

    def _make_room(self, size: int, *, spare: int) -> None:
        """Makes room for so many rows, and for one more in every `spare`."""
        # By resizing, as a new array would ask for huge pages, which a virtual machine can be slow to give.
        if size > self._capacity:
            self._capacity = size + size // spare + 8
            for name in self._buffers:
                self._reallocate(name)

    def _reallocate(self, name: str) -> None:
        delattr(self, name)
        shape = (self._capacity, *self._buffers[name].shape[1:])
        try:
            # In place, a large matrix is never held twice.
            self._buffers[name].resize(shape)
        except ValueError:  # Someone still holds a view of it.
            old = self._buffers[name]
            self._buffers[name] = np.zeros(shape, old.dtype)
            self._buffers[name][: len(old)] = old

    def _expose(self) -> None:
        for name, buffer in self._buffers.items():
            setattr(self, name, buffer[: self.size])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Returns the numbers of all the ranges, end to end."""
    ends = lengths.cumsum(dtype=np.int64)
    numbers: Ints = (starts - ends + lengths).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def run_starts(ordered: NDArray[Any]) -> Mask:
    """Returns where a value differs from the one before it."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts
