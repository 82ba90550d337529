"""What the readers of chat transcripts share: finding the live branch, and what was really said."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Skipped, Used, sequence, string
from engrain.text.loose_json import mapping

_TEXT_BLOCKS = ("text", "inputtext", "outputtext", "voicenote")
_TOOL_BLOCKS = (
    "tool_use", "tool_call", "toolCall", "function_call", "custom_tool_call", "local_shell_call",
    "tool_result", "function_call_output", "custom_tool_call_output",
)  # fmt: skip
_MEDIA_BLOCKS = ("image", "inputimage", "localimage", "document", "audio")


def texts(content: object) -> list[str]:
    """Returns the text blocks of a message. Reasoning, tool calls, their results and images are not among them."""
    if isinstance(content, str):
        return [content]
    blocks = ({"type": "text", "text": one} if isinstance(one, str) else mapping(one) for one in sequence(content))
    return [string(block.get("text")) for block in blocks if keyword(block.get("type")) in _TEXT_BLOCKS]


def tool_use(place: str, blocks: object, fields: Mapping[str, Any], *, delegated: bool = False) -> Iterator[Used]:
    """Yields the tool calls and results among the blocks, with the `session`, `at` and `metadata` of those fields."""
    if found := [block for block in map(mapping, sequence(blocks)) if block.get("type") in _TOOL_BLOCKS]:
        about = {name: fields.get(name) for name in ("session", "at", "metadata")}
        yield Used(place, {"role": "assistant", "content": found} | about, delegated)


def why_no_text(content: object) -> Skipped:
    """Returns the reason that nothing of a message is kept."""
    if joined(texts(content)):
        return Skipped.PROGRAM
    kinds = {keyword(mapping(block).get("type")) for block in sequence(content)}.difference(_TEXT_BLOCKS)
    if not kinds:
        return Skipped.EMPTY
    return Skipped.MEDIA if kinds.issubset(_MEDIA_BLOCKS) else Skipped.TOOLS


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


def live_branch(parents: Mapping[str, str], times: Mapping[str, float], tip: str) -> list[str]:
    """Returns the ids from the root to `tip`, or to the newest leaf if there is no such node."""
    if tip not in parents:
        inner = set(parents.values())
        leaves = [node for node in parents if node not in inner] or list(parents)
        if not leaves:
            return []
        tip = max(reversed(leaves), key=lambda leaf: times.get(leaf, 0))
    branch: dict[str, None] = {}
    while tip in parents and tip not in branch:
        branch[tip] = None
        tip = parents[tip]
    return list(reversed(branch))
