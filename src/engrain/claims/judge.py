"""Decides what a later statement does to an earlier one: by rule where structure settles it, else by the model."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from engrain.claims.claim import Claim, Mood
from engrain.claims.labels import labelled_apart
from engrain.claims.relations import relation_named
from engrain.claims.ties import are_namesakes
from engrain.claims.wording import same_but_for_articles
from engrain.records import Kind

# To retire a true fact is far worse than to miss a change, so the middle ground is a dispute.
_SURE_DESPITE, _SURE, _UNSURE = 0.98, 0.93, 0.5
# A fragment such as "no wait, Thursday" has little else to mean, and is lost unless it corrects something.
_SURE_OF_A_FRAGMENT = 0.75
_SAME = 0.8
_EVIDENCE = 0.5
_TASTES = {"likes", "dislikes"}


class Verdict(StrEnum):
    UNRELATED = "unrelated"
    """Both hold."""
    SAME = "same"
    REPLACES = "replaces"
    CORRECTS = "corrects"
    """The earlier claim was never true."""
    ENDS = "ends"
    DISPUTES = "disputes"
    SUPPORTS = "supports"
    """It is evidence for a belief."""


RETIRING = (Verdict.REPLACES, Verdict.CORRECTS, Verdict.ENDS)


class Pair(NamedTuple):
    """What the model is asked: an earlier fact, and a later passage with the place of its claim."""

    earlier: str
    later: str
    focus: tuple[int, int]


def verdict_of(chances: Mapping[str, float], earlier: Claim, later: Claim, *, on_belief: bool = False) -> Verdict:
    """Returns the verdict that the model's chances warrant. Evidence against a belief `DISPUTES` it."""
    if not chances:
        return Verdict.UNRELATED
    retires = sum(chances[verdict] for verdict in RETIRING)
    # The past stays as it was, and one occasion does not replace another. Either may be corrected.
    if earlier.mood is Mood.PAST or (earlier.kind is later.kind is Kind.EVENT and not later.negated):
        retires = chances["corrects"]
    elif earlier.failure:
        retires -= chances["replaces"]
    if retires >= (_SURE_DESPITE if _speaks_against_a_change(earlier, later) else _SURE):
        return max(RETIRING, key=chances.__getitem__)
    if later.dangling and chances["corrects"] >= _SURE_OF_A_FRAGMENT:
        return Verdict.CORRECTS
    if chances["restates"] >= _SAME:
        return Verdict.SAME
    if on_belief and chances["restates"] + chances["supports"] >= _EVIDENCE:
        return Verdict.SUPPORTS
    if retires >= _UNSURE or (on_belief and retires + chances["undermines"] >= _EVIDENCE):
        return Verdict.DISPUTES
    return Verdict.UNRELATED


def by_rule(earlier: Claim, later: Claim, earlier_text: str, later_text: str) -> Verdict | None:
    """Returns the verdict where the claims' structure gives one, and None where the model must be asked."""
    if earlier.triple or later.triple:
        return _by_triple(earlier, later)
    if _of_other_people(earlier, later) or labelled_apart(earlier, later, earlier_text, later_text):
        return Verdict.UNRELATED
    return Verdict.SAME if same_but_for_articles(earlier_text, later_text) else None


def _speaks_against_a_change(earlier: Claim, later: Claim) -> bool:
    """Whether the later claim, read by itself, is of another time than the earlier, or of another person."""
    other_time = later.mood is not Mood.PRESENT and later.mood is not earlier.mood and not later.negated
    own = (later.speaker,)
    return other_time or (bool(earlier.who and later.who) and (earlier.who == own) != (later.who == own))


def _by_triple(earlier: Claim, later: Claim) -> Verdict | None:
    both = earlier.triple and later.triple
    if not {*earlier.who, earlier.subject.lower()} & {*later.who, later.subject.lower()}:
        return Verdict.UNRELATED
    if not all(one.value and one.mood is Mood.PRESENT and not one.negated for one in (earlier, later)):
        return None
    same_value = earlier.value.casefold() == later.value.casefold()
    if earlier.relation == later.relation and same_value:
        return Verdict.SAME
    if earlier.relation == later.relation and relation_named(later.relation).single and later.triple:
        return Verdict.REPLACES
    if {earlier.relation, later.relation} == _TASTES and same_value:
        return Verdict.ENDS
    return Verdict.UNRELATED if both else None


def _of_other_people(earlier: Claim, later: Claim) -> bool:
    """Whether they are about different people: two speakers' "I", which the model cannot tell apart, or namesakes."""
    if earlier.speaker == later.speaker:
        return are_namesakes(earlier, later)
    return bool(earlier.who or later.who) and set(earlier.who).isdisjoint(later.who)
