"""Gives a record that both stores of a merge have what happened to it in the other. Each rule is symmetric."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from engrain.records import Level, Status
from engrain.store.protocol import Row
from engrain.write import lifecycle, provenance
from engrain.write.choices import NEVER, made_at
from engrain.write.facts import disputes
from engrain.write.forget import reopen
from engrain.write.transaction import Change
from engrain.write.versions import supersede

Here = Callable[[Iterable[str | None]], list[Row]]
"""Returns this store's rows for ids of the other."""

# What stating a fact again may change in it.
_RENEWED = ("renewed_at", "importance", "confidence", "lasting", "expires", "metadata")


def take_fields(change: Change, ours: Row, theirs: Row) -> None:
    """Takes over the later pin, the later restatement, and an item's later value."""
    mine, other = ours.record, theirs.record
    if (made_at(theirs, "pinned_at"), other.pinned) > (made_at(ours, "pinned_at"), mine.pinned):
        _copy_notes(ours, theirs, "pinned_at")
        change.save(ours, pinned=other.pinned)
    if mine.level is Level.FACT and (other.renewed_at or NEVER) > (mine.renewed_at or NEVER):
        change.save(ours, **{name: getattr(other, name) for name in _RENEWED})
    if "item" in ours.detail and "item" in theirs.detail and _put_of(theirs) > _put_of(ours):
        _copy_notes(ours, theirs, "item")
        change.save(ours, text=other.text, at=other.at, expires=other.expires)
        change.writer.expect_scrub()


def has_news(ours: Row, theirs: Row) -> bool:
    """Returns whether `take_relations` has anything to do."""
    return bool(_partners(theirs) - _partners(ours)) or _is_later_word(theirs, ours)


def take_relations(change: Change, ours: Row, theirs: Row, here: Here) -> None:
    """Takes over its end or its revival, its agreements and its disputes. The rows that those name must be stored."""
    for side in ("supporting", "contradicting"):
        for partner in here(getattr(theirs.record, side)):
            disputes.pair(change, side, ours, partner)
    for partner in here(theirs.detail.get("beside", ())):
        disputes.let_stand_together(change, ours, partner)
    if _is_later_word(theirs, ours):
        if _has_ended(theirs):
            _end(change, ours, theirs, next(iter(here([theirs.record.superseded_by])), None))
        elif _has_ended(ours):
            reopen(change, ours)
        _copy_notes(ours, theirs, "revived", "revived_at")
        change.save(ours)
    disputes.refresh(change, ours)


def _is_later_word(theirs: Row, ours: Row) -> bool:
    """Returns whether the other store decides when the record ended: by a later revival, or else an earlier end."""
    revivals = made_at(theirs, "revived_at"), made_at(ours, "revived_at")
    if revivals[0] != revivals[1]:
        return revivals[0] > revivals[1]
    return _has_ended(theirs) and (not _has_ended(ours) or _end_of(theirs) < _end_of(ours))


def _end(change: Change, ours: Row, theirs: Row, successor: Row | None) -> None:
    if successor and (successor is ours or disputes.stand_together(ours, successor)):
        return
    # With no successor, what replaced a fact there has been erased. A passage follows its own file.
    if not successor and ours.record.level is not Level.FACT:
        return
    _copy_notes(ours, theirs, "copied", "corrected")
    if successor:
        supersede(change, ours, successor, until=theirs.record.valid_to)
    else:
        lifecycle.retire(change, ours, theirs.record.valid_to)
        change.save(ours, valid_to=theirs.record.valid_to, superseded_by=None)
    provenance.refresh_sources(change, ours)
    provenance.refresh_replies(change, ours)


def _copy_notes(ours: Row, theirs: Row, *names: str) -> None:
    detail: Any = ours.detail
    for name in names:
        detail.pop(name, None)
    detail.update({name: note for name, note in theirs.detail.items() if name in names})


def _put_of(item: Row) -> tuple[datetime, str, datetime]:
    return item.record.at, item.detail["item"]["value"], item.record.expires or NEVER


def _partners(row: Row) -> set[str]:
    return {*row.record.supporting, *row.record.contradicting, *row.detail.get("beside", ())}


def _has_ended(row: Row) -> bool:
    return Status.SUPERSEDED in (row.record.status, row.detail.get("was"))


def _end_of(row: Row) -> tuple[datetime, bool, str]:
    record = row.record
    return record.valid_to or record.at, not record.superseded_by, record.superseded_by or ""
