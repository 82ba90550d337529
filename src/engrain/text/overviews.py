"""Finds what a request to summarise, put in order, list or count is about."""

from engrain.text.english import broad_prompts as english
from engrain.text.english.cues import CUES
from engrain.text.passages import sentences
from engrain.text.terms import terms

_LONGEST_REQUEST = 600


def subject_of(request: str) -> str:
    """Returns such a request without the words that ask and that say how to answer. Any other is returned whole."""
    if len(request) > _LONGEST_REQUEST:
        return request
    if not _asks(wording := request.casefold()):
        return _subject_of_a_list(request) if CUES["several"].search(wording) else request
    asking = [text for start, end in sentences(request) if _asks((text := request[start:end]).casefold())]
    if len(asking) != 1:
        return request
    subject = english.OVERVIEW_CLOSING.sub("", english.OVERVIEW_OPENING.sub("", asking[0]))
    # "Summarise this text" is a task, and not about what was said before.
    of_the_past = set(terms(subject)) - english.WRAPPING and not english.AT_HAND.match(subject)
    return subject.strip(" ,.:?!") if of_the_past else request


def _subject_of_a_list(request: str) -> str:
    subject = english.OVERVIEW_CLOSING.sub("", english.LIST_OPENING.sub("", request))
    return subject if terms(subject) else request


def _asks(wording: str) -> bool:
    return bool(CUES["summary"].search(wording) or CUES["sequence"].search(wording))
