"""Keeps apart, in the graph, two people whom a speaker knows by one name."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from engrain.claims.claim import Claim, claim_in
from engrain.claims.ties import same_tie, ties_of
from engrain.store.protocol import Row


def told_apart(claim: Claim, naming: Callable[[str], Iterable[Row]]) -> Claim:
    """Returns the claim with "Anna" as "Anna (colleague)", if the facts `naming` Anna know her as a sister."""
    for name, tie in ties_of(claim).items():
        known = [ties_of(other).get(name) for other in map(claim_in, naming(name)) if other.speaker == claim.speaker]
        if any(known) and not any(same_tie(tie, other) for other in known if other):
            claim = _renamed(claim, name, f" ({tie})")
    return claim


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
