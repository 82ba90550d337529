"""What the graph returns."""

from dataclasses import dataclass
from datetime import datetime

from engrain.records import Record, Status


@dataclass(frozen=True, kw_only=True, slots=True)
class Entity:
    """Someone or something that records name."""

    name: str
    type: str
    """Such as "person", "organization" or "tool"; "concept" where no record says."""
    aliases: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """The ids of the latest records that name it, newest first."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Edge:
    """`subject` and `object` are each an entity's name or a record's id."""

    subject: str
    type: str
    object: str
    weight: float
    """From 0 to 1: the confidence of the surest record that states it."""
    status: Status
    valid_from: datetime
    valid_to: datetime | None = None
    evidence: tuple[Record, ...] = ()
    """The latest records that state it, newest first. Their `sources` are the messages."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Subgraph:
    """A part of the graph. Both ends of every edge are among its entities and records."""

    entities: tuple[Entity, ...] = ()
    records: tuple[Record, ...] = ()
    edges: tuple[Edge, ...] = ()
    truncated: bool = False
    """Whether a limit cut the search short, so that there may be more."""
