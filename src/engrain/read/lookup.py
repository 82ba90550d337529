"""Finds current facts by their words, in the indexes, and lists who stated them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from engrain.core.paging import group_pages
from engrain.core.scope import Scope
from engrain.index.columns import Mask
from engrain.index.scope import ScopeIndex
from engrain.index.tables import LEVELS, STATUSES
from engrain.records import CURRENT, Level
from engrain.store.groups import SPEAKERS
from engrain.text.analysis import term_hash
from engrain.text.terms import terms


def facts_with(scope: Scope, words: str) -> set[int]:
    """Returns the seqs of the facts that have all the words, in any of their forms."""
    hashes = np.array([term_hash(term) for term in set(terms(words))], np.int64)
    seqs: set[int] = set()
    for index, is_fact in _indexes(scope) if len(hashes) else ():
        found = index.postings.find(hashes, index.postings.count(hashes))
        whole = (np.bincount(found.passage) == len(hashes)).nonzero()[0]
        slots = index.passages.record[whole[index.passages.visible[whole]]]
        seqs.update(index.records.seq[slots[is_fact[slots]]].tolist())
    return seqs


def speakers(scope: Scope, limit: int) -> list[str]:
    """Returns the names of those who stated facts, those with the most first."""
    with scope.read() as reader:
        return [row.record.name or "" for _, row in islice(group_pages(reader, SPEAKERS, limit, largest=True), limit)]


def _indexes(scope: Scope) -> Iterator[tuple[ScopeIndex, Mask]]:
    """Yields each index, with which of its records are current facts."""
    for derived in (False, True):
        with scope.index(derived=derived) as index:
            is_current = np.isin(index.records.status, [STATUSES[status] for status in CURRENT])
            yield index, is_current & (index.records.level == LEVELS[Level.FACT])
