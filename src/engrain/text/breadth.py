"""Tells a prompt that asks for the big picture from one that asks for a detail."""

import re
from typing import NamedTuple

from engrain.records import Kind
from engrain.text.english.vocabulary import word_set
from engrain.text.terms import terms, token_terms, tokens

_LONGEST_PROMPT = 160
_LONGEST_SUBJECT = 4

# Each is searched for in the prompt's words, in lower case and joined by single spaces.
_SURVEYS = re.compile(
    r"\b(?:tell (?:me|us)|know|knows|remember|recall|learn|learned|learnt|everything|all|facts|information|info)"
    r" (?:\w+ ){0,2}about\b"
    r"|\b(?:summari[sz]e|summary|overview|recap|sum up|rundown|big picture|catch (?:me|us) up|fill me in|up to speed)\b"
    r"|^who(?:'s| is| am| are)\b|^describe\b|^introduce\b|^about\b|^what (?:am|is|are) \w+ like$"
    r"|\bwhat (?:kind|sort|type) of person\b|\bwhat (?:matters|is important) (?:most )?to\b|\bcares? (?:most )?about$"
)
_DOINGS = re.compile(
    r"\b(?:been|am i|are we|is \w+|was i|were we) (?:\w+ )?(?:up to|doing|working|busy|focus\w*|talking|discussing)\b"
    r"|\b(?:going on|happening|new) (?:in|with)\b|\bleave off\b|\bleft off\b|\bwhere were we\b"
    r"|\bwhat (?:\w+ ){1,4}(?:(?:talk|talked|spoken|chat|chatted) about|discuss|discussed|work on|worked on)\b"
)
_ALL_THERE_IS = re.compile(r"^what (?:do|have|can) you (?:know|remember|learned|recall)$")
_OWN = word_set("i me my myself we us our ourselves user users user's i've i'm we've")
_STATING = word_set("i we i'm i've i'd love like enjoy")
_LATELY = frozenset(terms("lately recently recent latest current currently nowadays days now new ongoing"))

_ASPECTS = {
    term: kinds
    for words, kinds in {
        "preference prefer like dislike taste interest hobby enjoy love favorite passion": {Kind.PREFERENCE},
        "goal plan ambition aim priority task todo": {Kind.GOAL, Kind.TASK},
        "instruction rule guideline constraint restriction requirement": {Kind.INSTRUCTION, Kind.CONSTRAINT},
        "belief believe opinion value view": {Kind.BELIEF},
        "profile background biography bio life history personality project topic theme habit routine activity": set(),
    }.items()
    for term in terms(words)
}
_WRAPPING = frozenset(
    terms("""
    tell know remember recall learn everything anything fact information info summarise summarize summary overview
    recap sum rundown big picture catch fill speed describe introduce kind sort type person work busy focus talk speak
    chat discuss discussion conversation go going happen leave left give show list get please hey hi ok okay quick brief
    briefly short little bit main key important general overall usually mostly personal standing open thing stuff
    far together already really user past previous memory known matter care
    """)
)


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
    """`None` unless the prompt has the form of a broad one. Whether the memory knows its subject is not judged."""
    if len(prompt) > _LONGEST_PROMPT:
        return None
    found = tokens(prompt)
    said = [token.casefold() for token in found]
    wording = " ".join(said)
    asked = [term for token in found for term in token_terms(token)]
    aspects = [term for term in asked if term in _ASPECTS]
    subject = tuple(term for term in asked if not (term in _ASPECTS or term in _WRAPPING or term in _LATELY))
    if len(subject) > _LONGEST_SUBJECT:
        return None
    doings, everything = bool(_DOINGS.search(wording)), bool(_ALL_THERE_IS.match(wording))
    surveys = _SURVEYS.search(wording)
    # "I love it" names an aspect too, but asks for nothing.
    if not (doings or everything or surveys or aspects) or (not surveys and (said[0] in _STATING or "it" in said)):
        return None
    # The "me" of "tell me" is not what is asked about.
    own = not _OWN.isdisjoint(re.sub(r"\b(?:tell|give|show) (?:me|us)\b", "", wording).split())
    # "Goals" or "open tasks" alone is a heading to fill; "what is love" is a question.
    bare = not subject and bool(aspects) and len(asked) == len(said)
    return Breadth(
        subject=subject,
        kinds=frozenset().union(*(_ASPECTS[term] for term in aspects)),
        personal=everything or own or bare,
        lately=doings or not _LATELY.isdisjoint(asked),
        surveys=bool(surveys) and not wording.startswith("who"),
    )
