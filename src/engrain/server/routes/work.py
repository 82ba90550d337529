"""The work log of coding agents, and the list of sessions."""

from typing import Annotated

from fastapi import Query

from engrain.api.memory import scope_of
from engrain.read.work.results import LogEntry, Session
from engrain.read.work.sessions import log
from engrain.records import Context
from engrain.reports import Listing
from engrain.server.routes.browse import Cursor
from engrain.server.routes.common import Body, Calling, Limit, Reading, router

routes = router("work", "/v1/work")


class Handoff(Body):
    session: str | None = None
    """The session now running."""
    max_tokens: int | None = None
    also: list[str] | None = None
    """Further scopes whose standing rules join in. The key must be for each."""


class AboutFile(Body):
    path: str
    session: str | None = None
    """The session now running."""
    max_tokens: int | None = None


class AboutCommand(Body):
    command: str
    error: str | None = None
    """What it printed this time."""
    max_tokens: int | None = None


@routes.post("/handoff")
def work_handoff(memory: Reading, caller: Calling, body: Handoff) -> Context:
    """What was last asked, done and left failing, the project's commands and rules, and recent sessions."""
    for scope in body.also or ():
        caller.allow(scope)
    return memory.work.handoff(**body.given())


@routes.post("/about-file")
def work_about_file(memory: Reading, body: AboutFile) -> Context:
    """Returns the few things known about a file."""
    return memory.work.about_file(**body.given())


@routes.post("/about-command")
def work_about_command(memory: Reading, body: AboutCommand) -> Context:
    """What made a command pass when it failed before."""
    return memory.work.about_command(**body.given())


@routes.get("/sessions")
def work_sessions(memory: Reading, limit: Limit = 50, cursor: Cursor = None) -> Listing[Session]:
    """Returns a page of conversations and coding sessions, the latest first."""
    return memory.work.sessions(limit=limit, cursor=cursor)


@routes.get("/log")
def work_log(
    memory: Reading,
    session: str,
    start: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> list[LogEntry]:
    """Each request of a session, with the files edited, the commands run and the conclusion, from `start` on."""
    return log(scope_of(memory), session, start, limit)


@routes.get("/skill")
def work_skill(memory: Reading, name: str) -> str:
    """Returns the text of a SKILL.md, for a skill that `reflect` gives steps for."""
    return memory.work.skill(name)
