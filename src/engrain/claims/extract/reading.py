"""Works out what one parsed clause says."""

from dataclasses import dataclass

from engrain.claims.extract import endings, meaning, people, values
from engrain.claims.extract.claim import Mood
from engrain.claims.extract.cues import Cue
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.mood import cues_of, mood_of
from engrain.claims.extract.orders import is_order
from engrain.claims.extract.slots import Slot, slots_of

_FOR_A_TIME = frozenset({Cue.TEMPORARY, Cue.BRIEF, Cue.HEDGE})


@dataclass(slots=True, kw_only=True)
class Reading:
    clause: Clause
    speaker: str
    cues: set[Cue]
    mood: Mood
    own: bool
    """The speaker is its subject."""
    who: tuple[str, ...]
    order: bool
    """It tells the listener how to behave."""
    terms: list[str]
    values: list[tuple[str, str]]
    slots: list[Slot]
    sign: int
    """1 if it likes `liked`, and -1 if it dislikes it."""
    liked: list[Word]
    gone: list[str]
    closes: list[str]
    failure: bool


def read(clause: Clause, speaker: str) -> Reading:
    me = speaker.lower()
    if "copula" in clause.senses:
        _put_attribute_first(clause)
    cues = cues_of(clause)
    words = [*clause.front, *clause.subject, *clause.complements]
    order = is_order(clause, cues, words)
    own = order or people.is_self(clause, me)
    who = (me,) if own else people.other_person(clause, me)
    terms = [*meaning.verb_term(clause), *meaning.mentions(words)]
    if "quit" in clause.senses and not meaning.terms(words):
        terms.insert(0, clause.lemma)
    # A name typed without its capital: "jo lives in Leeds".
    bare = len(clause.subject) == 1 and clause.subject[0].tag == "open"
    slots = slots_of(clause, cues, personal=bool(who) or bare)
    if slots and not who and bare and slots[0].relation.personal and clause.lemma != "be":
        who = (clause.subject[0].low,)
    sign, liked = meaning.stance(clause)
    gone = [] if sign else endings.gone(clause, own=own)
    return Reading(
        clause=clause,
        speaker=speaker,
        cues=cues,
        mood=Mood.PRESENT if order and not cues & _FOR_A_TIME else mood_of(clause, cues),
        own=own,
        who=(me,) if sign and liked is clause.subject else who,
        order=order,
        terms=terms,
        values=values.classed(clause, words, order=order),
        slots=slots,
        sign=sign,
        liked=liked,
        gone=gone,
        closes=endings.closed_relations(clause, gone, of_people=bool(who)),
        failure=endings.is_failure(clause),
    )


def _put_attribute_first(clause: Clause) -> None:
    """Reads "Zed is my editor" as "my editor is Zed"."""
    subject, complement = clause.subject, clause.object
    if not subject or not complement or subject[0].tag in ("my", "self", "you", "they", "it") or clause.negated:
        return
    named = all(word.proper or word.values for word in subject)
    owned = complement[0].tag == "my" and (named or "favourite" in meaning.terms(complement))
    titled = complement[0].tag == "the" and named and "occupation" in complement[-1].values
    if clause.verb and (owned or titled):
        rest = [word for name, words in clause.groups[1:] if name in ("of", "for", "on") for word in words]
        clause.cues |= {Cue.CHANGE} if clause.lemma == "become" else set()
        clause.subject, clause.tense = [*complement, *rest], "past" if clause.verb.low == "was" else "present"
        clause.set_groups([("", subject)])
        clause.set_verb(lexicon().entries["is",])
