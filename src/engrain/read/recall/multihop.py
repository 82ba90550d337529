"""Multi-hop retrieval: follows the names in the best hits to records that answer what those hits leave open."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from engrain.index.scope import ScopeIndex
from engrain.read.recall.hits import Found, fuse, via
from engrain.read.recall.retriever import Retriever
from engrain.text.analysis import term_hash
from engrain.text.names import proper_names
from engrain.text.passages import passages
from engrain.text.terms import terms

_STARTS = (3, 2)
"""How many records the second hop starts from, and the third."""
_MOST_NAMES = 40
# A name in more records than this is a hub, which leads everywhere.
_MOST_HOLDERS = 50
_PASSAGES_READ = 4
_CANDIDATES = 20
# The share of a trail's chance that goes on, and what is left of that when the query names no start.
_ONWARD, _UNANCHORED = 0.5, 0.2
# The weight of leading nowhere, against that of each step.
_NOWHERE = 0.1


class _Trail(NamedTuple):
    end: Found
    chance: float
    names: tuple[str, ...]
    seqs: frozenset[int]
    covered: frozenset[str]
    """The terms of its records."""


def follow_names(retriever: Retriever, ranked: list[Found]) -> list[Found]:
    """Returns the hits, fused with the records that one or two further hops reach."""
    current = [each for each in ranked if not each.hit.outdated][: _STARTS[0]]
    trails = [_extended(None, each, each.hit.score * _anchor_weight(retriever, each)) for each in current]
    best: dict[int, _Trail] = {}
    for starts in _STARTS:
        onward = [step for trail in trails[:starts] for step in _steps(retriever, trail)]
        onward.sort(key=lambda trail: -trail.chance)
        for trail in onward:
            if trail.end.row.seq not in best or best[trail.end.row.seq].chance < trail.chance:
                best[trail.end.row.seq] = trail
        trails = [trail for trail in onward if best[trail.end.row.seq] is trail and not trail.end.hit.outdated]
    return fuse(ranked, [(trail.end, trail.chance, via(trail.names)) for trail in best.values()])


def _anchor_weight(retriever: Retriever, start: Found) -> float:
    """Returns 1 if the hit has a name that the query has too, and less if not.

    A question of several hops names the thing to start from. A speaker is not such a thing.
    """
    asked = set(terms(retriever.query.text))
    named = [found for name in _names_in(start) if (found := terms(name)) and asked.issuperset(found)]
    with retriever.scope.index(derived=False) as index:
        anchored = any(not index.speakers.named(term_hash(term)) for name in named for term in name)
    return 1.0 if anchored else _UNANCHORED


def _extended(trail: _Trail | None, end: Found, chance: float, *name: str) -> _Trail:
    names, seqs, covered = (trail.names, trail.seqs, trail.covered) if trail else ((), frozenset(), frozenset())
    return _Trail(end, chance, (*names, *name), seqs | {end.row.seq}, covered.union(terms(_excerpt(end))))


def _steps(retriever: Retriever, trail: _Trail) -> Iterator[_Trail]:
    """Yields the trail extended to each record that it leads to. A rare name and a good answer get most chance."""
    holders = _bridges(retriever, trail)
    if not holders:
        return
    among = set().union(*holders.values())
    words = [word for word in retriever.query.text.split() if not trail.covered.intersection(terms(word))]
    rest = " ".join(words)
    if not terms(rest):
        return
    options = []
    for each in retriever.reworded(rest).among(among).search(_CANDIDATES):
        # The index knows that a name's words are there, but not that they stand together.
        text = each.row.record.text.casefold()
        shared = [name for name, seqs in holders.items() if each.row.seq in seqs and name.casefold() in text]
        if shared:
            name = min(shared, key=lambda name: len(holders[name]))
            options.append((each, name, math.sqrt(each.hit.score) / len(holders[name])))
    total = _NOWHERE + math.fsum(weight for _, _, weight in options)
    for each, name, weight in options:
        yield _extended(trail, each, _ONWARD * trail.chance * weight / total, name)


def _bridges(retriever: Retriever, trail: _Trail) -> dict[str, set[int]]:
    """Returns the new names at the trail's end, each with the other records that may have it."""
    known = {*terms(retriever.query.text), *terms(" ".join(trail.names))}
    new = [name for name in _names_in(trail.end) if not known.issuperset(terms(name))][:_MOST_NAMES]
    holders: dict[str, set[int]] = {name: set() for name in new}
    for derived in retriever.indexes:
        with retriever.scope.index(derived=derived) as index:
            for name, seqs in holders.items():
                seqs.update(_holding(index, terms(name)))
    return {name: others for name, seqs in holders.items() if 0 < len(others := seqs - trail.seqs) <= _MOST_HOLDERS}


def _holding(index: ScopeIndex, wanted: Sequence[str]) -> list[int]:
    """Returns the seqs of the records that have all the terms in one passage."""
    hashes = np.array([term_hash(term) for term in wanted], np.int64)
    found = index.postings.find(hashes, np.full(len(hashes), index.passages.size))
    shared = reduce(np.intersect1d, [found.passage[found.term == place] for place in range(len(hashes))])
    seqs: list[int] = index.records.seq[index.passages.record[shared[index.passages.visible[shared]]]].tolist()
    return seqs


def _names_in(each: Found) -> list[str]:
    return list(dict.fromkeys([*each.row.record.entities, *proper_names(_excerpt(each))]))


def _excerpt(each: Found) -> str:
    """Returns the hit's text; of a long one, the passages around the best."""
    text = each.row.record.text
    spans = passages(text)
    first = max(0, min(each.match.passages[0] - _PASSAGES_READ // 2, len(spans) - _PASSAGES_READ))
    return " ".join(text[start:end] for start, end in spans[first : first + _PASSAGES_READ])
