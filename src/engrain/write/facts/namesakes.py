"""Keeps apart two people whom a speaker knows by one name."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import permutations

from engrain.claims.claim import Claim
from engrain.claims.judge import RETIRING, Verdict
from engrain.claims.ties import are_namesakes, like_ties, same_tie, ties_of
from engrain.read.stored_claim import claim_in
from engrain.store.protocol import Row


def told_apart(claim: Claim, naming: Callable[[str], Iterable[Row]]) -> Claim:
    """Returns the claim with "Anna" as "Anna (colleague)", if the facts `naming` Anna know her as a sister."""
    for name, tie in ties_of(claim).items():
        known = [ties_of(other).get(name) for other in map(claim_in, naming(name)) if other.speaker == claim.speaker]
        if any(known) and not any(same_tie(tie, other) for other in known if other):
            # "My coworker Anna" is the Anna whom they have called a colleague.
            first_called = next((word for word in like_ties(tie) if any(naming(f"{name} ({word})"))), tie)
            claim = _renamed(claim, name, f" ({first_called})")
    return claim


def sparing(fact: Row, before: Sequence[tuple[Row, Verdict]]) -> list[tuple[Row, Verdict]]:
    """Returns the verdicts, with disputes where a bare "Anna moved" would retire the facts of two Annas."""
    retired = [claim_in(row) for row, verdict in before if verdict in RETIRING]
    if "exact" in fact.detail or not any(are_namesakes(*pair) for pair in permutations(retired, 2)):
        return list(before)
    return [(row, Verdict.DISPUTES if verdict in RETIRING else verdict) for row, verdict in before]


def _renamed(claim: Claim, name: str, suffix: str) -> Claim:
    def rename(given: str) -> str:
        return given + suffix if given.casefold() == name else given

    owner, slash, relation = (claim.topic or "").partition("/")
    return replace(
        claim,
        subject=rename(claim.subject),
        topic=claim.topic and f"{rename(owner)}{slash}{relation}",
        who=tuple(map(rename, claim.who)),
        entities=tuple((rename(entity), type) for entity, type in claim.entities),
        edges=tuple((rename(subject), type, rename(target)) for subject, type, target in claim.edges),
    )
