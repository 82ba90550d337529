"""Keeps the wiki's pages and documents in order, so that a list reads only those that it shows.

The order is a cache. Where it is missing or behind, all are read.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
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
from engrain.wiki.stored_lists import StoredList
from engrain.write.documents import store as documents
from engrain.write.documents.store import Document

_T = TypeVar("_T")


class State(NamedTuple):
    """Changes when a page comes or goes, or a document comes."""

    epoch: int
    pages: int
    latest_page: int
    latest_document: int


class _Order(NamedTuple):
    """The seqs of the current pages and of the documents' manifests."""

    state: Sequence[int]
    pages: Sequence[int]
    pages_by_type: Sequence[int]
    pages_by_title: Sequence[int]
    documents: Sequence[int]
    files: Sequence[int]
    """The documents that were read from a file."""
    longest: Sequence[int]
    """One number: the most words in a page's subject."""


class _Behind(Exception):
    pass


class Contents:
    """The wiki's lists as of one moment."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self.reader, self._store = reader, store

    @cached_property
    def state(self) -> State:
        counts = (each for each in self.reader.counts() if (each.level, each.status) == (Level.PAGE, Status.ACTIVE))
        return State(
            epoch=self.reader.version().epoch,
            pages=sum(each.records for each in counts),
            latest_page=self.latest_page.seq if self.latest_page else 0,
            latest_document=max(self.reader.find(keys.document(self._store, COLLECTION), newest=1), default=0),
        )

    @cached_property
    def latest_page(self) -> Row | None:
        """The current page that was written last."""
        current = Selection({"level": [Level.PAGE], "status": [Status.ACTIVE]}, newest_first=True)
        return next(iter(self.reader.select(current, None, 1)), None)

    @property
    def is_empty(self) -> bool:
        return not (self.state.pages or self.state.latest_document)

    @property
    def longest_subject(self) -> int:
        """The most words in a page's subject."""
        return self._order.longest[0]

    def pages_after(self, type: str | None, after: str, limit: int) -> list[StoredPage]:
        """Returns the next current pages in order of name, of that type or of any."""
        if type is None:
            seqs = self._order.pages
            start = bisect_right(seqs, after, key=lambda seq: self._page(seq).name) if after else 0
        else:
            seqs = self._order.pages_by_type
            start = bisect_right(seqs, (type, after), key=lambda seq: _type_and_name(self._page(seq)))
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

        def read() -> list[Document]:
            seqs = self._order.documents
            start = bisect_right(seqs, after, key=lambda seq: self._documents([seq])[0].path) if after else 0
            return self._documents(seqs[start : None if limit is None else start + limit])

        return self._despite_removals(read)

    def files(self, most: int) -> list[Document] | None:
        """Returns the documents that were read from a file, or `None` if they are more than `most`."""
        return self._despite_removals(
            lambda: self._documents(self._order.files[:]) if len(self._order.files) <= most else None
        )

    @cached_property
    def stored(self) -> _Order:
        return _Order._make(StoredList(self._store, self.reader, name) for name in _Order._fields)

    def worked_out(self) -> _Order:
        pages = sorted(storage.current(self.reader), key=attrgetter("name"))
        sources = sorted(documents.documents(self._store, self.reader, COLLECTION), key=attrgetter("path"))
        return _Order(
            state=self.state,
            pages=[page.row.seq for page in pages],
            pages_by_type=[page.row.seq for page in sorted(pages, key=_type_and_name)],
            pages_by_title=[page.row.seq for page in sorted(pages, key=_title)],
            documents=[each.row.seq for each in sources],
            files=[each.row.seq for each in sources if storage.origin_of(each)],
            longest=[max((len(page.subject[1].split()) for page in pages), default=0)],
        )

    @cached_property
    def _order(self) -> _Order:
        return self.stored if tuple(self.stored.state) == self.state else self.worked_out()

    def _despite_removals(self, read: Callable[[], _T]) -> _T:
        """Reads documents. The state does not show that one without a page has gone since the order was stored."""
        with suppress(_Behind):
            return read()
        self._order = self.worked_out()
        return read()

    def _rows(self, seqs: Sequence[int]) -> list[Row]:
        rows = {row.seq: row for row in self.reader.rows(seqs)}
        if len(rows) < len(seqs):
            raise _Behind
        return [rows[seq] for seq in seqs]

    def _page(self, seq: int) -> StoredPage:
        return StoredPage(self._rows([seq])[0])

    def _documents(self, seqs: Sequence[int]) -> list[Document]:
        return list(map(documents.document_in, self._rows(seqs)))


@contextmanager
def reading(scope: Scope) -> Iterator[Contents]:
    """Opens the lists. A wiki that came by an import or from an earlier release has its order stored first."""
    with scope.unfenced().read() as reader:
        contents = Contents(scope.store, reader)
        if contents.stored.state or contents.is_empty:
            yield contents
            return
    refresh(scope)
    with scope.unfenced().read() as reader:
        yield Contents(scope.store, reader)


def refresh(scope: Scope) -> None:
    """Stores the order, if it has changed."""
    with scope.unfenced().read() as reader:
        contents = Contents(scope.store, reader)
        order = contents.worked_out()
        if contents.is_empty or all(list(new) == list(old) for new, old in zip(order, contents.stored, strict=True)):
            return
    stored_lists.put(scope, order._asdict(), lambda writer: Contents(scope.store, writer).state == order.state)


def _type_and_name(page: StoredPage) -> tuple[str, str]:
    return page.note["type"], page.name


def _title(page: StoredPage) -> str:
    return caseless(page.title)
