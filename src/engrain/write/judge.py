"""Decides what a later claim does to an earlier one.

Each rule looks for one way in which two claims can bear on each other, and answers None if it sees none.
"""

from collections.abc import Callable
from enum import StrEnum

from engrain.write.extract import Claim, Mood
from engrain.write.extract.lexicon import lexicon
from engrain.write.rivalry import clashes, other_things, same_person, same_scope, same_world

MOST_TERM_KEYS = 4


class Verdict(StrEnum):
    UNRELATED = "unrelated"
    """Both hold."""
    SAME = "same"
    REPLACES = "replaces"
    CORRECTS = "corrects"
    """The earlier claim was never true."""
    ENDS = "ends"
    DISPUTES = "disputes"


def filed_under(claim: Claim) -> list[str]:
    """The keys under which other claims can find this one. They hold words of the claim."""
    relations = lexicon().relations
    owners = claim.who or (claim.speaker,)
    stated = [*claim.slots, *claim.closes]
    classes = [name for name, _ in claim.values if name in relations and relations[name].edge == "uses"]
    classes = [name for name in classes if name not in _UNFILED]
    classes += [name for name, _ in claim.values if name in _SELF_EVIDENT]
    keys = [f"{owner}/{name}" for name in stated for owner in owners]
    keys += [f"{claim.speaker}/{name}" for name in classes[:2]]
    named = [word for name, value in claim.values if name == "name" or name in stated for word in value.split()]
    terms = dict.fromkeys(
        [*claim.gone[-2:], *claim.displaced[:2], *claim.about[:3], *named[:2], *claim.scope[:1], *claim.terms]
    )
    words = [term for term in terms if not term[:1].isdigit()]
    return list(dict.fromkeys([*keys, *words[: MOST_TERM_KEYS if claim.mood is Mood.PRESENT else 2]]))


_UNFILED = frozenset({"weekday", "month", "city", "region", "workplace", "occupation", "major"})
_SELF_EVIDENT = frozenset({"weight", "phone", "email"})


def looks_up(claim: Claim) -> list[str]:
    """The keys of the claims that this one may bear on. History arrives in any order, so they are its own."""
    return filed_under(claim)


def judge(earlier: Claim, later: Claim, *, adjacent: bool) -> Verdict:
    """`adjacent` means that one speaker said both within minutes."""
    if earlier.topic is None or later.topic is None:
        return Verdict.UNRELATED
    cues = set(later.cues)
    corrects = "correction" in cues or (adjacent and "retraction" in cues)
    if other_things(earlier, later, corrects=corrects):
        return Verdict.UNRELATED
    if _restates(earlier, later):
        return Verdict.SAME
    if corrects and (verdict := _corrected(earlier, later, adjacent=adjacent)):
        return verdict
    if not _can_retire(earlier, later):
        return Verdict.UNRELATED
    verdict = next(filter(None, (rule(earlier, later) for rule in _RULES)), Verdict.UNRELATED)
    if verdict is Verdict.REPLACES and "dated" in cues:
        return Verdict.DISPUTES
    return Verdict.CORRECTS if corrects and verdict in (Verdict.REPLACES, Verdict.DISPUTES) else verdict


def _can_retire(earlier: Claim, later: Claim) -> bool:
    if later.mood is Mood.PRESENT:
        return earlier.mood is not Mood.PAST or (earlier.lasting and earlier.verb == "born")
    # One appointment, moved: "tomorrow's call is at 3", then "tomorrow's call moved to 4".
    return later.mood is earlier.mood is Mood.TEMPORARY and "change" in later.cues


