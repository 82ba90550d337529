"""Sorted indexes of the fields that filters ask for. Each is built at its first use, and then follows the store."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from itertools import repeat
from operator import contains, itemgetter
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Ints
from engrain.index.seqs import SeqSet
from engrain.store.protocol import Reader, Store, Version

# Every write is applied to each that is kept.
_MOST_KEPT = 32
_QUICKLY_FOUND = 500


class Written:
    """The rows that were written after a value of the scope's counter; after 0, all of them."""

    def __init__(self, store: Store, reader: Reader, since: int = 0) -> None:
        self.store, self.reader, self.since = store, reader, since

    @cached_property
    def seqs(self) -> list[int]:
        return [seq for _, seq in self.reader.labels("level", self.since)]

    @cached_property
    def metadata(self) -> list[tuple[int, dict[str, Any]]]:
        return [(seq, held) for seq, held in self.reader.metadata(self.seqs) if held]


class Field(Hashable, Protocol):
    """Something that rows can be looked up by."""

    IN_STORE: ClassVar[bool]
    """Whether the store has an index of it, so that a copy pays only where it finds many rows."""

    def pairs(self, rows: Written) -> Iterable[tuple[Any, int]]:
        """Returns each (value, seq) of those rows. A row may have any number of values, and all must be comparable."""


class FieldIndex:
    """A field's values in order, each with its seq. It is immutable, so it can be read under no lock."""

    def __init__(self, values: NDArray[np.object_], seqs: Ints, value_bytes: float) -> None:
        self._values, self._seqs, self._value_bytes = values, seqs, value_bytes

    @classmethod
    def of(cls, pairs: Iterable[tuple[Any, int]]) -> "FieldIndex":
        ordered = sorted(pairs, key=itemgetter(0))
        # Python's own objects, so that large integers and any text compare exactly. Equal ones are held once.
        shared: dict[Any, Any] = {}
        values = np.fromiter((shared.setdefault(value, value) for value, _ in ordered), object, len(ordered))
        seqs = np.fromiter(map(itemgetter(1), ordered), np.int64, len(ordered))
        return cls(values, seqs, sum(map(sys.getsizeof, shared)))

    def __len__(self) -> int:
        return len(self._seqs)

    @property
    def nbytes(self) -> int:
        return self._values.nbytes + self._seqs.nbytes + int(self._value_bytes)

    def all(self) -> SeqSet:
        return SeqSet.of(self._seqs)

    def above(self, bound: Any, *, or_equal: bool) -> SeqSet:
        return SeqSet.of(self._seqs[self._span(bound).start if or_equal else self._span(bound).stop :])

    def below(self, bound: Any, *, or_equal: bool) -> SeqSet:
        return SeqSet.of(self._seqs[: self._span(bound).stop if or_equal else self._span(bound).start])

    def among(self, values: Iterable[Any]) -> SeqSet:
        return SeqSet.of(np.concatenate([self._seqs[:0], *(self._seqs[self._span(value)] for value in values)]))

    def containing(self, part: str) -> SeqSet:
        """Returns the seqs whose text has that part."""
        return SeqSet.of(self._seqs[np.fromiter(map(contains, self._values, repeat(part)), bool, len(self))])

    def updated(self, stale: SeqSet, fresh: "FieldIndex") -> "FieldIndex":
        """Returns an index without the `stale` seqs, and with all that `fresh` holds."""
        values, seqs, value_bytes = self._values, self._seqs, self._value_bytes
        if (dropped := stale.holds(seqs)).any():
            values, seqs = values[~dropped], seqs[~dropped]
            value_bytes *= len(seqs) / len(self)
        if len(fresh):
            places = values.searchsorted(fresh._values, "right")
            values, seqs = np.insert(values, places, fresh._values), np.insert(seqs, places, fresh._seqs)
        return FieldIndex(values, seqs, value_bytes + fresh._value_bytes)

    def _span(self, value: Any) -> slice:
        return slice(bisect_left(self._values, value), bisect_right(self._values, value))


class Fields:
    """The indexes of one scope's most lately used fields. `IndexCache` lends it to one thread at a time."""

    def __init__(self) -> None:
        self._kept: dict[Field, FieldIndex] = {}
        self._version = Version(0, 0, 0)

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def nbytes(self) -> int:
        return sum(index.nbytes for index in self._kept.values())

    def get(self, store: Store, reader: Reader, wanted: Collection[Field]) -> dict[Field, FieldIndex]:
        """Catches up with the reader, and returns the index of each wanted field."""
        self._catch_up(store, reader)
        found = {field: self._kept.pop(field) for field in wanted if field in self._kept}
        rows = Written(store, reader)
        found |= {field: FieldIndex.of(field.pairs(rows)) for field in wanted if field not in found}
        self._kept |= {each: index for each, index in found.items() if not each.IN_STORE or len(index) > _QUICKLY_FOUND}
        for oldest in list(self._kept)[:-_MOST_KEPT]:
            del self._kept[oldest]
        return found

    def _catch_up(self, store: Store, reader: Reader) -> None:
        had, version = self._version, reader.version()
        if had.epoch != version.epoch or had.counter > version.counter:
            self._kept = {}
        elif had.counter < version.counter and self._kept:
            rows = Written(store, reader, had.counter)
            stale = SeqSet.of([*rows.seqs, *reader.removed(had.counter)])
            self._kept = {
                field: index.updated(stale, FieldIndex.of(field.pairs(rows))) for field, index in self._kept.items()
            }
        self._version = version
