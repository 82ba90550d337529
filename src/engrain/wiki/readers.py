"""Turns a file of any kind that the wiki reads into sections of Markdown."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from engrain.errors import InvalidInput
from engrain.text import markdown
from engrain.text.markdown import Section
from engrain.wiki.files import as_text
from engrain.wiki.html import read_html
from engrain.wiki.markup import escaped
from engrain.wiki.pdf import read_pdf

PASSAGE_TOKENS = 900
MAX_CHARACTERS = 10_000_000

_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m")
_BULLET = re.compile(r"[-*•◦▪]\s+|\d{1,3}[.)]\s+")
# A line this much shorter than the longest ends its paragraph.
_SHORT_LINE = 0.6


class Read(NamedTuple):
    sections: list[Section]
    problem: str | None = None
    guesses: tuple[str, ...] = ()


def is_readable(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in (*_READERS, ".pdf")


def read_document(name: str, data: bytes) -> Read:
    """Parses a file into sections. The first begins with the title and the front matter, as `name:: value` lines."""
    suffix = PurePosixPath(name).suffix.lower()
    if data.startswith(b"%PDF-") or (data and suffix == ".pdf"):
        return _read_by_page(name, data)
    guesses: list[str] = []
    text = _READERS.get(suffix, str)(as_text(data, guesses.append)) if data else ""
    return _read_markdown(name, text)._replace(guesses=tuple(guesses))


def _read_by_page(name: str, data: bytes) -> Read:
    """Reads a PDF. The last of each section's headings names the pages that it is on."""
    blocks, problem = read_pdf(data)
    texts = [block.markdown() for block in blocks]
    starts = list(accumulate((text.count("\n") + 2 for text in texts[:-1]), initial=1))
    sections = []
    for section in _read_markdown(name, "\n\n".join(texts)).sections:
        first, last = (blocks[bisect(starts, line) - 1].page for line in (section.line, section.end_line))
        pages = f"Page {first}" if first == last else f"Pages {first}–{last}"
        sections.append(section._replace(heading=(*section.heading, pages)))
    return Read(sections, problem)


def _read_markdown(name: str, text: str) -> Read:
    path = PurePosixPath(name)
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


def _plain(text: str) -> str:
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


_READERS: Mapping[str, Callable[[str], str]] = {
    ".md": str,
    ".markdown": str,
    ".txt": _plain,
    ".text": _plain,
    ".html": read_html,
    ".htm": read_html,
    ".xhtml": read_html,
}
