"""Finds the records that say the same as some text, in mostly the same words. Those out of recall count too."""

from collections.abc import Collection, Iterable

import numpy as np

from engrain.core.scope import Scope
from engrain.index.scope import ScopeIndex
from engrain.index.tables import ERASED, LEVELS
from engrain.records import Level
from engrain.store.protocol import Row
from engrain.text.analysis import term_hash
from engrain.text.english.chatter import CHATTER
from engrain.text.terms import terms

# A passage repeats a text if it has this share of its terms, the rarer counting for more.
_SHARE = 0.6
# A number or code that few passages have gives the text away by itself.
_SHORTEST_CODE, _FEW = 4, 10
_STATING = [LEVELS[level] for level in (Level.MESSAGE, Level.FACT, Level.PASSAGE, Level.STEP)]


def still_repeats(text: str, texts: Iterable[str]) -> bool:
    """Whether a text that was among the repeats, and has since been cut, has half of the terms of one of the texts."""
    left = set(terms(text))
    return any(2 * len(left.intersection(probe)) >= len(probe) for probe in _probes(texts))


def repeats_of(scope: Scope, texts: Iterable[str], without: Collection[int], limit: int) -> list[Row]:
    """Returns up to `limit` records that repeat one of the texts, the closest first, but for the seqs of `without`."""
    probes = _probes(texts)
    shares: dict[int, float] = {}
    for derived in (False, True):
        with scope.index(derived=derived) as index:
            for seq, share in (found for probe in probes for found in _holding(index, probe)):
                shares[seq] = max(share, shares.get(seq, 0))
    seqs = sorted(shares.keys() - set(without), key=lambda seq: (-shares[seq], -seq))[:limit]
    with scope.read() as reader:
        return sorted(reader.rows(seqs), key=lambda row: seqs.index(row.seq))


def _probes(texts: Iterable[str]) -> list[list[str]]:
    return [sorted(wanted) for text in texts if (wanted := set(terms(text)) - CHATTER)]


def _holding(index: ScopeIndex, probe: list[str]) -> list[tuple[int, float]]:
    """Returns the seq and share of each passage that repeats the probe."""
    passages, records = index.passages, index.records
    hashes = np.array([term_hash(term) for term in probe], np.int64)
    counts = index.postings.count(hashes)
    rarity = np.log1p(passages.size / np.maximum(counts, 1))
    is_code = np.array([len(term) >= _SHORTEST_CODE and any(map(str.isdigit, term)) for term in probe])
    weights = np.where(is_code & (counts <= _FEW), _SHARE, rarity / rarity.sum())
    found = index.postings.find(hashes, counts)
    shares = np.bincount(found.passage, weights[found.term], minlength=passages.size)
    close = (shares >= _SHARE).nonzero()[0]
    slots = passages.record[close]
    # A record that was rewritten leaves its earlier passages behind.
    live = (close >= records.first[slots]) & (records.status[slots] != ERASED) & np.isin(records.level[slots], _STATING)
    return list(zip(records.seq[slots[live]].tolist(), shares[close[live]].tolist(), strict=True))
