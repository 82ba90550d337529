"""The short-term buffer."""

from typing import Any

from pydantic import Field

from engrain.records import Hit, Record
from engrain.server.access import MAX_PAGE
from engrain.server.routes.common import Body, Limit, Reading, Writing, router

routes = router("working", "/v1/working")


class WorkingItem(Body):
    text: str
    role: str | None = None
    name: str | None = None
    importance: float | None = None
    metadata: dict[str, Any] | None = None


class WorkingSearch(Body):
    query: str
    limit: int = Field(10, ge=0, le=MAX_PAGE)


@routes.post("")
def working_add(memory: Writing, body: WorkingItem) -> Record:
    """Puts an item in the buffer."""
    return memory.working.add(**body.given())


@routes.get("")
def working_recent(memory: Reading, limit: Limit = MAX_PAGE) -> list[Record]:
    """Returns the latest items, oldest first."""
    return memory.working.recent(limit)


@routes.delete("")
def working_clear(memory: Writing) -> list[Record]:
    """Empties the buffer, and returns the items that were promoted."""
    return memory.working.clear()


@routes.post("/search")
def working_search(memory: Reading, body: WorkingSearch) -> list[Hit]:
    """Like recall, within the buffer."""
    return memory.working.search(body.query, limit=body.limit)
