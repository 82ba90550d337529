"""Features for clustering rows, from their stored vectors and terms alone: no text is read and no model runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Floats, Ints
from engrain.index.vectors import unit
from engrain.store.protocol import IndexRow
from engrain.text import analysis
from engrain.text.english.chatter import CHATTER
from engrain.text.languages import SMALL_WORDS, marker
from engrain.text.lexicon import rarities

# Terms are hashed into so many numbers. Where they are all there is to go by, fewer may collide.
_BUCKETS, _BUCKETS_ALONE = 512, 1536
_CHATTER = np.array(sorted(map(analysis.term_hash, [*CHATTER, *map(marker, SMALL_WORDS)])), np.uint32)
_RAREST = 0.7
# With so much rarity in its terms, a row counts half as much as any can.
_HALF_WEIGHT = 1.0
_LEAST_WEIGHT = 0.05
_TERMS_SHARE = 0.25
# The direction that all rows share is only told from a common topic once there are many more than this.
_FEW = 20
_ONE_TOPIC = 0.4


@dataclass(frozen=True, slots=True)
class Features:
    """The vectors and content terms of some rows, in their order."""

    vectors: Floats
    """Of unit length, or zeros where there is none."""
    owners: Ints
    terms: NDArray[np.uint32]
    rarity: Floats
    """`owners`, `terms` and `rarity` have an entry for each use of a telling term, in the order of the rows."""

    @classmethod
    def of(cls, rows: Sequence[IndexRow], dimensions: int) -> Self:
        vectors = np.zeros((len(rows), dimensions), np.float32)
        for vector, row in zip(vectors, rows, strict=True):
            if row.vectors and dimensions and not len(row.vectors) % dimensions:
                parts = np.frombuffer(row.vectors, np.int8).reshape(-1, dimensions)
                vector[:] = parts[0] if len(parts) == 1 else unit(parts.astype(np.float32)).sum(axis=0)
        bodies = [analysis.body(row.terms) for row in rows]
        numbers = np.frombuffer(b"".join(bodies), "<u4")
        owners = np.arange(len(rows)).repeat([len(body) // 4 for body in bodies])
        telling = (numbers >= analysis.FIRST_TERM) & ~np.isin(numbers, _CHATTER)
        return cls(unit(vectors), owners[telling], numbers[telling], np.minimum(rarities(numbers[telling]), _RAREST))

    def weights(self) -> Floats:
        """Returns how much each row says, from nearly 0 for a greeting towards 1."""
        mass = np.bincount(self.owners, self.rarity, len(self.vectors))
        return np.maximum(mass / (mass + _HALF_WEIGHT), _LEAST_WEIGHT).astype(np.float32)

    def mean_vector(self) -> Floats:
        """Returns the rows' weighted centroid, at unit length."""
        return unit(self.weights() @ self.vectors)

    def key_terms(self, most: int) -> NDArray[np.uint32]:
        """Returns the terms that most rows share, for their rarity. The best come more than once."""
        _, firsts = np.unique(self.owners.astype(np.int64) << 32 | self.terms, return_index=True)
        distinct, places = np.unique(self.terms[firsts], return_inverse=True)
        counts = np.bincount(places, minlength=len(distinct))
        best = np.argsort(-np.bincount(places, self.rarity[firsts], len(distinct)), kind="stable")[:most]
        return distinct[best].repeat(np.minimum(np.sqrt(counts[best]).round().astype(np.int64), 3))

    def points(self, common: Floats | None = None) -> Floats:
        """Returns unit vectors whose products say how alike rows are, less a `common` direction."""
        vectors = self.vectors if common is None else unit(self.vectors - np.outer(self.vectors @ common, common))
        return unit(np.hstack([vectors * (1 - _TERMS_SHARE) ** 0.5, self._sketch() * _TERMS_SHARE**0.5]))

    def common_direction(self) -> Floats:
        """Returns the direction that all rows owe to one embedder and one way of talking.

        Taking it out lets one threshold fit any embedder.
        """
        count = len(self.vectors)
        words = self._sketch().sum(axis=0) / max(count, 1)
        # Rows that also share their words have a topic in common, and that must stay.
        share = count / (count + _FEW) * max(0.0, 1 - float(words @ words) / _ONE_TOPIC)
        common: Floats = unit(self.vectors.sum(axis=0)) * share**0.5
        return common

    def _sketch(self) -> Floats:
        """Returns each row's terms as a unit vector, by feature hashing."""
        buckets = _BUCKETS if self.vectors.shape[1] else _BUCKETS_ALONE
        sketch = np.zeros((len(self.vectors), buckets), np.float32)
        signs = 1 - 2 * (self.terms >> 31).astype(np.float32)
        np.add.at(sketch, (self.owners, self.terms % buckets), signs * self.rarity)
        return unit(sketch)
