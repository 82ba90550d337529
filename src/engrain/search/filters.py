"""Which passages a search may return."""

from collections.abc import Iterable

import numpy as np

from engrain.index.columns import Ints, Mask
from engrain.index.scope import ScopeIndex
from engrain.index.tables import KINDS, LEVELS, STATUSES
from engrain.records import Level, Status
from engrain.search.query import Filters
from engrain.store.encoding import microseconds

_USUAL_LEVELS = frozenset(Level) - {Level.PAGE}


def eligible(index: ScopeIndex, filters: Filters) -> Mask:
    records, passages = index.records, index.passages
    present = microseconds(filters.present)
    if filters == Filters(present=filters.present) and present < index.first_expiry:
        return passages.usual

    kept = _among(records.level, LEVELS, _USUAL_LEVELS if filters.levels is None else filters.levels)
    kept &= records.expires > microseconds(filters.as_of or filters.present)
    if filters.as_of is None:
        kept &= records.status != STATUSES[Status.SUPERSEDED]
    else:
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
        chosen = np.zeros(records.size, bool)
        chosen[index.locate(filters.seqs)] = True
        kept &= chosen
    return kept.take(passages.record) & passages.visible


def _among(column: Ints, codes: dict[str, int], wanted: Iterable[str]) -> Mask:
    table = np.zeros(len(codes), bool)
    table[[codes[name] for name in wanted]] = True
    return table.take(column)
