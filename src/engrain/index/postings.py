"""The inverted index: which passages hold each term, and how often."""

import operator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Ints, Mask, Table, ranges, run_starts

# A posting is one sortable number: 32 bits of term, 28 of passage and 3 of count.
_COUNT_BITS = 3
_TERM_SHIFT = 31
_MOST_COUNTED = (1 << _COUNT_BITS) - 1
_BELOW_TERM = (1 << _TERM_SHIFT) - 1
_LIMITS = np.array([0, _BELOW_TERM])
# A segment is merged into the one before it until that is this many times its size, and not tiny.
_SEGMENT_RATIO = 8
_TINY_SEGMENT = 1024
_USUAL_RUN, _RUNS_AT_ONCE = 16, 32_768


class Occurrences(NamedTuple):
    """One entry for each passage that holds a term."""

    term: Ints
    """The term's place among those asked for."""
    passage: Ints
    times: Ints


class Packed(NamedTuple):
    """The postings of many blocks, left as they were stored. A run is one term's postings in one block."""

    postings: Ints
    """Without their terms."""
    keys: Ints
    """For each run, in order: its term as in a posting, and below that where the run starts in `postings`."""
    before: Ints
    """How many postings the runs before each have, and last how many all have."""

    def spans(self, limits: Ints) -> tuple[Ints, Ints, Ints]:
        """Returns for each term its first run, how many runs it has, and how many postings."""
        runs = self.keys.searchsorted(limits)
        before = self.before.take(runs)
        return runs[:, 0], runs[:, 1] - runs[:, 0], before[:, 1] - before[:, 0]

    def of_runs(self, firsts: Ints, counts: Ints) -> Ints:
        runs = ranges(firsts, counts)
        lengths = self.before[1:].take(runs) - self.before.take(runs)
        return self.postings.take(ranges(self.keys.take(runs) & _BELOW_TERM, lengths))


class _Segment(NamedTuple):
    """Sorted postings with their terms, read as `Packed` is: each posting is a run of its own."""

    postings: Ints

    def spans(self, limits: Ints) -> tuple[Ints, Ints, Ints]:
        runs = self.postings.searchsorted(limits)
        lengths = runs[:, 1] - runs[:, 0]
        return runs[:, 0], lengths, lengths

    def of_runs(self, firsts: Ints, counts: Ints) -> Ints:
        return self.postings.take(ranges(firsts, counts))


class _Runs(Table):
    COLUMNS = (("key", np.int64), ("start", np.int32), ("uses", np.int32))

    key: Ints
    start: Ints
    uses: Ints


