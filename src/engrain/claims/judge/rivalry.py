"""Whether two claims speak of the same person, place and kind of value."""

from collections.abc import Sequence

from engrain.claims.extract import Claim, Cue
from engrain.claims.extract.cues import ANNOUNCING, TAKING_BACK
from engrain.claims.extract.lexicon import lexicon

# Classes whose values can stand for each other when a change or a correction is announced.
_LOOSE = (
    {"weekday", "day"},
    {"name", "city"},
    {"name", "region"},
    {"number", "time"},
    {"number", "year"},
    {"number", "ordinal"},
    {"number", "phone"},
)


def same_person(earlier: Claim, later: Claim) -> bool:
    """Whether both are about one person. Two cousins with different names are two people."""
    if earlier.who == later.who:
        return bool(earlier.who)
    names = [[alias for alias in claim.who if "'s " not in alias] for claim in (earlier, later)]
    if all(names):
        return names[0] == names[1]
    return bool(set(earlier.who) & set(later.who))


def same_world(earlier: Claim, later: Claim) -> bool:
    """Whether both can be about one thing: not my rent and my sister's, nor mine and another speaker's."""
    if same_person(earlier, later):
        return True
    if earlier.speaker != later.speaker and (_is_own(earlier) or _is_own(later)):
        return False
    others = [claim for claim in (earlier, later) if claim.who not in ((), (claim.speaker,))]
    if len(others) != 1:
        return not others
    other = later if others[0] is earlier else earlier
    mentioned = {term.removesuffix("s") for term in other.terms}
    return any(alias.split()[-1].removesuffix("s") in mentioned for alias in others[0].who if alias.strip())


def _is_own(claim: Claim) -> bool:
    return Cue.MINE in claim.cues or claim.who == (claim.speaker,)


def value_words(claim: Claim) -> set[str]:
    return {word for _, value in claim.values for word in value.split()}


def other_things(earlier: Claim, later: Claim, *, corrects: bool) -> bool:
    """Whether their labels tell them apart. "Room 12" gives way to "room 14" only where a change is announced."""
    if not (earlier.labels or earlier.numbered):
        return False
    if corrects and not earlier.cues & TAKING_BACK:
        return (
            bool(earlier.labels and later.labels) and earlier.labels != later.labels and Cue.FRAGMENT not in later.cues
        )
    if _differing(earlier.labels, (*later.labels, *later.numbered)) or _differing(later.labels, earlier.numbered):
        return True
    announced = bool(later.cues & ANNOUNCING) and not earlier.cues & ANNOUNCING
    if announced or later.displaced:
        return False
    if Cue.FRAGMENT in later.cues and (earlier.numbered or later.numbered):
        return True
    settings = lexicon().settings
    stated = {value for name, value in later.values if name in later.slots or name == "name"}
    numbered = [(noun, mark) for noun, mark in later.numbered if noun not in settings and mark not in stated]
    return _differing(numbered, earlier.numbered)


def _differing(ones: Sequence[tuple[str, str]], others: Sequence[tuple[str, str]]) -> bool:
    return any(label not in others and any(noun == label[0] for noun, _ in others) for label in ones)


def same_scope(earlier: Claim, later: Claim) -> bool:
    """False if each holds for a purpose of its own: spaces in Python, tabs in Makefiles."""
    if not earlier.scope or not later.scope:
        return True
    return set(earlier.scope) <= set(later.terms) | set(later.scope) or set(later.scope) <= set(earlier.terms)


def clashes(earlier: Claim, later: Claim, *, loosely: bool) -> list[str]:
    """The earlier claim's classes of value for which the later has only other values."""
    found = []
    kept = {value for _, value in later.values}
    for name in dict.fromkeys(name for name, _ in earlier.values):
        old = {value for other, value in earlier.values if other == name}
        new = {value for other, value in later.values if _comparable(name, other, loosely=loosely)}
        new -= {value for other, value in earlier.values if other != name}
        if new and not old & kept and not any(_same_value(one, two) for one in old for two in new):
            found.append(name)
    return found


def _comparable(one: str, other: str, *, loosely: bool) -> bool:
    if one == other:
        return True
    pair = {one, other}
    if "number" in pair and any(name in lexicon().class_sets["amounts"] or name.startswith("count:") for name in pair):
        return True
    return loosely and pair in _LOOSE


def _same_value(one: str, other: str) -> bool:
    """Whether two spellings name one value: "9" and "9:00", "May" and "4 May"."""
    first, second = set(one.removesuffix(":00").split()), set(other.removesuffix(":00").split())
    return first <= second or second <= first
