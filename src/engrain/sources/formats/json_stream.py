"""Streams the entries of JSON and JSON Lines, each with its line, and reads on past one that is broken.

The standard decoder parses each entry. Streaming parsers were passed over: they stop at the first fault.
"""

import json
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from engrain.sources.formats.fields import LISTS, plain
from engrain.sources.formats.items import Unreadable

MAX_ENTRY = 32_000_000
"""Characters in one line of JSON Lines, or one item of an array."""

_HELD = 4_000_000  # Characters of an object that are held back to learn the fields that follow its list.
_LONGEST_TOKEN = 16  # A fault this near the end of the buffer may be only a value that has not all arrived.
_LOOKBACK = 1_000
_DEEPEST = 8
_DECODER = json.JSONDecoder(strict=False)
_BLANK = re.compile(r"(?:[\s,\ufeff\x1a]+|(?://|#|```)[^\n]*\n)*+")
_LINE_END = re.compile(r"\n")
_FIRST_KEY = re.compile(r'\{\s*("[^"\\]{1,80}")')
_CUT_OFF = "It is cut off. Import the file again once it is whole."


class Entry(NamedTuple):
    line: int
    value: Any
    around: dict[str, Any] | None = None
    """For an item of a list, the other fields of the object that holds the list. Its items share this object."""

    @property
    def place(self) -> str:
        return f"line {self.line}"


Entries = Iterator[Entry | Unreadable]


class _Broken(Exception):
    """Says why the text at the scanner's position is not a value."""


def entries(pieces: Iterable[str]) -> Entries:
    """Yields top-level values; but of an array, or an object's list of messages, the items."""
    scanner = _Scanner(iter(pieces))
    while first := scanner.peek():
        line = scanner.line
        if first == "[" and scanner.matches(r'\[\s*([\[\]{"]|//|$)'):
            yield from _items(scanner, {})
        elif first == "{" and not scanner.is_a_line_of_many():
            yield from _members(scanner)
        else:
            try:
                yield Entry(line, scanner.value(within_line=True))
            except _Broken as error:
                yield Unreadable(f"line {line}", str(error))
                scanner.skip_to(_LINE_END)


def nested_entries(pieces: Iterable[str], within: Container[str], key: str) -> Entries:
    """Yields the items of each list called `key` in one document, going down only through the members in `within`."""
    scanner = _Scanner(iter(pieces))
    try:
        yield from _descend(scanner, within, key, _DEEPEST)
        if scanner.peek():
            raise _Broken("More follows the end of the document. Give each document a file of its own.")
    except _Broken as error:
        yield Unreadable(f"line {scanner.line} and all after it", str(error))


def _descend(scanner: "_Scanner", within: Container[str], key: str, depth: int) -> Entries:
    opening = scanner.peek()
    if opening not in ("[", "{") or not depth:
        scanner.value()
        return
    fields: dict[str, Any] = {}
    scanner.advance(1)
    while scanner.peek() != ("]" if opening == "[" else "}"):
        name = scanner.key() if opening == "{" else None
        if scanner.peek() == "[" and name == key:
            yield from _items(scanner, fields)
        elif name is None or name in within:
            yield from _descend(scanner, within, key, depth - 1)
        else:
            fields[name] = scanner.value()
    scanner.advance(1)


def _items(scanner: "_Scanner", around: dict[str, Any]) -> Entries:
    scanner.advance(1)
    while (first := scanner.peek()) != "]":
        line = scanner.line
        if not first:
            yield Unreadable(f"line {line}", _CUT_OFF)
            return
        try:
            yield Entry(line, scanner.value(), around)
        except _Broken as error:
            yield Unreadable(f"line {line}", str(error))
            if not scanner.skip_to(scanner.next_sibling()):
                return
    scanner.advance(1)


def _members(scanner: "_Scanner") -> Entries:
    line, start = scanner.line, scanner.offset
    fields: dict[str, Any] = {}
    held: list[Entry | Unreadable] = []
    has_list = streaming = False
    scanner.advance(1)
    try:
        while scanner.peek() != "}":
            key = scanner.key()
            if scanner.peek() != "[" or plain(key) not in LISTS:
                value = scanner.value()
                if scanner.offset - start < MAX_ENTRY:
                    fields[key] = value
                elif not has_list:
                    raise _Broken(_too_long())
                continue
            has_list, items = True, _items(scanner, fields)
            for item in items:
                held.append(item)
                if streaming := scanner.offset - start > _HELD:
                    break
            if streaming:
                yield from chain(held, items)
                held = []
            if not scanner.peek() and (not held or isinstance(held[-1], Unreadable)):
                break
        scanner.advance(1)
    except _Broken as error:
        yield from held
        yield Unreadable(f"line {scanner.line}", str(error))
        scanner.skip_to(re.compile(r"\n(?=\{)"))
    else:
        yield from held if has_list else [Entry(line, fields)]