def _restates(earlier: Claim, later: Claim) -> bool:
    """Whether the later claim says nothing that the earlier did not."""
    if (earlier.negated, earlier.mood) != (later.negated, later.mood) or earlier.who != later.who:
        return False
    if (earlier.labels, earlier.numbered) != (later.labels, later.numbered):
        return False
    if later.mood is Mood.TEMPORARY or {"recent", "brief"} & set(later.cues) or not same_world(earlier, later):
        return False
    if {"likes", "dislikes"} & set(earlier.cues) != {"likes", "dislikes"} & set(later.cues):
        return False
    if later.slots and set(later.slots) <= set(earlier.slots):
        stated = {pair for pair in later.values if pair[0] in later.slots}
        said = {*earlier.terms, *later.about, later.verb, *(word for _, value in stated for word in value.split())}
        return stated <= set(earlier.values) and set(later.terms) <= said and earlier.scope == later.scope
    alike = earlier.verb == later.verb or bool({"likes", "dislikes"} & set(later.cues))
    fresh = "indefinite" in later.cues and (
        "begin" in later.cues or later.mood is Mood.PAST or "addition" in later.cues
    )
    return (
        alike
        and not fresh
        and bool(later.terms)
        and set(later.terms) == set(earlier.terms)
        and set(later.values) == set(earlier.values)
    )


def _corrected(earlier: Claim, later: Claim, *, adjacent: bool) -> Verdict | None:
    """ "No wait, I meant Thursday": a value taken back, in any tense."""
    if later.mood is Mood.HEDGED or "addition" in later.cues:
        return None
    if later.displaced and set(later.displaced) <= set(earlier.terms) and (adjacent or same_world(earlier, later)):
        return Verdict.CORRECTS
    shared = set(earlier.slots) & set(later.slots) & set(clashes(earlier, later, loosely=False))
    if shared and "correction" in later.cues and same_person(earlier, later):
        return Verdict.CORRECTS
    subject = set(later.about) - {word for _, value in later.values for word in value.split()}
    matches = bool(subject) and subject <= set(earlier.terms) and same_world(earlier, later)
    if not (
        matches
        or (
            adjacent
            and (not subject or "fragment" in later.cues)
            and (later.who == earlier.who or "fragment" in later.cues)
        )
    ):
        return None
    if clashes(earlier, later, loosely=True):
        return Verdict.CORRECTS
    wordy = (
        adjacent
        and bool(earlier.values)
        and "fragment" in later.cues
        and "correction" in later.cues
        and not later.values
    )
    return Verdict.CORRECTS if wordy and len(later.terms) <= 2 and not set(later.terms) <= set(earlier.terms) else None


