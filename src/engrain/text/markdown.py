"""Reads the structure of Markdown: front matter, headings, blocks, and sections that know their lines."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from engrain.text.token_count import estimate_tokens

MAX_FRONT_MATTER = 64_000
"""In characters."""

_FRONT_MATTER = re.compile(r"\ufeff?---[ \t]*\n(?!\s*\n)(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
# A template's "{{date}}" would be a mapping within a mapping.
_PLACEHOLDER = re.compile(r"\{\{([\w:./-][\w:./ -]{0,60})\}\}")
_LINE_END = re.compile(r"\r\n?")
_LEAVES = {"heading_open", "paragraph_open", "fence", "code_block", "table_open", "html_block", "hr"}
_WHOLE = ("fence", "code_block", "table")
_TINY_TOKENS = 16
# Code, a table or a line of this many times the budget is cut after all, as no reader could take it whole.
_OVERSIZE = 16


class FrontMatter(NamedTuple):
    values: dict[str, Any]
    """Texts, and lists and mappings of them. Numbers and dates stay as they are spelled."""
    lines: int = 0
    """How many lines it takes, with its fences."""
    problem: str | None = None


class Block(NamedTuple):
    """A heading, a paragraph, a table or some code. Lines count from one, and include the last."""

    kind: str
    """One of heading, paragraph, fence, code_block, table, html_block, hr and front_matter."""
    line: int
    end_line: int
    heading: tuple[str, ...]
    """The headings above it, outermost first. A heading's ends with itself."""
    content: str = ""
    """Without its markers: no "#", bullet or fence."""
    depth: int = 0
    """How many list items it is inside; for a heading, its level."""
    markup: str = ""
    """The marker of the list item that it opens, such as "-" or "."; for a fence, its language."""


class Section(NamedTuple):
    heading: tuple[str, ...]
    text: str
    """Its lines as they are written, its heading among them."""
    line: int
    end_line: int


def front_matter(text: str) -> FrontMatter:
    """Returns the YAML between `---` lines at the very top.

    If it is faulty, there are no values and `problem` says why.
    """
    if not (found := _FRONT_MATTER.match(_with_line_feeds(text))):
        return FrontMatter({})
    lines = found[0].count("\n") + 1
    try:
        return FrontMatter(_mapping(found[1]), lines)
    except (yaml.YAMLError, ValueError) as error:
        reason = getattr(error, "problem", None) or str(error).partition("\n")[0]
        return FrontMatter({}, lines, f"Its front matter is not valid YAML ({reason}), so it was read as text.")


def blocks(text: str) -> list[Block]:
    """Returns the text's blocks in order. Those inside lists and quotations are given too."""
    # Pasted text often has a no-break space after its bullet.
    text = _with_line_feeds(text).replace("\xa0", " ")
    found: list[Block] = []
    if top := _FRONT_MATTER.match(text):
        found.append(Block("front_matter", 1, top[0].count("\n") + 1, (), top[1]))
        text = "\n" * top[0].count("\n") + text[top.end() :]
    return found + list(_blocks(_parser().parse(text.removeprefix("\ufeff")), text.split("\n")))


def sections(text: str, *, max_tokens: int, parsed: Sequence[Block] | None = None) -> list[Section]:
    """Cuts by heading, and a long section between its blocks. Every line that is not blank is in one section.

    Code and tables stay whole though they pass `max_tokens`, unless they are many times as long. A heading with next
    to nothing under it joins its first subsection. `parsed` spares a caller that has the `blocks` a second parse.
    """
    lines = _with_line_feeds(text).removeprefix("\ufeff").split("\n")
    cuts: list[tuple[int, tuple[str, ...]]] = []
    tokens, has_body = 0, False
    for line, block, size in _units(lines, blocks(text) if parsed is None else parsed, max_tokens):
        opens = block.kind == "heading" and line == block.line
        above = cuts[-1][1] if cuts else ()
        joins = len(block.heading) > len(above) and block.heading[: len(above)] == above and tokens < _TINY_TOKENS
        if not cuts or (opens and not joins) or (has_body and tokens + size > max_tokens):
            cuts.append((line, block.heading))
            tokens, has_body = 0, False
        elif opens:
            cuts[-1], has_body = (cuts[-1][0], block.heading), False
        tokens, has_body = tokens + size, has_body or not opens
    ends = [line - 1 for line, _ in cuts[1:]] + [len(lines)]
    found = (_section(lines, heading, line, end) for (line, heading), end in zip(cuts, ends, strict=False))
    return [part for section in found if section for part in _within_reason(section, max_tokens)]


