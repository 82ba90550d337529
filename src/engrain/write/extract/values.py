"""Finds the values in a clause, and the relations that it states them for."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from engrain.write.extract import meaning
from engrain.write.extract.grammar import Clause
from engrain.write.extract.lexicon import Relation, Word, lexicon

_PLACES = frozenset({"city", "region"})


@dataclass(frozen=True, slots=True)
class Slot:
    """A relation, with the words of its value."""

    relation: Relation
    words: list[Word]
    value: str
    qualifiers: tuple[str, ...] = ()
    """ "Work" in "my work phone"."""


def written(words: list[Word]) -> str:
    return " ".join(word.text for word in words).replace(" 's", "'s")


def names(words: list[Word]) -> list[list[Word]]:
    """The runs of proper words, each with a number that follows it: "Gate 14"."""
    runs: list[list[Word]] = []
    last = -3
    for at, word in enumerate(words):
        follows = at == last + 1
        if word.proper and not meaning.CALENDAR & word.values.keys():
            if follows:
                runs[-1].append(word)
            elif runs and at == last + 2 and words[at - 1].low == "&":
                runs[-1] += words[at - 1 : at + 1]
            else:
                runs.append([word])
            last = at
        elif follows and "number" in word.values:
            runs[-1].append(word)
    return runs


def classed(clause: Clause, context: set[str]) -> list[tuple[str, str]]:
    """The values that the clause gives, each with its class. `context` holds its terms."""
    relations = lexicon().relations
    found: list[tuple[str, str]] = []
    words = _valued(clause)
    for word in words:
        for name, value in word.values.items():
            needs = relations[name].needs if name in relations else None
            if needs and not (needs & context) - {word.term}:
                continue
            if word is not clause.verb or needs:
                found.append((name, value))
    kinds = {name for name, _ in found}
    if "month" in kinds or ("ordinal" in kinds and _is_bare_ordinal(words)):
        date = " ".join(sorted(value for name, value in found if name in ("month", "ordinal")))
        found = [pair for pair in found if pair[0] not in ("month", "ordinal")] + [("day", date)]
    for run in names([word for word in words if word is not clause.verb]):
        if not any(word.values for word in run if word.tag != "value"):
            found.append(("name", " ".join(word.low for word in run if word.tag != "value")))
    return list(dict.fromkeys(found))


def _valued(clause: Clause) -> list[Word]:
    """The words in which a value may stand: not those of what gave way."""
    skipped: tuple[str, ...] = meaning.DISPLACING
    if clause.senses & {"change", "switch"} or (clause.lemma == "go" and clause.after("to")):
        skipped += ("from", "off")
    if clause.lemma in ("replace", "swap", "trade") and clause.after("with", "for"):
        skipped += ("",)
    if clause.lemma == "prefer":
        skipped += ("over", "to")
    words = [word for preposition, group in clause.groups if preposition not in skipped for word in [*group, _GAP]]
    return [clause.verb, *words] if clause.verb else words


_GAP = Word("", "", "", "", tag="stop")


def _is_bare_ordinal(words: list[Word]) -> bool:
    """Whether an ordinal stands with no noun, as a day of the month does."""
    return any(
        "ordinal" in word.values and word.tag == "value" and not after.term for word, after in itertools.pairwise(words)
    )


def slots(clause: Clause, cues: set[str], *, personal: bool) -> list[Slot]:
    """The relations that the clause states. `personal` means that its subject may be a person."""
    found = [*_by_attribute(clause)]
    if personal and not found:
        found += _by_verb(clause, cues)
    found += _by_mention(clause, cues)
    jobs = [slot for slot in found if slot.relation.name == "occupation"]
    if jobs and (employer := _filled(lexicon().relations["employer"], clause.after("at", "for", "with"))):
        found.append(employer)
    return list({slot.relation.name: slot for slot in reversed(found)}.values())[::-1]


def _head(phrase: list[Word]) -> list[Word]:
    """A noun phrase without what follows its noun, and without its owner."""
    end = next((at for at, word in enumerate(phrase) if word.tag == "preposition"), len(phrase))
    owner = max((at + 1 for at, word in enumerate(phrase[:end]) if word.tag == "possessive"), default=0)
    return [word for word in phrase[owner:end] if word.tag == "open"]


def _by_attribute(clause: Clause) -> Iterator[Slot]:
    """ "My editor is Zed", "I changed my major to economics"."""
    phrase, groups = clause.subject, clause.groups
    if clause.senses & {"change", "switch"} and clause.object and clause.object[0].tag in ("my", "the", "their"):
        phrase, groups = clause.object, [("to", clause.after("to", "with"))]
    elif not (clause.lemma == "be" or clause.senses & {"naming", "change", "switch"}):
        return
    elif clause.lemma != "be":
        groups = [group for group in groups if group[0] in ("", "to")]
    head = _head(phrase)
    if not head or not groups:
        return
    preposition, value = groups[0]
    nouns = [word for word in head if word.term or word.lemma == "name"]
    if "favourite" in meaning.terms(head) and len(nouns) > 1 and value:
        relation = Relation(" ".join(meaning.terms(head)), personal=True, edge="prefers", type="topic")
        yield Slot(relation, value, " ".join(meaning.mentions(value)), tuple(meaning.terms(phrase[len(head) + 1 :])))
        return
    for relation in lexicon().by_noun.get(nouns[-1].lemma, []) if nouns else []:
        placed = preposition in ("", "to") or (preposition, relation.name) in _PLACED
        if (
            placed
            and not (relation.name == "employer" and _job(relation, value))
            and (slot := _filled(relation, value))
        ):
            rest = [word for word in phrase if word is not nouns[-1]]
            owner = max((at + 1 for at, word in enumerate(rest) if word.tag == "possessive"), default=0)
            yield Slot(relation, slot.words, slot.value, tuple(meaning.terms(rest[owner:])))
            return


_PLACED = {("in", "residence"), ("at", "employer"), ("with", "employer"), ("as", "occupation"), ("in", "major")}


def _by_verb(clause: Clause, cues: set[str]) -> Iterator[Slot]:
    """ "I live in Leeds", "they made me head chef"."""
    direct = [word for word in clause.object if word.tag != "me"]
    groups = [("" if name == "+" else name, words) for name, words in clause.groups if words and words[0].tag != "me"]
    for preposition, relation, cued in lexicon().by_verb.get(clause.lemma, []):
        if cued and "change" not in cues and clause.tense != "progressive":
            continue
        if (
            clause.senses & {"change", "switch"}
            and preposition
            and meaning.terms(direct) not in ([], ["house"], ["home"])
        ):
            continue
        if relation.name == "name" and not (preposition or clause.passive or len(direct) < len(clause.object)):
            continue
        for name, words in groups if preposition else groups[:1]:
            placed = relation.name == "residence" and name == "in" and preposition in ("into", "to")
            if (name == preposition or placed) and (slot := _filled(relation, words)):
                if relation.name != "age" or (
                    words[0] is slot.words[0]
                    and all(word.tag == "and" for word in words[1:2])
                    and _can_have_age(clause, slot)
                ):
                    yield slot
                break


def _can_have_age(clause: Clause, slot: Slot) -> bool:
    subject = clause.subject[-1] if clause.subject else None
    living = not subject or subject.low == "i" or subject.sorts & meaning.PEOPLE or subject.proper
    return bool(living) and slot.value.isdecimal() and len(slot.value) <= 2


def _by_mention(clause: Clause, cues: set[str]) -> Iterator[Slot]:
    """ "... our new flat in Ghent", "... my new manager Priya", "... as my editor"."""
    groups = [("", clause.subject), *clause.groups]
    for at, (preposition, words) in enumerate(groups):
        marked = any(word.sorts & {"cue:change", "cue:switch"} or word.low.startswith("first ") for word in words)
        if not marked and not (preposition == "as" and words and words[0].tag == "my"):
            continue
        if any(word.tag in ("their", "possessive") for word in words):
            continue
        for place, noun in enumerate(words):
            for relation in lexicon().by_noun.get(noun.lemma, []):
                candidates = [words[place + 1 :]] if relation.name not in ("residence", "employer") else []
                candidates += [
                    following
                    for name, following in groups[at + 1 : at + 3]
                    if (name, relation.name) in _PLACED
                    or (name == "," and relation.name not in ("residence", "employer"))
                ]
                candidates += [clause.object, clause.subject] if preposition == "as" else []
                if slot := next(filter(None, (_filled(relation, phrase) for phrase in candidates)), None):
                    yield slot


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
        return not classes & _PLACES and not any(
            word.sorts & {"pastime", "group"} and word.lemma not in ("university", "college", "school")
            for word in phrase
        )
    if relation.name == "residence":
        return not classes and not any("code" in word.sorts for word in run) and phrase[-1] is run[-1]
    return not classes - _PLACES


def _job(relation: Relation, phrase: list[Word]) -> Slot | None:
    end = next((at for at, word in enumerate(phrase) if word.tag == "and"), len(phrase))
    words = [word for word in phrase[:end] if word.tag == "open" and (word.term or word.values)]
    if (
        not words
        or "occupation" not in words[-1].values
        or any(word.tag in ("my", "their", "possessive") for word in phrase)
    ):
        return None
    return Slot(relation, words, " ".join(word.low for word in words))
