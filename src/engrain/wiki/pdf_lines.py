"""Finds the lines of text within the blocks of a PDF's page, with their fonts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from liteparse.types import LayoutBlock, ParsedPage, TextItem

_WORDLESS = ("figure", "rule")
# The least gap between words, as a share of their height.
_SPACE = 0.15


class Line(NamedTuple):
    text: str
    font: str
    size: float


def with_lines(page: "ParsedPage") -> "Iterator[tuple[LayoutBlock, list[Line]]]":
    """Yields each block with its lines of text. Where blocks overlap, a line belongs to the least high."""
    blocks, free = page.blocks or [], sorted((item for item in page.text_items if item.text.strip()), key=_middle)
    lines = {}
    boxes = [(number, block.bbox) for number, block in enumerate(blocks) if block.bbox and block.kind not in _WORDLESS]
    for number, box in sorted(boxes, key=lambda each: each[1].height):
        level = slice(bisect_left(free, box.y, key=_middle), bisect_right(free, box.y + box.height, key=_middle))
        lines[number] = _lines([item for item in free[level] if box.x - 1 <= item.x <= box.x + box.width])
        free[level] = [item for item in free[level] if not box.x - 1 <= item.x <= box.x + box.width]
    return ((block, lines.get(number, [])) for number, block in enumerate(blocks))


def _lines(items: "Sequence[TextItem]") -> list[Line]:
    """Returns the lines that the items make, which are given from the top. Each has the font that it begins in."""
    rows: list[list[TextItem]] = []
    for item in items:
        if rows and _middle(item) - _middle(rows[-1][0]) < max(item.height, rows[-1][0].height) / 2:
            rows[-1].append(item)
        else:
            rows.append([item])
    return [_line(sorted(row, key=lambda item: item.x)) for row in rows]


def _line(items: "Sequence[TextItem]") -> Line:
    text = items[0].text
    for before, item in pairwise(items):
        # A word is in several items where it has a ligature.
        text += " " * (item.x - before.x - before.width > _SPACE * item.height) + item.text
    return Line(" ".join(text.split()), items[0].font_name or "", items[0].font_size or items[0].height)


def _middle(item: "TextItem") -> float:
    return item.y + item.height / 2
