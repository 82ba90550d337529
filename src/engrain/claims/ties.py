"""A speaker's ties to other people: brother, boss, friend."""

from engrain.claims.claim import Claim

# The words of one line may be said of one person, at one time or as things move on.
_ALIKE = """
mother mum mom mummy mommy mama mam ma
father dad daddy papa pop
sister sis
brother bro
grandmother grandma granny gran nan nana
grandfather grandpa granddad grandad
aunt auntie aunty
partner wife husband spouse girlfriend boyfriend gf bf fiance fiancee fiancé fiancée hubby ex ex-wife ex-husband
child kid son daughter baby boy girl toddler eldest oldest youngest
friend bestie bff buddy mate pal flatmate roommate housemate neighbour neighbor
colleague coworker co-worker teammate boss manager supervisor lead
dog puppy pup pet
cat kitten kitty pet
"""
_GROUPS = [frozenset(line.split()) for line in _ALIKE.strip().splitlines()]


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
    return len(nouns) == 1 or any(nouns <= group for group in _GROUPS)


def other_words(tie: str) -> list[str]:
    """Returns the tie's noun, with the standard word for it: "mum" gives "mother" too."""
    noun = tie.split()[-1]
    return [noun, *(line.split()[0] for line in _ALIKE.strip().splitlines() if noun in line.split())]
