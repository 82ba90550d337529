"""Reads passages as the statements that a page may quote: sentences, list items, table rows and properties."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from markdown_it import MarkdownIt

from engrain.store.protocol import Row
from engrain.text import markdown
from engrain.text.english import documents as english
from engrain.text.passages import sentences
from engrain.text.terms import is_unspaced, terms, words
from engrain.wiki.links import WIKILINK

_INLINE = MarkdownIt("commonmark").enable("strikethrough")
_MARKED_UP = re.compile(r"[*_`\[<&\\~]")
_HTML_TAG = re.compile(r"<!--|</?(?:a|b|i|u|s|p|em|strong|span|div|br|img|su[bp]|kbd|mark|small|code|font)\b", re.I)
# Comments, check boxes, call-outs, footnote marks, block ids and highlights.
_OBSIDIAN = re.compile(
    r"%%.*?%%|^\[[ xX]\] |^\[![\w-]+\][+-]?.*|\[\^[^\]\s]{1,200}\]:?| \^[A-Za-z0-9-]+$|==(?=\w)|(?<=\w)=="
)
_PROPERTY = re.compile(r"([^\W\d][\w -]{0,40}):: (.+)")
_CODE = re.compile(r"`[^`]*`")
_ATTACHMENT = re.compile(r"\.(?!md$)[a-z][a-z0-9]{1,5}$")
_ADDRESS = re.compile(r"\b\w+://\S+")
_SENTENCE_END = re.compile(r"[.!。！।][\"'”’)\]]*$")
_PAGE_NUMBER = re.compile(r"Page \d+|Pages \d+–\d+")
_SECTION_NUMBER = re.compile(
    r"^(?:(?:Chapter|Appendix|Section|Part) \w{1,4}[.:]?|(?:\d{1,2}|[A-Z](?=\.))(?:\.\d{1,2}){0,4}\.?) +"
)
# Formulas, markup, dumps and the leaders of a table of contents.
_NOT_PROSE = re.compile(r"[=<>{}\\^|]|^[/$~]\D|^\.+$|^[\da-f]{2}$")
_FORMULA = re.compile(r"[{}\\^]|\w=|\*\w")
_CONTENTS = re.compile(r"\w{1,2}\.\d{1,2}\.? [A-Z][^.]{0,100}\.\d{1,2}\.? [A-Z]")
_NOT_A_STATEMENT = 0.1
_LONGEST = 600
_LONGEST_JOINED = 300
_LONGEST_TITLE = 150


@dataclass(eq=False, kw_only=True)
class Statement:
    text: str
    """Plain, but for code between backticks."""
    passage: Row
    heading: tuple[str, ...]
    form: Literal["sentence", "fragment", "property"]
    opens: bool = False
    """Whether it is the first of its paragraph."""
    links: tuple[str, ...] = ()
    """The titles of the notes that it links to."""
    in_notice: bool = False
    """Whether it is part of a notice of copyright or licence."""

    @property
    def source(self) -> str:
        return str(self.passage.record.metadata["path"])

    @cached_property
    def prose(self) -> str:
        """The text with its code and addresses masked, at the same length."""
        return _ADDRESS.sub(_masked, _CODE.sub(_masked, self.text))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def is_apparatus(self) -> bool:
        """Whether it is in a legal notice or a list of contents or references, or has more signs than words."""
        signs = sum(len(token) for token in self.prose.split() if _NOT_PROSE.search(token))
        if self.in_notice or signs > len(self.text) / 4 or _CONTENTS.match(self.text):
            return True
        headings = [without_number(heading).casefold() for heading in self.heading]
        # An index is headed by single letters.
        listed = any(each in english.APPARATUS or (len(each) == 1 and each.isascii()) for each in headings[1:][-1:])
        return listed or any(map(english.LEGAL_HEADING.search, headings))

    @cached_property
    def quality(self) -> float:
        """How well it reads alone, from 0 to 1."""
        if self.form != "property" and self.is_apparatus:
            return _NOT_A_STATEMENT
        if self.form != "sentence":
            return 0.25 if self.form == "property" else 0.15
        said = words(self.prose)
        length = sum(len(word) / 2 if is_unspaced(word) else 1 for word in said)
        faults = (
            (0.35, _needs_previous(self.text)),
            (0.6, bool(english.POINTING.intersection(said))),
            (0.5, self.prose.count("·") > len(self.text) / 3),
            (0.4, bool(_FORMULA.search(self.prose))),
            (0.7, length > 45),
            (0.5, self.text[0].islower()),
        )
        quality = min(1.0, length / 10)
        for factor, found in faults:
            quality *= factor if found else 1
        return quality


@dataclass(frozen=True, slots=True)
class Text:
    """A source's title and statements."""

    name: str
    title: str
    statements: Sequence[Statement]


def read_source(name: str, passages: Sequence[Row]) -> Text:
    return Text(name, title_of(name, passages), [each for row in passages for each in statements_in(row)])


def title_of(name: str, passages: Sequence[Row]) -> str:
    blocks = markdown.blocks(passages[0].record.text) if passages and passages[0].record.metadata["line"] < 9 else ()
    heading = next((block.content for block in blocks if block.kind == "heading" and block.depth == 1), "")
    return (plain(heading) or posixpath.splitext(posixpath.basename(name))[0])[:_LONGEST_TITLE]


def heading_of(passage: Row) -> tuple[str, ...]:
    return tuple(filter(None, map(plain, passage.record.metadata["heading"].split(" > "))))


