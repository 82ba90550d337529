"""What mem0's `get_all` returns: `{"results": [...]}`, a page of the hosted client, or a bare list."""

from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.items import Item, Remembered, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.text.loose_json import mapping

NAME = "mem0"


def recognises(value: dict[str, Any]) -> bool:
    items = map(mapping, sequence(value.get("results")) or [value])
    return any(isinstance(item.get("memory"), str) and "id" in item for item in items)


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    users = {string(item.get("user_id")) for _, item in _items(entries) if isinstance(item, dict)} - {""}
    for place, item in _items(entries):
        if isinstance(item, Unreadable):
            yield item
        elif not isinstance(item.get("memory"), str):
            yield Unreadable(place, 'It has no "memory" text.')
        else:
            owners = {name: item.get(name) for name in ("user_id", "agent_id", "run_id", "actor_id")}
            yield Remembered(
                place,
                item["memory"],
                id=None if item.get("id") is None else str(item["id"]),
                at=item.get("updated_at") or item.get("created_at"),
                expires=item.get("expiration_date"),
                # The only user of an export is the user of this scope.
                about=string(item.get("user_id")) if len(users) > 1 else "",
                metadata=mapping(item.get("metadata")) | origin(NAME, **owners),
            )


def _items(entries: Callable[[], Entries]) -> Iterator[tuple[str, dict[str, Any] | Unreadable]]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry.place, entry
        elif isinstance(listed := mapping(entry.value).get("results", entry.value), list):
            yield from ((f"{entry.place}, item {number}", mapping(item)) for number, item in enumerate(listed, 1))
        else:
            yield entry.place, mapping(entry.value)
