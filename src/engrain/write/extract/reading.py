"""Turns one clause into a claim, if it says something worth keeping."""

from dataclasses import dataclass

from engrain.records import Kind
from engrain.write.extract import meaning, values
from engrain.write.extract.claim import Claim, Mood
from engrain.write.extract.entities import graph_of
from engrain.write.extract.grammar import Clause
from engrain.write.extract.labels import labels_in
from engrain.write.extract.lexicon import Word, lexicon
from engrain.write.extract.values import Slot

# The cues that a claim keeps for the judge.
_KEPT = frozenset({"change", "switch", "correction", "retraction", "addition", "begin", "dated", "recent", "brief"})
_VAGUE_CLASSES = frozenset(
    {
        "name",
        "ordinal",
        "occupation",
        "workplace",
        "major",
        "colour",
        "state",
        "status",
        "city",
        "region",
        "language",
        "dwelling",
    }
)
_SCOPES = ("for", "in", "at", "on", "when", "with")


@dataclass(slots=True)
class Reading:
    """What has been worked out of a clause so far."""

    clause: Clause
    speaker: str
    cues: set[str]
    own: bool
    """The speaker is its subject."""
    who: tuple[str, ...]
    order: bool
    """It tells the listener how to behave."""
    terms: list[str]
    values: list[tuple[str, str]]
    slots: list[Slot]
    sign: int
    liked: list[Word]
    gone: list[str]
    failure: bool


def read(clause: Clause, speaker: str) -> Reading:
    _put_attribute_first(clause)
    cues = meaning.cues_of(clause)
    words = [*clause.front, *clause.subject, *meaning.complements(clause)]
    order = _is_order(clause, cues, words)
    own = order or meaning.is_self(clause, speaker)
    who = (speaker.lower(),) if own else meaning.who(clause, speaker)
    terms = [*meaning.verb_term(clause), *meaning.mentions(words)]
    if "quit" in clause.senses and not meaning.terms(words):
        terms.insert(0, clause.lemma)
    context = {*terms, clause.lemma if order or clause.lemma != "be" else "", *(word.term for word in words)}
    slots = values.slots(clause, cues, personal=bool(who) or _is_bare(clause.subject))
    if slots and not who and _is_bare(clause.subject) and slots[0].relation.personal and clause.lemma != "be":
        who = (clause.subject[0].low,)
    sign, liked = meaning.stance(clause)
    if sign and liked is clause.subject:
        who = (speaker.lower(),)
    gone = [] if sign else meaning.gone(clause, own=own)
    return Reading(
        clause, speaker, cues, own, who, order, terms, values.classed(clause, context), slots, sign, liked, gone,
        meaning.is_failure(clause),
    )  # fmt: skip


def _is_bare(subject: list[Word]) -> bool:
    return len(subject) == 1 and subject[0].tag == "open"


def _put_attribute_first(clause: Clause) -> None:
    """Reads "Zed is my editor" as "my editor is Zed", and "Jo leads sales" as a fact about sales."""
    subject, complement = clause.subject, clause.object
    if not subject or not complement or subject[0].tag in ("my", "self", "you", "they", "it") or clause.negated:
        return
    named = all(word.proper or word.values for word in subject)
    owned = complement[0].tag == "my" and (named or "favourite" in meaning.terms(complement))
    titled = complement[0].tag == "the" and named and "occupation" in complement[-1].values
    if clause.lemma in ("be", "become") and (owned or titled):
        rest = [word for name, words in clause.groups[1:] if name in ("of", "for", "on") for word in words]
        clause.subject, clause.groups = [*complement, *rest], [("", subject)]
        clause.cues |= {"change"} if clause.lemma == "become" else set()
        clause.verb, clause.tense = lexicon().entries["is",], "past" if clause.verb.low == "was" else "present"


