"""The wiki. Names travel in the query or the body, since they hold slashes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import Field

from engrain.core.paging import first_page
from engrain.errors import NotFound
from engrain.reports import Listing
from engrain.server.access import MAX_PAGE
from engrain.server.replies import Refused
from engrain.server.routes.common import Body, Calling, Limit, Reading, Writing, router
from engrain.wiki.results import Compiled, Lint, Page, Source, WikiAnswer, WikiHit, Written

routes = router("wiki", "/v1/wiki")


@dataclass(frozen=True, kw_only=True, slots=True)
class PageEntry:
    name: str
    title: str
    type: str
    updated: datetime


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
    """If false, a different document of that name stays."""


class WikiWrite(Forced):
    folder: str


class WikiTopic(Body):
    topic: str


class WikiSearch(Body):
    query: str
    limit: int = Field(10, ge=0, le=MAX_PAGE)
    page_types: list[str] | None = None
    rerank: bool | Literal["cross-encoder", "llm"] | None = None


class WikiAsk(Body):
    question: str


@routes.get("/pages")
def wiki_pages(
    memory: Reading,
    type: str | None = None,
    limit: Limit = 200,
    cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> Listing[PageEntry]:
    """The pages in order of name, without their text."""
    pages = sorted((page for page in memory.wiki.pages(type=type) if page.name > cursor), key=lambda page: page.name)
    entries = [PageEntry(name=page.name, title=page.title, type=page.type, updated=page.updated) for page in pages]
    return first_page(entries, limit, lambda entry: entry.name)


@routes.get("/page")
def wiki_page(memory: Reading, name: str) -> Page:
    """The page of that name or title."""
    if page := memory.wiki.page(name):
        return page
    raise NotFound(f"The wiki of {memory.scope!r} has no page {name!r}. Search it, or list its pages.")


@routes.post("/search")
def wiki_search(memory: Reading, body: WikiSearch) -> list[WikiHit]:
    """Passages and pages, best first."""
    return memory.wiki.search(**body.given())


@routes.post("/ask")
def wiki_ask(memory: Reading, body: WikiAsk) -> WikiAnswer:
    """An answer with its passages, or word that the wiki does not cover the question."""
    return memory.wiki.ask(body.question)


@routes.get("/lint")
def wiki_lint(memory: Reading) -> Lint:
    """Broken links, orphans, stale pages and suggestions."""
    return memory.wiki.lint()


@routes.get("/sources")
def wiki_sources(memory: Reading) -> list[Source]:
    """The documents that the wiki was given."""
    return memory.wiki.sources()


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
