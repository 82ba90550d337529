"""Converts a PDF to Markdown. LiteParse finds the layout; this makes one text of the pages."""

import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.wiki.markup import escaped
from engrain.wiki.pdf_lines import Line, with_lines

if TYPE_CHECKING:
    from liteparse.types import LayoutBlock, ParsedPage

MAX_PAGES = 5000
MAX_SECONDS = 300

_DAMAGED = "It is not a PDF, or it is damaged. Save it again."
_NO_TEXT = "It has no text; it may be a scan. Run it through OCR first."
_SECTION_NUMBER = re.compile(r"(\d{1,2}(?:\.\d{1,2}){0,4})\.? +[^\W\d]")
_SIGNATURE = re.compile(r"[^\W_]_\w{1,80} ?\([^)]")
_STOPS = tuple(".!?:;。")
_BROKEN_WORD = re.compile(r"[^\W\d_][-\u00ad]")
_BLOCK_MARK = re.compile(r"^(?:[#>]|```|~~~|---)")
# The share of a page's height, at its top and at its foot, in which running headers stand.
_MARGIN = 0.12
_LONGEST_LABEL = 100
_LONGEST_TITLE = 150
_TITLE_SIZE = 1.2
_HEADING_SIZE = 1.1
# In degrees. A scan's lines may lean a little.
_SLANT = 45


@dataclass(slots=True)
class Block:
    page: int
    """The page on which it begins, counted from one."""
    kind: str
    text: str
    level: int = 0
    size: float = 0
    """For a heading, that of its font."""

    def markdown(self) -> str:
        if self.kind == "heading":
            return f"{'#' * min(self.level, 6)} {self.text}"
        if self.kind == "verbatim":
            return self.text
        # Words in angle brackets are not HTML here.
        text = _BLOCK_MARK.sub(r"\\\g<0>", self.text).replace("<", "\\<")
        return f"- {text}" if self.kind == "list_item" else text


def read_pdf(data: bytes) -> tuple[list[Block], str | None]:
    """Returns the blocks in reading order, and a problem if some pages were not read."""
    pages = _pages(data)
    fonts = _heading_fonts(pages)
    blocks = _joined([block for page in pages for block in _blocks(page, fonts)])
    if not blocks:
        raise InvalidInput(" ".join(_losses(pages)) if any(map(_is_turned, pages)) else _NO_TEXT)
    _close_chapters(blocks)
    if title := _title(pages):
        blocks = [Block(1, "heading", escaped(title), 1), *_without_title(blocks, title)]
    return blocks, " ".join(_losses(pages)) or None


def _losses(pages: "Sequence[ParsedPage]") -> Iterator[str]:
    """Yields what to say of the pages that were not read."""
    if scans := [p.page_num for p in pages if p.complexity and p.complexity.full_page_image and not p.text]:
        yield f"Pages without text were left out: {len(scans):,}, from page {scans[0]}. Run it through OCR."
    if turned := [page.page_num for page in pages if _is_turned(page)]:
        yield (
            f"Pages whose text is sideways or upside down were left out or misread: {len(turned):,}, from page "
            f"{turned[0]}. Rotate them, and save it again."
        )


def _is_turned(page: "ParsedPage") -> bool:
    """Returns whether most of the page's text is not upright. LiteParse finds no layout in that."""
    turned = sum(len(item.text) for item in page.text_items if _SLANT <= item.rotation % 360 <= 360 - _SLANT)
    return 2 * turned > sum(len(item.text) for item in page.text_items)