class Packer(Table):
    """Gathers what `Postings.packed` gave for each block. Only the runs are sorted, which are far fewer."""

    COLUMNS = (("postings", np.int32),)

    postings: Ints

    def __init__(self, expected: int) -> None:
        super().__init__()
        self.reserve(expected)
        self._runs = _Runs()
        self._runs.reserve(expected // _USUAL_RUN)

    def add(self, terms: NDArray[Any], uses: NDArray[Any], postings: NDArray[Any], passages_before: int) -> None:
        added = self.grow(len(postings))
        np.add(postings, passages_before << _COUNT_BITS, out=self.postings[added], dtype=np.int32, casting="unsafe")
        runs = self._runs
        new = runs.grow(len(terms))
        runs.key[new] = terms.astype(np.int64) << _TERM_SHIFT | np.arange(new.start, new.stop)
        runs.start[new], runs.uses[new] = uses.cumsum(dtype=np.int64) - uses + added.start, uses

    def finish(self) -> Packed:
        runs, before = self._runs, np.zeros(self._runs.size + 1, np.int32)
        # Sorting keys that hold their own places is several times as quick as `argsort`.
        runs.key.sort()
        # A piece at a time, since taking fresh memory from the system costs more than the work.
        for start in range(0, runs.size, _RUNS_AT_ONCE):
            keys = runs.key[start : start + _RUNS_AT_ONCE]
            places = keys & _BELOW_TERM
            keys += runs.start.take(places) - places
            before[start + 1 : start + 1 + len(keys)] = before[start] + runs.uses.take(places).cumsum()
        return Packed(self.postings, runs.key, before)


class Postings:
    """Sorted segments, each far smaller than the last, so that adding a message sorts little."""

    def __init__(self) -> None:
        self._packed: Packed | None = None
        self._segments: list[NDArray[np.int64]] = []
        self._holding: dict[bytes, Ints] = {}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self._segments, *(self._packed or ()), *self._holding.values()))

    def packed(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Returns the terms that were added, in order, how many postings each has, and those without their terms."""
        segment = np.sort(np.concatenate([np.zeros(0, np.int64), *self._segments]), kind="stable")
        starts = run_starts(segment >> _TERM_SHIFT).nonzero()[0]
        postings = segment & _BELOW_TERM
        return (
            (segment[starts] >> _TERM_SHIFT).astype(np.uint32),
            np.diff(starts, append=len(segment)).astype(np.int32),
            postings.astype(np.min_scalar_type(postings.max(initial=0))),
        )

    def start_with(self, packed: Packed) -> Ints:
        """Takes the postings of the first passages, and returns the first passage of each term."""
        self._packed, self._holding = packed, {}
        return _passages(packed.postings.take(packed.keys[run_starts(packed.keys >> _TERM_SHIFT)] & _BELOW_TERM))

    def add(self, terms: Ints, passages: Ints) -> Ints:
        """Adds each use of a term in new passages, and returns the first passage of each term that is new."""
        if not len(terms):
            return passages
        uses = (terms.astype(np.int64) << _TERM_SHIFT) | (passages << _COUNT_BITS)
        uses.sort()
        starts = run_starts(uses).nonzero()[0]
        segment = uses[starts] | np.minimum(np.append(starts[1:], len(uses)) - starts, _MOST_COUNTED)
        firsts = segment[run_starts(segment >> _TERM_SHIFT)]
        firsts = firsts[self.count(firsts >> _TERM_SHIFT) == 0]
        while self._segments and len(self._segments[-1]) < max(_SEGMENT_RATIO * len(segment), _TINY_SEGMENT):
            segment = np.concatenate([self._segments.pop(), segment])
            segment.sort(kind="stable")
        self._segments.append(segment)
        return _passages(firsts)

    def count(self, terms: Ints) -> Ints:
        """Returns in how many passages each term stands, erased ones among them."""
        limits = _limits(terms)
        counts: Ints = sum((part.spans(limits)[2] for part in self._parts()), np.zeros(len(terms), np.int64))
        return counts

    def find(self, terms: Ints, most: Ints) -> Occurrences:
        """Returns the terms' postings, leaving out each term that has more than its entry in `most`."""
        if not (parts := self._parts()):
            return Occurrences(terms[:0], terms[:0], terms[:0])
        limits = _limits(terms)
        spans = [part.spans(limits) for part in parts]
        wanted = reduce(operator.add, [lengths for _, _, lengths in spans]) <= most
        places = np.arange(len(terms))
        which = [places.repeat(lengths * wanted) for _, _, lengths in spans]
        found = [part.of_runs(firsts, runs * wanted) for part, (firsts, runs, _) in zip(parts, spans, strict=True)]
        postings = np.concatenate(found)
        return Occurrences(np.concatenate(which), _passages(postings), postings & _MOST_COUNTED)

    def hold_any(self, terms: Ints, passages: Ints) -> Mask:
        """Returns whether each of a few passages holds one of the terms, which are a fixed list of the ranker's."""
        wanted = (terms << _TERM_SHIFT)[:, None] | (passages.astype(np.int64) << _COUNT_BITS)
        held = np.zeros(len(passages), bool)
        if packed := self._packed:
            # What is packed never changes.
            if (holding := self._holding.get(terms.tobytes())) is None:
                firsts, runs, _ = packed.spans(_limits(terms))
                holding = self._holding[terms.tobytes()] = np.sort(packed.of_runs(firsts, runs) >> _COUNT_BITS)
            sought = passages.astype(holding.dtype)
            held = holding.searchsorted(sought) < holding.searchsorted(sought, "right")
        for segment in self._segments:
            found = segment.take(segment.searchsorted(wanted), mode="clip")
            held |= (found & ~_MOST_COUNTED == wanted).any(axis=0)
        return held

    def _parts(self) -> list[Packed | _Segment]:
        return [*([self._packed] if self._packed else []), *map(_Segment, self._segments)]


def _limits(terms: Ints) -> Ints:
    # Looking for a term's end straight after its start finds the same memory still in the cache.
    limits: Ints = (terms << _TERM_SHIFT)[:, None] | _LIMITS
    return limits


def _passages(postings: Ints) -> Ints:
    return (postings & _BELOW_TERM) >> _COUNT_BITS
