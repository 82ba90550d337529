"""Rules by which a claim ends an earlier one."""

from engrain.claims.extract import Claim, Cue, Mood
from engrain.claims.extract.cues import STANCES
from engrain.claims.extract.lexicon import lexicon
from engrain.claims.judge.rivalry import clashes, same_person, same_scope, same_world, value_words
from engrain.claims.judge.verdict import Verdict

# What a claim mentions after so many terms, it mentions in passing.
_FOCUS = 5


def relation_closed(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I was laid off" ends the employer, whoever it was."""
    if not later.closes or earlier.negated or earlier.mood is not Mood.PRESENT or not same_person(earlier, later):
        return None
    named = {word for name, value in later.values if name == "name" for word in value.split()}
    if named and named.isdisjoint(earlier.terms):
        return None
    known = lexicon()
    held = {*earlier.slots} | ({name for name, _ in earlier.values} - known.class_sets["incidental"])
    if earlier.verb == "have":
        held |= {relation.name for term in earlier.terms[:1] for relation in known.by_noun.get(term, [])}
    return Verdict.ENDS if held & set(later.closes) else None


def taste_reversed(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I love olives", then "I hate olives"."""
    before, after = earlier.cues & STANCES, later.cues & STANCES
    if not (before and after and later.about and _same_taster(earlier, later)):
        return None
    old, new = set(earlier.about), set(later.about)
    if before == after:
        # "I prefer trains to flying", then "I prefer flying".
        overtaken = Cue.PREFERS in earlier.cues & later.cues and new <= set(earlier.terms) - old - set(earlier.scope)
        return Verdict.REPLACES if overtaken else None
    return Verdict.ENDS if old == new or (Cue.CHANGE in later.cues and new <= old) else None


def _same_taster(earlier: Claim, later: Claim) -> bool:
    return same_person(earlier, later) or (earlier.speaker == later.speaker and not (earlier.who and later.who))


def displaced(earlier: Claim, later: Claim) -> Verdict | None:
    """ "We switched from Jira to Linear"."""
    if not later.displaced or not _is_open_to_ending(earlier, later) or not same_scope(earlier, later):
        return None
    terms = {*earlier.terms, *(value for _, value in earlier.values)}
    only_figures = all(term[:1].isdigit() for term in later.displaced)
    if not set(later.displaced) <= terms or (only_figures and terms.isdisjoint(later.about)):
        return None
    rival = bool(clashes(earlier, later, loosely=True))
    if earlier.cues & STANCES:
        outranked = Cue.LIKES in earlier.cues & later.cues and set(later.displaced) <= set(earlier.about)
        return Verdict.REPLACES if outranked else None
    kept = {value for _, value in later.values} & {value for _, value in earlier.values} - set(later.about)
    related = earlier.verb == later.verb or Cue.SWITCH in later.cues or not terms.isdisjoint(later.terms)
    return Verdict.REPLACES if rival or (related and not kept) else None


def _is_open_to_ending(earlier: Claim, later: Claim) -> bool:
    return not earlier.negated and not earlier.failure and same_world(earlier, later)


def ended(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I sold the kayak", "I don't smoke any more"."""
    if not later.gone or not _is_open_to_ending(earlier, later) or not _dwells_on(earlier, later.gone):
        return None
    if _outlives(earlier, later) or not _verbs_meet(earlier, later):
        return None
    if Cue.DENIES in later.cues and not _is_withdrawal(earlier, later):
        return None
    if Cue.WEAK in later.cues and "residence" in earlier.slots and Cue.RECENT not in later.cues:
        return Verdict.DISPUTES
    return Verdict.ENDS


def _dwells_on(earlier: Claim, gone: tuple[str, ...]) -> bool:
    """Whether all that is gone is in the earlier claim, and some of it at its heart."""
    central = {*earlier.terms[:_FOCUS], *earlier.slots, *value_words(earlier)}
    return set(gone) <= central | set(earlier.terms) and not central.isdisjoint(gone)


def _outlives(earlier: Claim, later: Claim) -> bool:
    """Whether the earlier claim stays true though its thing is gone: a taste, a wish, kinship, a standing habit."""
    if earlier.mood is Mood.HEDGED:
        return True
    if earlier.cues & STANCES:
        return Cue.ORDER not in later.cues
    if earlier.lasting:
        return not later.lasting and Cue.DEATH not in later.cues
    return Cue.FINISHED in later.cues and Cue.ONGOING not in earlier.cues and earlier.mood is Mood.PRESENT


def _verbs_meet(earlier: Claim, later: Claim) -> bool:
    """To stop drinking coffee does not end roasting it."""
    if Cue.LIGHT in later.cues or later.verb in (earlier.verb, *earlier.terms):
        return True
    return Cue.LIGHT in earlier.cues and not earlier.slots


def _is_withdrawal(earlier: Claim, later: Claim) -> bool:
    """Whether a denial is meant to last, unlike "can't play, it's pouring"."""
    if Cue.CHANGE in later.cues or Cue.ORDER in earlier.cues & later.cues:
        return True
    if Cue.PERFECT in later.cues and any(name == "duration" for name, _ in later.values):
        return earlier.verb == later.verb
    same_footing = (Cue.CAN in earlier.cues) == (Cue.CAN in later.cues) and Cue.PERFECT not in later.cues
    return earlier.verb == later.verb and same_footing and Cue.RECENT not in earlier.cues


def resumed(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I don't drink coffee", then "I drink coffee every day now"."""
    if not earlier.gone or later.negated or later.failure or later.cues & STANCES:
        return None
    if not set(earlier.gone) <= set(later.terms) or not same_world(earlier, later):
        return None
    cued = bool(later.cues & {Cue.CHANGE, Cue.BEGIN})
    narrower = bool(set(later.terms) - set(earlier.terms))
    once = bool(later.cues & {Cue.NARRATED, Cue.RECENT}) and Cue.BEGIN not in later.cues
    another = Cue.INDEFINITE in later.cues and Cue.DENIES not in earlier.cues
    if (narrower and not cued) or once or another:
        return None
    shared = earlier.cues & later.cues
    alike = later.verb in (earlier.verb, *earlier.gone) or Cue.ORDER in shared or (cued and Cue.LIGHT in shared)
    return Verdict.ENDS if alike else None
