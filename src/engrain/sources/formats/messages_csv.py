"""Plain messages as a table with a header, as spreadsheets save it."""

import csv
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from engrain.decoding import MAX_LINE, lines
from engrain.sources.files.open import File
from engrain.sources.formats import fields
from engrain.sources.formats.items import Item, Reading, Said, Skipped, Unreadable

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_MAX_REREADS = 10
_MAX_ROW_LINES = 100_000


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def recognise(file: File) -> Reading | None:
    for number, line in enumerate(file.head.split("\n", _TITLE_LINES)[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            names = _cells(line, delimiter)
            found = set(map(fields.field_of, names))
            says_who = bool(found & {"role", "name"})
            is_table = len(found - {None}) > 1 or (not number and ":" not in line and (names[1:] or line.isalpha()))
            is_log = "role" not in found and not fields.LEVEL_KEYS.isdisjoint(map(fields.plain, names))
            if "content" in found and not is_log and (says_who or (file.chosen and is_table)):
                return Reading("csv", partial(_read, file, _Header(number, delimiter, names)))
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        cell.strip(" \t\xa0\ufeff") for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    ]


def _read(file: File, header: _Header) -> Iterator[Item]:
    # The limit is the process's own, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    feed = _Feed(lines(file.text()))
    above = [*islice(filter(str.strip, feed), 1), *islice(feed, header.line)][:-1]
    yield from (Skipped.HEADING for line in above if line.strip(f" \n{header.delimiter}"))
    rows = csv.reader(feed, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"line {feed.begin_row()}"
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error:
            if not feed.give_back():
                place += f" and the {len(feed.row) - 1:,} after it"
            yield Unreadable(place, 'Its quotes do not pair up, or it is cut off. Write a quote inside a cell as "".')
            continue
        if not any(cells):
            continue
        if cells == header.names or not any(cell.strip("-:`") for cell in cells):
            yield Skipped.HEADING
        else:
            yield _row(place, header, cells, ended=feed.row[-1].endswith("\n"))


def _row(place: str, header: _Header, cells: list[str], *, ended: bool) -> Item:
    width = max(index for index, name in enumerate(header.names, 1) if name)
    if any(cells[len(header.names) :]):
        return Unreadable(place, f"It has more cells than the header. Put quotes round text with {header.delimiter!r}.")
    if len(cells) < width and not ended:
        return Unreadable(place, "It has fewer cells than the header, and seems cut off.")
    given = {name: cell for name, cell in zip(header.names, cells, strict=False) if fields.field_of(name) != "metadata"}
    return Said(place, fields.message(given))


class _Feed:
    """Lines for the CSV reader. Those that a stray quote swallowed can be given back and read again."""

    def __init__(self, source: Iterator[str]) -> None:
        self._source = source
        self._returned: deque[str] = deque()
        self._count = self._reread = 0
        self.row: list[str] = []

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        self.row.append(self._returned.popleft() if self._returned else next(self._source))
        self._count += 1
        if len(self.row) > _MAX_ROW_LINES:
            raise csv.Error
        return self.row[-1]

    def begin_row(self) -> int:
        self.row = []
        return self._count + 1

    def give_back(self) -> bool:
        """Refuses once lines have been read many times over, which would make a bad file take quadratic time."""
        swallowed = self.row[1:]
        if swallowed and self._reread > _MAX_REREADS * self._count:
            return False
        self._returned.extendleft(reversed(swallowed))
        self._count -= len(swallowed)
        self._reread += len(swallowed)
        return True