def _is_order(clause: Clause, cues: set[str], words: list[Word]) -> bool:
    """Whether it is a standing instruction, as against a request for one thing."""
    about_replies = any("reply" in word.sorts for word in words) or bool(clause.verb and "reply" in clause.verb.sorts)
    if clause.tense == "imperative" and clause.object and clause.object[0].label:
        return False
    if "order" in cues:
        return about_replies or "rule" in cues or "standing" in clause.senses
    if clause.subject and clause.subject[0].tag == "you":
        return (
            bool(cues & {"can", "must", "should"})
            and (about_replies or bool(cues & {"rule", "change"}))
            and "chatter" not in clause.senses
        )
    if clause.tense != "imperative":
        return (
            about_replies
            and bool(clause.senses & {"like", "want"})
            and ("would" in cues or clause.lemma == "want")
            and not clause.outer
        )
    if "chatter" in clause.senses and not about_replies:
        return False
    if "rule" in cues or (clause.negated and len(words) > 0):
        return True
    in_language = any("language" in word.values for word in clause.after("in"))
    if in_language and clause.lemma == "write" and not any(word.tag != "open" for word in clause.object):
        return True
    styled = about_replies or any(word.values.keys() & {"length", "tone", "layout", "measures"} for word in words)
    return (
        "standing" in clause.senses
        or bool(clause.outer & {"end", "carry"})
        or (
            "asking" in clause.senses
            and (
                (styled and "request" in cues)
                or "change" in cues
                or (about_replies and not any(word.tag == "a" for word in words))
            )
        )
    )


def is_worth_keeping(reading: Reading) -> bool:
    clause, cues = reading.clause, reading.cues
    if reading.order:
        return bool(reading.terms or reading.values) and not any(
            word.low in ("this", "that", "these") for word in clause.object
        )
    if reading.slots or _introduces(clause.subject):
        return True
    if "correction" in cues and clause.lemma == "be" and reading.terms:
        return True
    if not clause.verb and clause.object and clause.after("not"):
        cues.add("retraction")
    said_again = bool(cues & {"correction", "retraction"}) and len(reading.terms) <= 3
    if not clause.verb:
        dropped = bool(reading.gone) and "change" in cues
        return (
            dropped
            or (said_again and bool(reading.values or ("correction" in cues and reading.terms)))
            or (_is_measured(reading) and bool(cues & {"change", "brief"}))
        )
    if clause.tense == "imperative" or any(word.tag == "you" for word in meaning.complements(clause)):
        return False
    if "report" in clause.senses or (
        clause.senses & {"chatter"} and not reading.gone and not (cues & {"change"} and reading.values)
    ):
        return False
    if reading.failure or meaning.closed_relations(clause, reading.gone):
        return bool(reading.terms) or not reading.failure
    if ((said_again or reading.own) and _is_measured(reading)) or (said_again and reading.values):
        return True
    return _tells_of_self(reading) if reading.own else _tells_of_other(reading)


def _introduces(subject: list[Word]) -> bool:
    """Whether it names someone close: "my girlfriend Jo"."""
    return len(subject) > 2 and subject[0].tag == "my" and "kin" in subject[1].sorts and subject[2].proper


def _is_measured(reading: Reading) -> bool:
    return any(name not in _VAGUE_CLASSES for name, _ in reading.values)


def _tells_of_self(reading: Reading) -> bool:
    clause = reading.clause
    words = meaning.complements(clause)
    content = [word for word in words if (word.term and "feeling" not in word.sorts) or word.values]
    if clause.verb and "feeling" in clause.verb.sorts and not reading.sign:
        return False
    if reading.sign:
        return bool(meaning.mentions(reading.liked)) and reading.liked[0].low not in ("that", "this", "those", "these")
    if not clause.subject and not (reading.values or reading.cues & _KEPT or reading.gone or clause.lemma == "have"):
        return False
    if clause.lemma == "be":
        return (
            bool(content)
            and not any("feeling" in word.sorts for word in clause.object[:2])
            and (clause.tense != "past" or _is_measured(reading))
        )
    if not content:
        return (
            bool(meaning.verb_term(clause))
            and not words
            and (bool(clause.outer & meaning.CHANGING) or clause.tense == "present")
        )
    return True


