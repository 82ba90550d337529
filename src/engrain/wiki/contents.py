"""Keeps the wiki's pages and documents in order, so that a list reads only those that it shows."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import NamedTuple, TypeVar

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.records import Level, Status
from engrain.store.protocol import Reader, Row, Selection, Store
from engrain.wiki import storage, stored_lists
from engrain.wiki.markup import caseless
from engrain.wiki.storage import StoredPage
from engrain.write.documents import store as documents
from engrain.write.documents.store import Document

_Name = TypeVar("_Name", str, tuple[str, str])


class _Order(NamedTuple):
    """The seqs of the current pages and of the documents' manifests."""

    changes: Sequence[int]
    """One number: the wiki's count of changes when the order was made."""
    pages: Sequence[int]
    pages_by_type: Sequence[int]
    pages_by_title: Sequence[int]
    documents: Sequence[int]
    files: Sequence[int]
    """One number: how many of the documents were read from a file."""
    longest: Sequence[int]
    """One number: the most words in a page's subject."""


class Contents:
    """The wiki's lists as of one moment."""

    def __init__(self, store: Store, reader: Reader, order: _Order) -> None:
        self.reader, self._store, self._order = reader, store, order

    @property
    def page_count(self) -> int:
        return len(self._order.pages)

    @property
    def file_count(self) -> int:
        """How many of the documents were read from a file."""
        return self._order.files[0]

    @property
    def longest_subject(self) -> int:
        """The most words in a page's subject."""
        return self._order.longest[0]

    def latest_page(self) -> Row | None:
        """Returns the current page that was written last."""
        current = Selection({"level": [Level.PAGE], "status": [Status.ACTIVE]}, newest_first=True)
        return next(iter(self.reader.select(current, None, 1)), None)

    def pages_after(self, type: str | None, after: str, limit: int) -> list[StoredPage]:
        """Returns the next current pages in order of name, of that type or of any."""
        named = self.reader.find(keys.metadata(self._store, "page_key", caseless(after))) if after else []
        if type is None:
            seqs = self._order.pages
            start = _beyond(seqs, after, lambda seq: self._page(seq).name, named) if after else 0
        else:
            seqs = self._order.pages_by_type
            start = _beyond(seqs, (type, after), lambda seq: _type_and_name(self._page(seq)), named)
        pages = map(StoredPage, self._rows(seqs[start : start + limit]))
        return [page for page in pages if type in (None, page.note["type"])]

    def pages_titled(self, title: str) -> Iterator[StoredPage]:
        """Yields the current pages of that title, whatever its case."""
        seqs = self._order.pages_by_title
        for at in range(bisect_left(seqs, caseless(title), key=lambda seq: _title(self._page(seq))), len(seqs)):
            if _title(page := self._page(seqs[at])) != caseless(title):
                return
            yield page

    def documents_after(self, after: str, limit: int | None) -> list[Document]:
        """Returns the next documents in order of name."""
        seqs = self._order.documents
        named = self.reader.find(keys.document(self._store, COLLECTION, "path", after)) if after else []
        start = _beyond(seqs, after, lambda seq: self._documents([seq])[0].path, named) if after else 0
        return self._documents(seqs[start : None if limit is None else start + limit])

    def _rows(self, seqs: Sequence[int]) -> list[Row]:
        rows = {row.seq: row for row in self.reader.rows(seqs)}
        return [rows[seq] for seq in seqs]

    def _page(self, seq: int) -> StoredPage:
        return StoredPage(self._rows([seq])[0])

    def _documents(self, seqs: Sequence[int]) -> list[Document]:
        return list(map(documents.document_in, self._rows(seqs)))


@contextmanager
def of(scope: Scope) -> Iterator[Contents]:
    """Opens the lists. If their stored order is missing or behind, it is worked out, and stored afterwards."""
    with scope.unfenced().read() as reader:
        edition, stored = stored_lists.edition_of(reader), stored_lists.load(scope.store, reader, _Order)
        order = stored if [*stored.changes] == [edition.changes] else _worked_out(scope.store, reader, edition.changes)
        yield Contents(scope.store, reader, order)
    if order is not stored and order.documents:
        stored_lists.save(scope, order, edition)


def _worked_out(store: Store, reader: Reader, changes: int) -> _Order:
    pages = sorted(storage.current(reader), key=attrgetter("name"))
    sources = sorted(documents.documents(store, reader, COLLECTION), key=attrgetter("path"))
    return _Order(
        changes=[changes],
        pages=[page.row.seq for page in pages],
        pages_by_type=[page.row.seq for page in sorted(pages, key=_type_and_name)],
        pages_by_title=[page.row.seq for page in sorted(pages, key=_title)],
        documents=[each.row.seq for each in sources],
        files=[sum(bool(storage.origin_of(each)) for each in sources)],
        longest=[max((len(page.subject[1].split()) for page in pages), default=0)],
    )


def _beyond(seqs: Sequence[int], after: _Name, name_of: Callable[[int], _Name], likely: Iterable[int]) -> int:
    """Returns the place of the first row whose name follows `after`. If a `likely` row has it, no search is needed."""
    for seq in likely:
        with suppress(ValueError):
            place = seqs.index(seq)
            if name_of(seq) == after:
                return place + 1
    return bisect_right(seqs, after, key=name_of)


def _type_and_name(page: StoredPage) -> tuple[str, str]:
    return page.note["type"], page.name


def _title(page: StoredPage) -> str:
    return caseless(page.title)
