"""Removes the summaries that stand on a record, when it is hidden or reworded. Upkeep makes them again."""

from engrain.records import Level
from engrain.store.protocol import Row
from engrain.write.transaction import Change

_NOT_SUMMARIES = (Level.FACT, Level.LINK, Level.STEP)


def drop_summaries(change: Change, row: Row) -> None:
    """Deletes the summaries built on the row, and those built on them, since they may repeat its words."""
    for summary in change.dependents(row):
        if is_summary(summary) and change.rows([summary.seq]):
            drop_summaries(change, summary)
            change.delete([summary])


def is_summary(row: Row) -> bool:
    return bool(row.detail.get("summary")) or (row.derived and row.record.level not in _NOT_SUMMARIES)
