"""A match joined with its row."""

from typing import NamedTuple

from engrain.read.query import Filters, Match
from engrain.records import CURRENT, Hit, Level, Record, Status
from engrain.store.protocol import Reader, Row

_MOST_REFS = 50


class Found(NamedTuple):
    hit: Hit
    match: Match
    row: Row


def found(reader: Reader, match: Match, row: Row, filters: Filters) -> Found:
    changed = row.outdated_at
    outdated = changed is not None and (filters.as_of is None or changed <= filters.as_of)
    hit = Hit(record=row.record, score=match.score, why=match.why, outdated=outdated, refs=_refs(reader, row))
    return Found(hit, match, row)


def admits(reader: Reader, row: Row, filters: Filters) -> bool:
    """Whether the row, as it is now, passes the filters."""
    record = row.record
    if filters.as_of is None:
        holds = record.status in CURRENT
    elif record.level is Level.MESSAGE and record.at > filters.as_of:
        stated = reader.rows(reader.dependents([row.seq]))
        holds = _valid(record, filters) and any(_valid(fact.record, filters) for fact in stated)
    else:
        holds = _valid(record, filters)
    return (
        holds
        and (record.expires is None or record.expires > (filters.as_of or filters.present))
        and (filters.levels is None or record.level in filters.levels)
        and (filters.kinds is None or record.kind in filters.kinds)
        and (filters.since is None or record.at >= filters.since)
        and (filters.until is None or record.at <= filters.until)
        and (filters.min_importance is None or record.importance >= filters.min_importance)
        and (filters.seqs is None or row.seq in filters.seqs)
    )


def _valid(record: Record, filters: Filters) -> bool:
    moment = filters.as_of or filters.present
    within = record.valid_from <= moment and (record.valid_to is None or moment < record.valid_to)
    return within and (record.status in CURRENT or record.status is Status.SUPERSEDED)


def _refs(reader: Reader, row: Row) -> tuple[str, ...]:
    rows = [row]
    if row.supports:
        wanted = [support.seq for support in row.supports[:_MOST_REFS]]
        sources = {source.seq: source for source in reader.rows(wanted) if source.record.status in CURRENT}
        rows += [sources[seq] for seq in wanted if seq in sources]
    return tuple(dict.fromkeys(each.record.ref for each in rows if each.record.ref))
