"""Paging: through a scope's rows, and of a result for a caller."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import TypeVar

from engrain.core.scope import Scope
from engrain.records import Level, Status
from engrain.reports import Listing
from engrain.store.groups import Family
from engrain.store.protocol import Group, Reader, Row, Selection

_ROWS_A_PAGE = 1000

_T = TypeVar("_T")


def row_pages(
    source: Reader | Scope, *, level: Level | None, status: Status | None, size: int | None = None
) -> Iterator[Sequence[Row]]:
    """Yields the rows of that level and status a page at a time, in order of arrival.

    From a `Reader`, all pages are of its one transaction. From a `Scope`, none stays open between pages, so the
    caller may write as it reads. `level=None` is every level but links, and `status=None` is every status.
    """
    selection = Selection({name: [value] for name, value in (("level", level), ("status", status)) if value})
    most = min(size or _ROWS_A_PAGE, _ROWS_A_PAGE)

    def page(after: int) -> Sequence[Row]:
        with source.read() if isinstance(source, Scope) else nullcontext(source) as reader:
            return reader.select(selection, after, most)

    after = 0
    while rows := page(after):
        yield rows
        if len(rows) < most:
            return
        after = rows[-1].seq


def group_pages(
    reader: Reader, family: Family, first: int, *, after: Group | None = None, largest: bool = False
) -> Iterator[tuple[Group, Row]]:
    """Yields the family's groups in order, each with its latest row. It reads `first` of them, then ever more."""
    while groups := reader.groups(family, after, first, largest=largest):
        rows = {row.seq: row for row in reader.rows({group.last_seq for group in groups})}
        yield from ((group, rows[group.last_seq]) for group in groups)
        after, first = groups[-1], min(2 * first, _ROWS_A_PAGE)


def first_page(items: Sequence[_T], limit: int, cursor_of: Callable[[_T], object]) -> Listing[_T]:
    """Returns the first `limit` items, with the last one's cursor as `next` if there are more."""
    more = len(items) > limit
    return Listing(items=tuple(items[:limit]), next=str(cursor_of(items[limit - 1])) if more else None)
