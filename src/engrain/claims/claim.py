"""What one stretch of a message states."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, NamedTuple, Self

from engrain.records import Kind


class Said(NamedTuple):
    """A person's message, with the turn before it."""

    text: str
    speaker: str = "user"
    before: str = ""
    before_id: str = ""
    between_people: bool = False
    """It was said to another person, not to an assistant."""


class Mood(StrEnum):
    """When a claim holds."""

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
    speaker: str = ""
    who: tuple[str, ...] = ()
    """The names of the person it is about: ("ana",) or ("ana's cousin", "jo"). Empty for a thing."""
    referent: str = ""
    """What its pronoun stands for."""
    question: str = ""
    """The question that it answers, if it means nothing without that."""
    borrowed_from: str = ""
    """The lineage of the turn before, if its referent or question is taken from there."""
    around: tuple[int, int] | None = None
    """How many characters before and after it the judge reads too."""
    bears_on: tuple[tuple[str, float], ...] = ()
    """The relations of the earlier facts that it may change, each with its chance."""
    tentative: bool = False
    """It is worth keeping only if it changes an earlier fact."""
    dangling: bool = False
    """It refers to something that the reader did not find, so it can bear only on what was just said."""
    triple: bool = False
    """The caller gave its subject, relation and value."""

    def to_json(self) -> dict[str, Any]:
        """Returns the fields that differ from their defaults."""
        return {name: value for name, default in _DEFAULTS if (value := getattr(self, name)) != default}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Reads a stored claim. Those of the first format name their relation in `slots`, and a triple in `cues`."""
        known = {name: _frozen(data[name]) for name, _ in _DEFAULTS if name in data}
        known["kind"] = Kind(data.get("kind", Kind.FACT))
        known["mood"] = Mood(data.get("mood", Mood.PRESENT))
        if slots := data.get("slots") or data.get("closes"):
            known["relation"] = slots[0]
        if "exact" in data.get("cues", ()):
            known["triple"] = True
        return cls(**known)


_DEFAULTS = tuple((field.name, field.default) for field in fields(Claim))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