def _pages(data: bytes) -> "list[ParsedPage]":
    try:
        from liteparse import LiteParse, ParseError, ParseTimeoutError
    except ImportError as error:
        raise missing_extra("Reading HTML and PDF", "wiki") from error
    # LiteParse hands other kinds of file to other programs.
    if (start := data.find(b"%PDF-", 0, 1024)) < 0:
        raise InvalidInput(_DAMAGED)
    try:
        # In a process of its own, so that a file that crashes or hangs the parser does not take the caller with it.
        with LiteParse(
            ocr_enabled=False,
            extract_blocks=True,
            extract_links=False,
            include_complexity=True,
            max_pages=MAX_PAGES,
            quiet=True,
            pool_size=1,
            parse_timeout=MAX_SECONDS,
        ) as parser:
            result = parser.parse(data[start:])
    except ParseTimeoutError as error:
        raise InvalidInput(f"Reading it took over {MAX_SECONDS} seconds, the limit. Split it.") from error
    except ParseError as error:
        locked = "password" in str(error).lower()
        raise InvalidInput("It is encrypted. Save a copy without its password." if locked else _DAMAGED) from error
    if result.total_pages > MAX_PAGES:
        raise InvalidInput(f"It has {result.total_pages:,} pages; the limit is {MAX_PAGES:,}. Split it.")
    return list(result.pages)


def _blocks(page: "ParsedPage", fonts: Mapping[str, float]) -> Iterator[Block]:
    for block, lines in with_lines(page):
        if block.kind != "heading" and any(_is_numbered_heading(line, fonts) for line in lines):
            yield from _split_at_headings(block, lines, page.page_num, fonts)
        elif block.rows or block.header:
            yield Block(page.page_num, "verbatim", _table(block))
        elif block.lines:
            yield Block(page.page_num, "verbatim", "\n".join(["~~~~", *block.lines, "~~~~"]))
        elif (text := " ".join((block.text or "").split())) and not _is_running_header(block, text, page):
            number = _SECTION_NUMBER.match(text)
            is_label = len(text) <= _LONGEST_LABEL and not text.endswith(_STOPS) and not text[-1].isdigit()
            size = lines[0].size if lines else 0
            if number and (block.kind == "heading" or (block.kind == "paragraph" and block.bold and is_label)):
                yield _section(page.page_num, text, size)
            elif block.kind == "heading" and not _SIGNATURE.search(text):
                yield Block(page.page_num, "heading", text, max(2, block.level or 0), size)
            else:
                kind = "paragraph" if block.kind == "heading" else block.kind
                yield Block(page.page_num, kind, f"{block.marker} {text}" if block.ordered else text)


def _section(page: int, heading: str, size: float) -> Block:
    """A section's number tells its depth better than its font does. The first level is the title's."""
    return Block(page, "heading", heading, heading.split()[0].rstrip(".").count(".") + 2, size)


def _heading_fonts(pages: "Sequence[ParsedPage]") -> dict[str, float]:
    """Returns the fonts of the numbered headings that LiteParse found, each with the least size of a heading."""
    fonts = {
        lines[0].font
        for page in pages
        for block, lines in with_lines(page)
        if lines and block.kind == "heading" and _SECTION_NUMBER.match(block.text or "")
    }
    return dict.fromkeys(fonts, _HEADING_SIZE * _body_size(pages)) if fonts else {}


def _is_numbered_heading(line: Line, fonts: Mapping[str, float]) -> bool:
    is_set_so = line.font in fonts and line.size >= fonts[line.font]
    # A line of a table of contents ends with its page.
    return is_set_so and bool(_SECTION_NUMBER.match(line.text)) and not line.text.split()[-1].isdigit()


def _split_at_headings(
    block: "LayoutBlock", lines: Sequence[Line], page: int, fonts: Mapping[str, float]
) -> Iterator[Block]:
    """Yields the headings of a block that LiteParse took for a list, a table or code, and the text between them."""
    for is_heading, group in groupby(lines, lambda line: _is_numbered_heading(line, fonts)):
        if is_heading:
            yield from (_section(page, line.text, line.size) for line in group)
        elif block.lines:
            yield Block(page, "verbatim", "\n".join(["~~~~", *(line.text for line in group), "~~~~"]))
        else:
            yield Block(page, "paragraph", " ".join(line.text for line in group))


def _body_size(pages: "Sequence[ParsedPage]") -> float:
    return statistics.median(item.font_size or item.height for page in pages for item in page.text_items)


