"""Turns what people state in their messages into facts."""

from collections.abc import Iterable, Sequence

from engrain.claims.extract import extract
from engrain.core.events import EventName
from engrain.records import CURRENT, Level, Status
from engrain.store.protocol import Row
from engrain.write import lifecycle, provenance
from engrain.write.facts import disputes
from engrain.write.facts.build import extracted, speaker_of, standing_on
from engrain.write.facts.reconcile import Reconciler, Ruling
from engrain.write.row_keys import claim_in
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change, revise


def facts_of(message: Row) -> list[Row]:
    """The facts of a message that is about to be added. What an assistant or a tool says makes none."""
    record = message.record
    if record.role != "user":
        return []
    stated = [extracted(message, claim) for claim in extract(record.text, speaker=speaker_of(record))]
    if stated:
        # So that `as_of` finds the message for as long back as one of its facts holds.
        earliest = min(record.at, *(row.record.valid_from for row in stated))
        revise(message, valid_from=earliest, importance=max(row.record.importance for row in stated))
    return stated


def record_facts(
    change: Change, stated: Iterable[tuple[Row, Sequence[Row]]], ruling: Ruling | None = None
) -> list[Row]:
    """Places each stored message's facts. Returns the facts that were added or restated."""
    reconciler = Reconciler(change, ruling)
    placed = {}
    for message, rows in stated:
        for fact in rows:
            fact.supports = [standing_on(message, claim_in(fact))]
            row = reconciler.place(fact)
            placed[row.record.id] = row
    reconciler.finish()
    return list(placed.values())


def retire_facts_of(change: Change, old: Row) -> None:
    """After a message is edited, what only its old text stated was never true."""
    for fact in change.dependents(old):
        if fact.record.level is not Level.FACT or not fact.derived or fact.record.status not in CURRENT:
            continue
        standing = {source.seq for source in change.sources(fact) if source.record.status is not Status.SUPERSEDED}
        if not standing:
            lifecycle.close(change, fact, fact.record.valid_from)
            change.tell(EventName.SUPERSEDED, fact)
            disputes.refresh(change, fact)
        elif fact.supports[0].seq not in standing:
            provenance.requote(change, fact, next(support for support in fact.supports if support.seq in standing))
    drop_summaries(change, old)
