"""Claude.ai's data export: conversations, each a list of messages that may form a tree."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any

from engrain.sources.files.open import File
from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Skipped, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, live_branch, texts, why_no_text
from engrain.text.loose_json import mapping

NAME = "claude.ai"

ONLY_LINKS = (
    "It is the manifest of a Claude.ai export, and holds only links. Open each link in a browser where you are "
    "signed in to Claude, and import the zip files that they download. The chats are in the one named conversations."
)

_LONGEST_MANIFEST = 2**16
_REASONING = Wrappers("antThinking")


def recognises(value: dict[str, Any]) -> bool:
    return "uuid" in value and "chat_messages" in value


def is_manifest(file: File) -> bool:
    """Returns whether it is the list of downloads that an export now begins as. Its layout is not published."""
    head = file.head
    if not head.startswith("{") or file.size > _LONGEST_MANIFEST or '"chat_messages"' in head:
        return False
    named = PurePath(file.name).name.startswith("manifest") and "https:" in head and ".zip" in head
    return named or ('"export_url"' in head and '"data_files"' in head)


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
        elif not recognises(mapping(entry.value)):
            yield Unreadable(entry.place, 'It is not a Claude.ai conversation: it lacks "uuid" or "chat_messages".')
        else:
            yield from _conversation(entry.value, entry.place)


def _conversation(chat: dict[str, Any], place: str) -> Iterator[Item]:
    session, at = string(chat["uuid"]), chat.get("created_at")
    metadata = origin(NAME, title=chat.get("name"))
    place, live = f"{place}, conversation {session}", _live(chat)
    yield from [Skipped.BRANCH] * (len(sequence(chat["chat_messages"])) - len(live))
    for message in live:
        at = message.get("created_at") or at
        # "text" runs reasoning and tool notices together with the reply, so it serves only where there are no blocks.
        content = message.get("content") or message.get("text")
        attached = len(sequence(message.get("attachments"))) + len(sequence(message.get("files")))
        if not (role := keyword(message.get("sender"))):
            yield Unreadable(place, 'One of its messages has no "sender".')
        elif text := _REASONING.removed(joined(texts(content))):
            fields = {"role": role, "content": text, "id": message.get("uuid"), "session": session, "at": at}
            yield Said(place, fields | {"metadata": metadata})
        elif not attached:
            yield why_no_text(content)
        yield from [Skipped.MEDIA] * attached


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
    unlinked = "" in by_id or len(by_id) < len(messages)
    if unlinked or not any(string(message.get("parent_message_uuid")) in by_id for message in messages):
        return messages
    return [by_id[key] for key in live_branch(parents, times, string(chat.get("current_leaf_message_uuid")))]
