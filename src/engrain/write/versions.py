"""Versions of a record: nothing is overwritten, it is superseded."""

from datetime import datetime

from engrain.events import EventName
from engrain.records import CURRENT, Status
from engrain.store import keys
from engrain.store.protocol import Reader, Row, Store
from engrain.write.change import Change


def versions(store: Store, reader: Reader, row: Row) -> list[Row]:
    """All versions of the row, in order of arrival."""
    first = reader.row(row.lineage)
    later = reader.rows(reader.find(keys.lineage(store, row.lineage)))
    return sorted([first, *later] if first else later, key=lambda version: version.seq)


def supersede(change: Change, old: Row, new: Row, *, until: datetime | None = None) -> None:
    """Makes `new` the successor of `old`, which held `until` then: by default, until `new` began to."""
    if new.lineage != old.lineage:
        for version in versions(change.store, change.writer, new):
            version = new if version.seq == new.seq else version
            version.lineage = old.lineage
            change.save(version)
    valid_to = max(old.record.valid_from, until or new.record.valid_from)
    if old.record.status in CURRENT:
        change.save(old, status=Status.SUPERSEDED, valid_to=valid_to, superseded_by=new.record.id)
        change.tell(EventName.SUPERSEDED, old)
    elif old.record.status is Status.SUPERSEDED:
        change.save(old, valid_to=valid_to, superseded_by=new.record.id)
