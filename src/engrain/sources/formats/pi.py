"""The transcripts of pi, and of OpenClaw, which is built on it: a header, then one event a line."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Unreadable, mapping, origin, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, texts

NAME = "pi/openclaw"

_INJECTED = Wrappers("relevant-memories skill")
# OpenClaw puts a channel's details before the user's words.
_CHANNEL_DETAILS = re.compile(r"\A(?:\s*[^\n(]{1,80}\(untrusted[^\n)]{0,40}\):\n```json\n.*?\n```)+", re.DOTALL)
_HEARTBEAT = "Read HEARTBEAT.md if it exists"
_SILENCE = ("NO_REPLY", "HEARTBEAT_OK")
_NOT_A_PERSON = ("inter_session", "internal_system")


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
        else:
            yield from said(event, header, entry.place)


def said(event: dict[str, Any], header: dict[str, Any], place: str) -> Iterator[Said]:
    message = mapping(event.get("message"))
    if keyword(event.get("type")) == "message" and (text := _text(message)):
        fields = {
            "role": message["role"],
            "content": text,
            "id": event.get("id"),
            "session": header.get("id"),
            "at": event.get("timestamp") or message.get("timestamp"),
            "metadata": origin(NAME, cwd=header.get("cwd")),
        }
        yield Said(place, fields)


def _text(message: dict[str, Any]) -> str:
    text = joined(texts(message.get("content")))
    if message.get("role") == "assistant":
        return "" if text in _SILENCE else text
    if message.get("role") != "user" or string(mapping(message.get("provenance")).get("kind")) in _NOT_A_PERSON:
        return ""
    return "" if text.startswith(_HEARTBEAT) else _CHANNEL_DETAILS.sub("", _INJECTED.removed(text)).strip()
