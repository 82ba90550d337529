"""Neighbourhoods and shortest paths, at a cost that does not grow with the scope."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from engrain.graph.results import Subgraph
from engrain.graph.stated import Node, Triple, named_in
from engrain.graph.view import Stated, View, weight
from engrain.store.protocol import Row

PROPER = ("person", "organization", "location")
"""The types of entity that a walk shows first."""

# Of a node's records only the newest are read, and a walk ends when it has read this many in all.
ROWS_AT_A_NODE = 1_000
_ROWS_IN_A_WALK = 20_000
_NODES_IN_A_PATH_SEARCH = 2_000


@dataclass(frozen=True, slots=True)
class Walk:
    view: View
    types: Collection[str] | None
    records: bool

    def neighbourhood(self, start: Node, depth: int, limit: int) -> Subgraph:
        """Returns the nearest `limit` nodes: people, places and organisations first, then the most strongly tied."""
        nodes, frontier = {start: None}, [start]
        edges: defaultdict[Triple, list[Row]] = defaultdict(list)
        for _ in range(depth):
            steps = []
            for node in self._affordable(frontier):
                found = self._edges_at(node, max(ROWS_AT_A_NODE, limit))
                named = self._proper_names(found)
                steps.append(sorted((_far_end(triple, node) for triple in found), key=lambda far: far not in named))
                for triple, rows in found.items():
                    edges[triple] += rows
            # The nodes take turns, so that one hub does not use up the limit.
            reached = dict.fromkeys(chain.from_iterable(zip_longest(*steps)))
            new = [node for node in reached if node is not None and node not in nodes]
            frontier = new[: limit - len(nodes)]
            nodes |= dict.fromkeys(frontier)
            if len(frontier) < len(new):
                self.view.truncated = True
                break
        return self.view.subgraph(nodes, edges)

    def shortest_path(self, start: Node, end: Node, longest: int) -> Subgraph:
        """Searches from both ends, always on the narrower side, so that a hub is mostly arrived at and not left."""
        sides = [_Side(start), _Side(end)]
        meetings = [start] if start == end else []
        for _ in range(longest):
            side, other = sorted(sides, key=lambda side: (len(side.frontier), len(side.routes)))
            if not side.frontier and self.view.truncated:
                # Its edges were not all seen, so the other side may yet reach it.
                side, other = other, side
            if meetings or not side.frontier:
                break
            self._widen(side)
            meetings = [node for node in side.frontier if node in other.routes]
        if not meetings:
            return Subgraph(truncated=self.view.truncated)
        paths = [dict([*sides[0].routes[node].items(), *[*sides[1].routes[node].items()][::-1]]) for node in meetings]
        best = min(paths, key=lambda path: (len(path), -_strength(path)))
        nodes = [start]
        for triple in best:
            nodes.append(_far_end(triple, nodes[-1]))
        return self.view.subgraph(nodes, best)

    def _widen(self, side: "_Side") -> None:
        reached: dict[Node, Stated] = {}
        self.view.truncated |= len(side.frontier) > _NODES_IN_A_PATH_SEARCH
        for node in self._affordable(side.frontier[:_NODES_IN_A_PATH_SEARCH]):
            for triple, rows in self._edges_at(node, ROWS_AT_A_NODE).items():
                far, route = _far_end(triple, node), {**side.routes[node], triple: rows}
                if far not in side.routes and (far not in reached or _strength(route) > _strength(reached[far])):
                    reached[far] = route
        side.routes |= reached
        side.frontier = list(reached)

    def _edges_at(self, node: Node, most: int) -> Stated:
        """Returns the node's edges, the strongest first."""
        found = self.view.edges_at(node, most, records=self.records)
        wanted = [triple for triple in found if self.types is None or triple[1] in self.types]
        return {triple: found[triple] for triple in sorted(wanted, key=lambda triple: -weight(found[triple]))}

    def _proper_names(self, edges: Stated) -> set[Node]:
        names = (pair for rows in edges.values() for row in rows for pair in named_in(row))
        return {self.view.node(name) for name, kind in names if kind in PROPER}

    def _affordable(self, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            if self.view.rows_read >= _ROWS_IN_A_WALK:
                self.view.truncated = True
                return
            yield node


class _Side:
    def __init__(self, start: Node) -> None:
        self.routes: dict[Node, Stated] = {start: {}}
        """The edges, in order, from the start to each node reached."""
        self.frontier = [start]


def _far_end(triple: Triple, node: Node) -> Node:
    return triple[2] if triple[0] == node else triple[0]


def _strength(route: Stated) -> float:
    return sum(map(weight, route.values()))
