"""Search by a vector alone: among the embedder's vectors, and among those that callers gave."""

import base64

import numpy as np
from numpy.typing import NDArray

from engrain.core import keys
from engrain.index.calibration import Scale
from engrain.index.scope import ScopeIndex
from engrain.read.recall.hits import admits
from engrain.search.filters import passage_mask
from engrain.search.query import Filters, Match
from engrain.search.ranker import probability, shipped_ranker
from engrain.store.protocol import Reader, Store

# Unrelated texts seldom come this near, with the default embedder.
_RELATED = 0.3


def nearest(index: ScopeIndex, vector: NDArray[np.int8], scale: Scale, filters: Filters, limit: int) -> list[Match]:
    """Returns the records whose passages have the highest cosine with the vector, best first."""
    if index.vectors is None or index.vectors.dimensions != len(vector):
        return []
    cosines = index.vectors.cosines(vector) * passage_mask(index, filters)
    close = (cosines > 0).nonzero()[0]
    matches: dict[int, Match] = {}
    for passage in close[np.lexsort((-close, -cosines[close]))].tolist():
        if len(matches) == limit:
            break
        record = int(index.passages.record[passage])
        number = passage - int(index.records.first[record])
        cosine = scale.gain * float(cosines[passage]) + scale.shift
        matches.setdefault(record, _match(int(index.records.seq[record]), cosine, number))
    return list(matches.values())


def nearest_latent(
    store: Store, reader: Reader, vector: NDArray[np.float32], filters: Filters, limit: int
) -> list[Match]:
    """Returns the nearest of the records that have a caller's own vector of that length, best first."""
    rows = [row for row in reader.rows(reader.find(keys.latent(store, len(vector)))) if admits(reader, row, filters)]
    if not rows:
        return []
    matrix = np.array([np.frombuffer(base64.b64decode(row.detail["vector"]), "<f4") for row in rows], np.float64)
    cosines = matrix @ vector / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(vector.astype(np.float64)))
    matches = [_match(row.seq, cosine, 0) for row, cosine in zip(rows, cosines.tolist(), strict=True) if cosine > 0]
    return sorted(matches, key=lambda match: (-match.score, -match.seq))[:limit]


def _match(seq: int, cosine: float, passage: int) -> Match:
    """Returns a match whose score is the chance of relevance at that cosine, on the default embedder's scale."""
    (score,) = probability(shipped_ranker().cosine, {"always": 1.0, "cosine": np.array([cosine])}).tolist()
    return Match(seq=seq, score=score, why={"meaning": 1.0}, passages=(passage,), answerable=cosine >= _RELATED)
