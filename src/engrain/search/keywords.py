"""Lexical matching: BM25 over the query's terms, and over related terms from the lexicon."""

from typing import NamedTuple

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.search.intent import Intent
from engrain.text.lexicon import look_up

_MOST_TERMS = 32
_MOST_WIDENED = 10
# A related term that is in more passages than this says little, and costs much to look up.
_COMMON_SHARE, _COMMON_COUNT = 0.03, 30
_MOST_RELATED_COUNT = 1500
_SOFTNESS = 0.9
# BM25 (Robertson and Zaragoza, 2009).
_K1, _B = 0.9, 0.5


class Keywords(NamedTuple):
    hashes: Ints
    weights: Floats
    """Each term's share of the query. They sum to 1."""
    counts: Ints
    """In how many passages each term stands."""
    rarity: Floats
    """In English at large."""
    # One entry for each match:
    term: Ints
    passage: Ints
    strength: Floats
    """1 for the term itself and its stems, less for a related one."""
    # One entry for each passage of the scope:
    exact: Floats
    """BM25, as a share of what the query could earn."""
    related: Floats
    """The like, for related terms."""


def match_keywords(index: ScopeIndex, intent: Intent) -> Keywords:
    """Returns where the query's terms and their related terms occur, and each passage's BM25."""
    chosen = _chosen_terms(index, intent)
    terms, emphasis = list(chosen), list(chosen.values())
    entries = [look_up(number) for number in terms]
    widened = [term for term, stress in enumerate(emphasis) if stress == 1][:_MOST_WIDENED]
    stems = [(term, stem) for term, number in enumerate(terms) for stem in intent.stems.get(number, ())]
    # Each term, stem and related term is a probe, which `asks` for one of the query's terms.
    exact = len(terms) + len(stems)
    own = np.array(terms + [stem for _, stem in stems], np.int64)
    probes = np.concatenate([own] + [entries[term].related for term in widened])
    likeness = np.concatenate([np.zeros(exact)] + [entries[term].likeness for term in widened])
    sizes = [1] * exact + [len(entries[term].related) for term in widened]
    asks = np.array([*range(len(terms)), *[term for term, _ in stems], *widened], np.intp).repeat(sizes)
    most = np.empty(len(probes), np.int64)
    most[:exact] = index.passages.size
    most[exact:] = min(max(_COMMON_COUNT, int(_COMMON_SHARE * index.visible)), _MOST_RELATED_COUNT)
    probe, passage, times = index.postings.find(probes, most)
    if index.visible < index.passages.size - 1:
        visible = index.passages.visible.take(passage)
        probe, passage, times = probe[visible], passage[visible], times[visible]

    counts = np.bincount(probe, minlength=len(probes))
    for place, (term, _) in enumerate(stems, len(terms)):
        counts[term] = max(counts[term], counts[place])
    rarity = np.array([entry.rarity for entry in entries])
    idf = np.log((index.visible + 4) / (counts + 1.0))
    weights = emphasis * idf[: len(terms)] * (0.3 + rarity)
    weights /= weights.sum() or 1
    # A related term is worth no more than it is rare.
    strengths = _SOFTNESS * likeness * np.minimum(idf / idf.take(asks), 1)
    strengths[:exact] = 1

    mean_length = max(index.visible_terms, 1) / max(index.visible, 1)
    damping = index.passages.length.take(passage) * (_K1 * _B / mean_length) + _K1 * (1 - _B)
    gains = (strengths * weights.take(asks)).take(probe) * times / (times + damping)
    size = index.passages.size
    sums = np.zeros(2 * size, np.float32)
    np.add.at(sums, passage + size * (probe >= len(terms)), gains.astype(np.float32))
    return Keywords(
        hashes=own[: len(terms)],
        weights=weights.astype(np.float32),
        counts=counts[: len(terms)],
        rarity=rarity,
        term=asks.take(probe),
        passage=passage,
        strength=strengths.astype(np.float32).take(probe),
        exact=sums[:size],
        related=sums[size:],
    )


def _chosen_terms(index: ScopeIndex, intent: Intent) -> dict[int, float]:
    """Returns the emphasis of the query's terms, by hash; of a very long one, the rarest that the scope holds."""
    if len(intent.emphasis) <= _MOST_TERMS:
        return intent.emphasis
    hashes = np.array(list(intent.emphasis), np.int64)
    counts = index.postings.count(hashes)
    rarest = np.lexsort((counts / list(intent.emphasis.values()), counts == 0))[:_MOST_TERMS]
    return {number: intent.emphasis[number] for number in hashes[rarest].tolist()}
