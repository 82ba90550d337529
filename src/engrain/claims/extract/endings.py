"""What a clause ends, denies or displaces, and whether it tells of a failure."""

from engrain.claims.extract.cues import Cue
from engrain.claims.extract.grammar import DISPLACING, Clause
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.meaning import REVALUING, concrete, is_date, mentions, verb_term
from engrain.claims.extract.people import acts_on_speaker, person

_LIMITING = ("after", "before", "at", "on", "during", "for", "in", "with")
_PLACING = ("at", "in", "on", "with", "off", "by", "behind", "near")
_ENDING = frozenset({"end", "quit", "over", "close", "exchange", "bestow"})


def ends(clause: Clause) -> bool:
    senses = clause.senses
    if clause.negated:
        return False
    if "end" in clause.outer or ("over" in senses and clause.passive):
        return True
    if clause.lemma == "give" and clause.tense in ("past", "perfect"):
        return _hands_over(clause)
    done = clause.tense != "present" or clause.passive or "unchanging" in senses
    return done and ("end" in senses or "quit" in senses)


def _hands_over(clause: Clause) -> bool:
    """ "I gave the piano to my brother"."""
    known = bool(clause.object) and clause.object[0].tag in ("the", "my")
    return known and any("kin" in word.sorts or "companion" in word.sorts for word in clause.after("to"))


def gone(clause: Clause, *, own: bool) -> list[str]:
    """The terms of what the clause ends or denies. `own` means that the speaker is its subject."""
    if not (clause.negated or clause.outer or clause.senses & _ENDING):
        return []
    denied = clause.negated and clause.tense != "past"
    if not (denied or _is_exchanged(clause) or ends(clause) or _closes(clause)) or _is_setback(clause):
        return []
    if not clause.verb:
        return mentions(clause.after("not"))
    subject = _subject_but_speaker(clause, own=own)
    if subject and not denied and (clause.passive or not clause.object) and not clause.outer:
        return mentions(subject)
    if subject and (acts_on_speaker(clause) or person(subject, "")):
        subject = []
    habit = denied or bool(clause.outer)
    found = mentions(word for word in (*subject, *_target(clause, habit=habit)) if Cue.PAST not in word.marks)
    verb = verb_term(clause) if habit else []
    return (found or verb) if clause.object else [*verb, *found]


def _subject_but_speaker(clause: Clause, *, own: bool) -> list[Word]:
    if clause.subject and clause.subject[-1].tag == "self":
        return clause.subject[:-1]
    return [] if own or clause.subject[-1].low == "they" else clause.subject


def _target(clause: Clause, *, habit: bool) -> list[Word]:
    """The object, with what narrows it: to stop "coffee after noon" is not to stop coffee."""
    groups = [(name, words) for name, words in clause.groups if not _only_dates_it(name, words)]
    target = list(groups[0][1]) if groups and groups[0][0] not in (",", "+", "because of") else []
    for name, words in groups[1:2]:
        if name == "of" or (habit and name in _LIMITING):
            target += words
    return target


def _only_dates_it(preposition: str, words: list[Word]) -> bool:
    """Whether a phrase dates the ending ("in May") and does not limit it ("on Fridays")."""
    dated = [word for word in words if is_date(word) or "duration" in word.values]
    return bool(preposition and dated) and not dated[0].low.endswith("days")


def _is_exchanged(clause: Clause) -> bool:
    return "exchange" in clause.senses and bool(clause.after("with", "for", "by"))


def _is_setback(clause: Clause) -> bool:
    """What sounds like an end and is none: "I sold one of my guitars", "my phone died", "yoga is off today"."""
    if "death" in clause.senses and not clause.object and clause.subject and not person(clause.subject, ""):
        return True
    if "occasion" in clause.senses and clause.passive and clause.cues & {Cue.BRIEF, Cue.FUTURE}:
        return not any("type:event" in word.sorts for word in clause.subject)
    if "over" in clause.senses and clause.object and clause.object[0].tag in ("the", "a"):
        return True
    if any("part" in word.sorts for word in clause.object[:2]):
        return True
    if clause.negated:
        return Cue.DEGREE in clause.cues and Cue.CHANGE not in clause.cues
    return not clause.outer and bool(clause.object) and "indefinite" in clause.object[0].sorts


def _closes(clause: Clause) -> bool:
    """Whether a verb such as "leave" ends something here, and does not just put it somewhere."""
    if "close" not in clause.senses or clause.negated or (clause.tense == "present" and not clause.passive):
        return False
    if "finish" in clause.senses or clause.passive or not clause.groups:
        return True
    target = clause.object or clause.subject
    if "mislay" in clause.senses and target and "venue" in target[-1].sorts and not any(word.proper for word in target):
        # One leaves the gym every day.
        return bool(clause.cues & {Cue.CHANGE, Cue.LASTING})
    if any("group" in word.sorts for word in target):
        return not any(word.tag == "value" for word in clause.after("at"))
    if "shut" in clause.senses:
        return False
    place = [word for name, words in clause.groups[1:2] if name in _PLACING for word in words]
    if "mislay" in clause.senses and place and not any(is_date(word) for word in place):
        return False
    return any(word.proper or word.values for word in target)


def giving_way(clause: Clause) -> tuple[str, ...]:
    """The prepositions after which stands what gave way. The empty one is the direct object."""
    prepositions: tuple[str, ...] = DISPLACING
    order = [name for name, _ in clause.groups if name in ("from", "to")] if clause.lemma == "go" else []
    if clause.senses & REVALUING or order == ["from", "to"]:
        prepositions += ("from", "off", "out of")
    if "exchange" in clause.senses and not clause.passive:
        by_thing = bool(clause.subject) and clause.subject[-1].tag != "self"
        prepositions += ("",) if by_thing or clause.after("with", "for") else ()
    return prepositions


def displaced(clause: Clause, cues: set[Cue]) -> list[str]:
    """The terms of what gave way to something else."""
    if not clause.verb and len(clause.groups) < 2:
        return []
    outranked = ("over", "to") if "prefer" in clause.senses and Cue.CHANGE in cues else ()
    words = clause.after(*giving_way(clause), *outranked)
    return mentions(words) if concrete(words) else []


def closed_relations(clause: Clause, ended: list[str], *, of_people: bool) -> list[str]:
    """The relations that end whatever their value was: "I was laid off", "I quit my job"."""
    if not (ended or "quit" in clause.senses) or any("year" in word.values for word in clause.complements):
        return []
    known = lexicon()
    named = [word for word in clause.object if word.term]
    if not named:
        over = of_people and not clause.negated and not clause.outer and (ends(clause) or clause.passive)
        return known.ended_by.get(clause.lemma, []) if over else []
    if len(ended) > 1 or len(named) > 1 or named[0].proper or all(word.tag == "open" for word in clause.object):
        return []
    relations = known.by_noun.get(named[0].lemma, []) if ended else []
    return [relation.name for relation in relations if relation.name not in ("residence", "partner") or ends(clause)]


def is_failure(clause: Clause) -> bool:
    by_action = bool(clause.subject) and clause.subject[0].form == "ing"
    if clause.tense not in ("past", "perfect") and not by_action:
        return False
    if clause.negated:
        return "succeed" in clause.senses and not (clause.subject and clause.subject[-1].tag == "self")
    if "fail" in clause.senses:
        return True
    return "cause" in clause.senses and any(is_trouble(word) for word in clause.complements)


def is_trouble(word: Word) -> bool:
    return "trouble" in word.sorts or "fail" in word.senses
