"""Joins matches with their rows, and rescores the hits."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from engrain.records import CURRENT, Hit, Level
from engrain.search.filters import passes, valid_at
from engrain.search.query import Filters, Match
from engrain.search.ranker import falling
from engrain.store.protocol import Reader, Row

VIA = "via: "

_MOST_REFS = 50


class Found(NamedTuple):
    """A hit on its way through recall: what the caller will get, with the ranker's match and the stored row."""

    hit: Hit
    match: Match
    row: Row

    @property
    def closeness(self) -> float:
        """How well it matches the query by itself, from 0 to 1.5. Its score says how it stands beside its rivals."""
        return max(self.match.nearness, 0) + self.match.cover / 2


def make_hit(reader: Reader, match: Match, row: Row, filters: Filters) -> Found:
    """Joins a match with its row. The hit is marked outdated if one of its facts no longer holds."""
    changed = row.outdated_at
    outdated = changed is not None and (filters.as_of is None or changed <= filters.as_of)
    hit = Hit(record=row.record, score=match.score, why=match.why, outdated=outdated, refs=_refs(reader, row))
    return Found(hit, match, row)


def _refs(reader: Reader, row: Row) -> tuple[str, ...]:
    """Returns the caller's ids of the record and of its current sources."""
    if not row.supports:
        return (row.record.ref,) if row.record.ref else ()
    wanted = [support.seq for support in row.supports[:_MOST_REFS]]
    sources = {source.seq: source for source in reader.rows(wanted) if source.record.status in CURRENT}
    rows = [row, *(sources[seq] for seq in wanted if seq in sources)]
    return tuple(dict.fromkeys(each.record.ref for each in rows if each.record.ref))


def rescored(each: Found, score: float, why: Mapping[str, float]) -> Found:
    """Returns the hit with another score and other reasons."""
    shares = {name: round(share, 3) for name, share in why.items() if round(share, 3)}
    match = each.match._replace(score=score, why=shares)
    return Found(replace(each.hit, score=score, why=shares), match, each.row)


def with_reason(each: Found, score: float, reason: str, share: float) -> Found:
    """Returns the hit at a new score, with that share of its `why` given to the reason."""
    why = {name: (1 - share) * part for name, part in each.hit.why.items()}
    return rescored(each, score, why | {reason: why.get(reason, 0) + share})


def with_falling_scores(ranked: list[Found]) -> list[Found]:
    """Returns the hits in their order. Those that it puts against their scores share the mean of them."""
    scores = falling([each.hit.score for each in ranked])
    return [
        each if score == each.hit.score else rescored(each, score, each.hit.why)
        for each, score in zip(ranked, scores, strict=True)
    ]


def fuse(ranked: list[Found], reached: Iterable[tuple[Found, float, str]]) -> list[Found]:
    """Adds hits that were reached another way, each with a probability and a reason, and sorts by score.

    A record that is in both gets the noisy-OR of its two probabilities.
    """
    hits = {each.row.seq: each for each in ranked}
    answerable = any(each.match.answerable for each in ranked)
    for each, chance, reason in reached:
        known = hits.get(each.row.seq)
        own = known.hit.score if known else 0.0
        if chance > 0:
            each = known or each._replace(match=each.match._replace(answerable=answerable))
            hits[each.row.seq] = with_reason(each, own + chance - own * chance, reason, chance / (own + chance))
    return sorted(hits.values(), key=lambda each: -each.hit.score)


def via(names: Iterable[str]) -> str:
    """Returns the key of `Hit.why` for a hit that was reached through those names."""
    return VIA + " > ".join(names)


def admits(reader: Reader, row: Row, filters: Filters) -> bool:
    """Whether the row, as it now is in the store, passes the filters."""
    record = row.record
    if not passes(record, filters) or (filters.seqs is not None and row.seq not in filters.seqs):
        return False
    if row.seq in filters.without:
        return False
    if filters.as_of and record.level is Level.MESSAGE and record.at > filters.as_of:
        # Said later, it counts only for a fact that already held: "I moved in May".
        return any(valid_at(fact.record, filters.as_of) for fact in reader.rows(reader.dependents([row.seq])))
    return True


def merge_by_score(lists: Iterable[list[Found]]) -> list[Found]:
    """Merges ranked lists, keeping the order within each."""
    first, *others = list(lists) or [[]]
    return list(heapq.merge(first, *others, key=lambda each: -each.hit.score)) if others else first
