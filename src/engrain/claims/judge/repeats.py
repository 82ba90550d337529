"""A claim that says the earlier one again, or takes it back."""

from dataclasses import replace

from engrain.claims.extract import Claim, Cue, Mood
from engrain.claims.extract.cues import STANCES
from engrain.claims.judge.rivalry import clashes, same_person, same_world, value_words

_NAMES = ("name", "city", "region")


def restates(earlier: Claim, later: Claim) -> bool:
    """Whether the later claim says nothing that the earlier did not."""
    if _frame(earlier) != _frame(later) or _is_one_occasion(later) or not same_world(earlier, later):
        return False
    if later.slots and set(later.slots) <= set(earlier.slots):
        stated = {pair for pair in later.values if pair[0] in later.slots}
        said = {*earlier.terms, *later.about, later.verb, *(word for _, value in stated for word in value.split())}
        return stated <= set(earlier.values) and set(later.terms) <= said and earlier.scope == later.scope
    if _is_one_more(later) or not (earlier.verb == later.verb or later.cues & STANCES):
        return False
    return bool(later.terms) and set(later.terms) == set(earlier.terms) and set(later.values) == set(earlier.values)


def _frame(claim: Claim) -> tuple[object, ...]:
    return claim.negated, claim.mood, claim.who, claim.labels, claim.numbered, claim.cues & STANCES


def _is_one_occasion(claim: Claim) -> bool:
    return claim.mood is Mood.TEMPORARY or Cue.RECENT in claim.cues or Cue.BRIEF in claim.cues


def _is_one_more(claim: Claim) -> bool:
    """ "I got a cat", said twice, may be two cats."""
    return Cue.INDEFINITE in claim.cues and (claim.mood is Mood.PAST or bool(claim.cues & {Cue.BEGIN, Cue.ADDITION}))


def takes_back(earlier: Claim, later: Claim, *, adjacent: bool) -> bool:
    """Whether the later claim is worded as a correction. "Actually" is one only where it echoes what was just said."""
    if Cue.CORRECTION in later.cues:
        return True
    if not adjacent or Cue.RETRACTION not in later.cues:
        return False
    if later.slots or later.displaced:
        return True
    if _says_more(earlier, later):
        return False
    # "I've actually played Go" takes back no other game.
    one_of_many = Cue.PERFECT in later.cues and Cue.PERFECT not in earlier.cues
    return Cue.FRAGMENT in later.cues or (later.verb == earlier.verb and not one_of_many and not _names_more(later))


def _says_more(earlier: Claim, later: Claim) -> bool:
    """Whether it goes beyond giving a value for what the earlier claim spoke of."""
    return len(set(later.terms) - value_words(later) - set(earlier.terms)) > (Cue.FRAGMENT in later.cues)


def _names_more(claim: Claim) -> bool:
    return Cue.PERFECT in claim.cues and all(name in _NAMES for name, _ in claim.values)


def corrected(earlier: Claim, later: Claim, *, adjacent: bool) -> bool:
    """ "No wait, I meant Thursday": a value taken back, in any tense."""
    if later.mood is Mood.HEDGED or Cue.ADDITION in later.cues:
        return False
    if later.displaced and set(later.displaced) <= set(earlier.terms) and (adjacent or same_world(earlier, later)):
        return True
    refilled = set(earlier.slots) & set(later.slots) & set(clashes(earlier, later, loosely=False))
    if refilled and Cue.CORRECTION in later.cues and same_person(earlier, later):
        return True
    if earlier.negated != later.negated:
        return False
    if not (wrong := clashes(earlier, later, loosely=True)):
        return adjacent and _is_bare_replacement(earlier, later)
    kept = {value for name, value in earlier.values if name not in wrong}
    matter = set(later.about) - (value_words(later) - kept)
    if matter and matter <= set(earlier.terms) and same_world(earlier, later):
        return Cue.INDEFINITE not in later.cues or not _says_more(earlier, later)
    if Cue.FRAGMENT in later.cues:
        return adjacent and not _says_more(earlier, later)
    alike = later.verb == earlier.verb or (Cue.LIGHT in later.cues and not later.cues & STANCES)
    return adjacent and not matter and later.who == earlier.who and alike


def _is_bare_replacement(earlier: Claim, later: Claim) -> bool:
    """ "Correction: it's walnuts", of a relation whose values belong to no class."""
    bare = {Cue.FRAGMENT, Cue.CORRECTION} <= later.cues and not later.values and 0 < len(later.terms) <= 2
    return bare and bool(earlier.slots) and not set(later.terms) <= set(earlier.terms)


def completed(fragment: Claim, corrected: Claim) -> Claim | None:
    """A fragment such as "no wait, Thursday" as a claim about what it corrects. None if it is no fragment."""
    if Cue.FRAGMENT not in fragment.cues or not fragment.values:
        return None
    wrong = clashes(corrected, fragment, loosely=True)
    old_words = {word for name, value in corrected.values if name in wrong for word in value.split()}
    old_words |= set(fragment.displaced)
    value = fragment.values[0][1]
    refilled = [(name, value) for name in wrong if name in corrected.slots]
    values = [*refilled, *fragment.values, *(pair for pair in corrected.values if pair[0] not in wrong)]
    renamed = {name: fragment.value for name, _ in corrected.entities if set(name.lower().split()) <= old_words}
    return replace(
        corrected,
        start=fragment.start,
        end=fragment.end,
        value=fragment.value,
        entities=tuple((renamed.get(name, name), kind) for name, kind in corrected.entities),
        edges=tuple((renamed.get(one, one), edge, renamed.get(other, other)) for one, edge, other in corrected.edges),
        terms=tuple(dict.fromkeys([*(term for term in corrected.terms if term not in old_words), *fragment.terms])),
        values=tuple(dict.fromkeys(values)),
        numbered=fragment.numbered,
    )
