"""Decides what a later claim does to an earlier one.

Each rule looks for one way in which two claims can bear on each other, and answers None if it sees none.
To retire a true fact is far worse than to miss a change, so a rule that is unsure disputes or keeps silent.
"""

from engrain.claims.extract import Claim, Cue, Mood
from engrain.claims.judge import endings, repeats, values
from engrain.claims.judge.keys import filed_under, looks_up
from engrain.claims.judge.repeats import completed
from engrain.claims.judge.rivalry import other_things
from engrain.claims.judge.verdict import Verdict

__all__ = ["Verdict", "completed", "filed_under", "judge", "looks_up"]

_RULES = (
    endings.relation_closed,
    values.slot_refilled,
    endings.taste_reversed,
    endings.displaced,
    endings.ended,
    endings.resumed,
    values.revalued,
    values.attribute_reset,
)


def judge(earlier: Claim, later: Claim, *, adjacent: bool) -> Verdict:
    """`adjacent` means that one speaker said both within minutes."""
    corrects = repeats.takes_back(earlier, later, adjacent=adjacent)
    if later.topic is None or (earlier.topic is None and not (corrects and adjacent and Cue.FRAGMENT in later.cues)):
        return Verdict.UNRELATED
    if other_things(earlier, later, corrects=corrects):
        return Verdict.UNRELATED
    if repeats.restates(earlier, later):
        return Verdict.SAME
    if corrects and repeats.corrected(earlier, later, adjacent=adjacent):
        return Verdict.CORRECTS
    verdict = _first_ruling(earlier, later) if _can_retire(earlier, later) else Verdict.UNRELATED
    if verdict is Verdict.REPLACES and Cue.DATED in later.cues:
        return Verdict.DISPUTES
    return Verdict.CORRECTS if corrects and verdict in (Verdict.REPLACES, Verdict.DISPUTES) else verdict


def _first_ruling(earlier: Claim, later: Claim) -> Verdict:
    for rule in _RULES:
        if verdict := rule(earlier, later):
            return verdict
    return Verdict.UNRELATED


def _can_retire(earlier: Claim, later: Claim) -> bool:
    if later.mood is Mood.PRESENT:
        return earlier.mood is not Mood.PAST or (earlier.lasting and earlier.verb == "born")
    # One appointment, moved: "tomorrow's call is at 3", then "tomorrow's call moved to 4".
    return later.mood is earlier.mood is Mood.TEMPORARY and Cue.CHANGE in later.cues and not later.gone
