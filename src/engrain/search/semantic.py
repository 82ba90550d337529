"""Dense matching: each passage's cosine with the query, normalised so that it does not depend on the embedder."""

from typing import NamedTuple

import numpy as np

from engrain.errors import EmbedderMismatch
from engrain.index.calibration import Scale
from engrain.index.columns import Floats, Ints, Mask
from engrain.index.scope import ScopeIndex
from engrain.index.tables import NOBODY
from engrain.index.vectors import Vectors
from engrain.search.keywords import Keywords
from engrain.search.query import Query

# A few vectors say little of a scope, so its statistics start from this many imagined, unrelated ones.
_PRIOR = 10
_PRIOR_SPREAD = 0.09
_SAMPLE = 2048
_HIGHEST_MEAN = 0.99
# The nearness granted to a passage that has every term of the query but no vector yet.
_PENDING_NEARNESS = 0.6


class Meaning(NamedTuple):
    nearness: Floats
    """For each passage: 0 at the scope's mean cosine with the query, 1 at a cosine of 1."""
    pending: Mask | None
    """The passages that have no vector yet, if any. Their nearness is a guess from their words."""
    mean: float
    """On the default embedder's scale."""
    spread: float
    """The standard deviation of `nearness`."""


def measure_meaning(index: ScopeIndex, query: Query, keywords: Keywords) -> Meaning | None:
    """Returns each passage's nearness to the query, or `None` if either has no vector."""
    vectors = index.vectors
    if query.vector is None or vectors is None or not index.embedded or not query.vector.any():
        return None
    if query.vector.size != vectors.dimensions:
        raise EmbedderMismatch(
            f"The query's vector has {query.vector.size} dimensions and the store's have "
            f"{vectors.dimensions}. Run `engrain reembed`."
        )
    nearness = vectors.cosines(query.vector.ravel())
    # An odd step meets both sides of a chat whose turns alternate.
    step = slice(None, None, len(nearness) // _SAMPLE | 1)
    if isinstance(vectors, Vectors) and vectors.estimates:
        nearness[step] = vectors.exact(query.vector, np.arange(0, len(nearness), step.step))
    gain, shift, _ = query.scale
    if index.embedded == len(nearness) - 1:
        sample = nearness[step][1:] * gain  # All but `NOBODY`.
    else:
        sample = nearness[step][index.passages.visible[step] & (vectors.scale[step] > 0)] * gain
    sample += shift
    count = len(sample) + _PRIOR
    mean = min(float(sample.sum()) / count, _HIGHEST_MEAN)
    sample -= mean
    spread = ((float(sample @ sample) / (1 - mean) ** 2 + _PRIOR * _PRIOR_SPREAD**2) / count) ** 0.5
    _normalise(nearness, query.scale, mean)

    pending = vectors.scale == 0 if index.embedded < index.visible else None
    if pending is not None:
        shared = np.minimum(2 * keywords.exact[pending] + keywords.related[pending], 1)
        nearness[pending] = shared * _PENDING_NEARNESS
    nearness[NOBODY] = 0
    return Meaning(nearness=nearness, pending=pending, mean=mean, spread=spread)


def sharpen(meaning: Meaning, index: ScopeIndex, query: Query, passages: Ints) -> None:
    """Replaces estimates by exact values for the passages that are about to be ranked."""
    vectors = index.vectors
    if isinstance(vectors, Vectors) and vectors.estimates and query.vector is not None:
        passages = passages[vectors.scale.take(passages) > 0]
        if len(passages):
            meaning.nearness[passages] = _normalise(vectors.exact(query.vector, passages), query.scale, meaning.mean)


def _normalise(cosines: Floats, scale: Scale, mean: float) -> Floats:
    """Turns cosines into nearness, in place."""
    cosines += (scale.shift - mean) / scale.gain
    cosines *= scale.gain / (1 - mean)
    return np.minimum(cosines, 1, out=cosines) if scale.gain > 1 else cosines
