"""Finds current facts by their words and their speaker. It asks the indexes, and so reads almost no rows."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.index.columns import Mask
from engrain.index.scope import ScopeIndex
from engrain.index.tables import LEVELS, STATUSES
from engrain.records import CURRENT, Level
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


def facts_by(scope: Scope, speaker: str) -> set[int]:
    """Returns the seqs of the facts that the speaker of that name stated."""
    return {seq for name, seqs in _by_speaker(scope) if keys.folded(name) == keys.folded(speaker) for seq in seqs}


def speakers(scope: Scope, limit: int) -> list[str]:
    """Returns the names of those who stated facts, those with the most first."""
    counts = Counter[str]()
    for name, seqs in _by_speaker(scope):
        counts[name] += len(seqs)
    return [name for name, _ in counts.most_common(limit)]


def _by_speaker(scope: Scope) -> list[tuple[str, list[int]]]:
    """Returns each speaker's name with the seqs of their facts.

    An index has only a number for each speaker, so the name is read from their latest fact.
    """
    groups: dict[int, list[int]] = {}
    for index, is_fact in _indexes(scope):
        numbers, seqs = index.records.speaker[is_fact], index.records.seq[is_fact]
        for number in np.unique(numbers):
            theirs = seqs[numbers == number].tolist()
            groups[theirs[-1]] = theirs
    with scope.read() as reader:
        return [(row.record.name, groups[row.seq]) for row in reader.rows(groups) if row.record.name]


def _indexes(scope: Scope) -> Iterator[tuple[ScopeIndex, Mask]]:
    """Yields each index, with which of its records are current facts."""
    for derived in (False, True):
        with scope.index(derived=derived) as index:
            is_current = np.isin(index.records.status, [STATUSES[status] for status in CURRENT])
            yield index, is_current & (index.records.level == LEVELS[Level.FACT])