def is_page_number(heading: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(heading))


def without_number(heading: str) -> str:
    return _SECTION_NUMBER.sub("", heading)


def plain(text: str) -> str:
    return _unlinked(_without_markup(text))[0]


def statements_in(passage: Row) -> Iterator[Statement]:
    heading, text = tuple(each for each in heading_of(passage) if not is_page_number(each)), passage.record.text
    text = re.sub(r"(?s)(?<!\S)%%.*?%%", "", text) if "%%" in text else text
    blocks = markdown.blocks(text)
    # A licence lists its conditions between its line of copyright and its disclaimer.
    legal = [block.line for block in blocks if block.kind == "paragraph" and english.LEGAL_NOTICE.search(block.content)]
    for block in blocks:
        if block.kind == "table":
            for row in text.split("\n")[block.line + 1 : block.end_line]:
                cells = (plain(cell) for cell in re.split(r"(?<!\\)\|", row.strip("> ")))
                if 0 < len(shown := " — ".join(filter(None, cells))) <= _LONGEST:
                    yield Statement(text=shown, passage=passage, heading=heading, form="fragment")
        elif block.kind == "paragraph":
            in_notice = block.line in legal or (bool(block.depth and legal) and legal[0] < block.line < legal[-1])
            for statement in _in_paragraph(block, passage, heading):
                statement.in_notice = in_notice
                yield statement


def _in_paragraph(block: markdown.Block, passage: Row, heading: tuple[str, ...]) -> Iterator[Statement]:
    content = _without_markup(block.content)
    if found := _PROPERTY.fullmatch(content):
        value, links = _unlinked(found[2])
        if found[1].casefold() not in english.CLERICAL and not _ADDRESS.match(value) and len(value) <= _LONGEST:
            text = f"{found[1][0].upper()}{found[1][1:]}: {value}"
            yield Statement(text=text, passage=passage, heading=(), form="property", links=links)
        return
    for place, sentence in enumerate(_sentences(content)):
        text, links = _unlinked(sentence)
        if len(text) > _LONGEST:
            text = f"{text[:_LONGEST].rsplit(' ', 1)[0]} …"
        if not place and heading and _lacks_subject(text):
            text = f"{heading[-1]}: {text}"
        if terms(text):
            whole = _SENTENCE_END.search(text) or (len(text) > 50 and text[-1] not in ":?：？")
            form: Literal["sentence", "fragment"] = "sentence" if whole else "fragment"
            yield Statement(text=text, passage=passage, heading=heading, form=form, opens=not place, links=links)


def _sentences(text: str) -> list[str]:
    """Splits text into sentences, but not inside code, a link, brackets or quotes, nor before one that refers back."""
    spans: list[tuple[int, int]] = []
    for start, end in sentences(text):
        before, length = (text[spans[-1][0] : spans[-1][1]], end - spans[-1][0]) if spans else ("", 0)
        leans = length <= _LONGEST_JOINED and _needs_previous(text[start:end]) and text[end - 1] != ":"
        if spans and (leans or (length <= _LONGEST and (_has_unclosed_pair(before) or text[start].islower()))):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    return [text[start:end] for start, end in spans]


def _has_unclosed_pair(text: str) -> bool:
    unpaired = (text.count(opening) > text.count(closing) for opening, closing in ("()", "[]", "“”"))
    return bool(text.count("`") % 2 or text.count('"') % 2 or any(unpaired))


def _needs_previous(sentence: str) -> bool:
    """Returns whether the sentence opens with a word that refers back, such as "it" or "however"."""
    first = re.findall(r"[^\W\d]+|`", sentence[:24].casefold())[:2]
    if len(first) == 2 and first[0] == "this" and first[1] in english.KINDS_OF_DOCUMENT:
        return False
    return bool(first) and (first[0] in english.LEANING or tuple(first) in english.LEANING_PAIRS)


def _lacks_subject(sentence: str) -> bool:
    """Returns whether it opens with a verb whose subject is the heading, as in "Counts the records." """
    found = re.match(r"([A-Z][a-z]+[^s]s) (\w+)", sentence)
    return bool(found and not _needs_previous(sentence) and found[2] in english.OPENING_AN_OBJECT)


def _without_markup(text: str) -> str:
    text = _OBSIDIAN.sub("", text)
    if _MARKED_UP.search(text):
        parts = []
        for token in _INLINE.parseInline(text)[0].children or ():
            if token.type == "code_inline":
                parts.append(f"`{token.content.replace('`', 'ˋ')}`")
            elif token.type.endswith("break") or token.content.startswith("<br"):
                parts.append(" ")
            elif token.type == "text" or (token.type == "html_inline" and not _HTML_TAG.match(token.content)):
                parts.append(token.content)
        text = "".join(parts)
    return " ".join(text.split())


def _unlinked(text: str) -> tuple[str, tuple[str, ...]]:
    """Returns the text as Obsidian shows it, without what it embeds, and the titles that it links to."""
    links = []

    def label(found: re.Match[str]) -> str:
        name = found[2].partition("#")[0].strip()
        if found[1] or text.count("`", 0, found.start()) % 2:
            return "" if found[1] else found[0]
        title = posixpath.basename(name).removesuffix(".md")
        if title and not _ATTACHMENT.search(title):
            links.append(title)
        return found[3] or title or found[2].lstrip("#")

    return " ".join(WIKILINK.sub(label, text).split()), tuple(links)


def _masked(found: re.Match[str]) -> str:
    return "·" * len(found[0])
