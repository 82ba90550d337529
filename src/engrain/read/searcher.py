"""One scope under one request's filters, for the ways of recalling that search more than once."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from engrain.read.found import Found
from engrain.read.query import Filters, Query
from engrain.runtime import Runtime


@dataclass(frozen=True, kw_only=True, slots=True)
class Searcher:
    runtime: Runtime
    scope: str
    query: Query
    filters: Filters
    indexes: tuple[bool, ...]
    """Whether each index to read is that of derived records."""
    look: Callable[[Query, Filters, int], list[Found]]

    def reworded(self, text: str) -> Query:
        """The query in other words. An embedder that has just failed is not asked again."""
        vectoriser = self.runtime.vectoriser if self.query.vector is not None else None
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
