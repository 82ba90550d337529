"""Entities and edges. Names travel in the query or the body, since they may hold slashes."""

from typing import Annotated, Literal

from fastapi import Query
from starlette.responses import Response

from engrain.errors import NotFound
from engrain.graph.results import Edge, Entity, Subgraph
from engrain.server.replies import PRIVATE
from engrain.server.routes.common import Body, Limit, Reading, Writing, router

routes = router("graph", "/v1/graph")

EdgeTypes = Annotated[list[str] | None, Query(description="The edge types to follow. Repeat it for each.")]

_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "graphml": "application/graphml+xml"}


class Link(Body):
    subject: str
    type: str
    object: str
    weight: float | None = None
    at: str | None = None


class Named(Body):
    name: str


class Alias(Named):
    alias: str


class Merge(Named):
    into: str


@routes.get("/entities")
def graph_entities(memory: Reading, search: str = "", type: str | None = None, limit: Limit = 50) -> list[Entity]:
    """Returns the entities that have `search` in a name or an alias, the most often named first."""
    return memory.graph.entities(search, type=type, limit=limit)


@routes.get("/entity")
def graph_entity(memory: Reading, name: str, as_of: str | None = None) -> Entity:
    """Returns the entity of that name or alias."""
    if entity := memory.graph.entity(name, as_of=as_of):
        return entity
    raise NotFound(f"The scope {memory.scope!r} has no entity {name!r}. Search its entities for a part of the name.")


@routes.get("/neighbours")
def graph_neighbours(
    memory: Reading,
    start: str | None = None,
    depth: int = 1,
    limit: Limit = 50,
    types: EdgeTypes = None,
    records: bool = False,
    as_of: str | None = None,
) -> Subgraph:
    """What is within `depth` edges of a name or a record's id; by default, of the most often named entity."""
    return memory.graph.neighbours(start, depth=depth, limit=limit, types=types, records=records, as_of=as_of)


@routes.get("/path")
def graph_path(
    memory: Reading,
    start: str,
    end: str,
    depth: int = 6,
    types: EdgeTypes = None,
    records: bool = False,
    as_of: str | None = None,
) -> Subgraph:
    """Returns a shortest path, in order. Empty if none is found."""
    return memory.graph.path(start, end, depth=depth, types=types, records=records, as_of=as_of)


@routes.get(
    "/export", response_class=Response, responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}}
)
def graph_export(
    memory: Reading, format: Literal["json", "csv", "graphml"] = "json", records: bool = False, as_of: str | None = None
) -> Response:
    """Returns the whole graph, as a file."""
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="graph.{format}"'}
    return Response(
        memory.graph.export(format=format, records=records, as_of=as_of), 200, headers, _MEDIA_TYPES[format]
    )


@routes.post("/link")
def graph_link(memory: Writing, body: Link) -> Edge:
    """Stores an edge between names or records."""
    return memory.graph.link(**body.given())


@routes.post("/alias")
def graph_alias(memory: Writing, body: Alias) -> Entity:
    """Gives an entity another name."""
    return memory.graph.alias(body.name, body.alias)


@routes.post("/merge")
def graph_merge(memory: Writing, body: Merge) -> Entity:
    """Makes two entities one."""
    return memory.graph.merge(body.name, into=body.into)


@routes.post("/split")
def graph_split(memory: Writing, body: Named) -> Entity | None:
    """Undoes the merge or alias that made the name another's."""
    return memory.graph.split(body.name)
