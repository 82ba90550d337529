"""Rules by which a claim gives something another value."""

from engrain.claims.extract import Claim, Cue
from engrain.claims.extract.cues import ANNOUNCING, STANCES
from engrain.claims.extract.lexicon import Relation, lexicon
from engrain.claims.judge.rivalry import clashes, same_person, same_scope, same_world
from engrain.claims.judge.verdict import Verdict

_DELIBERATE = ANNOUNCING | {Cue.BEGIN, Cue.EXACT}


def slot_refilled(earlier: Claim, later: Claim) -> Verdict | None:
    """A relation that holds one value has been given another."""
    if not later.slots or earlier.negated or later.negated or not same_person(earlier, later):
        return None
    before, after = dict(earlier.values[::-1]), dict(later.values[::-1])
    for name in later.slots:
        relation = lexicon().relations.get(name)
        many = relation.many if relation else Cue.EXACT in later.cues
        if name not in earlier.slots or many or before[name] == after[name]:
            continue
        if Cue.ADDITION in later.cues | earlier.cues or set(earlier.scope) != set(later.scope):
            return Verdict.UNRELATED if relation and relation.personal else None
        old, new = set(before[name].split()), set(after[name].split())
        refines = not later.cues & _DELIBERATE and (old <= new or new <= old)
        in_passing = Cue.PASSING in later.cues and not later.cues & ANNOUNCING
        if refines or in_passing or (name == "residence" and _may_be_one_home(earlier, later)):
            return Verdict.UNRELATED
        return Verdict.REPLACES
    return None


def _may_be_one_home(earlier: Claim, later: Claim) -> bool:
    """A town lies in a country, and a district in a town."""
    breadths = {_breadth(earlier), _breadth(later)}
    nested = breadths == {"city", "district"} or ("region" in breadths and len(breadths) > 1)
    return nested and Cue.MOVED not in later.cues


def _breadth(home: Claim) -> str:
    values = dict(home.values[::-1])
    listed = next((name for name in ("region", "city") if values.get(name) == values["residence"]), "")
    return listed or ("district" if Cue.DISTRICT in home.cues else "")


def revalued(earlier: Claim, later: Claim) -> Verdict | None:
    """One thing has another time, amount, name or tool."""
    if not (earlier.values and later.values) or earlier.negated or later.negated or Cue.ADDITION in later.cues:
        return None
    if not same_world(earlier, later) or not same_scope(earlier, later):
        return None
    classes = clashes(earlier, later, loosely=Cue.CHANGE in later.cues)
    if not classes or ((earlier.cues | later.cues) & STANCES and not _both_choose(earlier, later)):
        return None
    if _is_another_occasion(earlier, later) or _leaves_order_standing(earlier, later):
        return None
    family = next(filter(None, map(_family, classes)), None)
    if family and (verdict := _switched(earlier, later, family)):
        return verdict
    if not later.about and (not earlier.about or Cue.CHANGE in later.cues):
        return _recounted(later, classes)
    if _brings_in_another(later):
        return None
    return _renamed(earlier, later) if all(map(_is_naming, classes)) else _refigured(earlier, later, classes)


def attribute_reset(earlier: Claim, later: Claim) -> Verdict | None:
    """ "The default branch is master", then "we renamed the default branch to main"."""
    if not {Cue.ATTRIBUTE, Cue.NAMING} <= earlier.cues or Cue.ATTRIBUTE not in later.cues or earlier.negated:
        return None
    if later.negated or Cue.ADDITION in later.cues or not later.cues & {Cue.SWITCH, Cue.NAMING}:
        return None
    same = set(earlier.about) == set(later.about) and earlier.scope == later.scope and same_world(earlier, later)
    # "My provider is slow" gives no value, so the change must be announced.
    return Verdict.REPLACES if same and Cue.CHANGE in later.cues and earlier.value != later.value else None


def _is_another_occasion(earlier: Claim, later: Claim) -> bool:
    """Two trips, each of its own length."""
    return Cue.NARRATED in earlier.cues & later.cues and not later.cues & ANNOUNCING


def _leaves_order_standing(earlier: Claim, later: Claim) -> bool:
    """To look for French podcasts is not to ask for replies in French."""
    return Cue.ORDER in earlier.cues and not later.cues & {Cue.ORDER, Cue.PREFERS, Cue.SWITCH}


def _both_choose(earlier: Claim, later: Claim) -> bool:
    """Liking one thing leaves room for another. Preferring or ordering it does not."""
    return all(claim.cues & {Cue.PREFERS, Cue.ORDER} for claim in (earlier, later))


def _family(name: str) -> Relation | None:
    relation = lexicon().relations.get(name)
    return relation if relation and not relation.personal and name not in lexicon().class_sets["incidental"] else None


def _is_naming(name: str) -> bool:
    return name == "name" or (name in lexicon().relations and name not in ("weekday", "age"))


