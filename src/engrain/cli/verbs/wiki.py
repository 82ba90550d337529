"""The verbs of the wiki."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import click
from click import style

from engrain.cli import arguments, terminal
from engrain.cli.group import FAILED, INCOMPLETE
from engrain.cli.terminal import inert, one_line
from engrain.cli.verb import Run, note_limit, verb, verb_group
from engrain.cli.views import counted
from engrain.errors import NotFound
from engrain.wiki.results import Compiled, Lint, Page, Source, WikiAnswer, WikiHit, Written


@verb
@click.argument("path")
@click.option("--force", is_flag=True, help="Read what is unchanged too.")
def ingest(run: Run, path: str, force: bool) -> None:
    """Read a document, or a folder of them, and compile the pages."""
    with terminal.progress_bar() as progress:
        report = run.open(models=True, create=True).wiki.ingest(path, force=force, progress=progress)
    _finish(run, report)


@verb
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@click.option("--replace/--keep-both", default=None, help="What to do with a different document of that name.")
def add(run: Run, name: str, file: BinaryIO, replace: bool | None) -> None:
    """Add or replace the document NAME. FILE may be - for standard input."""
    _finish(run, run.open(models=True, create=True).wiki.add(name, file.read(), replace=replace))


@verb
@click.option("--force", is_flag=True, help="Write every page again.")
def compile(run: Run, force: bool) -> None:
    """Bring the pages up to date."""
    with terminal.progress_bar() as progress:
        report = run.open(models=True).wiki.compile(force=force, progress=progress)
    _finish(run, report)


@verb
@click.argument("source")
def erase(run: Run, source: str) -> None:
    """Remove a source for good, from the store and from the pages written."""
    _finish(run, run.open(models=True).wiki.erase(source))


@verb
@click.argument("topic", nargs=-1)
def synthesize(run: Run, topic: tuple[str, ...]) -> None:
    """Make a page that compares the sources on a topic."""
    asked = arguments.text(topic)
    run.show(run.open(models=True).wiki.synthesize(asked), _page)


@verb
def sources(run: Run) -> None:
    """List the sources."""
    run.show(run.open().wiki.sources(), _sources, empty="No sources.")


@verb
@click.option("--type", "kind", metavar="TYPE", help="Only this type, such as concept.")
def pages(run: Run, kind: str | None) -> None:
    """List the pages."""
    found = run.open().wiki.pages(type=kind)
    run.show(found, lambda pages: (one_line(page.name) for page in pages), empty="No pages.")


@verb
@click.argument("name")
def page(run: Run, name: str) -> None:
    """Print a page, given its name or its title."""
    found = run.open().wiki.page(name)
    if found is None:
        raise NotFound(f"The wiki has no page {name!r}. Look for it with `engrain wiki pages`, and check --scope.")
    run.show(found, _page)


@verb
@click.argument("query", nargs=-1)
@click.option("-n", "--limit", type=int, default=10, show_default=True, help="The most hits to print.")
@click.option("--type", "types", metavar="TYPE", multiple=True, help="Only this type of page, or passage. Repeatable.")
@click.option("--rerank", type=click.Choice(["cross-encoder", "llm"]), help="Have this model reorder the best hits.")
def search(run: Run, query: tuple[str, ...], limit: int, types: tuple[str, ...], rerank: str | None) -> None:
    """Find passages and pages."""
    asked = arguments.text(query)
    found = run.open(models=True).wiki.search(
        asked, limit=limit, page_types=types or None, rerank=rerank or False, explain=True
    )
    run.show(found, _hits, empty="Nothing found.")
    note_limit(found, limit)


@verb
@click.argument("question", nargs=-1)
def ask(run: Run, question: tuple[str, ...]) -> None:
    """Answer a question from the wiki, with sources."""
    asked = arguments.text(question)
    run.show(run.open(models=True).wiki.ask(asked), _answer)


@verb
@click.argument("folder")
@click.option("--force", is_flag=True, help="Overwrite what a person edited.")
def write(run: Run, folder: str, force: bool) -> None:
    """Write the pages as an Obsidian vault."""
    report = run.open(expected=True).wiki.write(folder, force=force)
    run.show(report, _written)
    if report.problems:
        raise click.exceptions.Exit(INCOMPLETE)


@verb
@click.argument("folder", required=False)
def lint(run: Run, folder: str | None) -> None:
    """Check the wiki, or the notes in any folder. Fails on a broken link."""
    report = run.open().wiki.lint(folder)
    run.show(report, _lint)
    if report.broken or report.unreadable:
        raise click.exceptions.Exit(FAILED if report.broken else INCOMPLETE)


wiki = verb_group(
    "wiki",
    "Compile documents into linked pages, and search them.",
    *(ingest, add, compile, erase, synthesize, sources, pages, page, search, ask, write, lint),
)


def _finish(run: Run, report: Compiled) -> None:
    run.show(report, _compiled)
    if report.problems:
        raise click.exceptions.Exit(INCOMPLETE)


def _compiled(report: Compiled) -> Iterator[str]:
    others = f", {counted(report.other_files, 'other file')} passed over" if report.other_files else ""
    yield f"Sources: {len(report.sources):,} changed, {report.unchanged:,} unchanged{others}."
    yield f"Pages: {len(report.created):,} created, {len(report.updated):,} updated, {len(report.removed):,} removed."


def _written(report: Written) -> Iterator[str]:
    counts = f"removed {len(report.removed):,}, left {report.unchanged:,} unchanged"
    yield f"Wrote {counted(len(report.written), 'file')} in {one_line(report.folder)}, {counts}."
    yield from (f"Kept a person's edits in {one_line(name)}" for name in report.kept)


def _page(found: Page) -> Iterator[str]:
    yield inert(found.text.rstrip())


def _sources(found: Iterable[Source]) -> Iterator[str]:
    return (f"{one_line(each.name)}  {style(counted(each.passages, 'passage'), dim=True)}" for each in found)


def _place(hit: WikiHit) -> str:
    place = " > ".join(filter(None, (hit.source or hit.page, hit.heading)))
    page = f"  [{one_line(hit.page)}]" if hit.source and hit.page else ""
    return f"{style(one_line(place), fg='cyan')}{page}  {style(hit.record.id, dim=True)}"


def _hits(found: Iterable[WikiHit]) -> Iterator[str]:
    for hit in found:
        text = one_line(hit.explanation.passage if hit.explanation else hit.record.text)
        yield f"{style(f'{hit.score:.2f}', fg='green', bold=True)}  {_place(hit)}"
        yield f"      {text}"


def _answer(given: WikiAnswer) -> Iterator[str]:
    yield inert(given.text) + "\n" * bool(given.sources)
    yield from (f"[{number}] {_place(hit)}" for number, hit in enumerate(given.sources, 1))


def _lint(report: Lint) -> Iterator[str]:
    for each in (*report.suggestions, *report.orphans, *report.stale, *report.unreadable, *report.broken):
        place, target = each.page + (f":{each.line}" if each.line else ""), f" [[{each.target}]]" if each.target else ""
        yield one_line(f"{place}: {each.kind}{target}: {each.detail}")
    counts = (counted(len(report.broken), "broken link"), counted(len(report.orphans), "orphan"))
    yield f"{counted(report.pages, 'page')}: {', '.join(counts)}, {len(report.stale):,} stale."