def _tells_of_other(reading: Reading) -> bool:
    clause, subject = reading.clause, reading.clause.subject
    if (
        subject[0].tag == "you"
        or subject[0].low in ("that", "this", "those", "these", "there")
        or not (meaning.mentions(subject) or reading.who or subject[0].low == "they" or subject[-1].lemma == "name")
    ):
        return False
    changed = bool(clause.senses & meaning.CHANGING) and bool(
        reading.values or (clause.object and clause.object[0].tag in ("my", "the", "me"))
    )
    if subject[0].low == "they":
        return changed
    if subject[0].tag == "my" or (reading.who and "'s " in reading.who[0]):
        said = [
            word for word in meaning.complements(clause) if (word.term and "feeling" not in word.sorts) or word.values
        ]
        return bool(said or reading.gone or meaning.verb_term(clause)) and (
            clause.lemma != "be" or clause.tense != "past" or bool(reading.values)
        )
    if reading.sign:
        return bool(reading.who) or (clause.object[:1] != [] and clause.object[0].tag == "me")
    if reading.gone:
        return not clause.negated or "change" in reading.cues or bool(reading.values)
    named = any(name in ("name", "city", "region", "colour", "state", "language") for name, _ in reading.values)
    if _is_measured(reading) or changed or (named and clause.tense != "past"):
        return True
    return (
        (bool(clause.senses & {"head", "depend", "use"}) and bool(reading.who or "must" in reading.cues))
        or "must" in reading.cues
        or reading.who == (reading.speaker.lower(),)
    )


def claim_from(reading: Reading, start: int, end: int, borrowed: list[str], heading: list[Word]) -> Claim:
    """`borrowed` holds the terms of the clause before, for one that names no topic itself."""
    clause, cues = reading.clause, reading.cues
    mood = (
        Mood.PRESENT if reading.order and not cues & {"temporary", "brief", "hedge"} else meaning.mood_of(clause, cues)
    )
    slots = reading.slots
    pairs = [(slot.relation.name, slot.value) for slot in slots]
    pairs += [pair for pair in reading.values if pair[0] not in dict(pairs)]
    who, about = reading.who, _about(reading)
    if (
        slots
        and slots[0].relation.name in _attributes(clause)
        and not any(word.tag in ("possessive", "their") for word in clause.subject)
    ):
        who = (reading.speaker.lower(),)
    if (
        "head" in clause.senses
        and not reading.own
        and clause.object
        and len(who) == 1
        and not slots
        and clause.subject[0].proper
        and not _is_measured(reading)
    ):
        pairs, about, who = [("name", who[0])], meaning.mentions(clause.object), ()
        cues.add("heads")
    displaced = meaning.displaced(clause, cues)
    entities, edges = graph_of(
        clause,
        reading.speaker,
        who,
        slots,
        reading.sign,
        reading.liked,
        failure=reading.failure,
        holds=mood is Mood.PRESENT and not reading.gone,
    )
    # With no way to tell whose "his name" is, it gets no topic and so retires nothing.
    unowned = bool(clause.subject) and clause.subject[0].tag == "their"
    relation = "" if unowned else _relation(reading, about, pairs)
    subject = _subject(reading, who)
    sorts = {
        sort for word in (*clause.subject, *meaning.complements(clause), clause.verb) if word for sort in word.sorts
    }
    return Claim(
        start=start,
        end=end,
        kind=_kind(reading, mood, sorts),
        subject=subject,
        relation=relation,
        topic=f"{subject.lower()}/{relation}" if relation else None,
        value=_value(reading),
        confidence=0.5 if mood is Mood.HEDGED else 0.7 if mood is Mood.PLANNED else 0.9,
        negated=bool(reading.gone) or clause.negated or meaning.ends(clause),
        failure=reading.failure,
        lasting="lasting" in sorts or any(slot.relation.lasting for slot in slots) or _names_kin(reading),
        entities=entities,
        edges=edges,
        mood=mood,
        speaker=reading.speaker.lower(),
        who=who,
        verb=clause.lemma,
        cues=tuple(sorted((cues & (_KEPT | {"heads"})) | _shape(reading))),
        terms=_unique([*reading.terms, *([] if about else borrowed)]),
        about=_unique(about or ([] if slots or reading.gone else borrowed[:3])),
        scope=_unique(_scope(reading)),
        values=tuple(pairs),
        slots=tuple(slot.relation.name for slot in slots),
        gone=_unique(reading.gone),
        displaced=_unique(displaced),
        closes=tuple(meaning.closed_relations(clause, reading.gone)),
        labels=labels_in([*heading, *clause.front, *clause.subject]),
        numbered=labels_in([*meaning.complements(clause), *clause.tail]),
    )


