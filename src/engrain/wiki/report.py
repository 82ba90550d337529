"""The lint report on a scope's wiki: whole, or a part at a time from what was stored when its pages were compiled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.store.protocol import Store
from engrain.wiki import contents, folders, intake, lint, storage, stored_lists, suggestions, vault
from engrain.wiki.compiler import stale_pages
from engrain.wiki.contents import Contents
from engrain.wiki.render import Site
from engrain.wiki.results import Lint, Remark
from engrain.wiki.schema import INDEX, Schema, load_schema
from engrain.wiki.storage import StoredPage
from engrain.wiki.stored_lists import StoredList
from engrain.write.documents import store as documents
from engrain.write.documents.store import Document

MOST_FILES_COMPARED = 100


@dataclass(frozen=True, kw_only=True, slots=True)
class LintPart(Lint):
    totals: dict[str, int]
    """How long each list is in the whole report."""
    files_compared: bool = True
    """If false, the sources' files were too many to read, so `stale` leaves out the pages of those that changed."""


class _Checked(NamedTuple):
    checked_state: Sequence[int]
    """The state of the contents when they were checked."""
    compiled_state: Sequence[int]
    """What `_state` gave, if no page was behind its passages."""
    fingerprints: Sequence[int]
    mentioning: Sequence[int]
    mentioned: Sequence[int]
    """The two ends of each suggestion."""


def whole(scope: Scope, folder: Path | None = None) -> Lint:
    """Checks every page of the wiki, or every note in the folder."""
    if folder is None:
        return replace(lint.lint_notes(folders.page_files(scope)), stale=_all_stale(scope))
    found = lint.lint_folder(folder)
    if folder not in folders.written_to(scope):
        return found
    return replace(found, stale=(*vault.stale_files(folder, folders.page_files(scope)), *_all_stale(scope)))


def part(scope: Scope, start: int, limit: int | None) -> LintPart:
    """Returns up to `limit` of each kind of remark, from `start` on. Without a limit, it checks everything anew."""
    shown = slice(start, limit and start + limit)
    if limit and (found := _stored_part(scope, shown)):
        return found
    report = whole(scope)
    lists = {field.name: getattr(report, field.name) for field in fields(report) if field.name != "pages"}
    totals = {kind: len(remarks) for kind, remarks in lists.items()}
    return LintPart(pages=report.pages, totals=totals, **{kind: remarks[shown] for kind, remarks in lists.items()})


def refresh(scope: Scope, schema: Schema) -> list[str]:
    """Brings what is stored up to date, and returns the pages that are behind their passages."""
    store = scope.store
    with contents.reading(scope) as listed:
        state, stored = _state(store, listed, schema), _stored(store, listed)
        if [*stored.compiled_state] == state or listed.is_empty:
            return []
        known, earlier = set(stored.fingerprints), list(zip(stored.mentioning, stored.mentioned, strict=True))
        site = Site(storage.current(listed.reader))
    behind = stale_pages(scope, schema)
    prints = suggestions.fingerprints(store, site)
    found = suggestions.suggestions(site, {seq for seq in prints if prints[seq] in known}, earlier)
    checked = _Checked(
        checked_state=listed.state,
        compiled_state=[] if behind else state,
        fingerprints=[prints[seq] for seq in sorted(prints)],
        mentioning=[seq for seq, _ in found],
        mentioned=[seq for _, seq in found],
    )
    stored_lists.put(scope, checked._asdict(), lambda writer: _state(store, Contents(store, writer), schema) == state)
    return behind


def _stored_part(scope: Scope, shown: slice) -> LintPart | None:
    """Returns `None` if the report could not be stored, or the wiki is changing meanwhile.

    It has no broken links or orphans to look for: a page is shown with links to those that exist, and the index to all.
    """
    behind = refresh(scope, load_schema(scope.settings.wiki_schema))
    with contents.reading(scope) as listed:
        stored = _stored(scope.store, listed)
        if tuple(stored.checked_state) != listed.state:
            return None
        ends = stored.mentioning[shown], stored.mentioned[shown]
        paths = {row.seq: StoredPage(row).path for row in listed.reader.rows({*ends[0], *ends[1]})} | {0: f"{INDEX}.md"}
        suggested, files = len(stored.mentioning), listed.files(MOST_FILES_COMPARED)
    stale = tuple(_stale(scope, files or [], behind))
    return LintPart(
        pages=listed.state.pages and listed.state.pages + 1,
        stale=stale[shown],
        suggestions=tuple(lint.suggestion(paths[seq], paths[target]) for seq, target in zip(*ends, strict=True)),
        totals={"broken": 0, "orphans": 0, "stale": len(stale), "suggestions": suggested, "unreadable": 0},
        files_compared=files is not None,
    )


def _stored(store: Store, listed: Contents) -> _Checked:
    return _Checked._make(StoredList(store, listed.reader, name) for name in _Checked._fields)


def _state(store: Store, listed: Contents, schema: Schema) -> list[int]:
    """Returns a value that changes with the contents and the schema, and when a passage or a synthesis comes."""
    lists = keys.metadata(store, "collection", COLLECTION), keys.document(store, storage.SYNTHESES)
    latest = (max(listed.reader.find(key, newest=1), default=0) for key in lists)
    return [*listed.state, *latest, store.key(repr(schema))]


def _all_stale(scope: Scope) -> tuple[Remark, ...]:
    with scope.read() as reader:
        sources = documents.documents(scope.store, reader, COLLECTION)
    return tuple(_stale(scope, sources, stale_pages(scope, load_schema(scope.settings.wiki_schema))))


def _stale(scope: Scope, sources: Sequence[Document], behind: Sequence[str]) -> Iterator[Remark]:
    changed = {each.path: each.row for each in sources if intake.has_changed(each)}
    with scope.read() as reader:
        pages = storage.current(reader, storage.standing_on(scope.store, reader, changed.values()))
    for page in pages:
        if names := sorted(changed.keys() & page.sources):
            detail = f"Its source {names[0]} has changed or gone. Ingest it again."
            yield Remark(page=page.path, kind="stale", detail=detail)
    for name in behind:
        yield Remark(page=f"{name}.md", kind="stale", detail="It is behind its passages or the schema. Compile.")