def without_markup(text: str) -> str:
    """Returns the text as it reads once rendered: no signs of headings, emphasis or code, and no links' addresses."""
    lines, marker = [], ""
    for token in _inline_parser().parse(text):
        if token.type == "list_item_open":
            marker = f"{token.info}{token.markup} " if token.info else "• "
        elif token.type == "inline":
            parts = ("\n" if part.type.endswith("break") else part.content for part in token.children or ())
            lines.append(marker + "".join(parts))
            marker = ""
        elif token.content:
            lines.append(token.content.rstrip("\n"))
    return "\n".join(lines) or text


@cache
def _inline_parser() -> MarkdownIt:
    return MarkdownIt("commonmark")


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def _with_line_feeds(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def _mapping(source: str) -> dict[str, Any]:
    if len(source) > MAX_FRONT_MATTER:
        raise ValueError(f"it is longer than {MAX_FRONT_MATTER:,} characters")
    source = _PLACEHOLDER.sub(r"\1", source)
    # This loader makes only texts, lists and mappings. Aliases and depth could still make a little text very large.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = 0
    for event in yaml.parse(source, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or depth > 20:
            raise ValueError("it has aliases, or nests more than 20 deep")
    values = yaml.load(source, loader) or {}
    if not isinstance(values, dict):
        raise ValueError("it is not a list of names and values")
    return values


def _blocks(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[Block]:
    above: list[tuple[int, str]] = []
    heading: tuple[str, ...] = ()
    depth, marker = 0, ""
    for index, token in enumerate(tokens):
        if token.type.startswith("list_item"):
            depth, marker = depth + token.nesting, token.markup if token.nesting > 0 else ""
        if token.type not in _LEAVES or not token.map:
            continue
        kind, line, end = token.type.removesuffix("_open"), token.map[0] + 1, token.map[1]
        content = tokens[index + 1].content if kind in ("heading", "paragraph") else token.content
        if kind == "table":
            content = "\n".join(lines[line - 1 : end])
        if kind == "heading" and not token.level:
            level = int(token.tag[1])
            above = [*(one for one in above if one[0] < level), (level, " ".join(content.split())[:200])]
            heading = tuple(title for _, title in above)
            yield Block(kind, line, end, heading, content, level)
        else:
            markup = token.info.strip() if kind == "fence" else marker
            yield Block("paragraph" if kind == "heading" else kind, line, end, heading, content, depth, markup)
        marker = ""


def _units(lines: Sequence[str], found: Sequence[Block], max_tokens: int) -> Iterator[tuple[int, Block, int]]:
    """Yields the lines at which a section may begin, each with its block and the tokens up to the next."""
    if not found or found[0].line > 1:
        found = [Block("paragraph", 1, 1, ()), *found]
    ends = [block.line - 1 for block in found[1:]] + [len(lines)]
    for block, end in zip(found, ends, strict=True):
        sizes = [estimate_tokens(line) + 1 if line else 0 for line in lines[block.line - 1 : end]]
        if sum(sizes) <= max_tokens * (_OVERSIZE if block.kind in _WHOLE else 1):
            yield block.line, block, sum(sizes)
        else:
            yield from ((line, block, size) for line, size in enumerate(sizes, block.line) if size)


def _section(lines: Sequence[str], heading: tuple[str, ...], line: int, end: int) -> Section | None:
    while line <= end and not lines[line - 1].strip():
        line += 1
    while line <= end and not lines[end - 1].strip():
        end -= 1
    return Section(heading, "\n".join(lines[line - 1 : end]), line, end) if line <= end else None


def _within_reason(section: Section, max_tokens: int) -> Iterator[Section]:
    """Yields a section, in parts if it is too long. Only a single line can be this long. Its parts all cite it."""
    text, size = section.text, 4 * max_tokens
    if len(text) <= size * (_OVERSIZE + 2):
        yield section
        return
    start, line = 0, section.line
    while start < len(text):
        space = text.rfind(" ", start + size // 2, start + size) if start + size < len(text) else -1
        part = text[start : space + 1 if space > 0 else start + size]
        if part.strip():
            yield Section(section.heading, part, line, line + part.count("\n"))
        start, line = start + len(part), line + part.count("\n")
