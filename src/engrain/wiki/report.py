"""The lint report on a scope's wiki: whole, or a part at a time from what was stored when its pages were compiled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.wiki import contents, folders, intake, lint, storage, stored_lists, suggestions, vault
from engrain.wiki.compiler import stale_pages
from engrain.wiki.render import Site
from engrain.wiki.results import Lint, Remark
from engrain.wiki.schema import INDEX, load_schema
from engrain.wiki.suggestions import INDEX_SEQ
from engrain.write.documents import store as documents

_KINDS = [field.name for field in fields(Lint) if field.name != "pages"]


@dataclass(frozen=True, kw_only=True, slots=True)
class LintPart(Lint):
    totals: dict[str, int]
    """How long each list is over all its parts."""
    files: int
    """How many of the sources were read from a file."""


class _Checked(NamedTuple):
    made_from: Sequence[int]
    """The wiki's count of changes, and a hash of its schema."""
    behind: Sequence[int]
    """The pages that wait to be compiled. The index stands for those that are yet to be made."""
    fingerprints: Sequence[int]
    mentioning: Sequence[int]
    mentioned: Sequence[int]
    """The two ends of each suggestion."""


def whole(scope: Scope, folder: Path | None = None) -> Lint:
    """Checks every page of the wiki, or every note in the folder."""
    if folder is None:
        return _checked_anew(scope, _changed(scope))
    found = lint.lint_folder(folder)
    if folder not in folders.written_to(scope):
        return found
    stale = (*vault.stale_files(folder, folders.page_files(scope)), *_changed(scope), *_behind(scope))
    return replace(found, stale=stale)


def part(scope: Scope, start: int, limit: int | None, *, files: bool) -> LintPart:
    """Returns up to `limit` of each kind of remark, from `start` on. Without a limit, it checks every page anew.

    Without `files`, the sources are not compared with their files.
    """
    changed = tuple(_changed(scope)) if files else ()
    if limit is not None:
        return _stored_part(scope, changed, start, start + limit)
    report = _checked_anew(scope, changed)
    with contents.of(scope) as listed:
        return LintPart(
            pages=report.pages,
            totals={kind: len(getattr(report, kind)) for kind in _KINDS},
            files=listed.file_count,
            **{kind: getattr(report, kind)[start:] for kind in _KINDS},
        )


def refresh(scope: Scope) -> _Checked | None:
    """Checks the pages, stores the report and returns it. Returns `None` if the stored one is up to date."""
    store, schema = scope.store, load_schema(scope.settings.wiki_schema)
    with contents.of(scope) as listed:
        edition, stored = stored_lists.edition_of(listed.reader), stored_lists.load(store, listed.reader, _Checked)
        made_from = [edition.changes, store.key(repr(schema))]
        if [*stored.made_from] == made_from:
            return None
        known, earlier = set(stored.fingerprints), list(zip(stored.mentioning, stored.mentioned, strict=True))
        site = Site(storage.current(listed.reader))
    prints = suggestions.fingerprints(store, site)
    found = suggestions.suggestions(site, {seq for seq in prints if prints[seq] in known}, earlier)
    seqs = {page.name: page.row.seq for page in site.stored}
    checked = _Checked(
        made_from=made_from,
        behind=list(dict.fromkeys(seqs.get(name, INDEX_SEQ) for name in stale_pages(scope, schema))),
        fingerprints=[prints[seq] for seq in sorted(prints)],
        mentioning=[seq for seq, _ in found],
        mentioned=[seq for _, seq in found],
    )
    if edition.changes or site.stored:
        stored_lists.save(scope, checked, edition)
    return checked


def _checked_anew(scope: Scope, changed: Iterable[Remark]) -> Lint:
    return replace(lint.lint_notes(folders.page_files(scope)), stale=(*changed, *_behind(scope)))


def _stored_part(scope: Scope, changed: tuple[Remark, ...], start: int, stop: int) -> LintPart:
    """Returns a part of the stored report, whose stale pages follow those that have `changed`.

    There are no broken links or orphans to store: a page is shown with links to those that exist, and the index to all.
    """
    fresh = refresh(scope)
    with contents.of(scope) as listed:
        checked = fresh or stored_lists.load(scope.store, listed.reader, _Checked)
        behind = checked.behind[max(start - len(changed), 0) : max(stop - len(changed), 0)]
        ends = checked.mentioning[start:stop], checked.mentioned[start:stop]
        # A page may have gone a moment ago.
        pages = storage.current(listed.reader, [*behind, *ends[0], *ends[1]])
        paths = {page.row.seq: page.path for page in pages} | {INDEX_SEQ: f"{INDEX}.md"}
        pairs = (pair for pair in zip(*ends, strict=True) if paths.keys() >= set(pair))
        totals = {"stale": len(changed) + len(checked.behind), "suggestions": len(checked.mentioning)}
        return LintPart(
            pages=listed.page_count + 1 if listed.page_count else 0,
            stale=(*changed[start:stop], *(_behind_remark(paths[seq]) for seq in behind if seq in paths)),
            suggestions=tuple(lint.suggestion(paths[seq], paths[target]) for seq, target in pairs),
            totals=dict.fromkeys(_KINDS, 0) | totals,
            files=listed.file_count,
        )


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


def _behind(scope: Scope) -> list[Remark]:
    return [_behind_remark(f"{name}.md") for name in stale_pages(scope, load_schema(scope.settings.wiki_schema))]


def _behind_remark(path: str) -> Remark:
    return Remark(page=path, kind="stale", detail="It is behind its passages or the schema. Compile.")
