"""The fields of a claim that people read: its subject, relation, value and kind."""

from engrain.claims.extract.claim import Mood
from engrain.claims.extract.cues import Cue
from engrain.claims.extract.grammar import DISPLACING
from engrain.claims.extract.meaning import concrete, is_figure, mentions, terms
from engrain.claims.extract.reading import Reading
from engrain.claims.extract.values import written
from engrain.records import Kind

_LONGEST_RELATION = 3
# To mention a city or a job is not to speak of one's own.
_NO_TOPICS = ("name", "city", "region", "occupation", "workplace", "major", "ordinal", "dwelling")


def relation_of(reading: Reading, about: list[str], values: list[tuple[str, str]]) -> str:
    clause = reading.clause
    if clause.subject and clause.subject[0].tag == "their":
        # With no way to tell whose "his name" is, it gets no topic and so retires nothing.
        return ""
    if reading.slots:
        return _joined([*reading.slots[0].qualifiers, reading.slots[0].relation.name])
    if reading.closes:
        return reading.closes[0]
    if reading.sign:
        return f"likes/{_joined(_telling(reading, about))}"
    mine = reading.own or (clause.subject[0].tag == "my" and not reading.who)
    in_subject = set() if mine else set(mentions(clause.subject))
    named = _telling(reading, [term for term in reading.gone or about if term not in in_subject])
    classes = [name.rpartition(":")[2] for name, _ in values[:1] if name not in _NO_TOPICS]
    said = mentions(concrete(clause.complements))[:_LONGEST_RELATION]
    marks = [mark for word in clause.complements if word.label and word.label[0] in named for mark in word.label[1:]]
    return _joined([*named, *marks] or classes or said or [clause.lemma])


def _telling(reading: Reading, found: list[str]) -> list[str]:
    """The first few terms, without those of small talk if others remain."""
    clause = reading.clause
    vague = {word.term for word in (clause.verb, *clause.complements) if word and word.vague and not word.proper}
    return list(dict.fromkeys([term for term in found if term not in vague and not term[0].isdigit()] or found))[
        :_LONGEST_RELATION
    ]


def _joined(words: list[str]) -> str:
    return "_".join(words).replace(" ", "_")


def subject_of(reading: Reading, who: tuple[str, ...]) -> str:
    subject, speaker = reading.clause.subject, reading.speaker
    if who == (speaker.lower(),) or not mentions(subject) or (not who and subject[0].tag == "my"):
        return speaker
    if who and "'s " in who[-1]:
        return speaker + who[-1][len(speaker) :]
    words = [word for word in subject if word.low in who[-1].split()] if who else []
    return written(words or [word for word in subject if word.term or word.values])


def value_of(reading: Reading) -> str:
    if reading.slots:
        return written(reading.slots[0].words)
    groups = [words for name, words in reading.clause.groups if name not in DISPLACING and name != "from"]
    figures = [words for words in groups if any(map(is_figure, words))]
    target = reading.clause.after("to") if Cue.SWITCH in reading.cues else []
    words = reading.liked or next(iter(figures), []) or target or next(iter(groups), [])
    return written([word for word in words if word.tag not in ("a", "the", "me")])


def kind_of(reading: Reading, sorts: set[str]) -> Kind:
    """`sorts` are those of all its words."""
    clause, cues = reading.clause, reading.cues
    if reading.order:
        return Kind.INSTRUCTION
    if reading.sign or "favourite" in reading.terms:
        return Kind.PREFERENCE
    if reading.slots and reading.slots[0].relation.kind is not Kind.FACT:
        return reading.slots[0].relation.kind
    if "constraint" in sorts or Cue.MUST in cues or (clause.negated and Cue.CAN in cues):
        return Kind.CONSTRAINT
    if "need" in clause.outer:
        return Kind.TASK
    wanted = reading.mood is Mood.PLANNED or ("want" in clause.senses and clause.tense != "past")
    if (wanted and reading.own and clause.subject) or "goal" in terms(clause.subject):
        return Kind.GOAL
    leaves_a_state = bool(reading.slots or reading.gone) or Cue.CHANGE in cues
    return Kind.EVENT if reading.failure or (clause.tense == "past" and not leaves_a_state) else Kind.FACT


def is_lasting(reading: Reading, sorts: set[str]) -> bool:
    if "lasting" in sorts or any(slot.relation.lasting for slot in reading.slots):
        return True
    return "kin" in sorts and _names_kin(reading)


def _names_kin(reading: Reading) -> bool:
    """Whether it says who is in the family."""
    clause = reading.clause
    if clause.lemma == "have":
        return any("kin" in word.sorts for word in clause.object)
    named = clause.lemma == "be" or "naming" in clause.senses
    return named and any("kin" in word.sorts for word in clause.subject) and any(word.proper for word in clause.object)
