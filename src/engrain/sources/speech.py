"""Separates what was said from what a host program put around it."""

import re
from collections.abc import Iterable

from engrain.sources.fields import keyword
from engrain.sources.items import mapping, sequence, string

_TEXT_BLOCKS = ("text", "inputtext", "outputtext")


def texts(content: object) -> list[str]:
    """The text blocks of a message. Reasoning, tool calls, their results and images are not among them."""
    if isinstance(content, str):
        return [content]
    blocks = map(mapping, sequence(content))
    return [string(block.get("text")) for block in blocks if keyword(block.get("type")) in _TEXT_BLOCKS]


def joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, (part.strip() for part in parts)))


class Wrappers:
    """Tags in which a host injects text. One in the middle of a sentence is being talked about, and is kept."""

    def __init__(self, names: str) -> None:
        self._opening = re.compile(
            rf"(?:^|(?<=>))[ \t]*<({'|'.join(names.split())})(?: [^<>\n]{{0,500}})?>", re.MULTILINE
        )

    def removed(self, text: str) -> str:
        kept: list[str] = []
        unclosed: set[str] = set()
        start = 0
        found = self._opening.search(text)
        while found:
            closing = f"</{found[1]}>"
            end = -1 if closing in unclosed else text.find(closing, found.end())
            if end < 0:
                unclosed.add(closing)
            else:
                kept.append(text[start : found.start()])
                start = end + len(closing)
            found = self._opening.search(text, max(start, found.end()))
        return "".join([*kept, text[start:]]).strip()
