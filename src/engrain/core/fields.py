"""The fields that filters look rows up by: a record's labels, and the values in its metadata."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar

from engrain.core import keys
from engrain.index.fields import Written
from engrain.store.encoding import microseconds


@dataclass(frozen=True, slots=True)
class Label:
    """A row's level, function, form, role or session key."""

    name: str
    IN_STORE: ClassVar[bool] = False

    def pairs(self, rows: Written) -> Iterable[tuple[Any, int]]:
        return rows.reader.labels(self.name, rows.since)


@dataclass(frozen=True, slots=True)
class Filed:
    """The rows whose metadata has one of these values under that name. The values are in `keys.as_filed` form."""

    name: str
    values: frozenset[str]
    IN_STORE: ClassVar[bool] = True

    def pairs(self, rows: Written) -> Iterable[tuple[Any, int]]:
        wanted = {keys.metadata(rows.store, self.name, json.loads(one)) for one in self.values}
        if not rows.since:
            return rows.reader.find_any(wanted)
        held = ((seq, {self.name: each[self.name]}) for seq, each in rows.metadata if self.name in each)
        return [(key, seq) for seq, each in held for key in keys.of_metadata(rows.store, each) if key in wanted]


@dataclass(frozen=True, slots=True)
class Values:
    """What `pick`, one of the functions below, takes from the metadata's value of that name."""

    name: str
    pick: Callable[[Any], Iterable[Any]]
    IN_STORE: ClassVar[bool] = False

    def pairs(self, rows: Written) -> Iterable[tuple[Any, int]]:
        return [(one, seq) for seq, held in rows.metadata if self.name in held for one in self.pick(held[self.name])]


def presence(value: Any) -> list[bool]:
    return [True]


def numbers(value: Any) -> list[float]:
    return [item for item in _items(value) if isinstance(item, int | float) and not isinstance(item, bool)]


def texts(value: Any) -> list[str]:
    return [item for item in _items(value) if isinstance(item, str)]


def times(value: Any) -> list[int]:
    """Returns the ISO dates and times in microseconds since 1970, in UTC where they name no offset."""
    found = []
    for text in texts(value):
        try:
            moment = datetime.fromisoformat(text) if text[4:5] == "-" else None
        except ValueError:
            continue
        if moment:
            found.append(microseconds(moment if moment.tzinfo else moment.replace(tzinfo=UTC)))
    return found


def whole_text(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else []


def folded_text(value: Any) -> list[str]:
    return [text.casefold() for text in whole_text(value)]


def members(value: Any) -> list[str]:
    return [keys.as_filed(item) for item in value] if isinstance(value, list) else []


def folded_members(value: Any) -> list[str]:
    return [text.casefold() for text in texts(value)] if isinstance(value, list) else []


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
