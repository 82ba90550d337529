"""Plain messages as JSON: an array, objects that hold a list of them, or one a line."""

from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats import fields
from engrain.sources.formats.items import Conversation, Item, Said, Unreadable
from engrain.sources.formats.json_stream import Entries, Entry
from engrain.text.loose_json import mapping

NAME = "messages"

_LEVELS = 3  # A list of conversations, each a list of sessions, each a list of messages.


def recognises(value: dict[str, Any]) -> bool:
    return not _is_logged(value) and any("content" in found for found in _samples(value))


def surely_recognises(value: dict[str, Any]) -> bool:
    """Returns whether the entry is a message that says who spoke.

    Much JSON has a "text" or a "message". Only a chat says who spoke.
    """
    return not _is_logged(value) and (
        any(
            "content" in found and (fields.keyword(found.get("role")) in fields.ROLES or {"name", "at"} <= found.keys())
            for found in _samples(value)
        )
        or fields.keyword(value.get("from")) in fields.ROLES
    )


def _is_logged(value: dict[str, Any]) -> bool:
    levels = (level for key, level in value.items() if fields.plain(key) in fields.LEVEL_KEYS)
    return "role" not in fields.known(value) and any(
        type(level) is int or fields.keyword(level) in fields.LOG_LEVELS for level in levels
    )


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    around = conversation = None
    shared: dict[str, Any] = {}
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
            continue
        if entry.around is not around:
            around = entry.around
            conversation, shared = (None, {}) if around is None else _heading(around)
        yield from _within(entry, entry.place, conversation, shared, _LEVELS)


def _within(
    entry: Entry, place: str, conversation: Conversation | None, shared: dict[str, Any], levels: int
) -> Iterator[Item]:
    value = entry.value
    if levels and (held := _list_in(value)) is not None:
        conversation, shared = _heading(mapping(value))
        for number, item in enumerate(held, 1):
            yield from _within(
                entry._replace(value=item), f"{place}, message {number}", conversation, shared, levels - 1
            )
    elif isinstance(value, dict):
        message = fields.message(value)
        if shared:
            message |= {key: shared[key] for key in shared if not message.get(key)}
        yield Said(place, message, conversation)
    else:
        yield Unreadable(place, 'It is not a message like {"role": "user", "content": "…"}.')


def _heading(around: dict[str, Any]) -> tuple[Conversation | None, dict[str, Any]]:
    """Returns the conversation that an object is, and the fields that its messages take from it."""
    found = fields.known(around)
    shared = {key: found[key] for key in ("session", "at") if isinstance(found.get(key), str | int | float)}
    if "session" in shared:
        return None, shared
    names = [found.get("id"), *(value for key, value in around.items() if fields.plain(key) == "name")]
    return Conversation(next((str(name)[:200] for name in names if name and isinstance(name, str | int)), None)), shared


def _list_in(value: object) -> list[Any] | None:
    if isinstance(value, list):
        return value
    lists = [
        held for key, held in mapping(value).items() if isinstance(held, list) and fields.plain(key) in fields.LISTS
    ]
    return [item for held in lists for item in held] if lists else None


def _samples(value: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for item in (_list_in(value) or [value])[:20]:
        found = fields.known(mapping(item))
        yield found | fields.known(mapping(found.get("content") or mapping(item).get("data")))
