"""Telegram Desktop's export as JSON: one chat, or a whole account with its chats under "chats" and "left_chats"."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from engrain.sources.files.open import File
from engrain.sources.formats.fields import identifier, run_together
from engrain.sources.formats.items import Item, Reading, Said, Skipped, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries, nested_entries
from engrain.text.loose_json import mapping

NAME = "telegram"
NOBODY = "Deleted Account"
"""As Telegram shows a sender whose name it no longer has."""

_OPENING = re.compile(r'\{\s*"(?:about|personal_information|profile_pictures|contacts|chats|left_chats)"')
_ACCOUNT = re.compile(r'"personal_information": ?\{|"(?:contacts|chats|left_chats)": ?\{\s{0,80}"(?:about|list)"')
_ON_THE_WAY = ("chats", "left_chats", "list")
_MEDIA = ("photo", "file", "media_type", "contact_information", "location_information")


def recognises(value: dict[str, Any]) -> bool:
    return any(map(_is_message, sequence(value.get("messages"))[:1] or [value]))


def recognise_account(file: File) -> Reading | None:
    if not (_OPENING.match(file.head) and _ACCOUNT.search(file.head)):
        return None
    return Reading(NAME, partial(read, lambda: nested_entries(file.text(), _ON_THE_WAY, "messages")))


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
        elif isinstance(held := mapping(entry.value).get("messages"), list):
            yield from (_item(f"{entry.place}, message {n}", one, entry.value) for n, one in enumerate(held, 1))
        else:
            yield _item(entry.place, entry.value, entry.around or {})


def _is_message(value: object) -> bool:
    message = mapping(value)
    is_typed = message.get("type") in ("message", "service") and "role" not in message
    return is_typed and {"id", "date", "text"} <= message.keys() and not message.keys().isdisjoint(("from", "actor"))


def _item(place: str, value: object, chat: dict[str, Any]) -> Item:
    message = mapping(value)
    if message.get("type") == "service":
        return Skipped.NOTICE
    if not isinstance(message.get("text"), str | list):
        return Unreadable(place, 'It is not a Telegram message: it has no "text".')
    if not (text := _text(message)):
        return Skipped.MEDIA if any(key in message for key in _MEDIA) else Skipped.EMPTY
    author, forwarder = string(message.get("from")) or NOBODY, None
    if "forwarded_from" in message:
        author, forwarder = string(message["forwarded_from"]) or NOBODY, author
    fields = {
        "role": "user",
        "name": author,
        "content": text,
        "id": identifier(message.get("id")),
        "session": identifier(chat.get("id")) or chat.get("name"),
        # "date" is in the zone of the computer that made the export, and does not say which that was.
        "at": message.get("date_unixtime") or message.get("date"),
        "metadata": origin(NAME, title=chat.get("name"), forwarded_by=forwarder),
    }
    return Said(place, fields)


def _text(message: dict[str, Any]) -> str:
    parts = [_with_link(part) for part in sequence(message["text"])] or message["text"]
    poll = mapping(message.get("poll"))
    answers = [f"- {run_together(mapping(answer).get('text'))}" for answer in sequence(poll.get("answers"))]
    place = [string(message.get(key)) for key in ("place_name", "address")]
    return "\n".join(filter(None, [run_together(parts), run_together(poll.get("question")), *answers, *place])).strip()


def _with_link(part: object) -> object:
    link = string(mapping(part).get("href"))
    return f"{string(mapping(part).get('text'))} ({link})" if link else part
