"""How much a fact says of the person who stated it, when it is read without its conversation."""

import re

from engrain.claims.claim import Claim, Mood
from engrain.claims.relations import relation_named
from engrain.read.stored_claim import claim_in
from engrain.records import Kind
from engrain.store.protocol import Row

# A caller meant its own facts to be kept.
_GIVEN = 3.0
_LEAST, _OF_OTHERS, _PASSING, _LEANING = 0.2, 0.5, 0.5, 0.6
_USUAL_CHARACTERS = 90
_NOT_OF_A_PERSON = (Kind.OBSERVATION, Kind.TASK, Kind.EVENT, Kind.EMOTIONAL)
_STANDING = (Kind.INSTRUCTION, Kind.CONSTRAINT)
_OF_HEALTH = ("allergy", "medication", "diet")
_SURELY_STYLE, _REPEATED = 0.9, 3
_WORDED_AS_A_RULE = re.compile(
    r"\b(?:always|never|ever|whenever|by default|from now on|going forward|call me|answers|replies)\b", re.I
)


def salience(fact: Row) -> float:
    """Returns a factor around 1."""
    if not fact.derived:
        return _GIVEN
    claim, length = claim_in(fact), len(fact.record.text)
    factor = _GIVEN * max(relation_named(claim.relation).defining, _LEAST)
    factor *= 1 if _is_own(fact, claim) else _OF_OTHERS
    factor *= _PASSING if claim.mood in (Mood.TEMPORARY, Mood.HEDGED) else 1
    factor *= _LEANING if claim.referent or claim.question else 1
    return factor * float(min(1, _USUAL_CHARACTERS / max(length, 1)) ** 0.5)


def is_defining(fact: Row) -> bool:
    """Whether it belongs in a profile: it says who someone is, or is meant to stand."""
    record, claim = fact.record, claim_in(fact)
    if record.pinned or not fact.derived:
        return True
    if record.metadata.get("collection"):
        # Someone wrote it into a file of things to remember.
        return record.kind not in (Kind.OBSERVATION, Kind.TASK)
    if record.kind in _NOT_OF_A_PERSON or claim.mood is not Mood.PRESENT or claim.dangling:
        return False
    if record.kind is Kind.INSTRUCTION:
        # Much that sounds like an instruction is meant for the task in hand.
        is_style = dict(claim.bears_on).get("style", 0) >= _SURELY_STYLE and record.confidence >= _SURELY_STYLE
        return is_style or len(fact.supports) >= _REPEATED or bool(_WORDED_AS_A_RULE.search(record.text))
    if not _is_own(fact, claim):
        return record.lasting and bool(claim.subject)
    return record.lasting or record.kind in (Kind.PREFERENCE, Kind.GOAL) or relation_named(claim.relation).defining > 0


def comes_first(fact: Row) -> bool:
    """Whether a profile must hold it before all else: it is pinned, an instruction, or a constraint of health."""
    return fact.record.pinned or fact.record.kind in _STANDING or claim_in(fact).relation in _OF_HEALTH


def _is_own(fact: Row, claim: Claim) -> bool:
    """Whether it is about its speaker, or a thing of theirs."""
    return claim.who in (((fact.record.name or "user").lower(),), ())
