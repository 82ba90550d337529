"""Finds and ranks the records of one scope."""

from collections.abc import Sequence

import numpy as np

from engrain.index.scope import ScopeIndex
from engrain.read.eligible import eligible
from engrain.read.query import Filters, Match, Query
from engrain.text.analysis import term_hash
from engrain.text.terms import terms


def search(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> list[Match]:
    """The best matches, best first."""
    passages, records = index.passages, index.records
    hashes = np.array(sorted({term_hash(term) for term in terms(query.text)}), np.int64)
    found = index.postings.find(hashes)
    counts = np.bincount(found.term, minlength=len(hashes))
    idf = np.log1p((passages.size - counts + 0.5) / (counts + 0.5))
    gain = idf[found.term] * found.times / (found.times + 0.5) / (idf.sum() or 1)
    keyword = np.bincount(found.passage, gain, passages.size)
    meaning = np.zeros(passages.size, np.float32)
    if query.vector is not None and index.vectors is not None:
        meaning += index.vectors.cosines(query.vector)
    scores = keyword + meaning
    rows = (eligible(index, filters) & (scores != 0)).nonzero()[0]
    owners = passages.record[rows]
    matches: dict[int, Match] = {}
    for row in rows[np.lexsort((-owners, -records.at[owners], -scores[rows]))].tolist():
        if len(matches) >= limit:
            break
        owner = int(passages.record[row])
        if owner not in matches:
            matches[owner] = Match(
                seq=int(records.seq[owner]),
                score=float(np.clip(scores[row], 0, 1)),
                why={"keyword": float(keyword[row]), "meaning": float(meaning[row])},
                passages=(row - int(records.first[owner]),),
            )
    return list(matches.values())


def anything_relevant(matches: Sequence[Match]) -> bool:
    return any(match.score >= 0.2 for match in matches)
