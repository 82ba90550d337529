"""The groups that a store keeps of current rows, so that topics, speakers and entities are listed without a scan.

A group is named by a key, and belongs to a family. Which groups a row is in is part of the stored format.
"""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from typing import Any

from engrain.records import Level

Family = tuple[str, ...]

SPEAKERS: Family = ("speakers",)
"""Facts, by who stated them."""
ALIASES: Family = ("aliases",)
"""All aliases, in one group with the empty name."""
UNTYPED = "concept"
"""The type of an entity that was given none."""
PERIODS: Mapping[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
    "year": lambda day: day.replace(month=1, day=1),
}
"""The periods by which rows are counted, each with what gives the first day of a day's period."""


def topics(speaker: str | None = None) -> Family:
    """Facts by topic: everyone's, or one speaker's. Those without a topic have the empty name."""
    return ("topics",) if speaker is None else ("topics", folded(speaker))


def entities(type: str | None = None) -> Family:
    """Facts and links by the entities that they name: as anything, or as that type."""
    return ("entities",) if type is None else ("entities", type)


def groups_of(level: str, fields: Mapping[str, Any]) -> Iterator[tuple[Family, str]]:
    """Yields the family and name of each group of a current fact or link, from its record's fields and `detail`."""
    detail = fields.get("detail", {})
    types = dict(detail.get("claim", {}).get("entities", ()))
    for name in fields.get("entities", ()):
        yield from ((entities(), name), (entities(types.get(name, UNTYPED)), name))
    if "alias" in detail:
        yield ALIASES, ""
    if level == Level.FACT:
        topic = fields.get("topic") or ""
        yield topics(), topic
        if speaker := fields.get("name"):
            yield from ((SPEAKERS, speaker), (topics(speaker), topic))


def key_of(key: Callable[..., int], name: str) -> int:
    """Returns the key of the group of that name, given `Store.key`."""
    return key("group", folded(name))


def folded(text: str) -> str:
    """Returns the text in NFC, case-folded, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
