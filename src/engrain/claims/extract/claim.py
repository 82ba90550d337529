"""What one stretch of a message states."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Self

from engrain.claims.extract.cues import Cue
from engrain.records import Kind


class Mood(StrEnum):
    """When a claim holds. Only one about the present can retire another."""

    PRESENT = "present"
    PAST = "past"
    TEMPORARY = "temporary"
    PLANNED = "planned"
    HEDGED = "hedged"


@dataclass(frozen=True, kw_only=True, slots=True)
class Claim:
    """A statement, as a span of the speaker's own wording and what was understood of it."""

    start: int
    end: int
    kind: Kind = Kind.FACT
    subject: str = ""
    relation: str = ""
    topic: str | None = None
    """A readable key, such as "user/residence"."""
    value: str = ""
    confidence: float = 0.9
    negated: bool = False
    """It ends or denies something."""
    failure: bool = False
    """It records that an action failed or broke something."""
    lasting: bool = False
    """It must never fade: allergies, birthdays, kin."""
    entities: tuple[tuple[str, str], ...] = ()
    """Each a name and its type."""
    edges: tuple[tuple[str, str, str], ...] = ()
    """Each a subject's name, an edge type and an object's name."""
    mood: Mood = Mood.PRESENT

    # The rest is for the judge.
    speaker: str = ""
    who: tuple[str, ...] = ()
    """The names of the person it is about: ("ana",) or ("ana's cousin", "jo"). Empty for a thing."""
    verb: str = ""
    cues: frozenset[Cue] = frozenset()
    terms: tuple[str, ...] = ()
    """Every word that carries sense."""
    about: tuple[str, ...] = ()
    """The terms that name what it gives a value to: "api", "port"."""
    scope: tuple[str, ...] = ()
    """The terms that limit where it holds: "in Makefiles", "for caching"."""
    values: tuple[tuple[str, str], ...] = ()
    """Each a class or relation, and a value."""
    slots: tuple[str, ...] = ()
    """The relations whose value it states outright."""
    gone: tuple[str, ...] = ()
    """The terms of what it ends or denies."""
    displaced: tuple[str, ...] = ()
    """The terms of what gave way: "from X", "instead of X", "not X"."""
    closes: tuple[str, ...] = ()
    """The relations that it ends, whatever their value."""
    labels: tuple[tuple[str, str], ...] = ()
    """Which of many things it is about: ("gate", "14")."""
    numbered: tuple[tuple[str, str], ...] = ()
    """The labels among what it says of that thing: "... is in room 12"."""

    def to_json(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        data = {name: value for name, default in _DEFAULTS if (value := getattr(self, name)) != default}
        return data | {"cues": sorted(self.cues)} if self.cues else data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        known = {name: _frozen(data[name]) for name, _ in _DEFAULTS if name in data}
        known["kind"] = Kind(data.get("kind", Kind.FACT))
        known["mood"] = Mood(data.get("mood", Mood.PRESENT))
        known["cues"] = frozenset(map(Cue, data.get("cues", ())))
        return cls(**known)


_DEFAULTS = tuple((field.name, field.default) for field in fields(Claim))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
