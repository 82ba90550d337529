"""The wiki's operations: each changes the sources, compiles the pages and updates the folders."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from engrain.core.scope import Scope
from engrain.errors import ErasureIncomplete, InvalidInput, NotFound, StoreBusy
from engrain.inputs import Progress
from engrain.read.context.wiki import COLLECTION, has_any
from engrain.wiki import folders, intake, report, search, storage
from engrain.wiki.compiler import Effort, compile_pages
from engrain.wiki.intake import Taken
from engrain.wiki.render import Site
from engrain.wiki.results import Compiled, Page
from engrain.wiki.schema import load_schema, type_for
from engrain.wiki.stored_lists import edition_of
from engrain.write.erase import erase_rows
from engrain.write.transaction import changing

_log = logging.getLogger("engrain")


def change_sources(
    scope: Scope,
    step: Callable[[], Taken],
    effort: Effort = "changes",
    progress: Progress | None = None,
) -> Compiled:
    """Runs `step`, compiles the pages, and reports how they changed."""
    schema = load_schema(scope.settings.wiki_schema)
    with scope.read() as reader:
        before, names = storage.current_seqs(reader), storage.names(reader)
    taken = step()
    problems = compile_pages(scope, schema, names, effort, progress)
    report.refresh(scope)
    with scope.read() as reader:
        after = storage.current_seqs(reader)
    return Compiled(
        created=tuple(name for name in after if name not in before),
        updated=tuple(name for name, seq in after.items() if before.get(name, seq) != seq),
        removed=tuple(name for name in before if name not in after),
        sources=tuple(dict.fromkeys(taken.sources)),
        unchanged=taken.unchanged,
        other_files=taken.other_files,
        problems=(*taken.problems, *problems, *folders.update_configured(scope)),
        guesses=tuple(taken.guesses),
    )


def take_in(scope: Scope, step: Callable[[], Taken], progress: Progress | None = None) -> Compiled:
    """Does as `change_sources`, in turn with other callers, so that each report names its own pages alone."""
    # One that has waited too long goes ahead, which is safe.
    with scope.store.exclusive(f"{scope.name}\n{COLLECTION}", wait=True):
        return change_sources(scope, step, progress=progress)


def erase(scope: Scope, source: str) -> Compiled:
    """Erases a source, or a synthesis given by the name of its page, from the store and the folders."""
    written = folders.owners(scope)

    def step() -> Taken:
        try:
            return Taken(sources=[] if _drop_synthesis(scope, source) else [intake.erase_source(scope, source)])
        finally:
            # Before the pages are compiled again, which may be slow or fail; and also where this repeats an erasure
            # that could not finish.
            folders.refresh(scope, written)
            scope.store.scrub()

    with scope.erasing():
        compiled = change_sources(scope, step)
    if compiled.removed or compiled.updated:
        _scrub(scope)
    left = folders.refresh(scope, written)
    others = [problem for problem in compiled.problems if not any(each.startswith(problem) for each in left)]
    return replace(compiled, problems=(*others, *left))


@contextmanager
def following(scope: Scope, *, erased: bool) -> Iterator[None]:
    """Brings the pages and the folders up to date with what the block does to passages and pages.

    Its callers return no report, so it logs its problems; it raises if erased words may be left in a folder.
    """
    written = folders.owners(scope)
    with scope.read() as reader:
        before, names = edition_of(reader), storage.names(reader)
    try:
        yield
    finally:
        with scope.read() as reader:
            changed = edition_of(reader) != before
        # Before the pages are compiled, which may be slow or be interrupted.
        left = folders.refresh(scope, written) if changed or erased else []
    if changed:
        try:
            problems = compile_pages(scope, load_schema(scope.settings.wiki_schema), names, "changes", None)
            report.refresh(scope)
        except (InvalidInput, StoreBusy) as error:
            problems = [f"The wiki's pages wait for its next change or compile. {error}"]
        for problem in problems:
            _log.warning("%s", problem)
        left = folders.refresh(scope, written)
        if erased and names and has_any(scope, COLLECTION):
            _scrub(scope)
    if left and erased:
        raise ErasureIncomplete(" ".join(["The records are erased.", *left[:3]]))
    for problem in left:
        _log.warning("%s", problem)


def _scrub(scope: Scope) -> None:
    """Clears the bytes of the pages that compiling removed. Their titles may have come from erased text."""
    with scope.write() as writer:
        writer.expect_scrub()
    scope.store.scrub()


def synthesize(scope: Scope, topic: str) -> Page:
    page_type = type_for(load_schema(scope.settings.wiki_schema), "synthesis")
    if page_type is None:
        raise InvalidInput("The wiki's schema has no type with the role synthesis. Add [synthesis] to it.")
    if not search.statements_about(scope, topic):
        raise NotFound(f"The wiki's sources say nothing on {topic!r}. Try other words, or ingest more.")
    with changing(scope) as change:
        storage.put_note(change, storage.SYNTHESES, topic.casefold(), topic)
    for problem in change_sources(scope, Taken).problems:
        _log.warning("%s", problem)
    site = Site(storage.current_pages(scope))
    for page in site.stored:
        if page.subject == (page_type.name, topic.casefold()):
            return site.page(page)
    raise NotFound(f"The page on {topic!r} was forgotten, or its sources have just gone. Restore it, or try again.")


def _drop_synthesis(scope: Scope, name: str) -> bool:
    for page in storage.current_pages(scope):
        if page.name == name and page.note["role"] == "synthesis":
            with changing(scope) as change:
                erase_rows(change, change.rows([page.row.seq]))
            return True
    return False
