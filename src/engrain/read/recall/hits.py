"""Joins matches with their rows, and rescores the hits."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.records import CURRENT, Hit, Level, Record, Status
from engrain.search.query import Filters, Match, Query
from engrain.store.protocol import Reader, Row

_MOST_REFS = 50


class Found(NamedTuple):
    hit: Hit
    match: Match
    row: Row


def found(reader: Reader, match: Match, row: Row, filters: Filters) -> Found:
    changed = row.outdated_at
    outdated = changed is not None and (filters.as_of is None or changed <= filters.as_of)
    hit = Hit(record=row.record, score=match.score, why=match.why, outdated=outdated, refs=_refs(reader, row))
    return Found(hit, match, row)


def admits(reader: Reader, row: Row, filters: Filters) -> bool:
    """Whether the row, as it is now, passes the filters."""
    record = row.record
    if filters.as_of is None:
        holds = record.status in CURRENT
    elif record.level is Level.MESSAGE and record.at > filters.as_of:
        stated = reader.rows(reader.dependents([row.seq]))
        holds = _valid(record, filters) and any(_valid(fact.record, filters) for fact in stated)
    else:
        holds = _valid(record, filters)
    return (
        holds
        and (record.expires is None or record.expires > (filters.as_of or filters.present))
        and (filters.levels is None or record.level in filters.levels)
        and (filters.kinds is None or record.kind in filters.kinds)
        and (filters.since is None or record.at >= filters.since)
        and (filters.until is None or record.at <= filters.until)
        and (filters.min_importance is None or record.importance >= filters.min_importance)
        and (filters.seqs is None or row.seq in filters.seqs)
    )


def _valid(record: Record, filters: Filters) -> bool:
    moment = filters.as_of or filters.present
    within = record.valid_from <= moment and (record.valid_to is None or moment < record.valid_to)
    return within and (record.status in CURRENT or record.status is Status.SUPERSEDED)


def _refs(reader: Reader, row: Row) -> tuple[str, ...]:
    rows = [row]
    if row.supports:
        wanted = [support.seq for support in row.supports[:_MOST_REFS]]
        sources = {source.seq: source for source in reader.rows(wanted) if source.record.status in CURRENT}
        rows += [sources[seq] for seq in wanted if seq in sources]
    return tuple(dict.fromkeys(each.record.ref for each in rows if each.record.ref))


@dataclass(frozen=True, kw_only=True, slots=True)
class Searcher:
    scope: Scope
    query: Query
    filters: Filters
    indexes: tuple[bool, ...]
    """Whether each index to read is that of derived records."""
    look: Callable[[Query, Filters, int], list[Found]]

    def reworded(self, text: str) -> Query:
        """The query in other words. An embedder that has just failed is not asked again."""
        vectoriser = self.scope.vectoriser if self.query.vector is not None else None
        return replace(self.query, text=text, vector=vectoriser.query(text) if vectoriser else None)

    def search(self, query: Query, limit: int, among: Collection[int] | None = None) -> list[Found]:
        allowed = self.filters.seqs
        if among is not None:
            allowed = among if allowed is None else [seq for seq in among if seq in allowed]
        return self.look(query, replace(self.filters, seqs=allowed), limit)


def rescored(each: Found, score: float, why: Mapping[str, float]) -> Found:
    shares = {name: round(share, 3) for name, share in why.items() if round(share, 3)}
    match = replace(each.match, score=score, why=shares)
    return Found(replace(each.hit, score=score, why=shares), match, each.row)


def with_reason(each: Found, score: float, reason: str, share: float) -> Found:
    """The hit at a new score, that share of which is owed to the reason."""
    why = {name: (1 - share) * part for name, part in each.hit.why.items()}
    return rescored(each, score, why | {reason: why.get(reason, 0) + share})


def in_step(ranked: list[Found]) -> list[Found]:
    """Scores are calibrated apart from the rank. Dealt out again in its order, they can be sorted by."""
    scores = sorted((each.hit.score for each in ranked), reverse=True)
    return [rescored(each, score, each.hit.why) for each, score in zip(ranked, scores, strict=True)]


def joined(ranked: list[Found], reached: Iterable[tuple[Found, float, str]]) -> list[Found]:
    """Adds hits that were reached another way, each with its chance and its reason. Two chances make a better one."""
    hits = {each.row.seq: each for each in ranked}
    answerable = any(each.match.answerable for each in ranked)
    for each, chance, reason in reached:
        known = hits.get(each.row.seq)
        own = known.hit.score if known else 0.0
        if chance > 0:
            each = known or each._replace(match=replace(each.match, answerable=answerable))
            hits[each.row.seq] = with_reason(each, own + chance - own * chance, reason, chance / (own + chance))
    return best_first(hits.values())


def best_first(hits: Iterable[Found]) -> list[Found]:
    return sorted(hits, key=lambda each: -each.hit.score)


def via(names: Iterable[str]) -> str:
    return f"via: {' > '.join(names)}"
