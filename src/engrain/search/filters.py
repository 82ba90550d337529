"""Applies `Filters`: to a whole index at once, and to one record.

The index is filtered before ranking. Each hit is then checked against the store, which may have changed meanwhile,
and so are hits that were reached without the index. The two forms must agree.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

import numpy as np

from engrain.index.columns import Ints, Mask
from engrain.index.scope import ScopeIndex
from engrain.index.seqs import SeqSet
from engrain.index.tables import KINDS, LEVELS, STATUSES
from engrain.records import CURRENT, Level, Record, Status
from engrain.search.query import Filters
from engrain.store.encoding import microseconds

_USUAL_LEVELS = frozenset(Level) - {Level.PAGE, Level.STEP}
_EVER_HELD = frozenset({*CURRENT, Status.SUPERSEDED})


def passes(record: Record, filters: Filters) -> bool:
    """Whether the record passes every filter. `seqs` and `without` are not checked, since a record has no seq."""
    return (
        (valid_at(record, filters.as_of) if filters.as_of else record.status in CURRENT)
        and (record.expires is None or record.expires > (filters.as_of or filters.present))
        and (filters.levels is None or record.level in filters.levels)
        and (filters.kinds is None or record.kind in filters.kinds)
        and (filters.since is None or record.at >= filters.since)
        and (filters.until is None or record.at <= filters.until)
        and (filters.min_importance is None or record.importance >= filters.min_importance)
    )


def valid_at(record: Record, moment: datetime) -> bool:
    """Whether the record held at that moment, and is neither archived nor quarantined."""
    within = record.valid_from <= moment and (record.valid_to is None or moment < record.valid_to)
    return within and record.status in _EVER_HELD


def record_mask(index: ScopeIndex, filters: Filters) -> Mask:
    """Returns which of the index's records pass. Wiki pages and steps pass only where `levels` names them."""
    records = index.records
    kept = _among(records.level, LEVELS, _USUAL_LEVELS if filters.levels is None else filters.levels)
    kept &= _among(records.status, STATUSES, _EVER_HELD if filters.as_of else CURRENT)
    kept &= records.expires > microseconds(filters.as_of or filters.present)
    if filters.as_of is not None:
        moment = microseconds(filters.as_of)
        kept &= (records.valid_from <= moment) & (moment < records.valid_to)
    if filters.kinds is not None:
        kept &= _among(records.kind, KINDS, filters.kinds)
    if filters.since is not None:
        kept &= records.at >= microseconds(filters.since)
    if filters.until is not None:
        kept &= records.at <= microseconds(filters.until)
    if filters.min_importance is not None:
        kept &= records.importance >= filters.min_importance
    if filters.seqs is not None:
        kept &= _chosen(index, filters.seqs)
    if filters.without:
        kept[index.locate(filters.without)] = False
    return kept


def passage_mask(index: ScopeIndex, filters: Filters) -> Mask:
    """Returns which of the index's passages a search may return."""
    passages = index.passages
    plain = Filters(present=filters.present, seqs=filters.seqs)
    if filters == plain and microseconds(filters.present) < index.first_expiry:
        if filters.seqs is None:
            return passages.usual
        return passages.usual & _chosen(index, filters.seqs).take(passages.record)
    return record_mask(index, filters).take(passages.record) & passages.visible


def _chosen(index: ScopeIndex, seqs: Collection[int]) -> Mask:
    return (seqs if isinstance(seqs, SeqSet) else SeqSet.of(seqs)).holds(index.records.seq)


def _among(column: Ints, codes: dict[str, int], wanted: Iterable[str]) -> Mask:
    table = np.zeros(max(codes.values()) + 1, bool)
    table[[codes[name] for name in wanted]] = True
    return table.take(column)
