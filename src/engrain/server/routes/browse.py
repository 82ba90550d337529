"""Looking through a scope, a page at a time."""

import json
from typing import Annotated, Any, Literal

from fastapi import Query

from engrain.errors import InvalidInput
from engrain.records import CURRENT, Kind, Level, Record, Status
from engrain.reports import Growth, Listing, Topic
from engrain.server.access import MAX_PAGE
from engrain.server.routes.common import Limit, Reading, router

routes = router("records")

Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Span = Annotated[int, Query(ge=0, le=MAX_PAGE)]


@routes.get("/records")
def browse(
    memory: Reading,
    level: Annotated[list[Level] | None, Query()] = None,
    kind: Annotated[list[Kind] | None, Query()] = None,
    status: Annotated[
        list[Status | Literal["all"]] | None, Query(description="By default, active and disputed.")
    ] = None,
    topic: Annotated[str | None, Query(description="Empty for the current facts that have none.")] = None,
    session: str | None = None,
    sources_of: Annotated[str | None, Query(description="What the record of this id stands on.")] = None,
    where: Annotated[str | None, Query(description="A filter on metadata, as JSON.")] = None,
    newest_first: bool = False,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Listing[Record]:
    """Returns a page of records, in order of arrival. `level`, `kind` and `status` may be repeated."""
    return memory.browse(
        level=level,
        kind=kind,
        status=None if status and "all" in status else status or CURRENT,
        topic=topic,
        session=session,
        sources_of=sources_of,
        where=None if where is None else _from_json(where),
        newest_first=newest_first,
        limit=limit,
        cursor=cursor,
    )


@routes.get("/records/{id}/around")
def around(memory: Reading, id: str, before: Span = 3, after: Span = 3) -> list[Record]:
    """Returns the conversation around a message, or around the first message that the record stands on."""
    return memory.around(id, before=before, after=after)


@routes.get("/topics")
def topics(
    memory: Reading, search: str = "", speaker: str | None = None, limit: Limit = 50, cursor: Cursor = None
) -> Listing[Topic]:
    """Returns the current facts by topic, the most lately changed first.

    `search` is for a topic's name or a fact's words.
    """
    return memory.topics(search, speaker=speaker, limit=limit, cursor=cursor)


@routes.get("/speakers")
def speakers(memory: Reading, limit: Limit = 50) -> list[str]:
    """Returns the names of those who stated current facts, those with the most first."""
    return memory.speakers(limit=limit)


@routes.get("/growth")
def growth(memory: Reading, by: Literal["day", "week", "month", "year"] = "day") -> list[Growth]:
    """How many of the current records were said in each period that has any."""
    return memory.growth(by=by)


def _from_json(where: str) -> Any:
    try:
        return json.loads(where)
    except (ValueError, RecursionError):
        raise InvalidInput('where must be a JSON object, such as {"app": "chat"}.') from None