def _relation_closed(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I was laid off" ends the employer, whoever it was."""
    if earlier.negated or earlier.mood is not Mood.PRESENT or not same_person(earlier, later):
        return None
    closed = set(later.closes) & ({*earlier.slots} | {name for name, _ in earlier.values if name not in _UNFILED})
    partnered = (
        "partner" in later.closes
        and earlier.who[:1] != ()
        and bool({"girlfriend", "boyfriend"} & set(earlier.terms))
        and earlier.verb == "have"
    )
    named = {value for name, value in later.values if name == "name"}
    if named and not any(word in earlier.terms for value in named for word in value.split()):
        return None
    return Verdict.ENDS if closed or partnered else None


def _slot_refilled(earlier: Claim, later: Claim) -> Verdict | None:
    """A relation that holds one value has been given another."""
    relations = lexicon().relations
    if earlier.negated or later.negated or not same_person(earlier, later):
        return None
    before, after, cues = dict(earlier.values[::-1]), dict(later.values[::-1]), set(later.cues)
    for name in later.slots:
        relation = relations.get(name)
        many = relation.many if relation else "exact" in cues
        if name not in earlier.slots or many or before[name] == after[name]:
            continue
        if "addition" in cues | set(earlier.cues) or set(earlier.scope) != set(later.scope):
            return Verdict.UNRELATED if relation and relation.personal else None
        old, new = set(before[name].split()), set(after[name].split())
        changed = bool(cues & {"change", "switch", "begin", "exact"})
        if not changed and (old <= new or new <= old):
            return Verdict.UNRELATED
        if name == "residence" and _one_is_wider(before, after) and later.verb not in ("move", "relocate", "emigrate"):
            return Verdict.UNRELATED
        return Verdict.REPLACES
    return None


def _one_is_wider(before: dict[str, str], after: dict[str, str]) -> bool:
    """A town and a country may be one home."""
    wide = [values.get("region") == values["residence"] for values in (before, after)]
    return wide[0] != wide[1]


def _ended(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I sold the kayak", "I don't smoke any more", "switched from Jira"."""
    terms, cues = {*earlier.terms, *(value for _, value in earlier.values)}, set(later.cues)
    if earlier.negated or earlier.failure or not same_world(earlier, later):
        return None
    liking = bool({"likes", "dislikes"} & set(earlier.cues))
    if later.displaced and set(later.displaced) <= terms and "dislikes" not in earlier.cues:
        kept = {value for _, value in later.values} & {value for _, value in earlier.values} - set(later.about)
        related = (
            clashes(earlier, later, loosely=True)
            or set(later.terms) & terms
            or earlier.verb == later.verb
            or "switch" in cues
        )
        numbers = all(term[:1].isdigit() for term in later.displaced) and not set(later.about) & terms
        if (
            related
            and not numbers
            and (not liking or "likes" in cues)
            and (not kept or clashes(earlier, later, loosely=True) or liking)
            and (not liking or set(later.displaced) <= set(earlier.about))
            and same_scope(earlier, later)
        ):
            return Verdict.REPLACES
    if not later.gone or not _covers(later.gone, earlier) or (liking and "order" not in cues):
        return None
    if (
        "light" not in cues
        and earlier.verb != later.verb
        and later.verb not in terms
        and ("light" not in earlier.cues or earlier.slots)
    ):
        return None
    if earlier.lasting and "lasting" not in cues and not later.lasting and later.verb not in ("die", "pass away"):
        return None
    if "denies" in cues and not (
        earlier.verb == later.verb or "change" in cues or ("order" in cues and "order" in earlier.cues)
    ):
        return None
    if later.verb in ("finish", "complete") and "ongoing" not in earlier.cues and earlier.mood is Mood.PRESENT:
        return None
    if "weak" in cues and "residence" in earlier.slots and "recent" not in cues:
        return Verdict.DISPUTES
    return Verdict.ENDS


def _covers(gone: tuple[str, ...], earlier: Claim) -> bool:
    """Whether the earlier claim speaks of all that is gone, or of it with fewer words."""
    terms = {*earlier.terms, *earlier.slots, *(word for _, value in earlier.values for word in value.split())}
    return set(gone) <= terms


def _resumed(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I don't drink coffee", then "I drink coffee every day now"."""
    if not earlier.gone or later.negated or not same_world(earlier, later) or later.failure:
        return None
    if not set(earlier.gone) <= set(later.terms) or {"likes", "dislikes"} & set(later.cues):
        return None
    cued = bool({"change", "begin"} & set(later.cues))
    alike = (
        earlier.verb == later.verb
        or ("light" in later.cues and "light" in earlier.cues and cued)
        or ("order" in earlier.cues and "order" in later.cues)
    )
    narrower = not cued and set(later.terms) - set(earlier.terms)
    return (
        Verdict.ENDS
        if (alike or later.verb in earlier.gone)
        and not narrower
        and ("indefinite" not in later.cues or "denies" in earlier.cues)
        else None
    )


def _reversed(earlier: Claim, later: Claim) -> Verdict | None:
    """ "I love olives", then "I hate olives"."""
    opposed = {"likes", "dislikes"} == {"likes", "dislikes"} & {*earlier.cues, *later.cues} and not {
        "likes",
        "dislikes",
    } & set(earlier.cues) & set(later.cues)
    if (
        not opposed
        or not later.about
        or not (same_person(earlier, later) or (earlier.speaker == later.speaker and not (earlier.who and later.who)))
    ):
        return None
    old, new = set(earlier.about), set(later.about)
    return Verdict.ENDS if old == new or (old and "change" in later.cues and new <= old) else None


def _revalued(earlier: Claim, later: Claim) -> Verdict | None:
    """One thing has another time, amount, name or tool."""
    cues = set(later.cues)
    if earlier.negated or later.negated or "addition" in cues or not same_world(earlier, later):
        return None
    if not (classes := clashes(earlier, later, loosely="change" in cues)) or not same_scope(earlier, later):
        return None
    liking = [bool({"likes", "dislikes"} & set(claim.cues)) for claim in (earlier, later)]
    if any(liking) and not all(claim.verb == "prefer" or "order" in claim.cues for claim in (earlier, later)):
        return None
    relations = lexicon().relations
    families = [name for name in classes if name in relations and name not in _UNFILED and not relations[name].personal]
    if families and (verdict := _switched(earlier, later, families[0], any(liking))):
        return verdict
    old, new = set(earlier.about), set(later.about)
    if (not old and not new) or (not new and "change" in cues):
        counted = [name for name in classes if name in _SELF_EVIDENT or name.startswith("count:")]
        return Verdict.REPLACES if counted and cues & {"change", "brief"} else None
    named = all(name == "name" or (name in relations and name not in ("weekday", "age")) for name in classes)
    within = bool(old & new) and (old <= {*later.terms, *new} or new <= {*earlier.terms, *old})
    if (
        "indefinite" in cues
        or (named and "several" in cues and not cues & {"switch", "heads"})
        or ("begin" in cues and "change" not in cues)
    ):
        return None
    if cues & {"change", "switch"} and within:
        alike = earlier.verb in (later.verb, "be", "call", "name") or "light" in cues or "heads" in cues
        return Verdict.REPLACES if not named or alike else None
    mutual = old <= {*later.terms, *new} and new <= {*earlier.terms, *old} and bool(old & new)
    if (
        not mutual
        or old == {"favourite"}
        or not (earlier.verb == later.verb or ("light" in cues and "light" in earlier.cues))
    ):
        return None
    if "heads" in cues or (len(classes) > 1 and not named):
        return Verdict.DISPUTES
    habit = later.who == (later.speaker,)
    if named:
        return (
            Verdict.REPLACES
            if not habit and later.verb in ("be", "call", "name") and earlier.verb in ("be", "call", "name")
            else None
        )
    return Verdict.DISPUTES if habit and classes == ["weekday"] else Verdict.REPLACES


def _switched(earlier: Claim, later: Claim, family: str, liking: bool) -> Verdict | None:
    """Another member of one family of tools, belongings or styles."""
    cues, one = set(later.cues), not lexicon().relations[family].many
    nouns = {noun for noun, relations in lexicon().by_noun.items() if any(found.name == family for found in relations)}
    nouns |= lexicon().relations[family].needs | {earlier.verb, later.verb, "code", "write", "team", "company"}
    old, new = (set() if liking else set(claim.about) - nouns for claim in (earlier, later))
    shared = bool(old & set(later.terms) or new & set(earlier.terms) or set(earlier.scope) & set(later.scope))
    if old and later.scope and not shared and not earlier.who:
        return None
    distinct = old - set(later.terms) and new - set(earlier.terms)
    if shared and distinct and earlier.who != (earlier.speaker,) != later.who:
        return None
    if old and new and not shared and not (one and "switch" in cues and family in earlier.slots):
        return None
    ordered = all("order" in claim.cues or claim.verb == "prefer" for claim in (earlier, later))
    if "switch" in cues or ("change" in cues and (one or ordered or (shared and "several" not in cues))):
        return Verdict.REPLACES
    if (ordered or (shared and "several" not in cues)) and old == new and set(earlier.scope) == set(later.scope):
        return Verdict.REPLACES
    if one and shared and not earlier.scope and not later.scope and not (old and new) and not liking:
        return Verdict.REPLACES
    if one and old == new and earlier.scope == later.scope and (earlier.verb == later.verb or "begin" in cues):
        return Verdict.REPLACES if earlier.scope and earlier.verb == later.verb else Verdict.DISPUTES
    return None


_RULES: tuple[Callable[[Claim, Claim], Verdict | None], ...] = (
    _relation_closed,
    _slot_refilled,
    _reversed,
    _ended,
    _resumed,
    _revalued,
)
