"""The claim that a stored fact makes."""

from engrain.claims.claim import Claim
from engrain.store.protocol import Row


def claim_in(row: Row) -> Claim:
    """Returns the fact's claim, which is parsed once and kept on the row."""
    if row.parsed is None:
        row.parsed = Claim.from_json(row.detail["claim"])
    claim: Claim = row.parsed
    return claim