def _is_whole(line: str) -> bool:
    try:
        _DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _too_long() -> str:
    return f"It is longer than the limit of {MAX_ENTRY:,} characters. Split it."


class _Scanner:
    """A window on the text."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._text = ""
        self._at = 0
        self._by_lines = False
        self._line_text, self._line_offset = "", 0
        self.line = 1
        self.offset = 0

    def advance(self, count: int) -> None:
        end = min(self._at + count, len(self._text))
        self.line += self._text.count("\n", self._at, end)
        self.offset += end - self._at
        self._at = end

    def peek(self) -> str:
        """Moves past blanks, commas, comments and code fences, and gives the next character, or "" at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            self.advance(blank.end() - self._at if blank else 0)
            if len(self._text) - self._at >= _LOOKBACK or not self._read_more():
                if self._text[self._at : self._at + 4] == "```":
                    self.advance(3)
                return self._text[self._at : self._at + 1]

    def matches(self, pattern: str) -> bool:
        return bool(re.match(pattern, self._text[self._at : self._at + _LOOKBACK]))

    def is_a_line_of_many(self) -> bool:
        """Returns whether the object here is of JSON Lines: it ends with its line, or the next line begins another."""
        if self._by_lines and 0 < self.offset - self._line_offset < len(self._line_text):
            return True
        end = self._line_end(_HELD)
        if end is None:
            return False
        line = self._text[self._at : end].rstrip()
        if line.endswith(("[", "{")) and not self._by_lines:
            return False
        if not self._by_lines:
            self._by_lines = _is_whole(line) or self._text[end : end + _LOOKBACK].lstrip("\n").startswith("{")
        return self._by_lines and line != "{"

    def key(self) -> str:
        key = self.value()
        if not isinstance(key, str) or self.peek() != ":":
            raise _Broken('It is not valid JSON: expecting a "name" and a colon.' if self.peek() else _CUT_OFF)
        self.advance(1)
        return key

    def value(self, *, within_line: bool = False) -> Any:
        """Reads one value, or raises `_Broken` and stays put."""
        while True:
            text, start = self._this_line() if within_line else (self._text, self._at)
            try:
                value, end = _DECODER.raw_decode(text, start)
            except RecursionError:
                raise _Broken("It nests too deeply: keep within 500 levels.") from None
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or error.pos > len(text) - _LONGEST_TOKEN
                if unfinished and len(text) - start > MAX_ENTRY:
                    raise _Broken(_too_long()) from None
                if unfinished and not within_line and self._read_more():
                    continue
                cut = error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip())
                if cut and (not within_line or self._at + len(text) - start == len(self._text)):
                    raise _Broken(_CUT_OFF) from None
                raise _Broken(f"It is not valid JSON: {error.msg.lower().removesuffix(' starting at')}.") from None
            except ValueError:
                raise _Broken("It holds a number with too many digits.") from None
            if end - start > MAX_ENTRY:
                raise _Broken(_too_long())
            self.advance(end - start)
            return value

    def next_sibling(self) -> re.Pattern[str]:
        """Returns what precedes the item after a broken one: the same indent, or else the same first key."""
        _, newline, indent = self._text[max(0, self._at - _LOOKBACK) : self._at].rpartition("\n")
        if newline and not indent.strip():
            return re.compile(rf"\n(?={indent}\{{)")
        first = _FIRST_KEY.match(self._text, self._at)
        return re.compile(rf",\s{{0,80}}(?=\{{\s{{0,80}}{re.escape(first[1]) if first else ''})")

    def skip_to(self, pattern: re.Pattern[str]) -> bool:
        while not (found := pattern.search(self._text, self._at)):
            self.advance(max(0, len(self._text) - self._at - _LOOKBACK))
            if not self._read_more():
                self.advance(len(self._text))
                return False
        self.advance(found.end() - self._at)
        return True

    def _this_line(self) -> tuple[str, int]:
        """Returns the line and the position in it. It is copied once, however many values it holds."""
        if self.offset - self._line_offset >= len(self._line_text):
            if (end := self._line_end(MAX_ENTRY + 1)) is None:
                raise _Broken(_too_long())
            self._line_text, self._line_offset = self._text[self._at : end], self.offset
        return self._line_text, self.offset - self._line_offset

    def _line_end(self, limit: int) -> int | None:
        while (end := self._text.find("\n", self._at, self._at + limit)) < 0:
            if len(self._text) - self._at >= limit:
                return None
            if not self._read_more():
                return len(self._text)
        return end

    def _read_more(self) -> bool:
        """Doubles what lies ahead, so that trying a long value again and again still takes linear time."""
        ahead, added, pieces = len(self._text) - self._at, 0, []
        for piece in self._pieces:
            pieces.append(piece)
            if (added := added + len(piece)) > min(ahead, MAX_ENTRY - ahead):
                break
        if added:
            kept = min(self._at, _LOOKBACK)
            self._text, self._at = "".join([self._text[self._at - kept :], *pieces]), kept
        return bool(added)
