"""Which passages hold each term, and how often."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Ints, Mask, ranges, run_starts

# A posting is one sortable number: 32 bits of term, 28 of passage and 3 of count.
_COUNT_BITS = 3
_TERM_SHIFT = 31
_MOST_COUNTED = (1 << _COUNT_BITS) - 1
_BELOW_TERM = (1 << _TERM_SHIFT) - 1
# A segment is merged into the one before it until that is this many times its size, and not tiny.
_SEGMENT_RATIO = 8
_TINY_SEGMENT = 1024


class Found(NamedTuple):
    """One entry for each passage that holds a term."""

    term: Ints
    """The term's place among those asked for."""
    passage: Ints
    times: Ints


class Postings:
    """Sorted segments, each far smaller than the last, so that adding a message sorts little."""

    def __init__(self) -> None:
        self._segments: list[NDArray[np.int64]] = []

    @property
    def nbytes(self) -> int:
        return sum(segment.nbytes for segment in self._segments)

    def add(self, terms: Ints, passages: Ints) -> Ints:
        """Takes each use of a term in new passages. Returns, for each term never seen before, its first passage."""
        if not len(terms):
            return passages
        uses = (terms.astype(np.int64) << _TERM_SHIFT) | (passages << _COUNT_BITS)
        uses.sort()
        starts = run_starts(uses).nonzero()[0]
        segment = uses[starts] | np.minimum(np.append(starts[1:], len(uses)) - starts, _MOST_COUNTED)
        firsts = segment[run_starts(segment >> _TERM_SHIFT)]
        firsts = firsts[~self.holds(firsts >> _TERM_SHIFT)]
        while self._segments and len(self._segments[-1]) < max(_SEGMENT_RATIO * len(segment), _TINY_SEGMENT):
            segment = np.concatenate([self._segments.pop(), segment])
            segment.sort(kind="stable")
        self._segments.append(segment)
        return (firsts & _BELOW_TERM) >> _COUNT_BITS

    def holds(self, terms: Ints) -> Mask:
        held = np.zeros(len(terms), bool)
        for segment in self._segments:
            held |= (
                segment.take(segment.searchsorted(terms << _TERM_SHIFT), mode="clip") >> _TERM_SHIFT == terms
            )
        return held

    def find(self, terms: Ints) -> Found:
        lowest, places = terms << _TERM_SHIFT, np.arange(len(terms))
        highest = lowest | _BELOW_TERM
        which, postings = [places[:0]], [lowest[:0]]
        for segment in self._segments:
            starts = segment.searchsorted(lowest)
            lengths = segment.searchsorted(highest) - starts
            which.append(places.repeat(lengths))
            postings.append(segment[ranges(starts, lengths)])
        found = np.concatenate(postings)
        return Found(np.concatenate(which), (found & _BELOW_TERM) >> _COUNT_BITS, found & _MOST_COUNTED)
