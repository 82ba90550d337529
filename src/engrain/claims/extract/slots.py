"""Finds the relations that a clause states outright, and their values."""

from collections.abc import Iterator
from dataclasses import dataclass

from engrain.claims.extract import meaning
from engrain.claims.extract.cues import ANNOUNCING, Cue
from engrain.claims.extract.grammar import Clause, Group
from engrain.claims.extract.lexicon import Relation, Word, lexicon
from engrain.claims.extract.values import names

_PLACES = frozenset({"city", "region"})
_PLACED = {("in", "residence"), ("at", "employer"), ("with", "employer"), ("as", "occupation"), ("in", "major")}
# "My new flat Ghent" is no English, whereas "my new manager Priya" is.
_NEVER_APPOSED = ("residence", "employer")
_OF_THINGS = ("dependency",)


@dataclass(frozen=True, slots=True)
class Slot:
    """A relation, with the words of its value."""

    relation: Relation
    words: list[Word]
    value: str
    qualifiers: tuple[str, ...] = ()
    """ "Work" in "my work phone"."""


def slots_of(clause: Clause, cues: set[Cue], *, personal: bool) -> list[Slot]:
    """`personal` means that the clause's subject may be a person."""
    attribute = _by_attribute(clause)
    stated = (slot for slot in _by_verb(clause, cues) if personal or slot.relation.name in _OF_THINGS)
    found = [attribute] if attribute else [*stated]
    found += _by_mention(clause)
    if not found:
        return found
    employed = any(slot.relation.name == "occupation" for slot in found)
    if employed and (employer := _filled(lexicon().relations["employer"], clause.after("at", "for", "with"))):
        found.append(employer)
    return list({slot.relation.name: slot for slot in reversed(found)}.values())[::-1]


def _head(phrase: list[Word]) -> list[Word]:
    """A noun phrase without what follows its noun, and without its owner."""
    end = next((at for at, word in enumerate(phrase) if word.tag == "preposition"), len(phrase))
    owner = max((at + 1 for at, word in enumerate(phrase[:end]) if word.tag == "possessive"), default=0)
    return [word for word in phrase[owner:end] if word.tag == "open"]


def _attribute_and_value(clause: Clause) -> tuple[list[Word], list[Group]]:
    revalues = bool(clause.senses & meaning.REVALUING)
    if revalues and clause.object and clause.object[0].tag in ("my", "the", "their"):
        return clause.object, [("to", clause.after("to", "with"))]
    if clause.lemma == "be":
        return clause.subject, clause.groups
    if revalues or "naming" in clause.senses:
        return clause.subject, [group for group in clause.groups if group[0] in ("", "to")]
    return [], []


def _by_attribute(clause: Clause) -> Slot | None:
    """ "My editor is Zed", "I changed my major to economics"."""
    phrase, groups = _attribute_and_value(clause)
    head = _head(phrase) if groups else []
    nouns = [word for word in head if word.term or word.lemma == "name"]
    if not nouns:
        return None
    preposition, value = groups[0]
    if "favourite" in meaning.terms(head) and len(nouns) > 1 and meaning.mentions(value):
        relation = Relation(" ".join(meaning.terms(head)), personal=True, edge="prefers", type="topic")
        return Slot(relation, value, " ".join(meaning.mentions(value)), tuple(meaning.terms(phrase[len(head) + 1 :])))
    for relation in lexicon().by_noun.get(nouns[-1].lemma, []):
        placed = preposition in ("", "to") or (preposition, relation.name) in _PLACED
        is_title = relation.name == "employer" and _job(relation, value)
        if placed and not is_title and (slot := _filled(relation, value)):
            rest = [word for word in phrase if word is not nouns[-1]]
            owner = max((at + 1 for at, word in enumerate(rest) if word.tag == "possessive"), default=0)
            return Slot(relation, slot.words, slot.value, tuple(meaning.terms(rest[owner:])))
    return None


def _by_verb(clause: Clause, cues: set[Cue]) -> Iterator[Slot]:
    """ "I live in Leeds", "they made me head chef"."""
    patterns = lexicon().by_verb.get(clause.lemma)
    if not patterns:
        return
    groups = [("" if name == "+" else name, words) for name, words in clause.groups if words and words[0].tag != "me"]
    first_after = dict(reversed([group for at, group in enumerate(groups) if group[0] or not at]))
    for preposition, relation, cued in patterns:
        settled = first_after.get("in") if relation.name == "residence" and preposition in ("into", "to") else None
        words = first_after.get(preposition) or settled
        if not words or (cued and Cue.CHANGE not in cues and clause.tense != "progressive"):
            continue
        slot = _filled(relation, words) if _verb_fits(clause, preposition, relation) else None
        if slot and (relation.name != "age" or (_stands_alone(slot, words) and _can_have_age(clause, slot))):
            yield slot


