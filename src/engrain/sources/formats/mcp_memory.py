"""The file of the MCP reference memory server: entities with observations, and relations. It has no ids or times."""

from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.items import Item, Remembered, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.text.loose_json import mapping

NAME = "MCP memory"


def recognises(value: dict[str, Any]) -> bool:
    return any("entityType" in one or "relationType" in one for one in _parts(value)[:1])


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    types = {
        string(one.get("name")).strip(): string(one.get("entityType")).strip().lower()
        for entry in entries()
        if not isinstance(entry, Unreadable)
        for one in _parts(entry.value)
    }
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
            continue
        for one in _parts(entry.value):
            yield from (_relation if "relationType" in one else _entity)(entry.place, one, types)


def _parts(value: object) -> list[dict[str, Any]]:
    """Returns the entities and relations of a line, or of all that the server's `read_graph` returns."""
    whole = mapping(value)
    listed = sequence(value) or [*sequence(whole.get("entities")), *sequence(whole.get("relations"))]
    return [mapping(one) for one in listed] or [whole]


def _entity(place: str, entity: dict[str, Any], types: dict[str, str]) -> Iterator[Item]:
    name, observations = string(entity.get("name")).strip(), entity.get("observations") or []
    if not name or not isinstance(observations, list):
        yield Unreadable(place, 'It is neither an entity with a "name" and a list of "observations" nor a relation.')
        return
    entities = {name: types[name]}
    if not observations:
        yield Remembered(place, types[name] or "entity", about=name, entities=entities, metadata=origin(NAME))
    for observation in observations:
        if isinstance(observation, str):
            yield Remembered(place, observation, about=name, entities=entities, metadata=origin(NAME))
        else:
            yield Unreadable(place, "One of its observations is not text.")


def _relation(place: str, relation: dict[str, Any], types: dict[str, str]) -> Iterator[Item]:
    subject, kind, target = (string(relation.get(key)).strip() for key in ("from", "relationType", "to"))
    if subject and kind and target:
        text, entities = (
            f"{subject} {kind.replace('_', ' ')} {target}",
            {end: types.get(end, "") for end in (subject, target)},
        )
        yield Remembered(place, text, triple=(subject, kind, target), entities=entities, metadata=origin(NAME))
    else:
        yield Unreadable(place, 'A relation needs "from", "to" and "relationType".')
