"""The terms of a clause, and whether it likes or dislikes them."""

from collections.abc import Iterable

from engrain.claims.extract.cues import Cue
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word

PEOPLE = frozenset({"kin", "companion", "pet", "role"})
REVALUING = frozenset({"change", "switch"})
CHANGING = REVALUING | {"begin", "end", "quit", "close"}
CALENDAR = frozenset({"weekday", "month", "year", "day"})
STANCE_SENSES = frozenset({"please", "annoy", "like", "fond", "dislike", "averse", "bear"})

_SAYING_LITTLE = CHANGING | {"light", "over", "naming"}


def terms(words: Iterable[Word]) -> list[str]:
    return [word.term for word in words if word.term]


def mentions(words: Iterable[Word]) -> list[str]:
    """The terms, with the numbers too, and with one spelling for each member of a class."""
    return [found for word in words if (found := mention(word) if word.values else word.term)]


def mention(word: Word) -> str:
    if word.values and (word.tag == "value" or word.proper or not word.form):
        return next(iter(word.values.values()))
    return word.term


def concrete(words: Iterable[Word]) -> list[Word]:
    """The words that say what something is about."""
    return [word for word in words if (word.term or word.values) and (word.proper or not word.vague)]


def is_date(word: Word) -> bool:
    return not CALENDAR.isdisjoint(word.values)


def is_figure(word: Word) -> bool:
    """Whether it is an amount, a time or a date."""
    return word.tag == "value" or not CALENDAR.isdisjoint(word.values)


def verb_term(clause: Clause) -> list[str]:
    """The verb, if it says something of the topic by itself."""
    verb = clause.verb
    return [verb.term] if verb and verb.term and _SAYING_LITTLE.isdisjoint(verb.senses) else []


def stance(clause: Clause) -> tuple[int, list[Word]]:
    """Whether the clause likes (1) or dislikes (-1) something, and what."""
    senses = clause.senses
    if STANCE_SENSES.isdisjoint(senses):
        return 0, []
    target = clause.object or (clause.groups[0][1] if clause.groups and clause.lemma == "mind" else [])
    if senses & {"please", "annoy"} and target and target[0].tag == "me":
        sign, target = (1 if "please" in senses else -1), clause.subject
    elif senses & {"like", "fond"} and Cue.WOULD not in clause.cues:
        sign = 1
    elif senses & {"dislike", "averse"}:
        sign = -1
    elif "bear" in senses and clause.negated:
        sign = 1
    else:
        return 0, []
    flipped = clause.negated != ("end" in clause.outer)
    return -sign if flipped else sign, target
