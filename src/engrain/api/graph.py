"""`memory.graph`: checks what the caller gives, and hands over."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from engrain import inputs
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.errors import InvalidInput, NotFound
from engrain.graph.catalogue import listed
from engrain.graph.names import Alias
from engrain.graph.results import Edge, Entity, Subgraph
from engrain.graph.stated import Moment, Node
from engrain.graph.view import View, edge
from engrain.graph.walks import Walk
from engrain.inputs import When
from engrain.records import Record
from engrain.store.protocol import Reader, Row
from engrain.write import fingerprints, links
from engrain.write.facts import remember
from engrain.write.screen.redaction import screened
from engrain.write.transaction import Change, changing
from engrain.write.vectors import fill_vectors

MAX_DEPTH = 10
MAX_NODES = 10_000

_ID = re.compile("[0-9a-f]{22}")


class Graph:
    """The entities that a scope's records name, and the edges between them.

    Names match whatever their case and spacing, and in no looser way. Where a method takes a name or a record,
    the record's id will do.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def entity(self, name: str, *, as_of: When | None = None) -> Entity | None:
        """Returns the entity of that name or alias, or `None` if no record names it that holds now, or `as_of` then."""
        with self._reading(as_of) as (view, _):
            return view.entity(inputs.name(name, "The name"))

    def entities(self, search: str = "", *, type: str | None = None, limit: int = 50) -> list[Entity]:
        """Returns up to `limit` entities with `search` in a name or an alias, the most often named first.

        `type` keeps only those of that type, such as "person".
        """
        search, limit = inputs.text(search, "The search", limit=inputs.MAX_NAME), _within(limit, "limit", 0, MAX_NODES)
        with self._reading() as (view, reader):
            return listed(self._scope.store, view, reader, search, inputs.label(type, "type"), limit)

    def neighbours(
        self,
        start: str | Record | None = None,
        *,
        depth: int = 1,
        limit: int = 50,
        types: Iterable[str] | None = None,
        records: bool = False,
        as_of: When | None = None,
    ) -> Subgraph:
        """Returns the nodes around one, with the edges between them.

        Args:
            start: A name or a record. By default, the most often named entity.
            depth: How many edges away to go, at most 10.
            limit: How many nodes at most.
            types: Only edges of these types are followed.
            records: Also follows what records mention, come from, agree with, dispute and replace, as a walk from a
                record always does.
            as_of: Walks the graph as it was then.
        """
        depth, limit = _within(depth, "depth", 0, MAX_DEPTH), _within(limit, "limit", 1, MAX_NODES)
        centre = next((entity.name for entity in self.entities(limit=1)), None) if start is None else start
        with self._reading(as_of) as (view, reader):
            if centre is None or (start is None and not view.entity(str(centre))):
                return Subgraph()
            node = self._node(view, reader, centre)
            return _walk(view, types, records, node).neighbourhood(node, depth, limit)

    def path(
        self,
        start: str | Record,
        end: str | Record,
        *,
        depth: int = 6,
        types: Iterable[str] | None = None,
        records: bool = False,
        as_of: When | None = None,
    ) -> Subgraph:
        """Returns a shortest path from `start` to `end`, whichever way its edges point. It is empty if none is found.

        It has at most `depth` edges. `types`, `records` and `as_of` are as for `neighbours`.
        """
        depth = _within(depth, "depth", 0, MAX_DEPTH)
        with self._reading(as_of) as (view, reader):
            first, last = self._node(view, reader, start), self._node(view, reader, end)
            return _walk(view, types, records, first, last).shortest_path(first, last, depth)

    def link(
        self, subject: str | Record, type: str, object: str | Record, *, weight: float | None = None,
        at: When | None = None,
    ) -> Edge:  # fmt: skip
        """Stores an edge and returns it. Forget or erase its evidence to undo it.

        Args:
            subject: A name or a record. An edge between two names is a fact like any other.
            type: The relation, such as "works_at".
            object: A name or a record.
            weight: How sure it is, from 0 to 1.
            at: From when it holds. By default, now.
        """
        kind, moment = _edge_type(self._screened(type, "An edge's type")), self._scope.optional_moment(at, "at")
        weight = None if weight is None else inputs.fraction(weight, "weight")
        with changing(self._scope) as change:
            view = self._view(change.writer)
            first, last = (self._end(view, change.writer, end) for end in (subject, object))
            if _node_of(view, first) == _node_of(view, last):
                raise InvalidInput("Both ends are the same. An edge joins two different entities or records.")
            if isinstance(first, str) and isinstance(last, str):
                # Screened as a pair, because a type such as "password" tells what its object is.
                (last,) = screened(self._scope.settings, {kind: last}).values()
                text = f"{first} {kind.replace('_', ' ')} {last}"
                fields = remember.checked_fields(self._scope, text=text, confidence=weight, at=moment)
                claim = remember.read_claim(self._scope, fields["text"], (first, kind, last), None)
                # The claim would file "reports_to" under a broader type; the caller's is kept.
                row = remember.state(change, replace(claim, edges=((first, kind, last),)), fields)
            else:
                row = links.link(change, first, kind, last, weight=weight, at=moment)
            view = self._view(change.writer)
            stored = edge(_label(view, first), kind, _label(view, last), [row])
        fill_vectors(self._scope, change.rewritten)
        return stored

    def alias(self, name: str, alias: str) -> Entity:
        """Gives the entity another name, which must not be another entity's."""
        alias = self._screened(alias, "The alias")
        with changing(self._scope) as change:
            view = self._view(change.writer)
            entity = self._existing(view, name)
            if view.node(alias) != view.node(entity.name):
                if other := view.entity(alias):
                    raise InvalidInput(f"{alias!r} already names {other.name!r}. If the two are one, merge them.")
                # It may still be tied to an entity that no longer shows.
                _drop_aliases(change, [row for row, _ in links.aliases_at(change, alias)])
                links.add_alias(change, Alias(alias, entity.name, merged=False))
            return self._existing(self._view(change.writer), name)

    def merge(self, name: str, *, into: str) -> Entity:
        """Makes two entities one, under the name of the second. No record is rewritten."""
        with changing(self._scope) as change:
            view = self._view(change.writer)
            merged, kept = self._existing(view, name), self._existing(view, into)
            if merged != kept:
                links.add_alias(change, Alias(merged.name, kept.name, merged=True))
            return self._existing(self._view(change.writer), into)

    def split(self, name: str) -> Entity | None:
        """Undoes the merge or alias that made `name` another's. Returns the entity it is now, if a record names it."""
        name = inputs.name(name, "The name")
        with changing(self._scope) as change:
            ties = links.aliases_at(change, name)
            rows = [row for row, alias in ties if keys.folded(alias.name) == keys.folded(name)]
            if not rows:
                raise NotFound(f"{name!r} is no alias. Give the name to split off, from an entity's aliases.")
            _drop_aliases(change, rows)
            entity = self._view(change.writer).entity(name)
        self._scope.store.scrub()
        return entity

    def export(self, *, format: str = "json", records: bool = False, as_of: When | None = None) -> str:
        """Returns the whole graph as text, to be saved as UTF-8.

        `format` is "json", "csv" or "graphml". `records` and `as_of` are as for `neighbours`.
        """
        from engrain.graph.export import FORMATS, whole

        if not isinstance(format, str) or format not in FORMATS:
            raise InvalidInput(f"format must be one of {', '.join(FORMATS)}; not {format!r}.")
        with self._reading(as_of) as (view, reader):
            graph = whole(view, reader, records=inputs.switch(records, "records"))
        return FORMATS[format](graph)

    @contextmanager
    def _reading(self, as_of: When | None = None) -> Iterator[tuple[View, Reader]]:
        with self._scope.read() as reader:
            yield self._view(reader, as_of), reader

    def _view(self, reader: Reader, as_of: When | None = None) -> View:
        moment = Moment(self._scope.now(), self._scope.optional_moment(as_of, "as_of", end_of_day=True))
        return View(self._scope.store, reader, moment)

    def _screened(self, name: object, what: str) -> str:
        return screened(self._scope.settings, inputs.name(name, what))

    def _existing(self, view: View, name: str) -> Entity:
        if entity := view.entity(inputs.name(name, "The name")):
            return entity
        scope = self._scope.name
        raise NotFound(f"The scope {scope!r} has no entity {name!r}. Search its entities for a part of the name.")

    def _end(self, view: View, reader: Reader, given: str | Record) -> str | Row:
        """Returns the row of the record that is meant, or else the name."""
        name = given.id if isinstance(given, Record) else inputs.name(given, "A name or id")
        if not isinstance(given, Record) and not _ID.fullmatch(name):
            return self._screened(name, "A name")
        row = self._scope.existing(reader, name)
        if not view.shows(row.seq):
            raise NotFound(
                f"The {row.record.status} {row.record.level} {name} is not in the graph. Give a current one."
            )
        return row

    def _node(self, view: View, reader: Reader, given: str | Record) -> Node:
        end = self._end(view, reader, given)
        return _node_of(view, self._existing(view, end).name if isinstance(end, str) else end)


def _drop_aliases(change: Change, rows: list[Row]) -> None:
    """Deletes the aliases, and leaves tombstones so that they go from other devices too."""
    fingerprints.put(change, [fingerprints.of_id(row.record.id) for row in rows])
    change.delete(rows)


def _node_of(view: View, end: str | Row) -> Node:
    return view.node(end) if isinstance(end, str) else end.seq


def _label(view: View, end: str | Row) -> str:
    if isinstance(end, Row):
        return end.record.id
    return entity.name if (entity := view.entity(end)) else end


def _walk(view: View, types: Iterable[str] | None, records: bool, *ends: Node) -> Walk:
    wanted = None if types is None else {_edge_type(kind) for kind in inputs.several(types)}
    return Walk(view, wanted, inputs.switch(records, "records") or any(isinstance(end, int) for end in ends))


def _edge_type(value: object) -> str:
    return keys.folded(inputs.name(value, "An edge's type")).replace(" ", "_")


def _within(value: object, what: str, least: int, most: int) -> int:
    if not least <= (number := inputs.count(value, what)) <= most:
        raise InvalidInput(f"{what} must be from {least} to {most:,}, not {number:,}.")
    return number
