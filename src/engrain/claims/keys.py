"""The names under which claims are filed, so that facts and questions that may bear on them find them."""

from engrain.claims.claim import Claim, Mood
from engrain.claims.relations import relation_named
from engrain.claims.ties import other_words
from engrain.text.english.chatter import CHATTER
from engrain.text.english.claims import BLAMING, FAILING
from engrain.text.terms import terms, words

BELIEFS = "/beliefs"
"""Evidence may share no word with a belief, so every claim looks these up."""

_MOST_TERMS = 8
_LIKELY = 0.2
_MOST_ACTION_WORDS = 5
_LONGEST_READ = 600


def telling_terms(claim: Claim, text: str) -> list[str]:
    """Returns the text's terms, those of the value and names first, without those of any small talk."""
    named = " ".join([claim.value, *(name for name, _ in claim.entities if name.lower() != claim.speaker)])
    rest = (term for term in terms(text[:_LONGEST_READ]) if term not in CHATTER)
    return list(dict.fromkeys([*terms(named[:_LONGEST_READ]), *rest]))


def filed_under(claim: Claim, text: str) -> list[str]:
    """Returns the names by which a later claim finds this one."""
    if not claim.relation:
        return telling_terms(claim, text)[:_MOST_TERMS]
    owned = [f"{owner}/{claim.relation}" for owner in claim.who or ("project",)]
    return [*owned, f"{claim.speaker}/*", *telling_terms(claim, text)[:_MOST_TERMS]]


def looks_up(claim: Claim, text: str) -> list[str]:
    """Returns the names of the claims that this one may bear on."""
    if not claim.relation:
        return [*filed_under(claim, text), BELIEFS]
    owners = dict.fromkeys([*(claim.who or ("project",)), claim.speaker])
    related = [f"{owner}/{relation}" for owner in owners for relation, _ in claim.bears_on]
    # Facts of the first format are filed under whole words, not stems.
    stems = telling_terms(claim, text)[:_MOST_TERMS]
    whole = [word for word in words(text[:_LONGEST_READ]) if word not in stems and set(terms(word)) & set(stems)]
    return list(dict.fromkeys([*filed_under(claim, text), *related, *whole[:_MOST_TERMS], BELIEFS]))


def asked_with(claim: Claim) -> list[str]:
    """Returns the words that ask for the relation that it states: "live" and "home" for a residence."""
    relation = relation_named(claim.relation)
    if claim.mood is not Mood.PRESENT or (claim.kind == "event" and not relation.single):
        return []
    if claim.relation == "other":
        # "I joined Halden" may tell of a job or a school, so a question about either finds it.
        likely = (relation_named(name) for name, chance in claim.bears_on if chance >= _LIKELY)
        return [word for each in likely if each.single for word in each.asked.split()]
    return relation.asked.split() if relation.asked or not claim.triple else claim.relation.split("_")


def owners_of(claim: Claim) -> list[str]:
    """Returns a word for each way to name whom it is about: "cousin" and "jo"."""
    names = [other_words(tie) if (tie := alias.partition("'s ")[2]) else alias.split()[:1] for alias in claim.who]
    return list(dict.fromkeys(word for name in names for word in name))


def failed_action(text: str) -> list[str]:
    """Returns the terms that name what was tried in a failure: what is blamed, else what comes before the failing."""
    said = words(text[:_LONGEST_READ])
    failed = next((at for at, word in enumerate(said) if not FAILING.isdisjoint(terms(word))), len(said))
    blamed = next((at for at, word in enumerate(said) if at > failed and word in BLAMING), len(said))
    for part in (said[blamed:], said[:failed], said):
        if named := [term for term in terms(" ".join(part)) if term not in CHATTER and term not in FAILING]:
            return named[:_MOST_ACTION_WORDS]
    return []
