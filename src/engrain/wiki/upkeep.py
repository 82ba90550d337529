"""Each change to a wiki, from its sources through its pages to its folder, and what is due."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from engrain.core.runtime import Runtime
from engrain.errors import InvalidInput, NotFound
from engrain.reports import Progress
from engrain.wiki import folders, intake, search, storage, vault
from engrain.wiki.compiler import Effort, compile_pages, stale_pages
from engrain.wiki.intake import Taken
from engrain.wiki.lint import lint_folder, lint_notes
from engrain.wiki.render import Site
from engrain.wiki.results import Compiled, Lint, Page, Remark
from engrain.wiki.schema import load_schema, type_for
from engrain.write.erase import mark_erased
from engrain.write.transaction import changing

_log = logging.getLogger("engrain")


def change_sources(
    runtime: Runtime,
    scope: str,
    step: Callable[[], Taken],
    effort: Effort = "changes",
    progress: Progress | None = None,
) -> Compiled:
    """Takes the step, then compiles, and reports how the pages differ."""
    schema = load_schema(runtime.settings.wiki_schema)
    earlier = storage.current_pages(runtime, scope)
    taken = step()
    problems = compile_pages(runtime, scope, schema, {page.subject: page.name for page in earlier}, effort, progress)
    before = {page.name: page.row.seq for page in earlier}
    after = {page.name: page.row.seq for page in storage.current_pages(runtime, scope)}
    return Compiled(
        created=tuple(name for name in after if name not in before),
        updated=tuple(name for name, seq in after.items() if before.get(name, seq) != seq),
        removed=tuple(name for name in before if name not in after),
        sources=tuple(dict.fromkeys(taken.sources)),
        unchanged=taken.unchanged,
        other_files=taken.other_files,
        problems=(*taken.problems, *problems, *folders.keep_in_step(runtime, scope)),
    )


def erase(runtime: Runtime, scope: str, source: str) -> Compiled:
    """`source` may also be a synthesis, by its page's name."""
    written = folders.written_to(runtime, scope)

    def step() -> Taken:
        try:
            return Taken(
                sources=[] if _drop_synthesis(runtime, scope, source) else [intake.erase_source(runtime, scope, source)]
            )
        finally:
            # Before the pages are compiled again, which may be slow or fail; and also where this repeats an erasure
            # that could not finish.
            folders.refresh(runtime, scope, written)
            runtime.store.scrub()

    report = change_sources(runtime, scope, step)
    if report.removed or report.updated:
        # A page that did not cite the source may have had its title from it.
        with runtime.store.write(scope) as writer:
            writer.expect_scrub()
        runtime.store.scrub()
    left = folders.refresh(runtime, scope, written)
    others = [problem for problem in report.problems if not any(each.startswith(problem) for each in left)]
    return replace(report, problems=(*others, *left))


def synthesize(runtime: Runtime, scope: str, topic: str) -> Page:
    page_type = type_for(load_schema(runtime.settings.wiki_schema), "synthesis")
    if page_type is None:
        raise InvalidInput("The wiki's schema has no type with the role synthesis. Add [synthesis] to it.")
    if not search.bearing_on(runtime, scope, topic):
        raise NotFound(f"The wiki's sources say nothing on {topic!r}. Try other words, or ingest more.")
    with changing(runtime, scope) as change:
        storage.put_note(change, storage.SYNTHESES, topic.casefold(), topic)
    for problem in change_sources(runtime, scope, Taken).problems:
        _log.warning("%s", problem)
    site = Site(storage.current_pages(runtime, scope))
    for page in site.shelved:
        if page.subject == (page_type.name, topic.casefold()):
            return site.page(page)
    raise NotFound(f"The page on {topic!r} was forgotten, or its sources have just gone. Restore it, or try again.")


def lint(runtime: Runtime, scope: str, folder: Path | None) -> Lint:
    if folder is None:
        return replace(lint_notes(folders.page_files(runtime, scope)), stale=tuple(_stale(runtime, scope)))
    found = lint_folder(folder)
    if folder not in folders.written_to(runtime, scope):
        return found
    stale = (*vault.out_of_step(folder, folders.page_files(runtime, scope)), *_stale(runtime, scope))
    return replace(found, stale=stale)


def _stale(runtime: Runtime, scope: str) -> Iterator[Remark]:
    changed = set(intake.changed_sources(runtime, scope))
    for page in storage.current_pages(runtime, scope):
        if sources := sorted(changed.intersection(source for _, source, _ in page.note["cited"])):
            detail = f"Its source {sources[0]} has changed or gone. Ingest it again."
            yield Remark(page=f"{page.name}.md", kind="stale", detail=detail)
    for name in stale_pages(runtime, scope, load_schema(runtime.settings.wiki_schema)):
        yield Remark(page=f"{name}.md", kind="stale", detail="It is behind its passages or the schema. Compile.")


def _drop_synthesis(runtime: Runtime, scope: str, name: str) -> bool:
    for page in storage.current_pages(runtime, scope):
        if page.name == name and page.note["role"] == "synthesis":
            with changing(runtime, scope) as change:
                change.erasing = True
                change.writer.expect_scrub()
                asked = storage.drop_note(change, storage.SYNTHESES, page.subject[1])
                change.delete(change.rows([page.row.seq]))
                mark_erased(change, *asked)
            return True
    return False
