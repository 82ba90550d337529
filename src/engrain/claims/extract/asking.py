"""The words by which a question, or a proposal, should find a claim."""

from engrain.claims.extract.claim import Claim, Mood
from engrain.claims.extract.cues import Cue
from engrain.claims.extract.endings import is_trouble
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.meaning import concrete
from engrain.claims.extract.tokens import words_of

_MOST_WORDS = 5
_LONGEST_READ = 400


def asked_with(claim: Claim) -> list[str]:
    """The words that ask for the relations it states: "live" and "home" for a residence."""
    if claim.mood is not Mood.PRESENT:
        return []
    relations = lexicon().relations
    stated = [relations[name] for name in (*claim.slots, *claim.closes) if name in relations]
    # A relation with very many values would be a long list to read for every such question.
    few = [relation for relation in stated if relation.asked or not (relation.many or Cue.ADDITION in claim.cues)]
    return [word for relation in few for word in relation.asked or (relation.name, *relation.nouns[:_MOST_WORDS])]


def owners_of(claim: Claim, text: str) -> list[str]:
    """A word for each way to name whom it is about: "cousin", "Jo", and "mum" as well as "mother"."""
    names = [alias.partition("'s ")[2].split()[-1:] or alias.split()[:1] for alias in claim.who]
    words = [word for name in names for word in name]
    if any("'s " in alias for alias in claim.who):
        words += [word.low for word in words_of(text[:_LONGEST_READ]) if word.term in words]
    return list(dict.fromkeys(words))


def failed_action(text: str) -> list[str]:
    """The words that name what was tried, in the text of a failure."""
    words = words_of(text[:_LONGEST_READ])
    failed = next((at for at, word in enumerate(words) if _tells_of_failing(word)), len(words))
    blamed = next((at for at, word in enumerate(words) if at > failed and "blame" in word.sorts), len(words))
    for part in (words[blamed:], words[:failed], words):
        if named := [word.text for word in concrete(part) if not _tells_of_failing(word)]:
            return named[:_MOST_WORDS]
    return []


def _tells_of_failing(word: Word) -> bool:
    return word.tag == "not" or (word.form == "past" and (is_trouble(word) or "cause" in word.senses))
