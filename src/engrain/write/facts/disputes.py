"""Facts that stand for or against each other. Each of a pair names the other."""

from engrain.core.events import EventName
from engrain.records import CURRENT, Kind
from engrain.store.protocol import Row
from engrain.write import lifecycle
from engrain.write.transaction import Change


def dispute(change: Change, one: Row, other: Row) -> None:
    pair(change, "contradicting", one, other)
    for row in (one, other) if in_dispute(one, other) else ():
        change.tell(EventName.CONFLICT, row)
        lifecycle.set_disputed(change, row, True)


def pair(change: Change, field: str, one: Row, other: Row) -> None:
    for row, partner in ((one, other), (other, one)):
        change.save(row, **{field: tuple(dict.fromkeys((*getattr(row.record, field), partner.record.id)))})


def let_stand_together(change: Change, one: Row, other: Row) -> None:
    """Rules that both hold, so that neither is set against the other again."""
    for row, partner in ((one, other), (other, one)):
        row.detail["beside"] = sorted({*row.detail.get("beside", ()), partner.record.id})
        change.save(row)


def set_apart(change: Change, one: Row, other: Row) -> None:
    """Undoes `let_stand_together`."""
    for row, partner in ((one, other), (other, one)):
        if stand_together(row, partner):
            row.detail["beside"].remove(partner.record.id)
            change.save(row)


def stand_together(one: Row, other: Row) -> bool:
    return other.record.id in one.detail.get("beside", ())


def in_dispute(one: Row, other: Row) -> bool:
    """Returns whether the facts are in dispute. Evidence against a belief is weighed, not disputed."""
    both = (one.record, other.record)
    return not stand_together(one, other) and all(r.status in CURRENT and r.kind is not Kind.BELIEF for r in both)


def refresh(change: Change, row: Row) -> None:
    """Brings a fact's status up to date. A fact is disputed just as long as it has a current opponent."""
    for each in (row, *change.by_id(row.record.contradicting)):
        if each.record.status in CURRENT:
            # The newest first, and no further than the first found: many facts may all dispute each other.
            others = (other for id in reversed(each.record.contradicting) for other in change.by_id([id]))
            lifecycle.set_disputed(change, each, any(in_dispute(each, other) for other in others))


def unlink(change: Change, gone: Row, *, successor: Row | None = None) -> None:
    """Takes a record out of its partners' lists, or puts its successor in its place."""

    def renamed(ids: tuple[str, ...]) -> tuple[str, ...]:
        heirs = (successor.record.id,) if successor and gone.record.id in ids else ()
        return (*(id for id in ids if id != gone.record.id), *heirs)

    for row in change.by_id({*gone.record.supporting, *gone.record.contradicting, *gone.detail.get("beside", ())}):
        if "beside" in row.detail:
            row.detail["beside"] = list(renamed(tuple(row.detail["beside"])))
        change.save(row, supporting=renamed(row.record.supporting), contradicting=renamed(row.record.contradicting))
        refresh(change, row)
