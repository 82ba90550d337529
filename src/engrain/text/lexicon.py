"""Which English terms mean nearly the same, and how rare each is. `tools/build_lexicon.py` writes the table."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PATH = Path(__file__).with_name("lexicon.bin")


class Entry(NamedTuple):
    rarity: float
    """From 0 for a term that is in everything to 1 for one that the table lacks."""
    related: NDArray[np.int64]
    """Hashes of terms."""
    likeness: NDArray[np.float32]
    """For each related term, from 0 to 1."""


class Lexicon(NamedTuple):
    """On disk: the two lengths, then these arrays end to end."""

    hashes: NDArray[np.uint32]
    """In order."""
    ends: NDArray[np.uint32]
    """Where each term's stretch of `related` and `likeness` ends."""
    related: NDArray[np.uint16]
    """Places in `hashes`."""
    likeness: NDArray[np.uint8]
    rarity: NDArray[np.uint8]

    def to_bytes(self) -> bytes:
        arrays = zip(([len(self.hashes), len(self.related)], *self), _TYPES, strict=True)
        return b"".join(np.asarray(array, dtype).tobytes() for array, dtype in arrays)


_TYPES = ("<u4", "<u4", "<u4", "<u2", "u1", "u1")
_UNKNOWN = Entry(1.0, np.zeros(0, np.int64), np.zeros(0, np.float32))


@lru_cache(maxsize=2048)
def look_up(term_hash: int) -> Entry:
    lexicon = _load()
    place = int(lexicon.hashes.searchsorted(np.uint32(term_hash)))
    if place == len(lexicon.hashes) or lexicon.hashes[place] != term_hash:
        return _UNKNOWN
    stretch = slice(lexicon.ends[place - 1] if place else 0, lexicon.ends[place])
    related = lexicon.hashes.take(lexicon.related[stretch]).astype(np.int64)
    return Entry(int(lexicon.rarity[place]) / 255, related, lexicon.likeness[stretch] * np.float32(1 / 255))


def rarities(term_hashes: NDArray[np.uint32]) -> NDArray[np.float32]:
    """Returns the `rarity` of many terms at once."""
    lexicon = _load()
    places = np.minimum(lexicon.hashes.searchsorted(term_hashes), len(lexicon.hashes) - 1)
    return np.where(lexicon.hashes[places] == term_hashes, lexicon.rarity[places] / 255, 1).astype(np.float32)


@lru_cache(maxsize=1)
def _load() -> Lexicon:
    data = PATH.read_bytes()
    terms, pairs = np.frombuffer(data, _TYPES[0], 2).tolist()
    arrays, offset = [], 8
    for dtype, count in zip(_TYPES[1:], (terms, terms, pairs, pairs, terms), strict=True):
        arrays.append(np.frombuffer(data, dtype, count, offset))
        offset += arrays[-1].nbytes
    return Lexicon(*arrays)
