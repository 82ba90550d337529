"""The keys by which claims that may bear on each other meet. They hold words of the claim."""

from engrain.claims.extract import Claim, Mood
from engrain.claims.extract.lexicon import lexicon

_MOST_TERMS = 4
_MOST_TERMS_IF_NOT_PRESENT = 2


def filed_under(claim: Claim) -> list[str]:
    stated = [*claim.slots, *claim.closes]
    keys = [f"{owner}/{name}" for name in stated for owner in claim.who or (claim.speaker,)]
    keys += [f"{claim.speaker}/{name}" for name, _ in claim.values if _is_family(name)][:2]
    named = [word for name, value in claim.values if name == "name" or name in stated for word in value.split()]
    terms = [*claim.gone[-2:], *claim.displaced[:2], *claim.about[:3], *named[:2], *claim.scope[:1], *claim.terms]
    words = [term for term in dict.fromkeys(terms) if not term[:1].isdigit()]
    most = _MOST_TERMS if claim.mood is Mood.PRESENT else _MOST_TERMS_IF_NOT_PRESENT
    # Of a hundred tickets, "ticket 12" must find its own.
    labelled = [" ".join(label) for label in claim.labels[:1]]
    return list(dict.fromkeys([*keys, *labelled, *words[:most]]))


def looks_up(claim: Claim) -> list[str]:
    """The keys of the claims that this one may bear on. History arrives in any order, so they are its own."""
    return filed_under(claim)


def _is_family(name: str) -> bool:
    """Whether two values of the class are rivals even where the claims share no word."""
    known = lexicon()
    relation = known.relations.get(name)
    if relation and relation.edge == "uses":
        return name not in known.class_sets["incidental"]
    return name in known.class_sets["self_evident"]
