"""The inverted index: which passages hold each term, and how often."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Ints, Mask, ranges, run_starts

# A posting is one sortable number: 32 bits of term, 28 of passage and 3 of count.
_COUNT_BITS = 3
_TERM_SHIFT = 31
_MOST_COUNTED = (1 << _COUNT_BITS) - 1
_BELOW_TERM = (1 << _TERM_SHIFT) - 1
_LIMITS = np.array([0, _BELOW_TERM])
# A segment is merged into the one before it until that is this many times its size, and not tiny.
_SEGMENT_RATIO = 8
_TINY_SEGMENT = 1024


class Occurrences(NamedTuple):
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
        return sum((lengths for _, lengths in self._spans(terms)), np.zeros(len(terms), np.int64))

    def find(self, terms: Ints, most: Ints) -> Occurrences:
        """Returns the terms' postings, leaving out each term that has more than its entry in `most`."""
        stretches = self._spans(terms)
        wanted = sum(lengths for _, lengths in stretches) <= most
        places = np.arange(len(terms))
        which, postings = [places[:0]], [terms[:0]]
        for segment, (starts, lengths) in zip(self._segments, stretches, strict=True):
            lengths *= wanted
            which.append(places.repeat(lengths))
            postings.append(segment.take(ranges(starts, lengths)))
        found = np.concatenate(postings)
        return Occurrences(np.concatenate(which), _passages(found), found & _MOST_COUNTED)

    def hold_any(self, terms: Ints, passages: Ints) -> Mask:
        """Returns whether each of a few passages holds one of the terms."""
        wanted = (terms << _TERM_SHIFT)[:, None] | (passages.astype(np.int64) << _COUNT_BITS)
        held = np.zeros(len(passages), bool)
        for segment in self._segments:
            found = segment.take(segment.searchsorted(wanted), mode="clip")
            held |= (found & ~_MOST_COUNTED == wanted).any(axis=0)
        return held

    def _spans(self, terms: Ints) -> list[tuple[Ints, Ints]]:
        """Returns for each segment where each term's postings start and how many there are."""
        # Looking for a term's end straight after its start finds the same memory still in the cache.
        limits = (terms << _TERM_SHIFT)[:, None] | _LIMITS
        bounds = (segment.searchsorted(limits) for segment in self._segments)
        return [(pairs[:, 0], pairs[:, 1] - pairs[:, 0]) for pairs in bounds]


def _passages(postings: Ints) -> Ints:
    return (postings & _BELOW_TERM) >> _COUNT_BITS
