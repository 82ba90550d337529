"""Short routes, for clients that want no more than to add and to search."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Request
from pydantic import Field

from engrain.api.memory import Memory
from engrain.errors import InvalidInput
from engrain.graph.results import Edge
from engrain.server.access import MAX_PAGE
from engrain.server.replies import Refused
from engrain.server.routes import upkeep
from engrain.server.routes.common import Administering, Body, Reading, Writing, router

routes = router("short", "")

_MOST_ENTITIES = 20
_MOST_NEIGHBOURS = 20


class NewMemory(Body):
    text: str = ""
    metadata: dict[str, Any] | None = None
    vector: list[float] | None = None


Batch = Annotated[list[NewMemory], Field(max_length=MAX_PAGE)]


class NewMemories(Body):
    memories: Batch


class Search(Body):
    query: str = ""
    query_vector: list[float] | None = None
    top_k: int = Field(10, ge=0, le=MAX_PAGE)


@dataclass(frozen=True, slots=True)
class Added:
    id: str


@dataclass(frozen=True, slots=True)
class AddedBatch:
    ids: list[str]


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    text: str
    score: float
    metadata: dict[str, Any]
    entities: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Results:
    results: list[Result]


@dataclass(frozen=True, slots=True)
class GraphResults(Results):
    edges: list[Edge]
    """Those at the entities that the results name."""


@dataclass(frozen=True, slots=True)
class GraphStats:
    entities: int
    edges: int
    entity_types: dict[str, int]
    edge_types: dict[str, int]


@routes.post("/add_memory")
def add_memory(memory: Writing, body: NewMemory) -> Added:
    """Stores one fact."""
    return Added(memory.remember(**body.given()).id)


@routes.post("/add_memories_batch")
def add_memories_batch(memory: Writing, body: NewMemories | Batch) -> AddedBatch:
    """Stores facts in order. After an error, mend it and send the batch again: no fact is stored twice."""
    ids: list[str] = []
    for item in body if isinstance(body, list) else body.memories:
        try:
            ids.append(memory.remember(**item.given()).id)
        except InvalidInput as error:
            raise InvalidInput(f"Memory {len(ids) + 1}: {error} Only the {len(ids)} before it were stored.") from error
    return AddedBatch(ids)


@routes.post("/search")
def search(memory: Reading, body: Search) -> Results:
    """Returns the best matches."""
    return Results(_results(memory, body, related=0))


@routes.post("/search-kg")
def search_kg(memory: Reading, body: Search) -> GraphResults:
    """Returns the best matches, with what the graph relates to them."""
    results = _results(memory, body, related=2)
    names = list(dict.fromkeys(name for result in results for name in result.entities))[:_MOST_ENTITIES]
    around = [memory.graph.neighbours(name, limit=_MOST_NEIGHBOURS) for name in names if memory.graph.entity(name)]
    edges = {(edge.subject, edge.type, edge.object): edge for part in around for edge in part.edges}
    return GraphResults(results, list(edges.values()))


routes.get("/stats", name="short_stats")(upkeep.stats)


@routes.get("/kg-stats")
def kg_stats(memory: Reading) -> GraphStats:
    """How many entities and edges there are, by type."""
    graph = json.loads(memory.graph.export())
    entities = Counter(node["type"] for node in graph["nodes"])
    edges = Counter(edge["type"] for edge in graph["edges"])
    return GraphStats(entities.total(), edges.total(), entities, edges)


@routes.post("/admin/force_save")
def force_save(memory: Administering) -> dict[str, str]:
    """Saves the counts of use, which alone are held back. Every write was on disk before it was answered."""
    # Closing a view saves them, and leaves the store open.
    memory.scoped(memory.scope).close()
    return {"status": "saved"}


@routes.post("/admin/shutdown")
def shutdown(memory: Administering, request: Request) -> dict[str, str]:
    """Stops the server once the requests under way are answered."""
    if not hasattr(request.app.state, "stop"):
        raise Refused(409, "not_stoppable", "This app is run by another program. Stop that program.")
    request.app.state.stop()
    return {"status": "stopping"}


def _results(memory: Memory, body: Search, *, related: int) -> list[Result]:
    hits = memory.recall(body.query, vector=body.query_vector, limit=body.top_k, related=related)
    return [
        Result(hit.record.id, hit.record.text, hit.score, dict(hit.record.metadata), hit.record.entities)
        for hit in hits
    ]
