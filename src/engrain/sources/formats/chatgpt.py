"""ChatGPT's data export: conversations, each a tree of messages."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Skipped, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import joined, live_branch
from engrain.text.loose_json import mapping

NAME = "chatgpt"

# Citations and widgets are fenced by private-use characters; older ones look like 【4†source】.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_MARKERS = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue203-\ue206]| ?【[\\d:]+†[^【】]*】")


def recognises(value: dict[str, Any]) -> bool:
    nodes = mapping(value.get("mapping")).values()
    return any("message" in mapping(node) for node in nodes)


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
        elif not isinstance(mapping(entry.value).get("mapping"), dict):
            yield Unreadable(entry.place, 'It is not a ChatGPT conversation: it has no "mapping".')
        else:
            yield from _conversation(entry.value, entry.place)


def _conversation(chat: dict[str, Any], place: str) -> Iterator[Item]:
    nodes = {key: mapping(node) for key, node in mapping(chat["mapping"]).items()}
    messages = {key: mapping(node.get("message")) for key, node in nodes.items()}
    if chat.get("is_do_not_remember"):
        yield from (Skipped.PRIVATE for message in messages.values() if message)
        return
    times = {key: at for key, one in messages.items() if isinstance(at := one.get("create_time"), int | float)}
    parents = {key: string(node.get("parent")) for key, node in nodes.items()}
    branch = live_branch(parents, times, string(chat.get("current_node")))
    session = string(chat.get("conversation_id")) or string(chat.get("id")) or next(iter(branch), None)
    metadata = origin(NAME, title=chat.get("title"))
    at = chat.get("create_time")
    yield from (Skipped.BRANCH for key in messages.keys() - branch if messages[key])
    for key in filter(messages.get, branch):
        at = times.get(key) or at
        role = keyword(mapping(messages[key].get("author")).get("role"))
        text = _text(messages[key], role)
        fields = {"role": role, "content": text, "id": key, "session": session, "at": at, "metadata": metadata}
        yield text if isinstance(text, Skipped) else Said(f"{place}, conversation {session}", fields)


def _text(message: dict[str, Any], role: str) -> str | Skipped:
    content, metadata = mapping(message.get("content")), mapping(message.get("metadata"))
    if role == "system" or metadata.get("is_visually_hidden_from_conversation"):
        return Skipped.PROGRAM
    is_speech = content.get("content_type") in ("text", "multimodal_text")
    if role == "tool" or message.get("recipient") not in (None, "all") or not is_speech:
        return Skipped.TOOLS
    parts = sequence(content.get("parts"))
    if text := _MARKERS.sub("", _ENTITY.sub(r"\1", joined(map(_part, parts)))):
        return text
    return Skipped.MEDIA if any(map(mapping, parts)) else Skipped.EMPTY


def _part(part: object) -> str:
    spoken = mapping(part).get("content_type") == "audio_transcription"
    return string(mapping(part).get("text") if spoken else part)
