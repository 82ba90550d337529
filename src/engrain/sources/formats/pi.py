"""The transcripts of pi, and of OpenClaw, which is built on it: a header, then one event a line."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Skipped, Unreadable, origin, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, texts, tool_use, why_no_text
from engrain.text.loose_json import mapping

NAME = "pi/openclaw"

_INJECTED = Wrappers("relevant-memories skill active_memory_plugin")
_INTERNAL = ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
_MARK = "⟦openclaw:ctx⟧"
_TRAILING_CONTEXT = re.compile(f"^Context: {_MARK}$", re.MULTILINE)
# The heading of a channel's details, as earlier releases wrote it.
_UNTRUSTED = re.compile(r"[^(]{1,120}\(untrusted[^)]{0,40}\):")
_TIME_STAMP = re.compile(r"\A\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] *")
_REPLY_TAG = re.compile(r"\[\[ {0,4}reply_to[^\]\n]{0,200}\]\]")
# How the prompts begin that OpenClaw sends by itself, in the user's role.
_OWN_PROMPTS = (
    "[OpenClaw ", "[Subagent Context]", "[Subagent Task]", "[cron:", "[Inter-session message]", "[System Message]",
    "Read HEARTBEAT.md if it exists", "A new session was started via /new", "Pre-compaction memory flush",
)  # fmt: skip
_SILENCE = ("NO_REPLY", "HEARTBEAT_OK")


def recognises(value: dict[str, Any]) -> bool:
    if value.get("type") == "session":
        return "id" in value and ("cwd" in value or "version" in value)
    return value.get("type") == "message" and "parentId" in value and "role" in mapping(value.get("message"))


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    header: dict[str, Any] = {}
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
        elif (event := mapping(entry.value)).get("type") == "session":
            header = event
            yield Skipped.HEADING
        else:
            yield from items_of(event, header, entry.place)


def items_of(event: dict[str, Any], header: dict[str, Any], place: str) -> Iterator[Item]:
    message = mapping(event.get("message"))
    text = _text(message) if keyword(event.get("type")) == "message" else Skipped.PROGRAM
    fields = {
        "role": message.get("role"),
        "content": text,
        "name": string(mapping(message.get("__openclaw")).get("senderName")),
        "id": event.get("id"),
        "session": header.get("id"),
        "at": event.get("timestamp") or message.get("timestamp"),
        "metadata": origin(NAME, cwd=header.get("cwd")),
    }
    yield text if isinstance(text, Skipped) else Said(place, fields)
    yield from tool_use(place, _tool_blocks(message), fields)


def _tool_blocks(message: dict[str, Any]) -> object:
    if message.get("role") == "toolResult":
        return [message | {"type": "tool_result"}]
    if message.get("role") == "bashExecution" and not message.get("excludeFromContext"):  # The user ran it.
        call = {"type": "toolCall", "name": "bash", "arguments": {"command": message.get("command")}}
        return [call, message | {"type": "tool_result"}]
    return message.get("content") if message.get("role") == "assistant" else None


def _text(message: dict[str, Any]) -> str | Skipped:
    content, role = message.get("content"), message.get("role")
    if role not in ("user", "assistant"):
        return Skipped.TOOLS if role in ("toolResult", "bashExecution") else Skipped.PROGRAM
    if mapping(message.get("provenance")).get("kind") not in (None, "external_user"):
        return Skipped.PROGRAM
    text = joined(texts(content))
    text = _typed(text) if role == "user" else _REPLY_TAG.sub("", text).strip()
    if text in _SILENCE or (role == "user" and text.startswith(_OWN_PROMPTS)):
        return Skipped.PROGRAM
    return text or why_no_text(content)


def _typed(prompt: str) -> str:
    """Returns the prompt without the time, the sender's details and the quoted history that OpenClaw adds to it."""
    first, *fenced = prompt.split(_INTERNAL[0])
    text = first + "".join(part.partition(_INTERNAL[1])[2] for part in fenced)
    text = _TRAILING_CONTEXT.split(_INJECTED.removed(text), 1)[0]
    kept = []
    lines = iter(text.split("\n"))
    for line in lines:
        if not (line.rstrip().endswith(_MARK) or _UNTRUSTED.fullmatch(line)):
            kept.append(line)
        elif opening := next(lines, ""):
            # Fenced JSON follows the heading, or else lines up to a blank one.
            closing = "```" if opening == "```json" else ""
            next((inner for inner in lines if inner == closing), None)
    return _TIME_STAMP.sub("", "\n".join(kept).strip())
