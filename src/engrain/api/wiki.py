"""`memory.wiki`: checks what the caller gives, and hands over."""

import os
from collections.abc import Iterable

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.inputs import Progress
from engrain.wiki import files, folders, listing, opening, report, search, storage, upkeep
from engrain.wiki.compiler import Effort
from engrain.wiki.intake import Intake, Taken
from engrain.wiki.render import Site
from engrain.wiki.results import Compiled, Lint, Page, Source, WikiAnswer, WikiHit, Written
from engrain.wiki.schema import INDEX, PASSAGE, checked_types
from engrain.wiki.search import RERANKERS
from engrain.write.screen.redaction import screened


class Wiki:
    """The documents of a scope, and the linked pages that are compiled from them."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def ingest(
        self, path: str | os.PathLike[str], *, force: bool = False, progress: Progress | None = None
    ) -> Compiled:
        """Reads documents into the wiki, compiles their pages, and reports what changed.

        Args:
            path: A Markdown, text, HTML or PDF file, or a folder of them.
            force: Also reads the files that are unchanged.
            progress: As for `Memory.tend`.
        """
        source, force = files.absolute(path), inputs.switch(force, "force")
        return upkeep.take_in(
            self._scope, lambda: Intake(self._scope, source, force=force, progress=progress).take_path(), progress
        )

    def add(self, name: str, content: str | bytes, *, force: bool = False, replace: bool | None = None) -> Compiled:
        """Adds a document that is in no file, and reports what changed.

        Args:
            name: Its name, whose ending tells its kind. Without one it is Markdown.
            content: Its text or bytes.
            force: Reads it even if it is unchanged.
            replace: Whether it replaces a document of that name, or is kept beside it as "README (2).md". By default
                it replaces one that was added before, unless that is plainly another document.
        """
        name = screened(self._scope.settings, inputs.name(name, "The name"))
        if not isinstance(content, str | bytes):
            raise InvalidInput(f"The content must be text or bytes, not {type(content).__name__}.")
        data = inputs.storable(content).encode() if isinstance(content, str) else content
        force = inputs.switch(force, "force")
        replace = None if replace is None else inputs.switch(replace, "replace")
        return upkeep.take_in(self._scope, lambda: Intake(self._scope, force=force).take_content(name, data, replace))

    def erase(self, source: str | os.PathLike[str]) -> Compiled:
        """Removes a source for good: from the store, from the pages, and from the folders they were written to."""
        given = os.fspath(source) if isinstance(source, os.PathLike) else source
        return upkeep.erase(self._scope, inputs.name(given, "The source"))

    def compile(self, *, force: bool = False, progress: Progress | None = None) -> Compiled:
        """Brings the pages up to date, as `ingest` does. With `force`, writes them all again."""
        effort: Effort = "all" if inputs.switch(force, "force") else "retry"
        return upkeep.change_sources(self._scope, Taken, effort, progress)

    def synthesize(self, topic: str) -> Page:
        """Makes a page that compares what the sources say on the topic. Raises `NotFound` if they say nothing."""
        topic = screened(self._scope.settings, " ".join(inputs.name(topic, "The topic").split()))
        return upkeep.synthesize(self._scope, topic)

    def sources(self, *, limit: int | None = None, after: str = "") -> list[Source]:
        """Returns the documents in order of name: all, or up to `limit`, from the first whose name is `after` that."""
        most = None if limit is None else inputs.count(limit, "limit")
        return listing.sources(self._scope, inputs.label(after or None, "after") or "", most)

    def pages(self, *, type: str | None = None) -> list[Page]:
        """Returns all pages, or those of a type: "summary", "concept", "entity", "synthesis", "index" or your own."""
        wanted = None if type is None else self._types([type], INDEX)
        return [
            page for page in Site(storage.current_pages(self._scope)).pages() if wanted is None or page.type in wanted
        ]

    def page(self, name: str) -> Page | None:
        """Returns the page of that name or title, whatever its case, or `None`."""
        return opening.page_named(self._scope, inputs.name(name, "The name"))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        page_types: Iterable[str] | None = None,
        rerank: bool | str = False,
        explain: bool = False,
    ) -> list[WikiHit]:
        """Returns the passages and pages that best answer the query, best first.

        Args:
            query: A question or a few words.
            limit: How many hits at most.
            page_types: Only these types, of which "passage" may be one.
            rerank: "cross-encoder" (or true) or "llm" has that model reorder the best hits.
            explain: As for `Memory.recall`.
        """
        types = None if page_types is None else self._types(inputs.several(page_types), PASSAGE)
        if not isinstance(rerank, bool) and rerank not in RERANKERS:
            raise InvalidInput(f"rerank must be true, false, {' or '.join(map(repr, RERANKERS))}; not {rerank!r}.")
        reranker = RERANKERS[0] if rerank is True else rerank or None
        return search.search(
            self._scope, query, inputs.count(limit, "limit"), types, reranker, explain=inputs.switch(explain, "explain")
        )

    def ask(self, question: str) -> WikiAnswer:
        """Returns an answer with its passages and their pages, or says that the wiki does not cover the question."""
        return search.ask(self._scope, question)

    def write(self, folder: str | os.PathLike[str], *, force: bool = False) -> Written:
        """Writes the pages to the folder as an Obsidian vault. Only `force` overwrites what a person edited."""
        return folders.write(self._scope, files.absolute(folder), force=inputs.switch(force, "force"))

    def lint(self, folder: str | os.PathLike[str] | None = None) -> Lint:
        """Returns the broken links, orphans and stale pages of the wiki, or of the notes in any `folder`."""
        return report.whole(self._scope, None if folder is None else files.absolute(folder))

    def _types(self, given: Iterable[object], also: str) -> set[str]:
        return checked_types(self._scope.settings.wiki_schema, given, also)
