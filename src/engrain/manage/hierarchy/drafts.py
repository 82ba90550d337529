"""Makes the row of an episode or a theme from its members."""

import hashlib
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np

from engrain.core.keys import Rank, rank_of
from engrain.index.features import Features
from engrain.index.vectors import quantise
from engrain.manage.hierarchy.narration import Narrator
from engrain.manage.hierarchy.wording import summarise
from engrain.records import Kind, Level, Record
from engrain.store.detail import Detail
from engrain.store.protocol import IndexRow, Row, Support
from engrain.text.analysis import analyse
from engrain.text.passages import passages
from engrain.write.transaction import new_id

_KEY_TERMS = 24


class Draft(NamedTuple):
    row: Row
    terms: bytes
    vectors: bytes | None
    members: Sequence[Row]
    replaces: Row | None


def draft(
    rank: Rank,
    members: Sequence[Row],
    indexed: Sequence[IndexRow],
    *,
    replaces: Row | None,
    dimensions: int,
    now: datetime,
    narrator: Narrator | None,
) -> Draft:
    """Returns the summary of the members, with its terms and vectors, ready to be stored."""
    features = Features.of(indexed, dimensions)
    points = features.points()
    wording = summarise(rank, members, points @ (features.weights() @ points) / features.weights().sum())
    if narrator:
        wording = narrator.improve(rank, members, wording)
    text = " — ".join(filter(None, (wording.name, wording.summary))) or "…"
    records = [member.record for member in members]
    first = min(record.at for record in records)
    last = max(member.record.valid_from if rank_of(member) else member.record.at for member in members)
    days = [day for member in members for day in _days(member)]
    record = Record(
        id=replaces.record.id if replaces else new_id(),
        scope=records[0].scope,
        text=text,
        level=Level.EPISODE if rank is Rank.EPISODE else Level.THEME,
        kind=Kind.EVENT if rank is Rank.EPISODE else Kind.OBSERVATION,
        at=first if rank is Rank.EPISODE else last,
        recorded_at=now,
        occurred=(min(days), max(days)),
        valid_from=last,
        sources=tuple(record.id for record in records),
        session=records[0].session if rank is Rank.EPISODE else None,
        topic=wording.name or None,
        importance=_importance(rank, members),
        metadata=_shared_metadata(records) | {"rank": rank.value},
    )
    detail: Detail = {"rank": rank.value, "under": sum(map(size_of, members)), "print": fingerprint(members)}
    outdated = [member.outdated_at for member in members if member.outdated_at]
    row = Row(
        record=record,
        lineage=record.id,
        supports=[Support(member.seq, member.record.id) for member in members],
        derived=True,
        outdated_at=None if any(quote.worth for quote in wording.quotes) else min(outdated, default=None),
        detail=detail | {"phrases": wording.phrases, "quotes": wording.quotes},
    )
    # The members' key terms join those of its last passage, so that it is found and placed by more than it quotes.
    terms = analyse(text, None) + features.key_terms(_KEY_TERMS).astype("<u4").tobytes()
    vector = features.mean_vector()
    vectors = np.tile(quantise(vector), len(passages(text))).tobytes() if vector.any() else None
    return Draft(row, terms, vectors, members, replaces)


def size_of(row: Row) -> int:
    """Returns how many messages and facts the row covers."""
    return int(row.detail["under"]) if rank_of(row) else 1


def fingerprint(members: Sequence[Row]) -> str:
    """Returns a hash that changes when a summary of the members would."""
    states = sorted((member.record.id, member.record.text, member.outdated_at is None) for member in members)
    return hashlib.blake2b(repr(states).encode(), digest_size=8).hexdigest()


def _importance(rank: Rank, members: Sequence[Row]) -> float:
    """Returns the members' mean importance, raised for a theme with each member and each day that it came up on."""
    mean = sum(member.record.importance for member in members) / len(members)
    days = len({member.record.at.date() for member in members})
    weight = 1 if rank is Rank.EPISODE else (days * len(members)) ** 0.15
    return round(float(1 - (1 - mean) / weight), 3)


def _days(member: Row) -> Sequence[date]:
    return (rank_of(member) and member.record.occurred) or (member.record.at.date(),)


def _shared_metadata(records: Sequence[Record]) -> dict[str, Any]:
    """Returns the metadata that all members have, so that a `where` which takes them all takes their summary."""
    return {
        name: value
        for name, value in records[0].metadata.items()
        if all(name in record.metadata and record.metadata[name] == value for record in records)
    }
