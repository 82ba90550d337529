"""Puts a claim together from the reading of a clause."""

from engrain.claims.extract import endings, matter, meaning, wording
from engrain.claims.extract.claim import Claim, Mood
from engrain.claims.extract.cues import ANNOUNCING, TAKING_BACK, Cue
from engrain.claims.extract.entities import graph_of
from engrain.claims.extract.labels import labels_in
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.reading import Reading

_FOR_THE_JUDGE = ANNOUNCING | TAKING_BACK | {Cue.ADDITION, Cue.BEGIN, Cue.DATED, Cue.RECENT, Cue.BRIEF, Cue.CAN}
_CUE_OF_SENSE = {
    "many": Cue.SEVERAL,
    "prefer": Cue.PREFERS,
    "finish": Cue.FINISHED,
    "death": Cue.DEATH,
    "relocate": Cue.MOVED,
    "naming": Cue.NAMING,
}
_CUE_OF_TENSE = {"progressive": Cue.ONGOING, "past": Cue.NARRATED, "perfect": Cue.PERFECT}
_CONFIDENCE = {Mood.HEDGED: 0.5, Mood.PLANNED: 0.7}
_USUAL_CONFIDENCE = 0.9
_MOST_TERMS = 16


def claim_from(reading: Reading, start: int, end: int, borrowed: list[str], heading: list[Word]) -> Claim:
    """`borrowed` holds the terms of the clause before, for one that names no topic itself."""
    clause, slots = reading.clause, reading.slots
    words = [*clause.subject, *clause.complements]
    sorts = set[str]().union(*[word.sorts for word in words], clause.verb.sorts if clause.verb else ())
    cues = (reading.cues & _FOR_THE_JUDGE) | _cues_of_grammar(reading, words) | _cues_of_slots(reading)
    stated = {slot.relation.name: slot.value for slot in slots}
    values = [*stated.items(), *(pair for pair in reading.values if pair[0] not in stated)]
    who, about = _owner(reading), matter.about(reading)
    if _names_its_head(reading):
        values, about, who = [("name", who[0])], meaning.mentions(clause.object), ()
        cues.add(Cue.HEADS)
    if about or slots or reading.gone:
        borrowed = []
    subject, relation = wording.subject_of(reading, who), wording.relation_of(reading, about, values)
    entities, edges = graph_of(reading, who)
    return Claim(
        start=start,
        end=end,
        kind=wording.kind_of(reading, sorts),
        subject=subject,
        relation=relation,
        topic=f"{subject.lower()}/{relation}" if relation else None,
        value=wording.value_of(reading),
        confidence=_CONFIDENCE.get(reading.mood, _USUAL_CONFIDENCE),
        negated=bool(reading.gone) or clause.negated or endings.ends(clause),
        failure=reading.failure,
        lasting=wording.is_lasting(reading, sorts),
        entities=entities,
        edges=edges,
        mood=reading.mood,
        speaker=reading.speaker.lower(),
        who=who,
        verb=clause.lemma,
        cues=frozenset(cues),
        terms=_unique([*reading.terms, *borrowed]),
        about=_unique(about or borrowed[:3]),
        scope=_unique(matter.scope(reading)),
        values=tuple(values),
        slots=tuple(stated),
        gone=_unique(reading.gone) if _ends_something_definite(reading) else (),
        displaced=_unique(endings.displaced(clause, reading.cues)),
        closes=tuple(reading.closes),
        labels=labels_in([*heading, *clause.front, *clause.subject]),
        numbered=labels_in([*clause.complements, *clause.tail]),
    )


def _unique(terms: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms))[:_MOST_TERMS] if terms else ()


def _owner(reading: Reading) -> tuple[str, ...]:
    """An attribute that names no owner is the speaker's: "Work email is ..."."""
    subject = reading.clause.subject
    if not reading.slots or any(word.tag in ("possessive", "their") for word in subject):
        return reading.who
    named = {relation.name for word in subject for relation in lexicon().by_noun.get(word.lemma, [])}
    named.add(" ".join(meaning.terms(subject)))
    return (reading.speaker.lower(),) if reading.slots[0].relation.name in named else reading.who


def _names_its_head(reading: Reading) -> bool:
    """ "Jo leads sales" is a fact about sales."""
    clause = reading.clause
    if "head" not in clause.senses or reading.own or reading.slots or len(reading.who) != 1:
        return False
    return bool(clause.object) and clause.subject[0].proper and not any(map(meaning.is_figure, clause.complements))


def _ends_something_definite(reading: Reading) -> bool:
    """To have "no idea" ends no idea."""
    clause = reading.clause
    words = [*clause.subject, *clause.complements, *([clause.verb] if clause.verb else [])]
    return bool(reading.gone) and not set(reading.gone) <= {
        word.term for word in words if word.vague and not word.proper
    }


def _cues_of_grammar(reading: Reading, words: list[Word]) -> set[Cue]:
    clause = reading.clause
    first = (clause.object if reading.own else clause.subject)[:1]
    nameless = clause.lemma == "be" and not reading.own and not meaning.mentions(clause.subject)
    preposition, named = clause.groups[0] if clause.groups else ("", [])
    holds = {
        Cue.LIKES: reading.sign > 0,
        Cue.DISLIKES: reading.sign < 0,
        Cue.ORDER: reading.order,
        Cue.DENIES: clause.negated,
        Cue.FRAGMENT: nameless or not clause.verb,
        Cue.MINE: any(word.tag in ("my", "self", "me") for word in words),
        Cue.INDEFINITE: bool(first) and "indefinite" in first[0].sorts,
        Cue.SEVERAL: any("several" in word.sorts or "companion" in word.sorts for word in clause.subject),
        Cue.ATTRIBUTE: any(
            "attribute" in word.sorts for word in (clause.object if reading.own else clause.subject)[-1:]
        ),
        Cue.LIGHT: not meaning.verb_term(clause),
        Cue.NAMING: clause.lemma == "be",
        Cue.WEAK: "close" in clause.senses and not endings.ends(clause),
        Cue.PLACED: preposition in ("at", "to", "with") and clause.tense == "present" and len(named) > 0,
    }
    cues = {cue for cue, so in holds.items() if so}
    cues.update(_CUE_OF_SENSE[sense] for sense in clause.senses if sense in _CUE_OF_SENSE)
    return cues | {_CUE_OF_TENSE[clause.tense]} if clause.tense in _CUE_OF_TENSE else cues


def _cues_of_slots(reading: Reading) -> set[Cue]:
    if not reading.slots:
        return set()
    filled = {slot.relation.name: slot.words for slot in reading.slots}
    rest = [word for word in reading.clause.complements if all(word not in words for words in filled.values())]
    jobs = [*reading.clause.subject, *rest, *filled.get("occupation", [])]
    by_noun = lexicon().by_noun
    other_matters = [word for word in rest if word.term and not word.values and word.lemma not in by_noun]
    holds = {
        Cue.ADDITION: bool(filled.keys() & {"occupation", "employer"}) and any("pastime" in w.sorts for w in jobs),
        Cue.PASSING: "loose" in reading.clause.senses and reading.own and bool(other_matters),
        Cue.DISTRICT: any("district" in word.sorts for word in filled.get("residence", [])),
    }
    return {cue for cue, so in holds.items() if so}
