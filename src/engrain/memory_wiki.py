"""`memory.wiki`: checks what the caller gives, and hands over."""

import os
from collections.abc import Iterable

from engrain.reports import Progress
from engrain.runtime import Runtime
from engrain.wiki.results import Compiled, Lint, Page, Source, WikiAnswer, WikiHit, Written


class Wiki:
    """The documents of a scope, and the linked pages that are compiled from them."""

    def __init__(self, runtime: Runtime, scope: str) -> None:
        self._runtime, self._scope = runtime, scope

    def ingest(
        self, path: str | os.PathLike[str], *, force: bool = False, progress: Progress | None = None
    ) -> Compiled:
        """Reads a Markdown, text, HTML or PDF file, or a folder of them. With `force`, even what is unchanged."""
        raise NotImplementedError

    def add(self, name: str, content: str | bytes, *, force: bool = False) -> Compiled:
        """Takes a document that is in no file. The ending of `name` tells its kind; without one it is Markdown."""
        raise NotImplementedError

    def erase(self, source: str) -> Compiled:
        """Removes a source for good: from the store, from the pages, and from the folders they were written to."""
        raise NotImplementedError

    def compile(self, *, force: bool = False, progress: Progress | None = None) -> Compiled:
        """Brings the pages up to date, as `ingest` does. With `force`, writes them all again."""
        raise NotImplementedError

    def synthesize(self, topic: str) -> Page:
        """Makes a page that compares what the sources say on the topic. Raises `NotFound` if they say nothing."""
        raise NotImplementedError

    def sources(self) -> list[Source]:
        raise NotImplementedError

    def pages(self, *, type: str | None = None) -> list[Page]:
        """All pages, or those of a type: "summary", "concept", "entity", "synthesis", "index", or your schema's."""
        raise NotImplementedError

    def page(self, name: str) -> Page | None:
        """The page of that name or title, whatever its case."""
        raise NotImplementedError

    def search(
        self, query: str, *, limit: int = 10, page_types: Iterable[str] | None = None, rerank: bool | str = False
    ) -> list[WikiHit]:
        """Passages and pages, best first.

        `page_types` narrows it to those types, of which "passage" may be one. `rerank` is "cross-encoder" (or
        true) or "llm".
        """
        raise NotImplementedError

    def ask(self, question: str) -> WikiAnswer:
        """An answer with its passages and their pages, or word that the wiki does not cover the question."""
        raise NotImplementedError

    def write(self, folder: str | os.PathLike[str], *, force: bool = False) -> Written:
        """Writes the pages as an Obsidian vault. Only `force` overwrites what a person edited."""
        raise NotImplementedError

    def lint(self, folder: str | os.PathLike[str] | None = None) -> Lint:
        """Checks the wiki's pages, or the notes in any folder."""
        raise NotImplementedError