def _unique(terms: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms))[:16]


def _attributes(clause: Clause) -> set[str]:
    """The relations that the subject's own nouns name."""
    by_noun = lexicon().by_noun
    found = {relation.name for word in clause.subject for relation in by_noun.get(word.lemma, [])}
    return found | {" ".join(meaning.terms(clause.subject))}


def _shape(reading: Reading) -> set[str]:
    """What the judge must know of the clause's grammar."""
    clause = reading.clause
    words = [*clause.subject, *meaning.complements(clause)]
    first = (clause.object if reading.own else clause.subject)[:1]
    senses = clause.senses
    shapes = {
        "likes": reading.sign > 0,
        "dislikes": reading.sign < 0,
        "order": reading.order,
        "denies": clause.negated,
        "fragment": not clause.verb
        or (not meaning.mentions(clause.subject) and clause.lemma == "be" and not reading.own),
        "mine": any(word.tag in ("my", "self", "me") for word in words),
        "indefinite": bool(first) and first[0].low in ("a", "an", "some", "another"),
        "several": "many" in senses or any(word.sorts & {"several", "companion"} for word in clause.subject),
        "light": not meaning.verb_term(clause),
        "weak": "close" in senses and not meaning.ends(clause),
        "ongoing": clause.tense == "progressive",
        "addition": any(slot.relation.name in ("occupation", "employer") for slot in reading.slots)
        and any(
            "pastime" in word.sorts
            and not any(
                word is other for slot in reading.slots if slot.relation.name == "employer" for other in slot.words
            )
            for word in words
        ),
    }
    return {name for name, holds in shapes.items() if holds}


def _about(reading: Reading) -> list[str]:
    """The terms that name what is being given a value."""
    clause = reading.clause
    if reading.sign:
        rest = [
            word
            for name, words in clause.groups[1:2]
            if name not in ("over", "to", "than", ",", "not")
            for word in words
        ]
        return meaning.mentions([*reading.liked, *(rest if reading.liked is not clause.subject else [])])
    agent = (not reading.who and bool(clause.object) and "change" in clause.senses and bool(clause.after("to"))) or (
        reading.own
        or (not reading.who and bool(clause.object) and clause.subject[-1].low == "they")
        or (bool(clause.object) and clause.object[0].tag in ("my", "me"))
        or (not reading.who and bool(clause.object) and "change" in clause.senses and clause.object[0].tag == "the")
    )
    about = [] if agent else meaning.mentions(clause.subject)
    about += meaning.verb_term(clause) or [term for term in reading.terms[:1] if term == clause.lemma]
    valued = {value for _, value in reading.values}
    measured = any(word.tag == "value" or meaning.CALENDAR & word.values.keys() for word in meaning.complements(clause))
    groups = [group for group in clause.groups if group[0] not in meaning.DISPLACING]
    for at, (name, words) in enumerate(groups[:3]):
        numbered = any(word.tag == "value" for word in words)
        first = at == 0 and (agent or (not name and clause.lemma != "be"))
        if not (first or (numbered and name not in (",", "from")) or (name == "of" and at == 1)):
            continue
        for word, mention in zip(words, (meaning.mentions([word]) for word in words), strict=True):
            is_value = (
                word.tag == "value"
                or meaning.CALENDAR & word.values.keys()
                or (not measured and (word.proper or valued.intersection(word.values.values())))
            )
            about += [] if is_value else mention
    return about


