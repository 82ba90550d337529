"""Tells a prompt that asks for the big picture from one that asks for a detail."""

from typing import NamedTuple

from engrain.records import Kind
from engrain.text.english import broad_prompts as english
from engrain.text.terms import token_terms, tokens

_LONGEST_PROMPT = 160
_LONGEST_SUBJECT = 4
_NOT_A_SUBJECT = english.WRAPPING.union(english.ASPECTS, english.LATELY)


class Breadth(NamedTuple):
    subject: tuple[str, ...]
    """The terms that say what it is about. None is left of a prompt about everything."""
    kinds: frozenset[Kind]
    """The kinds of fact that it asks for, if it names any."""
    personal: bool
    """Whether it speaks of the user, or of the memory as a whole."""
    lately: bool
    surveys: bool
    """Whether it asks for all that is known of its subject, whatever that is."""


def breadth_of(prompt: str) -> Breadth | None:
    """Returns what a broad prompt asks for, or `None` for any other. It goes by the wording alone."""
    if len(prompt) > _LONGEST_PROMPT:
        return None
    found = tokens(prompt)
    said = [token.casefold() for token in found]
    wording = " ".join(said)
    asked = [term for token in found for term in token_terms(token)]
    aspects = [term for term in asked if term in english.ASPECTS]
    subject = tuple(term for term in asked if term not in _NOT_A_SUBJECT)
    if len(subject) > _LONGEST_SUBJECT:
        return None
    doings, everything = bool(english.DOINGS.search(wording)), bool(english.ALL_THERE_IS.match(wording))
    surveys = english.SURVEYS.search(wording)
    # "I love it" names an aspect too, but asks for nothing.
    if not (doings or everything or surveys or aspects) or (
        not surveys and (said[0] in english.STATING or "it" in said)
    ):
        return None
    # The "me" of "tell me" is not what is asked about.
    own = not english.OWN.isdisjoint(english.TELL_ME.sub("", wording).split())
    # "Goals" or "open tasks" alone is a heading to fill; "what is love" is a question.
    bare = not subject and bool(aspects) and len(asked) == len(said)
    return Breadth(
        subject=subject,
        kinds=frozenset().union(*(english.ASPECTS[term] for term in aspects)),
        personal=everything or own or bare,
        lately=doings or not english.LATELY.isdisjoint(asked),
        surveys=bool(surveys) and not wording.startswith("who"),
    )
