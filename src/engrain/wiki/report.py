"""The lint report on a scope's wiki: whole, or a part at a time from what was stored when its pages were compiled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.store.protocol import Reader
from engrain.wiki import contents, folders, intake, lint, storage, stored_lists, suggestions, vault
from engrain.wiki.compiler import stale_pages
from engrain.wiki.render import Site
from engrain.wiki.results import Lint, Remark
from engrain.wiki.schema import INDEX, load_schema
from engrain.wiki.storage import StoredPage
from engrain.write.documents import store as documents

_KINDS = [field.name for field in fields(Lint) if field.name != "pages"]


@dataclass(frozen=True, kw_only=True, slots=True)
class LintPart(Lint):
    totals: dict[str, int]
    """How long each list is in the whole report."""
    files: int
    """How many of the sources were read from a file."""


class _Checked(NamedTuple):
    made_from: Sequence[int]
    """The wiki's count of changes, and a hash of its schema."""
    behind: Sequence[int]
    """One number: how many pages wait to be compiled."""
    fingerprints: Sequence[int]
    mentioning: Sequence[int]
    mentioned: Sequence[int]
    """The two ends of each suggestion."""


def whole(scope: Scope, folder: Path | None = None) -> Lint:
    """Checks every page of the wiki, or every note in the folder."""
    if folder is None:
        return replace(lint.lint_notes(folders.page_files(scope)), stale=(*_changed(scope), *_behind(scope)))
    found = lint.lint_folder(folder)
    if folder not in folders.written_to(scope):
        return found
    stale = (*vault.stale_files(folder, folders.page_files(scope)), *_changed(scope), *_behind(scope))
    return replace(found, stale=stale)


def part(scope: Scope, start: int, limit: int | None, *, files: bool) -> LintPart:
    """Returns up to `limit` of each kind of remark, from `start` on. Without a limit, it checks every page anew.

    Without `files`, the sources are not compared with their files.
    """
    shown = slice(start, None if limit is None else start + limit)
    stored = None if limit is None else _stored_part(scope, shown)
    found = stored or _checked_part(scope, shown)
    stale = (*(_changed(scope) if files else ()), *(_behind(scope) if not stored or stored.totals["stale"] else ()))
    return replace(found, stale=stale[shown], totals=found.totals | {"stale": len(stale)})


def refresh(scope: Scope) -> None:
    """Stores the report, and the order of the wiki's lists, if they are behind."""
    store = scope.store
    with contents.of(scope) as listed:
        edition, stored = stored_lists.edition_of(listed.reader), stored_lists.load(store, listed.reader, _Checked)
        made_from = _made_from(scope, listed.reader)
        if [*stored.made_from] == made_from or not listed.documents_after("", 1):
            return
        known, earlier = set(stored.fingerprints), list(zip(stored.mentioning, stored.mentioned, strict=True))
        site = Site(storage.current(listed.reader))
    prints = suggestions.fingerprints(store, site)
    found = suggestions.suggestions(site, {seq for seq in prints if prints[seq] in known}, earlier)
    checked = _Checked(
        made_from=made_from,
        behind=[len(list(_behind(scope)))],
        fingerprints=[prints[seq] for seq in sorted(prints)],
        mentioning=[seq for seq, _ in found],
        mentioned=[seq for _, seq in found],
    )
    stored_lists.save(scope, checked, edition)


def _stored_part(scope: Scope, shown: slice) -> LintPart | None:
    """Returns the part, with its stale pages only counted; `None` if the report could not be stored.

    There are no broken links or orphans to store: a page is shown with links to those that exist, and the index to all.
    """
    refresh(scope)
    with contents.of(scope) as listed:
        reader = listed.reader
        stored = stored_lists.load(scope.store, reader, _Checked)
        if [*stored.made_from] != _made_from(scope, reader):
            return None
        ends = stored.mentioning[shown], stored.mentioned[shown]
        paths = {row.seq: StoredPage(row).path for row in reader.rows({*ends[0], *ends[1]})} | {0: f"{INDEX}.md"}
        return LintPart(
            pages=listed.page_count + 1 if listed.page_count else 0,
            suggestions=tuple(lint.suggestion(paths[seq], paths[target]) for seq, target in zip(*ends, strict=True)),
            totals=dict.fromkeys(_KINDS, 0) | {"stale": stored.behind[0], "suggestions": len(stored.mentioning)},
            files=listed.file_count,
        )


def _checked_part(scope: Scope, shown: slice) -> LintPart:
    """Returns the part from a check of every page, without its stale pages."""
    report = lint.lint_notes(folders.page_files(scope))
    with contents.of(scope) as listed:
        return LintPart(
            pages=report.pages,
            totals={kind: len(getattr(report, kind)) for kind in _KINDS},
            files=listed.file_count,
            **{kind: getattr(report, kind)[shown] for kind in _KINDS},
        )


def _made_from(scope: Scope, reader: Reader) -> list[int]:
    return [stored_lists.edition_of(reader).changes, scope.store.key(repr(load_schema(scope.settings.wiki_schema)))]


def _changed(scope: Scope) -> Iterator[Remark]:
    """Yields a remark for each page that cites a source whose file has changed or gone."""
    with scope.read() as reader:
        sources = documents.documents(scope.store, reader, COLLECTION)
    changed = {each.path: each.row for each in sources if intake.has_changed(each)}
    with scope.read() as reader:
        pages = storage.current(reader, storage.standing_on(scope.store, reader, changed.values()))
    for page in pages:
        if names := sorted(changed.keys() & page.sources):
            detail = f"Its source {names[0]} has changed or gone. Ingest it again."
            yield Remark(page=page.path, kind="stale", detail=detail)


def _behind(scope: Scope) -> Iterator[Remark]:
    for name in stale_pages(scope, load_schema(scope.settings.wiki_schema)):
        yield Remark(page=f"{name}.md", kind="stale", detail="It is behind its passages or the schema. Compile.")