def _table(block: "LayoutBlock") -> str:
    rows = [
        [" ".join(cell.text.split()).replace("|", "\\|") for cell in row]
        for row in (block.header or [], *(block.rows or ()))
    ]
    width = max(map(len, rows))
    rows.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)


def _is_running_header(block: "LayoutBlock", text: str, page: "ParsedPage") -> bool:
    """Returns whether it is a line in the margin with the page's number. LiteParse drops only those that repeat."""
    words = text.strip("*").split()
    numbered = {*words[:1], *words[-1:]} & {page.page_label, str(page.page_num)}
    if not (numbered and block.bbox) or block.kind != "paragraph" or len(text) > _LONGEST_LABEL:
        return False
    return block.bbox.y + block.bbox.height < _MARGIN * page.height or block.bbox.y > (1 - _MARGIN) * page.height


def _joined(blocks: Sequence[Block]) -> list[Block]:
    """Joins the halves of a sentence that a page's end, a column's end or a change of font has parted."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if last and block.kind == "paragraph" and block.text[0].islower() and _breaks_off(last):
            last.text = last.text[:-1] if _BROKEN_WORD.fullmatch(last.text[-2:]) else f"{last.text} "
            last.text += block.text
            last.kind = "paragraph" if last.kind == "heading" else last.kind
        elif last and _continues_heading(last, block):
            last.text += f" {block.text}"
        else:
            joined.append(block)
    return joined


def _continues_heading(last: Block, block: Block) -> bool:
    """Returns whether the block is the second line of a numbered heading."""
    alike = (last.kind, last.page, last.size) == ("heading", block.page, block.size) and block.kind == "heading"
    return alike and bool(_SECTION_NUMBER.match(last.text)) and not _SECTION_NUMBER.match(block.text)


def _breaks_off(block: Block) -> bool:
    if block.kind == "verbatim" or block.text.rstrip("*").endswith(_STOPS):
        return False
    # A line that fills the measure is not a heading, whatever its font.
    return len(block.text) > _LONGEST_LABEL / 2 or (block.kind != "heading" and block.text.endswith("-"))


def _close_chapters(blocks: Sequence[Block]) -> None:
    """Raises a section whose chapter's heading was not recognised, so that it is not taken for part of the last one."""
    chapter = None
    for block in (block for block in blocks if block.kind == "heading"):
        number = found[1].partition(".")[0] if (found := _SECTION_NUMBER.match(block.text)) else None
        if block.level == 2 and (number or not block.text.isupper()):
            chapter = number
        elif number and chapter and number != chapter:
            block.level -= 1
        elif chapter and not number:
            block.level = max(block.level, 3)


def _title(pages: "Sequence[ParsedPage]") -> str:
    """Returns the largest text of the first page, if it stands out from the body."""
    first = [(round(item.font_size or item.height), item) for item in pages[0].text_items if item.text.strip()]
    largest = max((size for size, _ in first), default=0)
    lines = [item for size, item in first if size == largest]
    if not lines or largest < _TITLE_SIZE * _body_size(pages):
        return ""
    # Headings of that size further down are no part of it.
    near = [item for place, item in enumerate(lines) if abs(item.y - lines[0].y) <= 2 * place * item.height]
    title = " ".join(" ".join(item.text for item in near).split())
    return (
        title if len(title) <= _LONGEST_TITLE and re.search(r"\w\w", title) and not _SECTION_NUMBER.match(title) else ""
    )


def _without_title(blocks: Sequence[Block], title: str) -> Iterator[Block]:
    """Yields the blocks but the title. The authors and dates under it are set large, but head no section."""
    on_cover = True
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        heads_text = following and following.page == 1 and following.text.endswith(_STOPS)
        on_cover = on_cover and block.page == 1 and not block.text.endswith(_STOPS)
        if on_cover and block.text.strip("*") == title:
            continue
        if on_cover and block.kind == "heading" and not heads_text and not _SECTION_NUMBER.match(block.text):
            block.kind = "paragraph"
        yield block
