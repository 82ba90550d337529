"""Recall, context and answers."""

from typing import Annotated, Any, Literal

from fastapi import Request
from pydantic import Field

from engrain.records import Answer, Context, Form, Function, Hit, Kind, Level
from engrain.server.access import MAX_PAGE, caller_of
from engrain.server.routes.common import Body, Reading, router

routes = router("search")

_MOST_TOKENS = 1_000_000
_BY_NAME = Field(strict=False)


class Filters(Body):
    now: str | None = None
    """The moment from which "last week" counts. All times are ISO text."""
    as_of: str | None = None
    """What was valid then."""
    since: str | None = None
    until: str | None = None
    levels: list[Annotated[Level, _BY_NAME]] | None = None
    kinds: list[Annotated[Kind, _BY_NAME]] | None = None
    functions: list[Annotated[Function, _BY_NAME]] | None = None
    forms: list[Annotated[Form, _BY_NAME]] | None = None
    where: dict[str, Any] | None = None
    """A filter on metadata, such as {"app": "chat", "stars": {"$gte": 4}}."""
    session: str | list[str] | None = None
    role: str | list[str] | None = None
    """Who said it: user, assistant or tool."""
    min_score: float | None = None
    min_importance: float | None = None
    also: list[str] | None = None
    """Further scopes to read. "ana/*" is ana and all beneath it. The key must be for each."""
    deep: bool | None = None
    related: int | None = None
    vector: list[float] | None = None
    weights: dict[str, float] | None = None
    mood: dict[str, Any] | str | None = None

    def allowed(self, request: Request) -> dict[str, Any]:
        for scope in self.also or ():
            caller_of(request.scope).allow(scope)
        return self.given()


class Recall(Filters):
    query: str = ""
    limit: int = Field(10, ge=0, le=MAX_PAGE)
    explain: bool | None = None
    """Gives each hit the passage that matched, and the reasons in words."""


class InConversation(Filters):
    recent: list[dict[str, Any]] | None = Field(None, examples=[[{"role": "user", "content": "Hello"}]])
    """The conversation's messages, oldest first. They tell whom or what a follow-up means."""


class Compose(InConversation):
    prompt: str
    given_ids: list[str] | None = Field(None, alias="given")
    """The ids of records that the model has. Like what is in `recent`, they are not given again."""
    max_tokens: int = Field(1000, ge=0, le=_MOST_TOKENS)
    working: bool | None = None
    wiki: Literal["auto", "always", "never"] | None = None
    preview: bool = False
    """Only look: what is returned does not count as used. Always so with a key that can only read."""


class Ask(InConversation):
    question: str


@routes.post("/recall")
def recall(memory: Reading, body: Recall, request: Request) -> list[Hit]:
    """Returns the records that best answer the query, best first."""
    return memory.recall(**body.allowed(request))


@routes.post("/context")
def context(memory: Reading, body: Compose, request: Request) -> Context:
    """What is relevant to the prompt, as a block of dated lines within the budget; or nothing."""
    body.preview |= not caller_of(request.scope).write
    options = body.allowed(request)
    return memory.context(given=options.pop("given_ids", None), **options)


@routes.post("/ask")
def ask(memory: Reading, body: Ask, request: Request) -> Answer:
    """Returns an answer with its sources."""
    return memory.ask(**body.allowed(request))
