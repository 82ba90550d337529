"""Records the claims of stored messages as facts."""

from collections.abc import Iterable, Sequence

from engrain.claims.claim import Claim
from engrain.core.events import EventName
from engrain.records import CURRENT, Level, Status
from engrain.store.protocol import Row
from engrain.write import lifecycle, provenance
from engrain.write.facts import disputes
from engrain.write.facts.build import extracted, standing_on
from engrain.write.facts.reconcile import Reconciler
from engrain.write.parses import Parses
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change


def record_facts(reconciler: Reconciler, message: Row, claims: Iterable[Claim], parses: Parses) -> list[Row]:
    """Places a message's claims. Returns the facts that were added or restated."""
    placed: list[Row] = []
    for claim in claims:
        fact = extracted(message, claim, parses)
        fact.supports = [standing_on(message, claim)]
        placed += filter(None, [reconciler.try_to_place(fact)])
    return placed


def retire_facts_of(change: Change, old_versions: Sequence[Row]) -> None:
    """Ends, as never true, what only the earlier texts of an edited message stated."""
    for old in old_versions:
        for fact in change.dependents(old):
            if fact.record.level is not Level.FACT or not fact.derived or fact.record.status not in CURRENT:
                continue
            standing = {source.seq for source in change.sources(fact) if source.record.status is not Status.SUPERSEDED}
            if not standing:
                lifecycle.close(change, fact, fact.record.valid_from)
                change.tell(EventName.SUPERSEDED, fact)
                disputes.refresh(change, fact)
            elif fact.supports[0].seq not in standing:
                provenance.requote(change, fact, next(each for each in fact.supports if each.seq in standing))
        drop_summaries(change, old)
