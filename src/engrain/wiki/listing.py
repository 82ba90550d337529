"""Lists the wiki's sources and pages, reading only as many as are asked for."""

from dataclasses import dataclass
from datetime import datetime

from engrain.core.paging import first_page
from engrain.core.scope import Scope
from engrain.records import CURRENT
from engrain.reports import Listing
from engrain.wiki import contents, storage
from engrain.wiki.render import shortened
from engrain.wiki.results import Source
from engrain.wiki.schema import INDEX, checked_types
from engrain.wiki.statements import title_of
from engrain.wiki.storage import StoredPage
from engrain.write.documents import store as documents


@dataclass(frozen=True, kw_only=True, slots=True)
class PageEntry:
    name: str
    title: str
    type: str
    updated: datetime
    opening: str = ""
    """Its first words."""


def sources(scope: Scope, after: str, limit: int | None) -> list[Source]:
    """Returns the sources in order of name, from the first beyond `after`."""
    with contents.of(scope) as listed:
        store, reader = scope.store, listed.reader
        found = {each.path: documents.passages_of(store, reader, each) for each in listed.documents_after(after, limit)}
        pages = storage.summary_names(store, reader, list(found))
    current = {name: [row for row in rows if row.record.status in CURRENT] for name, rows in found.items()}
    return [
        Source(name=name, title=title_of(name, rows), passages=len(rows), page=pages.get(name))
        for name, rows in current.items()
    ]


def page_entries(scope: Scope, type: str | None, after: str, limit: int) -> Listing[PageEntry]:
    """Returns the pages in order of name, from the first beyond `after`."""
    if type is not None:
        (type,) = checked_types(scope.settings.wiki_schema, [type], INDEX)
    with contents.of(scope) as listed:
        entries = list(map(_entry, listed.pages_after(type, after, limit + 1)))
        if (latest := listed.latest_page()) and after < INDEX and type in (None, INDEX):
            entries.append(PageEntry(name=INDEX, title="Index", type=INDEX, updated=latest.record.recorded_at))
    return first_page(sorted(entries, key=lambda entry: entry.name), limit, lambda entry: entry.name)


def _entry(page: StoredPage) -> PageEntry:
    return PageEntry(
        name=page.name,
        title=page.title,
        type=page.note["type"],
        updated=page.row.record.recorded_at,
        opening=shortened(page.note["lines"][0][2]),
    )
