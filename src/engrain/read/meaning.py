"""How near each passage is to the query's vector, in units that do not depend on the embedder."""

from dataclasses import dataclass

import numpy as np

from engrain.errors import EmbedderMismatch
from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.index.vectors import Vectors
from engrain.read.keywords import Keywords
from engrain.read.query import Query

# A few vectors say little of a scope, so its statistics start from this many imagined, unrelated ones.
_PRIOR = 10
_PRIOR_SPREAD = 0.09
_SAMPLE = 2048
# The nearness granted to a passage that has every term of the query but no vector yet.
_PENDING_NEARNESS = 0.6


@dataclass(frozen=True, kw_only=True, slots=True)
class Meaning:
    vectors: Vectors
    unit: Floats
    """The query's vector."""
    nearness: Floats
    """For each passage: 0 at the scope's mean cosine with the query, 1 at a cosine of 1."""
    mean: float
    spread: float
    """The standard deviation of `nearness`."""


def measure_meaning(index: ScopeIndex, query: Query, keywords: Keywords) -> Meaning | None:
    vectors, count = index.vectors, index.speakers.count
    if query.vector is None or vectors is None or not count or not query.vector.any():
        return None
    if query.vector.size != vectors.dimensions:
        raise EmbedderMismatch(
            f"The query's vector has {query.vector.size} dimensions and the store's have "
            f"{vectors.dimensions}. Run `engrain reembed`."
        )
    unit = query.vector.reshape(-1).astype(np.float32)
    unit /= np.sqrt(unit @ unit)
    mean = float(unit @ index.speakers.total) / (count + _PRIOR)
    nearness = vectors.cosines(np.ascontiguousarray(query.vector.reshape(-1)))
    nearness -= mean
    nearness *= 1 / (1 - mean)

    step = slice(None, None, 1 + len(nearness) // _SAMPLE)
    sample = nearness[step][index.passages.visible[step] & (vectors.scale[step] > 0)]
    variance = (float(sample @ sample) + _PRIOR * _PRIOR_SPREAD**2) / (len(sample) + _PRIOR)
    if count < index.visible:
        pending = (vectors.scale == 0).nonzero()[0]
        shared = 2 * keywords.exact[pending] + keywords.related[pending]
        nearness[pending] = np.minimum(shared, 1) * max(_PENDING_NEARNESS, float(nearness.max()))
    nearness[0] = 0
    return Meaning(vectors=vectors, unit=unit, nearness=nearness, mean=mean, spread=variance**0.5)


def centred(index: ScopeIndex, meaning: Meaning, passages: Ints, speakers: Ints) -> tuple[Floats, Floats]:
    """The passages' vectors less their speaker's mean, and the query's less the scope's, at unit length.

    What a speaker always sounds like is no evidence of what one message is about.
    """
    present = np.bincount(speakers).nonzero()[0]
    means = np.array([index.speakers.mean(speaker, _PRIOR) for speaker in present.tolist()], np.float32)
    rows = meaning.vectors.units(passages)
    rows -= means.take(present.searchsorted(speakers), axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-6
    rows *= ((meaning.vectors.scale.take(passages) > 0) / lengths)[:, None]
    asked = (meaning.unit - index.speakers.total / (index.speakers.count + _PRIOR)).astype(np.float32)
    return rows, asked / np.sqrt(asked @ asked)