def _verb_fits(clause: Clause, preposition: str, relation: Relation) -> bool:
    direct = [word for word in clause.object if word.tag != "me"]
    if preposition and clause.senses & meaning.REVALUING:
        # To move a meeting to Leeds is not to move there.
        return meaning.terms(direct) in ([], ["house"], ["home"]) and not any(word.tag == "it" for word in direct)
    if relation.name == "name":
        return bool(preposition) or clause.passive or len(direct) < len(clause.object)
    # To study statistics for an exam is not to major in it.
    return bool(preposition) or "pursuit" not in clause.senses or not clause.after("for", "to")


def _stands_alone(slot: Slot, phrase: list[Word]) -> bool:
    return phrase[0] is slot.words[0] and all(word.tag == "and" for word in phrase[1:2])


def _can_have_age(clause: Clause, slot: Slot) -> bool:
    subject = clause.subject[-1] if clause.subject else None
    living = not subject or subject.low == "i" or subject.sorts & meaning.PEOPLE or subject.proper
    return bool(living) and slot.value.isdecimal() and len(slot.value) <= 2


def _by_mention(clause: Clause) -> Iterator[Slot]:
    """ "... our new flat in Ghent", "... my new manager Priya", "... as my editor"."""
    groups = [("", clause.subject), *clause.groups]
    for at, (preposition, words) in enumerate(groups):
        if not _presents_as_current(preposition, words):
            continue
        for place, noun in enumerate(words):
            for relation in lexicon().by_noun.get(noun.lemma, []):
                apposed = relation.name not in _NEVER_APPOSED
                candidates = [words[place + 1 :]] if apposed else []
                for name, following in groups[at + 1 : at + 3]:
                    candidates += [following] if (name, relation.name) in _PLACED or (name == "," and apposed) else []
                candidates += [clause.object, clause.subject] if preposition == "as" else []
                if slot := next(filter(None, (_filled(relation, phrase) for phrase in candidates)), None):
                    yield slot


def _presents_as_current(preposition: str, words: list[Word]) -> bool:
    marked = preposition == "as" and bool(words) and words[0].tag == "my"
    for word in words:
        if word.tag in ("their", "possessive"):
            return False
        marked = marked or bool(word.marks and word.marks & ANNOUNCING) or "debut" in word.sorts
    return marked


def _filled(relation: Relation, phrase: list[Word]) -> Slot | None:
    """The slot, if the phrase holds a value that the relation takes."""
    content = [word for word in phrase if word.term or word.values]
    if not content:
        return None
    if "any" in relation.takes:
        return Slot(relation, content, " ".join(meaning.mentions(content)))
    if relation.name == "occupation":
        return _job(relation, phrase)
    runs = names(phrase) if "name" in relation.takes else []
    for word in content:
        for name in relation.takes:
            if name in word.values:
                run = next((run for run in runs if any(word is other for other in run)), [word])
                return Slot(relation, run, " ".join(meaning.mentions(run)) if len(run) > 1 else word.values[name])
    if runs and not any(word.tag == "possessive" for word in phrase) and _may_name(relation, runs[0], phrase):
        return Slot(relation, runs[0], " ".join(word.low for word in runs[0] if "title" not in word.sorts))
    return None


def _may_name(relation: Relation, run: list[Word], phrase: list[Word]) -> bool:
    """Whether a name can be this relation's: a database is no home, nor a choir an employer."""
    if not relation.personal:
        return True
    classes = {name for word in run for name in word.values}
    if relation.name == "employer":
        leisure = any(word.sorts & {"pastime", "group"} and "campus" not in word.sorts for word in phrase)
        return not classes & _PLACES and not leisure
    if relation.name == "residence":
        return not classes and not any("code" in word.sorts for word in run) and phrase[-1] is run[-1]
    return not classes - _PLACES


def _job(relation: Relation, phrase: list[Word]) -> Slot | None:
    end = next((at for at, word in enumerate(phrase) if word.tag == "and"), len(phrase))
    words = [word for word in phrase[:end] if word.tag == "open" and (word.term or word.values)]
    owned = any(word.tag in ("my", "their", "possessive") for word in phrase)
    if not words or "occupation" not in words[-1].values or owned:
        return None
    return Slot(relation, words, " ".join(word.low for word in words))
