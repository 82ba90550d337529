"""Finds a record's versions, and supersedes one with another."""

from datetime import datetime

from engrain.core import keys
from engrain.records import Level
from engrain.store.protocol import Reader, Row, Store
from engrain.write import lifecycle
from engrain.write.transaction import Change


def versions(store: Store, reader: Reader, row: Row) -> list[Row]:
    """Returns all versions of the row, in order of arrival."""
    first = reader.row(row.lineage)
    later = reader.rows(reader.find(keys.lineage(store, row.lineage)))
    return sorted([first, *later] if first else later, key=lambda version: version.seq)


def history(change: Change, row: Row) -> list[Row]:
    """Returns the transaction's own rows for all versions."""
    return [change.held(version) for version in versions(change.store, change.writer, row)]


def copies(change: Change, row: Row) -> list[Row]:
    """Returns the versions that are forgotten or erased with the row.

    Those are all versions of a message or passage, and the versions of a fact that have its very words.
    """
    every = history(change, row)
    if row.record.level in (Level.MESSAGE, Level.PASSAGE):
        return every
    origins = {origin(row)}
    for version in (*reversed(every), *every):
        same = {origin(version), *version.detail.get("absorbed", ())}
        origins |= same if origins & same else set()
    for version in reversed(every):
        origins.update(version.detail.get("merges", ()) if origin(version) in origins else ())
    # A merge goes with either of its parts, but does not take the other with it.
    for version in every:
        origins.update([origin(version)] if origins.intersection(version.detail.get("merges", ())) else ())
    return [version for version in every if origin(version) in origins]


def pass_turn(change: Change, old: Row, new: Row) -> None:
    """Gives a new version of a message the old one's place in its conversation."""
    turns = change.writer.session_turns(old.session_key) if old.record.level is Level.MESSAGE else ()
    change.writer.put_turns([turn._replace(seq=new.seq) for turn in turns if turn.seq == old.seq])


def origin(row: Row) -> str:
    return str(row.detail.get("origin", row.record.id))


def supersede(change: Change, old: Row, new: Row, *, until: datetime | None = None) -> None:
    """Makes `new` the successor of `old`, which held `until` then: by default, until `new` began to."""
    join_lineages(change, old, new)
    valid_to = max(old.record.valid_from, until or new.record.valid_from)
    lifecycle.supersede(change, old, new, valid_to)


def join_lineages(change: Change, one: Row, other: Row) -> None:
    if one.lineage == other.lineage:
        return
    # The shorter history moves, so that a long one costs nothing to extend.
    kept, moved = sorted(
        (one, other), key=lambda row: -len(change.writer.find(keys.lineage(change.store, row.lineage), newest=50))
    )
    for version in versions(change.store, change.writer, moved):
        version = change.held(version)
        version.lineage = kept.lineage
        change.save(version)
