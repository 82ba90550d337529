"""Fragments such as "no wait, Thursday", which mean something only beside the fact that they retire."""

from collections.abc import Sequence

from engrain.claims.claim import Claim
from engrain.claims.judge import RETIRING, Verdict
from engrain.claims.referents import borrowing, completed
from engrain.read.stored_claim import claim_in
from engrain.records import Level
from engrain.store.protocol import Row
from engrain.write.transaction import Change


def on_latest_alone(fact: Row, before: Sequence[tuple[Row, Verdict]]) -> list[tuple[Row, Verdict]]:
    """Returns the verdicts that stand. A fragment that could retire several facts bears only on the last of them."""
    retired = [pair for pair in before if pair[1] in RETIRING]
    return retired[-1:] if claim_in(fact).dangling and retired else list(before)


def in_place_of(change: Change, claim: Claim, retired: Row) -> Claim:
    """Returns a faint or partial claim with the topic of the fact that it retires, and with what that was about."""
    known = claim_in(retired)
    whole = completed(claim, known)
    if not (claim.dangling and retired.derived):
        return whole
    # Only a message takes its words back when it is forgotten or erased.
    (source,) = change.rows([retired.supports[0].seq])
    return (
        borrowing(whole, known, retired.record.text, source.lineage) if source.record.level is Level.MESSAGE else whole
    )
