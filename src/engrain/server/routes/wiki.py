"""The wiki. Names travel in the query or the body, since they hold slashes."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import Field

from engrain.api.memory import scope_of
from engrain.errors import NotFound
from engrain.reports import Listing
from engrain.server.access import MAX_PAGE
from engrain.server.replies import Refused
from engrain.server.routes.common import Body, Calling, Limit, Reading, Writing, router
from engrain.wiki import report
from engrain.wiki.listing import PageEntry, page_entries
from engrain.wiki.report import LintPart
from engrain.wiki.results import Compiled, Page, Source, WikiAnswer, WikiHit, Written

routes = router("wiki", "/v1/wiki")


class Forced(Body):
    force: bool = False


class WikiIngest(Forced):
    path: str
    """On the server, under a folder that its owner allowed."""


class WikiDocument(Forced):
    name: str
    """Its ending tells its kind. For a PDF, use an upload."""
    content: str
    replace: bool | None = None
    """Whether it replaces a document of that name. By default it does, unless that is plainly another document."""


class WikiWrite(Forced):
    folder: str


class WikiTopic(Body):
    topic: str


class WikiSearch(Body):
    query: str
    limit: int = Field(10, ge=0, le=MAX_PAGE)
    page_types: list[str] | None = None
    rerank: bool | Literal["cross-encoder", "llm"] | None = None
    explain: bool | None = None


class WikiAsk(Body):
    question: str


@routes.get("/pages")
def wiki_pages(
    memory: Reading,
    type: str | None = None,
    limit: Limit = 200,
    cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> Listing[PageEntry]:
    """Returns the pages in order of name, without their text."""
    return page_entries(scope_of(memory), type, cursor, limit)


@routes.get("/page")
def wiki_page(memory: Reading, name: str) -> Page:
    """Returns the page of that name or title."""
    if page := memory.wiki.page(name):
        return page
    raise NotFound(f"The wiki of {memory.scope!r} has no page {name!r}. Search it, or list its pages.")


@routes.post("/search")
def wiki_search(memory: Reading, body: WikiSearch) -> list[WikiHit]:
    """Passages and pages, best first."""
    return memory.wiki.search(**body.given())


@routes.post("/ask")
def wiki_ask(memory: Reading, body: WikiAsk) -> WikiAnswer:
    """Returns an answer with its passages, or word that the wiki does not cover the question."""
    return memory.wiki.ask(body.question)


@routes.get("/lint")
def wiki_lint(
    memory: Reading,
    start: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
    files: Annotated[bool, Query(description="Whether to read the sources' files, to find those that changed.")] = True,
) -> LintPart:
    """Broken links, orphans, stale pages and suggestions: of each, up to `limit` from `start` on."""
    return report.part(scope_of(memory), start, limit, files=files)


@routes.get("/sources")
def wiki_sources(
    memory: Reading,
    limit: Annotated[int | None, Query(ge=0)] = None,
    after: Annotated[str, Query(description="The last name of the list before.")] = "",
) -> list[Source]:
    """Returns the documents that the wiki was given, in order of name."""
    return memory.wiki.sources(limit=limit, after=after)


@routes.post("/sources")
def wiki_add(memory: Writing, body: WikiDocument) -> Compiled:
    """Takes a document as text."""
    return memory.wiki.add(**body.given())


@routes.delete("/sources")
def wiki_erase(memory: Writing, source: str) -> Compiled:
    """Removes a source for good."""
    return memory.wiki.erase(source)


@routes.post("/ingest")
def wiki_ingest(memory: Writing, caller: Calling, body: WikiIngest) -> Compiled:
    """Reads a file or folder that is on the server."""
    return memory.wiki.ingest(caller.allow_path(body.path), force=body.force)


@routes.post("/compile")
def wiki_compile(memory: Writing, body: Forced | None = None) -> Compiled:
    """Brings the pages up to date."""
    return memory.wiki.compile(force=bool(body and body.force))


@routes.post("/synthesize")
def wiki_synthesize(memory: Writing, body: WikiTopic) -> Page:
    """Makes a page that compares what the sources say on the topic."""
    return memory.wiki.synthesize(body.topic)


@routes.post("/write")
def wiki_write(memory: Writing, caller: Calling, body: WikiWrite) -> Written:
    """Writes the pages as an Obsidian vault, under an allowed folder."""
    if not caller.sees_all:
        # Every key may read the allowed folders, so what is written there is no longer one scope's.
        raise Refused(403, "forbidden", "Writing files on the server needs a key for every scope.")
    return memory.wiki.write(caller.allow_path(body.folder), force=body.force)
