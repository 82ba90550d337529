"""Adds the records that the graph ties to a query and to its best hits."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engrain.graph.stated import Moment, Node, affirms, triples_in
from engrain.graph.view import View
from engrain.read.recall.hits import Found, admits, fuse, make_hit, via
from engrain.read.recall.retriever import Retriever
from engrain.records import Level
from engrain.search.query import Match
from engrain.store.protocol import Reader, Row
from engrain.text.passages import passage_at
from engrain.text.terms import terms

_STARTING_HITS = 3
# A hit leads on only if its score is at least this share of the best.
_LEAST_SHARE = 0.25
_NAMED_IN_QUERY = 0.7
_EACH_STEP = 0.7
_NODES_A_STEP = 16
_ROWS_AT_A_NODE = 50
_QUERY_WORDS, _NAME_WORDS = 40, 4
_AROUND_A_NAME = re.compile(r"^[\"'“‘(\[]+|(?:['’]s)?[\"'”’)\],.;:!?]{0,20}$")


class _Trail(NamedTuple):
    chance: float
    names: tuple[str, ...] = ()


def add_related(retriever: Retriever, ranked: list[Found], depth: int) -> list[Found]:
    """Returns the hits, fused with the records within `depth` steps of the query's entities and the best hits.

    A step goes from a record to others that name one of its entities, or that are linked to it.
    """
    store, filters = retriever.scope.store, retriever.filters
    with retriever.scope.read() as reader:
        walk = _Walk(View(store, reader, Moment(filters.present, filters.as_of)))
        least = _LEAST_SHARE * max((each.hit.score for each in ranked), default=0)
        starts = {each.row.seq: _Trail(each.hit.score) for each in ranked[:_STARTING_HITS] if each.hit.score >= least}
        named = walk.named_in(retriever.query.text)
        reached = walk.spread(starts, named, depth)
        hits: dict[int, tuple[Found, float, str]] = {}
        for row, trail in reached:
            for each in _as_hit(retriever, reader, walk.view, row):
                if each.row.seq not in starts:
                    hits.setdefault(each.row.seq, (each, trail.chance, via(trail.names)))
    # The hits that it started from stay ahead of what they led to.
    ceiling = max((trail.chance for trail in starts.values()), default=1.0)
    ranked = fuse(ranked, [(each, min(chance, _EACH_STEP * ceiling), why) for each, chance, why in hits.values()])
    # A query that names an entity is about something known, though its words be in no record.
    return [each._replace(match=each.match._replace(answerable=True)) for each in ranked] if named else ranked


class _Walk:
    """Spreading activation over the graph, which visits each node once."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._seen: set[Node] = set()

    def spread(self, starts: dict[int, _Trail], named: list[str], depth: int) -> list[tuple[Row, _Trail]]:
        """Returns the records reached, the likeliest first."""
        frontier = [(row, starts[row.seq]) for row in self.view.rows(starts)]
        leads = [(self.view.node(name), _Trail(_NAMED_IN_QUERY, (name,))) for name in named]
        reached: list[tuple[Row, _Trail]] = []
        self._seen |= starts.keys()
        for _ in range(depth):
            onward = [lead for row, trail in frontier[:_NODES_A_STEP] for lead in self._neighbours(row, trail)]
            frontier, strongest = [], sorted([*leads, *onward], key=lambda lead: -lead[1].chance)
            for node, trail in strongest[: _NODES_A_STEP * _NAME_WORDS]:
                frontier += self._follow(node, trail)
            frontier.sort(key=lambda step: -step[1].chance)
            reached, leads = reached + frontier, []
        return sorted(reached, key=lambda step: -step[1].chance)

    def named_in(self, query: str) -> list[str]:
        """Returns the names of the entities that the query mentions."""
        words = query.split()[:_QUERY_WORDS]
        runs = (words[start : start + size] for size in range(1, _NAME_WORDS + 1) for start in range(len(words)))
        phrases = [phrase for phrase in {_AROUND_A_NAME.sub("", " ".join(run)): None for run in runs} if terms(phrase)]
        self.view.names.learn(phrases)
        return [entity.name for entity in map(self.view.entity, phrases) if entity]

    def _neighbours(self, row: Row, trail: _Trail) -> Iterator[tuple[Node, _Trail]]:
        """Yields the entities of the record and of its facts, and what is linked to either."""
        standing = self.view.standing_on(row.seq, _ROWS_AT_A_NODE)
        for own in filter(self.view.holds, [row, *standing]):
            if own.record.level is Level.LINK:
                for subject, kind, target in triples_in(own):
                    far = target if subject == row.seq else subject
                    node, name = (self.view.node(far), far) if isinstance(far, str) else (far, kind)
                    yield node, _Trail(trail.chance * own.record.confidence, (*trail.names, name))
            elif own is row or (own.derived and own.record.level is Level.FACT):
                self._seen.add(own.seq)
                names = own.record.entities if affirms(own, self.view.moment) else ()
                # Nearly all that people say is about themselves, so the speaker leads nowhere in particular.
                for name in (name for name in names if name != (own.record.name or "user")):
                    yield self.view.node(name), _Trail(trail.chance, (*trail.names, name))

    def _follow(self, node: Node, trail: _Trail) -> Iterator[tuple[Row, _Trail]]:
        """Yields the records at a node that have not been seen, with the trail's chance shared among them."""
        if node in self._seen:
            return
        if isinstance(node, str):
            self._seen.add(node)
        rows = self.view.naming(node, _ROWS_AT_A_NODE) if isinstance(node, str) else self.view.rows([node])
        rows = [row for row in rows if row.seq not in self._seen]
        for row in rows:
            self._seen.add(row.seq)
            # The more records name an entity, the less it says of each.
            chance = _EACH_STEP * trail.chance * row.record.confidence / len(rows)
            ends = [support.seq for support in row.supports] if row.record.level is Level.LINK else [row.seq]
            yield from ((end, _Trail(chance, trail.names)) for end in self.view.rows(ends))


def _as_hit(retriever: Retriever, reader: Reader, view: View, row: Row) -> list[Found]:
    """Returns the record as a hit, or for an extracted fact the message that stands for it, if the filters allow."""
    options = [(row, 0)] if row.derived in retriever.indexes else []
    if not options and row.record.level is Level.FACT:
        options = [(source, s.start or 0) for s in row.supports[:5] for source in view.rows([s.seq])]
    for option, start in options:
        unasked = option.record.level in (Level.PAGE, Level.STEP) and retriever.filters.levels is None
        if not unasked and admits(reader, option, retriever.filters):
            number = passage_at(option.record.text, start)
            match = Match(seq=option.seq, score=0.0, why={}, passages=(number,))
            return [make_hit(reader, match, option, retriever.filters)]
    return []
