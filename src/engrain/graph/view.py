"""One scope's graph at one moment, read a node at a time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from engrain.core import keys
from engrain.graph.names import Names
from engrain.graph.results import Edge, Entity, Subgraph
from engrain.graph.stated import Moment, Node, Triple, affirms, kin_of, named_in, triples_in
from engrain.records import Level, Status
from engrain.store.groups import UNTYPED
from engrain.store.protocol import Reader, Row, Store

Stated = Mapping[Triple, Sequence[Row]]
"""Edges, each with the rows that state it."""

_MOST_SOURCES = 20
_MOST_EVIDENCE = 10


class View:
    """Its nodes are records' seqs and the folded main names of entities."""

    def __init__(self, store: Store, reader: Reader, moment: Moment) -> None:
        self._store, self._reader, self.moment = store, reader, moment
        self._rows: dict[int, Row] = {}
        self._nodes: dict[str, str] = {}
        self.names = Names(store, reader)
        self.truncated = False

    @property
    def rows_read(self) -> int:
        return len(self._rows)

    def node(self, name: str) -> str:
        if name not in self._nodes:
            self._nodes[name] = keys.folded(self.names.main(name))
        return self._nodes[name]

    def rows(self, seqs: Collection[int]) -> list[Row]:
        """Returns the rows that exist, newest first."""
        self.hold(self._reader.rows([seq for seq in seqs if seq not in self._rows]))
        return [self._rows[seq] for seq in sorted(set(seqs), reverse=True) if seq in self._rows]

    def hold(self, rows: Iterable[Row]) -> None:
        self._rows.update((row.seq, row) for row in rows)

    def shows(self, seq: int) -> bool:
        """Returns whether the record is a node."""
        return any(
            self.moment.remembers(row.record) and row.record.level is not Level.LINK and "copied" not in row.detail
            for row in self.rows([seq])
        )

    def holds(self, row: Row) -> bool:
        ends = row.supports if row.record.level is Level.LINK else ()
        return self.moment.holds(row.record) and all(self.shows(end.seq) for end in ends)

    def naming(self, name: str, most: int) -> list[Row]:
        """Returns the rows that name the entity and hold, among the `most` newest that ever did."""
        return [row for row in self.rows(self._newest(self._filed(name, most + 1), most)) if self.holds(row)]

    def standing_on(self, seq: int, most: int) -> list[Row]:
        return self.rows(self._newest(self._reader.dependents([seq]), most))

    def entity(self, name: str) -> Entity | None:
        most = _MOST_SOURCES
        while True:
            seqs = self._filed(name, most)
            if rows := [row for row in self.rows(seqs) if self.holds(row)]:
                return self.described(self.node(name), rows)
            if len(seqs) < most:
                return None
            most *= 8

    def described(self, node: str, rows: Sequence[Row]) -> Entity:
        """Returns the entity as the newest of the rows have it."""
        rows, aliases = rows[:_MOST_SOURCES], self.names.aliases(node)
        self.names.learn(name for row in rows for name in row.record.entities)
        uses = [(name, kind) for row in rows for name, kind in named_in(row) if self.node(name) == node]
        spellings = [name for name, _ in uses] if not aliases else [self.names.main(aliases[0])]
        types = [kind for _, kind in uses if kind != UNTYPED] or [UNTYPED]
        return Entity(
            name=_commonest(spellings[::-1]),
            type=_commonest(types),
            aliases=tuple(aliases),
            sources=tuple(row.record.id for row in rows),
        )

    def edges_at(self, node: Node, most: int, *, records: bool) -> Stated:
        """Returns the node's edges, read from at most about `most` rows."""
        rows = self.naming(node, most) if isinstance(node, str) else self._around(node, most)
        found = self.edges_in(rows, records=records)
        return {triple: stating for triple, stating in found.items() if node in (triple[0], triple[2])}

    def edges_in(self, rows: Sequence[Row], *, records: bool) -> Stated:
        """Returns the edges that the rows state.

        With `records`, also the edges that come of a row's sources, versions and mentions.
        """
        self.names.learn(name for row in rows for name in row.record.entities)
        found: defaultdict[Triple, list[Row]] = defaultdict(list)
        for row in rows:
            triples = triples_in(row) if self.holds(row) and affirms(row, self.moment) else []
            if records and self.shows(row.seq):
                triples += self._implied(row)
            for subject, kind, target in triples:
                triple = (self._end(subject), kind, self._end(target))
                if triple[0] != triple[2]:
                    found[triple].append(row)
        return found

    def subgraph(self, nodes: Iterable[Node], edges: Stated, known: Mapping[str, Entity] | None = None) -> Subgraph:
        ordered = list(dict.fromkeys(nodes))
        found = {node: (known or {}).get(node) or self.entity(node) for node in ordered if isinstance(node, str)}
        entities = {node: entity for node, entity in found.items() if entity}
        records = {node: self._rows[node].record for node in ordered if isinstance(node, int)}
        labels: dict[Node, str] = {node: entity.name for node, entity in entities.items()}
        labels.update((seq, record.id) for seq, record in records.items())
        return Subgraph(
            entities=tuple(entities.values()),
            records=tuple(records.values()),
            edges=tuple(
                edge(labels[subject], kind, labels[target], rows)
                for (subject, kind, target), rows in edges.items()
                if subject in labels and target in labels
            ),
            truncated=self.truncated,
        )

    def _end(self, end: Node) -> Node:
        return self.node(end) if isinstance(end, str) else end

    def _filed(self, name: str, most: int) -> list[int]:
        names = [self.node(name), *self.names.aliases(name)]
        return sorted({seq for each in names for seq in self._reader.find(keys.entity(self._store, each), newest=most)})

    def _newest(self, seqs: list[int], most: int) -> list[int]:
        self.truncated |= len(seqs) > most
        return seqs[-most:]

    def _around(self, seq: int, most: int) -> list[Row]:
        """Returns the record, and the rows that may have an edge to it."""
        (row,) = self.rows([seq])
        first = self._reader.row(row.lineage)
        versions = self._reader.find(keys.lineage(self._store, row.lineage), newest=most + 1)
        seqs = {seq, *self._newest(versions, most), *([first.seq] if first else [])}
        return [*self.rows(seqs), *self.standing_on(seq, most)]

    def _implied(self, row: Row) -> Iterator[Triple]:
        if self.holds(row):
            yield from ((name, "mentioned_in", row.seq) for name in row.record.entities)
        sources = self.rows([support.seq for support in row.supports])
        yield from ((row.seq, "derived_from", source.seq) for source in sources if self.shows(source.seq))
        for later in (False, True) if row.record.level is Level.EPISODE else ():
            for beside in self.rows(list(filter(None, [self._reader.episode_beside(row, later=later)]))):
                if self.shows(beside.seq):
                    yield (row.seq, "precedes", beside.seq) if later else (beside.seq, "precedes", row.seq)
        for kind, id in kin_of(row.record):
            if (other := self._reader.row(id)) and self.shows(other.seq):
                # Agreement and dispute are noted on both rows, and make one edge from the later.
                forward = kind == "precedes" or (row.record.at, row.seq) > (other.record.at, other.seq)
                yield (row.seq, kind, other.seq) if forward else (other.seq, kind, row.seq)


def weight(rows: Iterable[Row]) -> float:
    return max(row.record.confidence for row in rows)


def edge(subject: str, kind: str, target: str, rows: Sequence[Row]) -> Edge:
    records = [record for _, record in sorted({row.seq: row.record for row in rows}.items(), reverse=True)]
    ends = [record.valid_to for record in records if record.valid_to]
    statuses = {record.status for record in records}
    return Edge(
        subject=subject,
        type=kind,
        object=target,
        weight=weight(rows),
        status=Status.ACTIVE if Status.ACTIVE in statuses else records[0].status,
        valid_from=min(record.valid_from for record in records),
        valid_to=max(ends) if len(ends) == len(records) else None,
        evidence=tuple(records[:_MOST_EVIDENCE]),
    )


def _commonest(values: Sequence[str]) -> str:
    """Returns the commonest value, or the first of several."""
    return Counter(values).most_common(1)[0][0]
