"""Keeps the wiki's pages and documents in order of name, so that a list reads only those that it shows.

The order is a hidden row that holds seqs and no words. It is a cache: where it is missing or behind, all are read.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.records import CURRENT, Level, Status
from engrain.store.detail import Contents
from engrain.store.protocol import Reader, Row, Selection, Store
from engrain.write.documents import store as documents
from engrain.write.hidden import add_hidden


class _Behind(Exception):
    pass


def refresh(scope: Scope) -> None:
    """Stores the order, if it has changed."""
    with scope.read() as reader:
        epoch, contents = reader.version().epoch, _worked_out(scope.store, reader)
        wanted = [contents] if contents["pages"] or contents["documents"] else []
        if [row.detail["contents"] for row in _rows(scope.store, reader)] == wanted:
            return
    with scope.write() as writer:
        # A scope that was erased meanwhile must be left with nothing.
        if writer.version().epoch == epoch:
            writer.delete(writer.find(keys.wiki_contents(scope.store)))
            for each in wanted:
                add_hidden(scope, writer, {"contents": each})


def stored(store: Store, reader: Reader) -> Contents | None:
    """Returns the stored order, if no page has come or gone and no document has come since."""
    found = (row.detail["contents"] for row in _rows(store, reader))
    return next((contents for contents in found if contents["state"] == _state(store, reader)), None)


def pages_after(store: Store, reader: Reader, type: str | None, after: str, limit: int) -> list[Row]:
    """Returns the next current pages, of that type or of any."""
    return _next(
        store,
        reader,
        lambda contents: contents["pages"] if type is None else contents["types"].get(type, []),
        lambda row: str(row.detail["page"]["name"]),
        after,
        limit,
    )


def documents_after(store: Store, reader: Reader, after: str, limit: int | None) -> list[documents.Document]:
    """Returns the next documents."""
    rows = _next(
        store, reader, lambda contents: contents["documents"], lambda row: documents.document_in(row).path, after, limit
    )
    return list(map(documents.document_in, rows))


def latest_page(reader: Reader) -> list[Row]:
    """Returns the current page that was written last, if there is any."""
    return reader.select(Selection({"level": [Level.PAGE], "status": [Status.ACTIVE]}, newest_first=True), None, 1)


def _next(
    store: Store,
    reader: Reader,
    listed: Callable[[Contents], Sequence[int]],
    name_of: Callable[[Row], str],
    after: str,
    limit: int | None,
) -> list[Row]:
    def read(seqs: Sequence[int]) -> list[Row]:
        rows = [row for row in reader.rows(seqs) if row.record.status in CURRENT]
        if len(rows) < len(seqs):
            raise _Behind
        return sorted(rows, key=name_of)

    def page(seqs: Sequence[int]) -> list[Row]:
        start = bisect_right(seqs, after, key=lambda seq: name_of(read([seq])[0])) if after else 0
        return read(seqs[start:][:limit])

    with suppress(_Behind):
        if contents := stored(store, reader):
            return page(listed(contents))
    return page(listed(_worked_out(store, reader)))


def _worked_out(store: Store, reader: Reader) -> Contents:
    filed = dict(reader.metadata(reader.seqs(level=Level.PAGE, status=Status.ACTIVE)))
    pages, types = sorted(filed, key=lambda seq: filed[seq]["page"]), defaultdict(list)
    for seq in pages:
        types[filed[seq]["page_type"]].append(seq)
    return Contents(
        state=_state(store, reader),
        pages=pages,
        types=dict(types),
        documents=[
            each.row.seq for each in sorted(documents.documents(store, reader, COLLECTION), key=attrgetter("path"))
        ],
        longest=max((len(each["page_of"].split()) for each in filed.values()), default=0),
    )


def _state(store: Store, reader: Reader) -> list[int]:
    pages = sum(each.records for each in reader.counts() if (each.level, each.status) == (Level.PAGE, Status.ACTIVE))
    return [pages, *(row.seq for row in latest_page(reader)), *reader.find(keys.document(store, COLLECTION), newest=1)]


def _rows(store: Store, reader: Reader) -> list[Row]:
    return reader.rows(reader.find(keys.wiki_contents(store)))
