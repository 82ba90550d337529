"""Storing, reading and correcting records."""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import Field

from engrain.api.memory import Memory, scope_of
from engrain.errors import NotFound
from engrain.records import Conflict, Kind, Record
from engrain.reports import Erasure, Retained
from engrain.server.access import MAX_BATCH, MAX_PAGE
from engrain.server.routes.common import Body, Calling, FurtherScopes, Reading, Selecting, Writing, router
from engrain.write.facts.conflicts import conflicts as open_conflicts

routes = router("records")

Along = Annotated[
    list[str] | None, Query(max_length=MAX_PAGE, description="Further records to take. Repeat it for each.")
]
Versions = Annotated[bool, Query(description="Takes every version of a fact, and their words.")]


class Retain(Body):
    messages: list[dict[str, Any]] = Field(max_length=MAX_BATCH, examples=[[{"role": "user", "content": "Hello"}]])
    """Each has `role` and `content`, and may have `id`, `name`, `session`, `at` and `metadata`."""
    session: str | None = None
    embed: bool | None = None


class Fields(Body):
    text: str | None = None
    kind: Annotated[Kind, Field(strict=False)] | None = None
    topic: str | None = None
    at: str | None = None
    importance: float | None = None
    confidence: float | None = None
    expires: str | None = None
    pinned: bool | None = None
    metadata: dict[str, Any] | None = None
    emotion: dict[str, Any] | str | None = None


class Update(Fields):
    correction: bool | None = None
    """The old wording was never true: the fact keeps its dates and conversation. Otherwise, things have changed."""


class Remember(Fields):
    triple: list[str] | None = Field(None, min_length=3, max_length=3)
    """Subject, predicate and value."""
    entities: list[str] | dict[str, str] | None = None
    """Names, or names with their types."""
    lasting: bool | None = None
    function: str | None = None
    form: str | None = None
    vector: list[float] | None = None
    resistance: float | None = None
    supports: list[str] | None = None
    contradicts: list[str] | None = None


class ForgetTopic(Body):
    topic: str
    along: list[str] | None = None
    """The ids of further records, which go in the same step."""


class EraseMatching(Body):
    session: str | list[str] | None = None
    where: dict[str, Any] | None = None
    """A filter on metadata. With a session, both must hold."""
    dry_run: bool = False


class Resolve(Body):
    strategy: Literal["newest", "most_confident", "keep_both", "merge", "split", "undo"] | None = None
    keep: str | None = None
    """In place of a strategy, the id of the record to keep."""
    at: str | None = None


@routes.post("/retain")
def retain(memory: Writing, body: Retain) -> Retained:
    """Stores what is new of a conversation: all of it, or on an error none."""
    return memory.retain(**body.given())


@routes.post("/remember")
def remember(memory: Selecting, body: Remember) -> Record:
    """Stores one fact."""
    return memory.remember(**body.given())


@routes.get("/records/{id}")
def get(memory: Reading, id: str) -> Record:
    """One record, whatever its status."""
    return existing(memory, id)


@routes.patch("/records/{id}")
def update(memory: Writing, id: str, body: Update) -> Record:
    """Makes a new version, with a new id, that supersedes the record.

    What is not given is kept. A pin alone makes none.
    """
    return memory.update(id, **body.given())


@routes.delete("/records/{id}")
def erase(memory: Writing, id: str, versions: Versions = False, along: Along = None) -> list[Record]:
    """Removes the record for good, with all that was derived from it, and returns what went."""
    return memory.erase(id, versions=versions, along=along or ())


@routes.get("/records/{id}/erasure")
def preview_erase(memory: Writing, id: str, versions: Versions = False, along: Along = None) -> Erasure:
    """What erasing the record would take, and what else would still say the same."""
    return memory.preview_erase(id, versions=versions, along=along or ())


@routes.post("/erase")
def erase_matching(memory: Selecting, body: EraseMatching) -> list[Record]:
    """Removes for good the records of a session or a filter, and returns what went, or with `dry_run` would go."""
    return memory.erase_matching(**body.given())


@routes.get("/records/{id}/history")
def history(memory: Reading, id: str) -> list[Record]:
    """All versions of the record, oldest first."""
    return memory.history(id)


@routes.post("/records/{id}/forget")
def forget(memory: Writing, caller: Calling, id: str, also: FurtherScopes = None, along: Along = None) -> list[Record]:
    """Archives the record, which may be in a scope of `also`, and returns what went."""
    return memory.forget(id, also=[caller.allow(scope) for scope in also or ()], along=along or ())


@routes.post("/records/{id}/restore")
def restore(memory: Writing, id: str) -> Record:
    """Undoes an archiving, a quarantine or a supersession."""
    return memory.restore(id)


@routes.post("/records/{id}/quarantine")
def quarantine(memory: Writing, id: str) -> Record:
    """Puts a record that was restored from quarantine back in."""
    return memory.quarantine(id)


@routes.post("/forget")
def forget_topic(memory: Selecting, body: ForgetTopic) -> list[Record]:
    """Archives all of a topic, and returns what went."""
    return memory.forget(**body.given())


@routes.get("/conflicts")
def conflicts(memory: Reading, limit: Annotated[int | None, Query(ge=1)] = None) -> list[Conflict]:
    """Returns the pairs of facts that are in dispute: all of them, or the first `limit`."""
    return open_conflicts(scope_of(memory), limit)


@routes.post("/conflicts/{id}/resolve")
def resolve(memory: Writing, id: str, body: Resolve) -> list[Record]:
    """Settles a conflict, and returns what is current afterwards."""
    return memory.resolve(id, **body.given())


def existing(memory: Memory, id: str) -> Record:
    if record := memory.get(id):
        return record
    raise NotFound(f"The scope {memory.scope!r} has no record {id!r}. Check the id and the scope.")