def _brings_in_another(later: Claim) -> bool:
    return Cue.INDEFINITE in later.cues or (Cue.BEGIN in later.cues and Cue.CHANGE not in later.cues)


def _recounted(later: Claim, classes: list[str]) -> Verdict | None:
    """ "Down to 84 kg" names nothing but its figure."""
    evident = any(name in lexicon().class_sets["self_evident"] or name.startswith("count:") for name in classes)
    return Verdict.REPLACES if evident and later.cues & {Cue.CHANGE, Cue.BRIEF} else None


def _matters_named(earlier: Claim, later: Claim) -> tuple[bool, bool]:
    """Whether the later claim names all of the earlier's matter, and the other way round."""
    old, new = set(earlier.about), set(later.about)
    if old.isdisjoint(new):
        return False, False
    return old <= {*later.terms, *new}, new <= {*earlier.terms, *old}


def _is_announced_for_it(earlier: Claim, later: Claim) -> bool:
    return bool(later.cues & ANNOUNCING) and any(_matters_named(earlier, later))


def _is_said_anew(earlier: Claim, later: Claim) -> bool:
    """Whether both say the same but for the value."""
    alike = earlier.verb == later.verb or Cue.LIGHT in earlier.cues & later.cues
    return alike and all(_matters_named(earlier, later)) and earlier.about != ("favourite",)


def _renamed(earlier: Claim, later: Claim) -> Verdict | None:
    """The values are names, of which one thing often has many."""
    cues = later.cues
    if Cue.PLACED in earlier.cues & cues and Cue.CHANGE in cues and earlier.verb == later.verb:
        return Verdict.REPLACES if _is_said_anew(earlier, later) and later.verb != "be" else _named_anew(earlier, later)
    return None if Cue.SEVERAL in cues and not cues & {Cue.SWITCH, Cue.HEADS} else _named_anew(earlier, later)


def _named_anew(earlier: Claim, later: Claim) -> Verdict | None:
    if _is_announced_for_it(earlier, later):
        alike = earlier.verb == later.verb or Cue.NAMING in earlier.cues or bool(later.cues & {Cue.LIGHT, Cue.HEADS})
        return Verdict.REPLACES if alike else None
    if not _is_said_anew(earlier, later):
        return None
    if Cue.HEADS in later.cues:
        return Verdict.DISPUTES
    return Verdict.REPLACES if Cue.NAMING in earlier.cues & later.cues and later.who != (later.speaker,) else None


def _refigured(earlier: Claim, later: Claim, classes: list[str]) -> Verdict | None:
    """The values are times or amounts."""
    if _is_announced_for_it(earlier, later):
        return Verdict.REPLACES
    if not _is_said_anew(earlier, later):
        return None
    # A habit may be kept on two days, and two figures that both differ may be of two occasions.
    unsure = len(classes) > 1 or (later.who == (later.speaker,) and classes == ["weekday"])
    return Verdict.DISPUTES if unsure else Verdict.REPLACES


def _switched(earlier: Claim, later: Claim, family: Relation) -> Verdict | None:
    """Another member of one family of tools, belongings or styles."""
    old, new = _purpose(earlier, later, family), _purpose(later, earlier, family)
    shared = bool(old & set(later.terms) or new & set(earlier.terms) or set(earlier.scope) & set(later.scope))
    if _serve_other_ends(earlier, later, family, shared=shared):
        return None
    one, same_use = not family.many, old == new and set(earlier.scope) == set(later.scope)
    exclusive = _both_choose(earlier, later) or (shared and Cue.SEVERAL not in later.cues)
    if Cue.SWITCH in later.cues or (Cue.CHANGE in later.cues and (one or exclusive)) or (exclusive and same_use):
        return Verdict.REPLACES
    if one and shared and not (earlier.scope or later.scope) and not (old and new):
        return Verdict.REPLACES
    if one and same_use and (earlier.verb == later.verb or Cue.BEGIN in later.cues):
        return Verdict.REPLACES if earlier.scope and earlier.verb == later.verb else Verdict.DISPUTES
    return None


def _purpose(claim: Claim, other: Claim, family: Relation) -> set[str]:
    """What the claim says that its member of the family belongs to: "the billing service"."""
    if (claim.cues | other.cues) & STANCES:
        return set()
    idle = {*family.nouns, *family.needs, claim.verb, other.verb, *lexicon().class_sets["purposeless"]}
    return set(claim.about) - idle


def _serve_other_ends(earlier: Claim, later: Claim, family: Relation, *, shared: bool) -> bool:
    old, new = _purpose(earlier, later, family), _purpose(later, earlier, family)
    if shared:
        each_has_more = bool(old - set(later.terms) and new - set(earlier.terms))
        return each_has_more and (earlier.speaker,) not in (earlier.who, later.who)
    if old and later.scope and not earlier.who:
        return True
    wholesale = not family.many and Cue.SWITCH in later.cues and family.name in earlier.slots
    return bool(old and new) and not wholesale