def _scope(reading: Reading) -> list[str]:
    clause = reading.clause
    found = [term for slot in reading.slots for term in slot.qualifiers]
    if reading.slots and reading.slots[0].relation.personal:
        return found
    found += meaning.mentions(clause.front)
    valued = {value for _, value in reading.values}
    for at, (name, words) in enumerate(clause.groups):
        if name == "for" or (at and name in ("in", "at", "on") and (reading.order or clause.senses & {"use"})):
            found += [
                term
                for term in meaning.mentions(
                    word for word in words if word.tag != "value" and not meaning.CALENDAR & word.values.keys()
                )
                if term not in valued or (at and name != "in") or ("use" in clause.senses and at)
            ]
    if clause.tail and clause.tail[0].low in ("when", "whenever", "if"):
        found += meaning.mentions(clause.tail)
    return found


def _relation(reading: Reading, about: list[str], pairs: list[tuple[str, str]]) -> str:
    if reading.slots:
        slot = reading.slots[0]
        return " ".join((*slot.qualifiers, slot.relation.name)).replace(" ", "_")
    if closed := meaning.closed_relations(reading.clause, reading.gone):
        return closed[0]
    if reading.sign:
        return "likes/" + "_".join(dict.fromkeys(about[:3]))
    subject = (
        set()
        if reading.own or (reading.clause.subject[0].tag == "my" and not reading.who)
        else set(meaning.mentions(reading.clause.subject))
    )
    named = [term for term in dict.fromkeys(reading.gone or about) if term not in subject][:3]
    return "_".join(named or [name.rpartition(":")[2] for name, _ in pairs[:1]] or [reading.clause.lemma]).replace(
        " ", "_"
    )


def _subject(reading: Reading, who: tuple[str, ...]) -> str:
    subject = reading.clause.subject
    if who == (reading.speaker.lower(),) or not meaning.mentions(subject) or (not who and subject[0].tag == "my"):
        return reading.speaker
    if who and "'s " in who[-1]:
        return reading.speaker + who[-1][len(reading.speaker) :]
    words = [word for word in subject if word.low in who[-1].split()] if who else []
    return values.written(words or [word for word in subject if word.term or word.values])


def _value(reading: Reading) -> str:
    if reading.slots:
        return values.written(reading.slots[0].words)
    groups = [words for name, words in reading.clause.groups if name not in (*meaning.DISPLACING, "from")]
    valued = [
        words for words in groups if any(word.tag == "value" or meaning.CALENDAR & word.values.keys() for word in words)
    ]
    words = reading.liked or next(iter(valued or groups), [])
    return values.written([word for word in words if word.tag not in ("a", "the", "me")])


def _kind(reading: Reading, mood: Mood, sorts: set[str]) -> Kind:
    clause = reading.clause
    if reading.order:
        return Kind.INSTRUCTION
    if reading.sign or "favourite" in reading.terms:
        return Kind.PREFERENCE
    if reading.slots and reading.slots[0].relation.kind is not Kind.FACT:
        return reading.slots[0].relation.kind
    if "constraint" in sorts or "must" in reading.cues or (clause.negated and "can" in reading.cues):
        return Kind.CONSTRAINT
    if "need" in clause.outer:
        return Kind.TASK
    if (
        (mood is Mood.PLANNED and reading.own)
        or "goal" in meaning.terms(clause.subject)
        or ("want" in clause.senses and reading.own)
    ):
        return Kind.GOAL
    if reading.failure or (
        clause.tense == "past" and not reading.slots and not reading.gone and "change" not in reading.cues
    ):
        return Kind.EVENT
    return Kind.FACT


def _names_kin(reading: Reading) -> bool:
    """Whether it says who is in the family."""
    clause = reading.clause
    if clause.lemma == "have":
        return any("kin" in word.sorts for word in clause.object)
    named = clause.lemma == "be" or "naming" in clause.senses
    return named and any("kin" in word.sorts for word in clause.subject) and any(word.proper for word in clause.object)
