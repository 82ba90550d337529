"""Claude.ai's data export: conversations, each a list of messages that may form a tree."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Unreadable, mapping, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, live_branch, texts

NAME = "claude.ai"

_ROLES = {"human": "user", "assistant": "assistant"}
_REASONING = Wrappers("antThinking")


def recognises(value: dict[str, Any]) -> bool:
    return "uuid" in value and "chat_messages" in value


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
        elif not recognises(mapping(entry.value)):
            yield Unreadable(entry.place, 'It is not a Claude.ai conversation: it lacks "uuid" or "chat_messages".')
        else:
            yield from _conversation(entry.value, entry.place)


def _conversation(chat: dict[str, Any], place: str) -> Iterator[Said]:
    session, at = string(chat["uuid"]), chat.get("created_at")
    metadata = origin(NAME, title=chat.get("name"))
    for message in _live(chat):
        at = message.get("created_at") or at
        role = _ROLES.get(keyword(message.get("sender")))
        # "text" runs reasoning and tool notices together with the reply, so it serves only where there are no blocks.
        text = joined(texts(message.get("content") or message.get("text")))
        if role and (text := _REASONING.removed(text)):
            fields = {"role": role, "content": text, "id": message.get("uuid"), "session": session, "at": at}
            yield Said(f"{place}, conversation {session}", fields | {"metadata": metadata})


def _live(chat: dict[str, Any]) -> list[dict[str, Any]]:
    messages = [mapping(message) for message in sequence(chat["chat_messages"])]
    by_id = {string(message.get("uuid")): message for message in messages}
    parents: dict[str, str] = {}
    times: dict[str, float] = {}
    for before, (key, message) in zip(["", *by_id], by_id.items(), strict=False):
        # Messages from before the export had parents follow one another.
        parents[key] = string(message.get("parent_message_uuid")) or before
        with suppress(ValueError, OverflowError, OSError):
            times[key] = datetime.fromisoformat(string(message.get("created_at"))).timestamp()
    if "" in by_id or not any(string(message.get("parent_message_uuid")) in by_id for message in messages):
        return messages
    return [by_id[key] for key in live_branch(parents, times, string(chat.get("current_leaf_message_uuid")))]
