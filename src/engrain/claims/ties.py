"""A speaker's ties to other people: brother, boss, friend."""

from engrain.claims.claim import Claim
from engrain.text.english.people import TIES


def edge_of(tie: str) -> str:
    """Returns the type of the edge from a speaker to the person of that tie."""
    return f"has_{tie.replace(' ', '_')}"


def ties_of(claim: Claim) -> dict[str, str]:
    """Returns the speaker's tie to each person that the claim names, by the name in lower case."""
    tied = (edge for edge in claim.edges if edge[1].startswith("has_") and edge[1] != "has_property")
    return {name.casefold(): type.removeprefix("has_").replace("_", " ") for _, type, name in tied}


def same_tie(one: str, other: str) -> bool:
    """Whether two ties may be to one person, as "mum" and "mother" or "friend" and "best friend" may."""
    nouns = {one.split()[-1], other.split()[-1]}
    return len(nouns) == 1 or any(nouns.issubset(group) for group in TIES)


def are_namesakes(one: Claim, other: Claim) -> bool:
    """Whether the first is about someone whose name the second gives to a person of another tie."""
    told = {_given_name(name): tie for name, tie in ties_of(other).items()}
    about = {_given_name(name): tie for name, tie in ties_of(one).items() if name in one.who}
    return any(name in told and not same_tie(tie, told[name]) for name, tie in about.items())


def _given_name(name: str) -> str:
    """Returns "anna" for "anna (colleague)"."""
    return name.partition(" (")[0]


def like_ties(tie: str) -> list[str]:
    """Returns the tie, and then the others that may be to the same person."""
    noun = tie.split()[-1]
    return list(dict.fromkeys([tie, noun, *(word for group in TIES if noun in group for word in group)]))


def other_words(tie: str) -> list[str]:
    """Returns the tie's noun, with the standard word for it: "mum" gives "mother" too."""
    noun = tie.split()[-1]
    return [noun, *(group[0] for group in TIES if noun in group)]
