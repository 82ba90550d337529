"""Turns a file of any kind that the wiki reads into sections of Markdown."""

import io
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.text import markdown
from engrain.text.markdown import Section
from engrain.wiki.files import as_text
from engrain.wiki.markup import escaped

PASSAGE_TOKENS = 900
MAX_CHARACTERS = 10_000_000

_BOILERPLATE = "script, style, noscript, template, nav, footer, aside, button, svg, iframe, [hidden], [role=navigation]"
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])[-\u00ad]\n(?=[a-z])")
_BULLET = re.compile(r"[-*•◦▪]\s+|\d{1,3}[.)]\s+")
# A line this much shorter than the longest ends its paragraph.
_SHORT_LINE = 0.6

# Without a handler, pypdf's remarks on damaged files go to standard error. The report says what matters.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


class Read(NamedTuple):
    sections: list[Section]
    problem: str | None = None


def is_readable(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _READERS


def read_document(name: str, data: bytes) -> Read:
    """Parses a file into sections. The first begins with the title and the front matter, as `name:: value` lines."""
    path = PurePosixPath(name)
    reader = _pdf if data.startswith(b"%PDF-") else _READERS.get(path.suffix.lower(), as_text)
    text = reader(data) if data else ""
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(f"It has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. Split it.")
    text = _TERMINAL_CODES.sub("", text.replace("\u00a0", " "))
    if not re.search(r"\w", text):
        raise InvalidInput("It is empty.")
    front = markdown.front_matter(text)
    lines = text.split("\n")
    body = "\n" * front.lines + "\n".join(lines[front.lines :])
    blocks = markdown.blocks(body)
    sections = markdown.sections(body, max_tokens=PASSAGE_TOKENS, parsed=blocks)
    titles = [block for block in blocks if block.kind == "heading" and block.depth == 1]
    titled = len(titles) == 1 and titles[0] is blocks[0]
    given = front.values.get("title")
    title = given if isinstance(given, str) and given.strip() else path.stem if is_readable(name) else path.name
    opening = [] if titled else [f"# {escaped(' '.join(title.split()))}"]
    written = "\n".join(f"    {line}" for line in lines[: front.lines])
    # A template's properties are blanks to fill in. As code they are searched, but no page quotes them.
    opening.append(written if front.problem or "{{" in written or "<%" in written else _property_lines(front.values))
    return Read(_with_opening(sections, "\n\n".join(filter(None, opening)), titled), front.problem)


def _with_opening(sections: list[Section], opening: str, titled: bool) -> list[Section]:
    if not opening:
        return sections
    if sections and (titled or not sections[0].heading):
        return [sections[0]._replace(text=f"{opening}\n\n{sections[0].text}", line=1), *sections[1:]]
    return [Section((), opening, 1, 1), *sections]


def _property_lines(values: Mapping[str, Any]) -> str:
    lines = ((name, ", ".join(_leaves(value))) for name, value in values.items() if name != "title")
    return "\n".join(" ".join(f"- {name}:: {value}".split()) for name, value in lines if value)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{name} {leaf}" for name, inner in value.items() for leaf in _leaves(inner))
    elif isinstance(value, list):
        yield from (leaf for inner in value for leaf in _leaves(inner))
    elif value.strip():
        yield value


def _plain(data: bytes) -> str:
    return _paragraphs(as_text(data))


def _paragraphs(text: str) -> str:
    """Converts plain text to Markdown, in which indents are not code and "#" starts no heading."""
    lines = [line.strip() for line in text.split("\n")]
    width = min(max(map(len, lines)), 100)
    shown = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if bullet := _BULLET.match(line):
            line = f"- {line[bullet.end() :]}" if not line[0].isdigit() else line
        ends = line and following[:1].isupper() and len(line) < _SHORT_LINE * width
        shown.append(re.sub(r"^(?:[#<>]|```|~~~|---)", r"\\\g<0>", line) + "\n" * bool(ends))
    return "\n".join(shown)


def _html(data: bytes) -> str:
    try:
        from bs4 import BeautifulSoup
        from bs4.dammit import EncodingDetector
        from markdownify import MarkdownConverter
    except ImportError as error:
        raise missing_extra("Reading HTML and PDF", "wiki") from error
    text = _decode_html(data, EncodingDetector.find_declared_encoding(data, is_html=True))
    try:
        # The tag keeps Beautiful Soup from warning that a short text looks like an address, or that XHTML is XML.
        soup = BeautifulSoup(f"<html>{text}", "html.parser")
        title = soup.title.extract().get_text(" ", strip=True) if soup.title else ""
        for tag in soup.select(_BOILERPLATE):
            tag.extract()
        body = soup.find("main") or soup
        converter = MarkdownConverter(heading_style="ATX", escape_misc=True, strip=["a", "img"], bullets="-")
        converted = str(converter.convert_soup(body)).strip()
    except (RecursionError, AssertionError, ValueError) as error:
        raise InvalidInput("Its HTML is too tangled to read. Save it as Markdown or text.") from error
    return f"# {escaped(title)}\n\n{converted}" if title and converted and not body.find("h1") else converted


def _decode_html(data: bytes, declared: str | None) -> str:
    """Decodes a page. Unicode is tried first, as a page that was saved again often declares an old encoding."""
    text = as_text(data)
    if declared and not declared.startswith("utf") and b"\0" not in data:
        try:
            data.decode()
        except UnicodeError:
            try:
                return data.decode("cp1252" if declared == "iso-8859-1" else declared, "replace")
            except (LookupError, UnicodeError):
                return text
    return text


def _pdf(data: bytes) -> str:
    try:
        from pypdf import PdfReader
    except ImportError as error:
        raise missing_extra("Reading HTML and PDF", "wiki") from error
    try:
        reader = PdfReader(io.BytesIO(data))
        locked = reader.is_encrypted and not reader.decrypt("")
        pages = [] if locked else [page.extract_text() for page in reader.pages]
    except Exception as error:  # A damaged file makes pypdf raise errors of every kind.
        raise InvalidInput("It is not a PDF, or it is damaged. Save it again.") from error
    if locked:
        raise InvalidInput("It is encrypted. Save a copy without its password.")
    if not any(page.strip() for page in pages):
        raise InvalidInput("It has no text; it may be a scan. Run it through OCR first.")
    texts = (_paragraphs(_BROKEN_WORD.sub("", page)) for page in pages)
    return "\n\n".join(f"## Page {number}\n\n{text}" for number, text in enumerate(texts, 1) if text.strip())


_READERS: Mapping[str, Callable[[bytes], str]] = {
    ".md": as_text,
    ".markdown": as_text,
    ".txt": _plain,
    ".text": _plain,
    ".html": _html,
    ".htm": _html,
    ".xhtml": _html,
    ".pdf": _pdf,
}
