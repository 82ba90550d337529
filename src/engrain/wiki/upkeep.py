"""The wiki's operations: each changes the sources, compiles the pages and updates the folders."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from engrain.core.events import Event, EventName
from engrain.core.scope import Scope
from engrain.errors import ErasureIncomplete, InvalidInput, NotFound, StoreBusy
from engrain.inputs import Progress
from engrain.read.context.wiki import COLLECTION, has_any
from engrain.store.protocol import Version
from engrain.wiki import folders, intake, search, storage, vault
from engrain.wiki.compiler import Effort, compile_pages, stale_pages, state_of
from engrain.wiki.intake import Taken
from engrain.wiki.lint import lint_folder, lint_notes
from engrain.wiki.render import Site
from engrain.wiki.results import Compiled, Lint, Page, Remark
from engrain.wiki.schema import load_schema, type_for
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
    earlier = storage.current_pages(scope)
    taken = step()
    problems = compile_pages(scope, schema, {page.subject: page.name for page in earlier}, effort, progress)
    before = {page.name: page.row.seq for page in earlier}
    after = {page.name: page.row.seq for page in storage.current_pages(scope)}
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
    written = folders.written_to(scope)

    def step() -> Taken:
        try:
            return Taken(sources=[] if _drop_synthesis(scope, source) else [intake.erase_source(scope, source)])
        finally:
            # Before the pages are compiled again, which may be slow or fail; and also where this repeats an erasure
            # that could not finish.
            folders.refresh(scope, written)
            scope.store.scrub()

    with scope.erasing():
        report = change_sources(scope, step)
    if report.removed or report.updated:
        _scrub(scope)
    left = folders.refresh(scope, written)
    others = [problem for problem in report.problems if not any(each.startswith(problem) for each in left)]
    return replace(report, problems=(*others, *left))


@contextmanager
def following(scope: Scope, *, erased: bool) -> Iterator[None]:
    """Brings the pages and the folders up to date with what the block does to passages and pages.

    Its callers return no report, so it logs its problems; it raises if erased words may be left in a folder.
    """
    written = folders.written_to(scope)
    with scope.read() as reader:
        before, names = state_of(scope, reader), storage.names(reader)
    try:
        yield
    finally:
        with scope.read() as reader:
            changed = state_of(scope, reader) != before
        # Before the pages are compiled, which may be slow or be interrupted.
        left = folders.refresh(scope, written) if changed or erased else []
    if changed:
        try:
            problems = compile_pages(scope, load_schema(scope.settings.wiki_schema), names, "changes", None)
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


def lint(scope: Scope, folder: Path | None) -> Lint:
    if folder is None:
        return replace(lint_notes(folders.page_files(scope)), stale=tuple(_stale(scope)))
    found = lint_folder(folder)
    if folder not in folders.written_to(scope):
        return found
    stale = (*vault.stale_files(folder, folders.page_files(scope)), *_stale(scope))
    return replace(found, stale=stale)


def lint_for_paging(scope: Scope, *, anew: bool) -> Lint:
    """Returns the report on the scope's own pages. Unless `anew`, the last one serves while the scope is unchanged."""
    return scope.runtime.kept(LastLint).of(scope, anew=anew)


class LastLint:
    """The latest report, until an erasure in its scope."""

    def __init__(self) -> None:
        self._kept: list[tuple[tuple[str, Version], Lint, Callable[[], None]]] = []

    def of(self, scope: Scope, *, anew: bool) -> Lint:
        with scope.read() as reader:
            state = scope.name, reader.version()
        for its_state, report, _ in [] if anew else list(self._kept):
            if its_state == state:
                return report
        report = lint(scope, None)
        self._drop()
        self._kept.append((state, report, scope.runtime.events.subscribe(scope.name, EventName.ERASED, self._drop)))
        return report

    def _drop(self, _event: Event | None = None) -> None:
        kept, self._kept = self._kept, []
        for *_, unsubscribe in kept:
            unsubscribe()


def _stale(scope: Scope) -> Iterator[Remark]:
    changed = set(intake.changed_sources(scope))
    for page in storage.current_pages(scope) if changed else ():
        if sources := sorted(changed.intersection(source for _, source, _ in page.note["cited"])):
            detail = f"Its source {sources[0]} has changed or gone. Ingest it again."
            yield Remark(page=f"{page.name}.md", kind="stale", detail=detail)
    for name in stale_pages(scope, load_schema(scope.settings.wiki_schema)):
        yield Remark(page=f"{name}.md", kind="stale", detail="It is behind its passages or the schema. Compile.")


def _drop_synthesis(scope: Scope, name: str) -> bool:
    for page in storage.current_pages(scope):
        if page.name == name and page.note["role"] == "synthesis":
            with changing(scope) as change:
                erase_rows(change, change.rows([page.row.seq]))
            return True
    return False
