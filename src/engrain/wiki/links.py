"""Reads a note's links, and resolves them by Obsidian's rules."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

from engrain.wiki.markup import caseless

WIKILINK = re.compile(r"(!?)\[\[([^\[\]\n|]*?)(?:\\?\|([^\[\]\n]*))?\]\]")

_BLOCKS = MarkdownIt("commonmark").disable(["inline", "reference", "html_block"])
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:.*\n)*?---[ \t]*$", re.MULTILINE)
_INERT = re.compile(r"\\[^|\n]|(?<!`)(`{1,4})(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
_COMMENT = re.compile(r"%%.*?%%|<!--(?:(?!<!--).)*?-->", re.DOTALL)
_MARKDOWN_LINK = re.compile(r"\[[^\[\]\n]*\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))(?:\s+\"[^\"\n]*\")?\s*\)")
_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_BLOCK_ID = re.compile(r"(?:^|\s)(\^[A-Za-z0-9-]+)[ \t]*$", re.MULTILINE)


class Link(NamedTuple):
    target: str
    line: int


@dataclass(slots=True)
class Note:
    path: str
    links: list[Link] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)
    """Its headings and block ids, as `anchor` gives them."""
    prose: str = ""
    """What is left of its paragraphs without code and links."""


def read_note(path: str, text: str) -> Note:
    note = Note(path)
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    lines = ["" for _ in range(text.count("\n") + 1)]
    headings = set()
    tokens = _BLOCKS.parse(_blank(front) + text[len(front) :])
    for before, token in pairwise(tokens):
        if token.type == "inline" and token.map:
            shown = _INERT.sub(lambda found: _blank(found[0], " "), token.content).split("\n")
            lines[token.map[0] : token.map[0] + len(shown)] = shown
            if before.type == "heading_open":
                note.anchors.add(anchor(token.content))
                headings.add(token.map[0])
    body = _COMMENT.sub(lambda found: _blank(found[0]), "\n".join(lines))
    note.anchors.update(anchor(id) for id in _BLOCK_ID.findall(body))
    for number, line in (*enumerate(front.split("\n"), 1), *enumerate(body.split("\n"), 1)):
        note.links += [Link(target, number) for target in _targets(line)]
    prose = "\n".join(line for number, line in enumerate(body.split("\n")) if number not in headings)
    note.prose = _MARKDOWN_LINK.sub(".", WIKILINK.sub(".", prose))
    return note


def anchor(heading: str) -> str:
    """Returns a heading without case, signs and spaces, so that both Obsidian's and GitHub's links match it."""
    return "^" * heading.startswith("^") + re.sub(r"[\W_]+", "", caseless(heading))


class Resolver:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = {caseless(path): path for path in paths}
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(self._paths, key=lambda path: (path.count("/"), path)):
            self._by_name[posixpath.basename(path)].append(path)

    def resolve(self, target: str, origin: str) -> str | None:
        """Returns the file that a link in `origin` leads to: beside it, from the root, or by the end of its path."""
        if not target:
            return origin
        folder, target = posixpath.dirname(caseless(origin)), caseless(target)
        for name in (f"{target}.md", target):
            nearby = (posixpath.normpath(posixpath.join(folder, name)), name.lstrip("/"))
            anywhere = (path for path in self._by_name.get(posixpath.basename(name), ()) if path.endswith(f"/{name}"))
            if path := next((path for path in nearby if path in self._paths), None) or next(anywhere, None):
                return self._paths[path]
        return None


def _targets(line: str) -> Iterator[str]:
    yield from (target for found in WIKILINK.finditer(line) if (target := found[2].strip()))
    for found in _MARKDOWN_LINK.finditer(WIKILINK.sub(" ", line)):
        if not _ELSEWHERE.match(target := found[1] or found[2]):
            yield unquote(target)


def _blank(text: str, filler: str = "") -> str:
    """Returns `filler` with as many line ends as the text, so that line numbers stay right."""
    return filler + "\n" * text.count("\n")
