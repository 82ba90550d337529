"""Telegram Desktop's export as HTML, which is its default: pages of a thousand messages, each a `div` of classes."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from engrain.decoding import MAX_LINE, lines
from engrain.sources.files.open import File
from engrain.sources.formats.items import Item, Reading, Said, Skipped, Unreadable, origin
from engrain.sources.formats.telegram import NAME, NOBODY

# Telegram writes every tag within one line and escapes all text, so its pages need no general parser.
_TAG = re.compile(r"<(/?)(\w++)([^<>]*+)>")
_ATTRIBUTE = re.compile(r'\s(\w{1,20})="([^"]*+)"')
_SIGNS = ('<div class="history">', '<div class="message ')


@dataclass(slots=True)
class _Message:
    line: int
    id: str
    classes: list[str]
    at: str | None = None
    has_media: bool = False
    is_forwarded: bool = False
    words: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The pieces of its "text", its "sender" and, if it was forwarded, its "author"."""

    def joined(self, part: str) -> str:
        return html.unescape("".join(self.words[part])).strip()


def recognise(file: File) -> Reading | None:
    is_page = file.head.startswith("<") and all(sign in file.head for sign in _SIGNS)
    return Reading(NAME, partial(_read, file), in_order=True) if is_page else None


def _read(file: File) -> Iterator[Item]:
    title, sender, author = "", NOBODY, ""
    for message, is_whole in _messages(file):
        if "page_header" in message.classes:
            title = message.joined("text")
            continue
        # Messages in a row by one sender name them only once.
        sender = message.joined("sender") or sender
        author = (message.joined("author") or author or NOBODY) if message.is_forwarded else ""
        place = f"line {message.line}"
        if not is_whole:
            yield Unreadable(place, "It is cut off. Export the chat again.")
        elif "service" in message.classes:
            yield Skipped.NOTICE
        elif text := message.joined("text"):
            metadata = origin(NAME, title=title, forwarded_by=author and sender)
            fields = {"role": "user", "name": author or sender, "content": text, "id": message.id, "at": message.at}
            yield Said(place, fields | {"session": title, "metadata": metadata})
        else:
            yield Skipped.MEDIA if message.has_media else Skipped.EMPTY


def _messages(file: File) -> Iterator[tuple[_Message, bool]]:
    """Yields each message, and the page's header, with whether it is whole."""
    message: _Message | None = None
    parts: list[str] = []  # For each open `div` or `span` of the message, the part that its text belongs to.
    link, size = "", 0
    for number, line in enumerate(lines(file.text()), 1):
        pieces = _TAG.split(line)
        for start in range(0, len(pieces), 4):
            if message and size < MAX_LINE:
                message.words[parts[-1]].append(pieces[start])
                size += len(pieces[start])
            closing, tag, given = pieces[start + 1 : start + 4] or ("", "", "")
            attributes = dict(_ATTRIBUTE.findall(given))
            classes = attributes.get("class", "").split()
            if tag == "div" and classes[:1] in (["message"], ["page_header"]):
                if message:
                    yield message, False
                message = _Message(number, attributes.get("id", "").removeprefix("message"), classes)
                parts, size = [""], 0
            elif not message:
                continue
            elif tag in ("div", "span") and not closing:
                parts.append(_part_for(message, classes, attributes, parts[-1]))
            elif tag in ("div", "span"):
                parts.pop()
                if not parts:
                    yield message, True
                    message = None
            elif tag == "br":
                message.words[parts[-1]].append("\n")
            elif tag == "a" and parts[-1] == "text":
                if closing and link.startswith("http") and not _shows(message.words["text"][-1], link):
                    message.words["text"].append(f" ({link})")
                link = attributes.get("href", "")
    if message:
        yield message, False


def _part_for(message: _Message, classes: list[str], attributes: dict[str, str], outer: str) -> str:
    if "date" in classes:
        message.at = message.at or attributes.get("title")
        return ""
    if "forwarded" in classes:
        message.is_forwarded = True
    if "from_name" in classes:
        return "author" if message.is_forwarded else "sender"
    message.has_media |= "media_wrap" in classes
    return "text" if "text" in classes else outer


def _shows(words: str, link: str) -> bool:
    """Returns whether a link's words are its address, or a name that it only leads to."""
    return words.startswith("@") or words.strip() in link
