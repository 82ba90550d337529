"""Whom a clause is about."""

from engrain.claims.extract.cues import Cue
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word
from engrain.claims.extract.meaning import CHANGING, PEOPLE, is_date, terms


def is_self(clause: Clause, me: str) -> bool:
    subject = clause.subject
    if not subject or subject[-1].tag == "self":
        return True
    return len(subject) <= 2 and subject[-1].low in ("user", me)


def other_person(clause: Clause, me: str) -> tuple[str, ...]:
    """The names of the person that a clause with another subject is about, or none if it is about a thing."""
    if acts_on_speaker(clause):
        return (me,) if Cue.MINE in clause.cues or any(word.tag == "me" for word in clause.object) else ()
    return person(clause.subject, me)


def person(phrase: list[Word], me: str) -> tuple[str, ...]:
    """Who a noun phrase is, or whose: "my cousin Jo", "Tom's car"."""
    cut, owned = len(phrase), 0
    for at, word in enumerate(phrase):
        if word.tag == "preposition":
            cut = at
            break
        owned = at if word.tag == "possessive" else owned
    if owned and PEOPLE.isdisjoint(phrase[cut - 1].sorts):
        cut = owned
    words = [word for word in phrase[:cut] if word.term or word.label]
    kin = [at for at, word in enumerate(words) if not PEOPLE.isdisjoint(word.sorts)]
    if kin and _are_names(words[kin[-1] + 1 :]):
        name = " ".join(word.low for word in words[kin[-1] + 1 :])
        return (f"{me}'s {' '.join(terms(words[: kin[-1] + 1]))}", *filter(None, [name]))
    if words and phrase[0].tag == "open" and (_are_names(words) or (len(words) == 1 and cut == owned)):
        return (" ".join(word.low for word in words),)
    return ()


def _are_names(words: list[Word]) -> bool:
    return all(word.proper or word.label for word in words)


def acts_on_speaker(clause: Clause) -> bool:
    """Whether the subject is only the agent of a change: "my GP raised my dose"."""
    if Cue.MINE in clause.cues:
        return True
    senses = clause.senses
    if not clause.object or clause.passive or not (senses & CHANGING or "bestow" in senses):
        return False
    first, subject = clause.object[0], clause.subject[-1]
    if first.tag in ("me", "my"):
        return True
    if subject.low == "they" or "role" in subject.sorts:
        return first.tag != "their"
    if "change" not in senses:
        return False
    if first.tag == "open":
        return any("time" in word.values or is_date(word) for word in clause.after("to"))
    return first.tag == "the" and "head" not in senses and PEOPLE.isdisjoint(subject.sorts)
