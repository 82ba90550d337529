"""What one row says of entities and edges.

A fact's `detail["claim"]` has them. A link's `detail["link"]` is its subject, type and object, with `None` for an
end that is a record: those are its supports, in order, so that they follow a record to its next copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from engrain.records import CURRENT, Kind, Record, Status
from engrain.store.groups import UNTYPED
from engrain.store.protocol import Row

Node = str | int
"""An entity's name, or a record's seq."""
Triple = tuple[Node, str, Node]


@dataclass(frozen=True, slots=True)
class Moment:
    """When the graph is looked at, and the time that it is to show."""

    present: datetime
    as_of: datetime | None = None

    def remembers(self, record: Record) -> bool:
        """Returns whether the record can be a node. One that was superseded can: it precedes its successor."""
        kept = record.status in CURRENT or record.status is Status.SUPERSEDED
        begun = self.as_of is None or record.valid_from <= self.as_of
        return kept and begun and (record.expires is None or record.expires > self.present)

    def holds(self, record: Record) -> bool:
        if self.as_of is None:
            return record.status in CURRENT and self.remembers(record)
        return self.remembers(record) and not self.ended(record)

    def ended(self, record: Record) -> bool:
        return record.valid_to is not None and record.valid_to <= (self.as_of or self.present)


def named_in(row: Row) -> list[tuple[str, str]]:
    """Returns each name, with its type."""
    types = dict(row.detail.get("claim", {}).get("entities", ()))
    return [(name, types.get(name, UNTYPED)) for name in row.record.entities]


def triples_in(row: Row) -> list[Triple]:
    if "link" in row.detail:
        subject, kind, target = row.detail["link"]
        records = iter(row.supports)
        return [(subject or next(records).seq, kind, target or next(records).seq)]
    return [(subject, kind, target) for subject, kind, target in row.detail.get("claim", {}).get("edges", ())]


def affirms(row: Row, moment: Moment) -> bool:
    """Returns whether the edges of a row that holds do so too: a denial, a plan and a thing of the past give none."""
    claim, record = row.detail.get("claim", {}), row.record
    if claim.get("negated") or claim.get("mood") == "planned" or moment.ended(record):
        return False
    return claim.get("mood") != "past" or record.kind is Kind.EVENT or record.valid_to is not None


def kin_of(record: Record) -> Iterator[tuple[str, str]]:
    """Yields the type of edge to each record that it names by id."""
    yield from (("reinforces", id) for id in record.supporting)
    yield from (("contradicts", id) for id in record.contradicting)
    if record.superseded_by:
        yield "precedes", record.superseded_by
