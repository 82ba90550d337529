"""Keeps what a friend would remember, and lets the small talk go."""

from engrain.claims.extract.claim import Mood
from engrain.claims.extract.cues import TAKING_BACK, Cue
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.meaning import CHANGING, PEOPLE, STANCE_SENSES, concrete, mentions, verb_term
from engrain.claims.extract.reading import Reading

_POINTING = ("this", "that", "these", "those")
_NEWS = frozenset({Cue.CHANGE, Cue.SWITCH, Cue.BEGIN, Cue.ADDITION, Cue.DATED, Cue.RECENT}) | TAKING_BACK
_NAMING_CLASSES = frozenset({"name", "city", "region", "colour", "state", "language"})
_NOTABLE_SORTS = PEOPLE | {"lasting", "constraint", "attribute", "type:event"}
_TELLING_ALONE = frozenset({"end", "quit", "close", "over", "fail", "succeed", "please", "annoy"})
_TELLING_OF_OTHERS = CHANGING | STANCE_SENSES | {"cause"}
_TURNS = TAKING_BACK | {Cue.CHANGE}
_LONGEST_CORRECTION = 3
# More than this about something that is not the speaker's is a description, not news.
_LONGEST_REMARK = 7


def may_be_worth_reading(clause: Clause) -> bool:
    """A quick look, which saves reading most small talk."""
    verb, subject, senses = clause.verb, clause.subject, clause.senses
    if not clause.cues.isdisjoint(_TURNS) or any(word.marks for word in clause.complements) or _introduces(subject):
        return True
    if not verb:
        return bool(clause.cues or clause.after("not", "to")) or any("debut" in word.sorts for word in clause.object)
    if "chatter" in senses and not clause.outer and clause.tense != "imperative":
        return bool(senses & CHANGING)
    if senses & _TELLING_ALONE or clause.outer & CHANGING:
        return True
    if not subject or subject[-1].tag == "self" or subject[0].tag in ("my", "you"):
        return bool(concrete([verb, *clause.complements]))
    if subject[0].low in (*_POINTING, "there") and len(subject) == 1:
        return False
    return bool(senses & _TELLING_OF_OTHERS or clause.cues or _is_notable([*subject, *clause.complements]))


def is_worth_keeping(reading: Reading) -> bool:
    clause = reading.clause
    if reading.order:
        return _is_clear_order(reading)
    if _has_lost_its_start(clause):
        return False
    if reading.slots or _introduces(clause.subject):
        return True
    if not clause.verb or _takes_back(reading):
        return _takes_back(reading) or _is_headline(reading)
    if clause.tense == "imperative" or _is_small_talk(reading):
        return False
    if reading.failure:
        return bool(concrete([*clause.subject, *clause.complements])) or Cue.RECENT in reading.cues
    if reading.closes:
        return True
    return _tells_of_self(reading) if reading.own else _tells_of_other(reading)


def _has_lost_its_start(clause: Clause) -> bool:
    """A heading that opens with "when", or the "by ..." after a quoted title."""
    opening = clause.front[0] if clause.front else None
    by_whom = (opening and opening.low == "by") or (not clause.verb and clause.groups and clause.groups[0][0] == "by")
    return bool(by_whom or (opening and opening.tag == "when" and not clause.subject))


def _is_clear_order(reading: Reading) -> bool:
    clause = reading.clause
    if any(word.low in _POINTING for word in clause.object):
        return False
    words = [*clause.front, *clause.complements, *([clause.verb] if clause.verb and verb_term(clause) else [])]
    return bool(concrete(words)) or any("reply" in word.sorts for word in words)


def _introduces(subject: list[Word]) -> bool:
    """Whether it names someone close: "my girlfriend Jo"."""
    return len(subject) > 2 and subject[0].tag == "my" and "kin" in subject[1].sorts and subject[2].proper


def _takes_back(reading: Reading) -> bool:
    """ "Sorry, Thursday", "Anneke, not Annika"."""
    clause, cues = reading.clause, reading.cues
    if not clause.verb and clause.object and 0 < len(clause.after("not")) <= len(clause.object) + 1:
        cues.add(Cue.RETRACTION)
    if Cue.CORRECTION in cues and clause.lemma == "be" and not clause.negated and concrete(clause.complements):
        return True
    return bool(cues & TAKING_BACK and reading.values) and len(reading.terms) <= _LONGEST_CORRECTION


def _is_headline(reading: Reading) -> bool:
    """Of a fragment: "No more sugar", "Down to 84 kg"."""
    if reading.gone and Cue.CHANGE in reading.cues:
        return True
    return _is_measured(reading) and bool(reading.cues & {Cue.CHANGE, Cue.BRIEF})


def _is_small_talk(reading: Reading) -> bool:
    clause = reading.clause
    if "report" in clause.senses or any(word.tag == "you" for word in clause.complements):
        return True
    revalued = Cue.CHANGE in reading.cues and bool(reading.values)
    ended = bool(reading.gone) and (not clause.negated or Cue.CHANGE in reading.cues)
    return "chatter" in clause.senses and not ended and not revalued


def _is_measured(reading: Reading) -> bool:
    vague = lexicon().class_sets["descriptive"]
    return any(name not in vague for name, _ in reading.values)


def _is_notable(words: list[Word]) -> bool:
    """Whether they hold a name, a figure, someone close or an occasion."""
    return any(word.proper or (word.values and not word.vague) or word.sorts & _NOTABLE_SORTS for word in words)


def _tells_of_self(reading: Reading) -> bool:
    clause = reading.clause
    content = concrete(clause.complements)
    if reading.sign:
        return _is_taste(reading)
    if not clause.subject and not _is_diary_entry(reading):
        return False
    if not content:
        return _is_bare_habit(reading)
    if _is_measured(reading) and reading.mood is not Mood.HEDGED:
        return True
    if clause.lemma == "be":
        return _is_standing_trait(reading, content)
    habitual = Cue.HABIT in reading.cues or clause.tense == "present" or bool(clause.outer & CHANGING)
    if "routine" in clause.senses and not habitual:
        return any(word.proper for word in content)
    return _is_notable(content) or _matters_unnamed(reading)


def _is_diary_entry(reading: Reading) -> bool:
    """Whether a clause with no subject has left out its "I": "Sold the kayak", "Went to Rome"."""
    clause = reading.clause
    if clause.front or (clause.verb and (clause.verb.form == "s" or clause.verb.low in ("are", "were"))):
        return False
    if _is_measured(reading) or reading.cues & _NEWS or reading.gone or clause.lemma == "have":
        return True
    return clause.tense == "past" and bool(reading.values)


def _is_taste(reading: Reading) -> bool:
    clause, liked = reading.clause, reading.liked
    if not concrete(liked) or liked[0].low in _POINTING or any("talk" in word.sorts for word in liked):
        return False
    # With no subject, "like" is a filler and "enjoy" a wish.
    return bool(clause.subject) or clause.negated or not (clause.verb and "filler" in clause.verb.senses)


def _is_bare_habit(reading: Reading) -> bool:
    """ "I smoke", "I stopped smoking"."""
    clause = reading.clause
    if not clause.verb or not verb_term(clause) or clause.verb.vague or clause.complements or clause.tail:
        return False
    return reading.mood is Mood.PRESENT and (bool(clause.outer & CHANGING) or clause.tense == "present")


def _is_standing_trait(reading: Reading, content: list[Word]) -> bool:
    """Of "I am ...": not a mood, nor where they happen to be."""
    clause = reading.clause
    if clause.tense == "past" or reading.mood is not Mood.PRESENT or Cue.MOMENT in reading.cues:
        return any(word.proper for word in content) and reading.mood is not Mood.HEDGED
    if any("feeling" in word.sorts for word in clause.object[:2]):
        return False
    adjective = bool(clause.object) and clause.object[0].tag == "open" and not _is_notable(clause.object)
    return not adjective or (len(clause.groups) == 1 and not clause.tail)


def _matters_unnamed(reading: Reading) -> bool:
    """With nothing notable in it, only a habit, a change, an aim or a dated event is kept."""
    clause, cues, mood = reading.clause, reading.cues, reading.mood
    if mood is Mood.HEDGED:
        return bool(clause.senses & {"end", "quit", "switch", "use"})
    if mood is Mood.PLANNED:
        return bool(clause.outer & {"aim", "need"} or clause.senses & {"end", "quit"}) and Cue.PLANNED not in cues
    if mood is Mood.PAST:
        return bool(cues & {Cue.RECENT, Cue.DATED, Cue.PAST}) and not clause.negated
    if mood is Mood.TEMPORARY:
        return Cue.TEMPORARY in cues or Cue.CHANGE in cues
    if Cue.CAN in cues:
        return clause.negated
    return Cue.MOMENT not in cues or clause.tense != "progressive" or "pursuit" in clause.senses


def _tells_of_other(reading: Reading) -> bool:
    subject = reading.clause.subject
    if subject[0].tag == "you" or subject[0].low in (*_POINTING, "there"):
        return False
    if subject[0].low == "they":
        return _reports_change(reading)
    if subject[0].tag == "my":
        return _tells_of_their_own(reading)
    if not (concrete(subject) or reading.who or subject[-1].lemma == "name"):
        return False
    if reading.who and "'s " in reading.who[0] and subject[0].tag != "a" and not subject[-1].low.endswith("s"):
        return _tells_of_their_own(reading)
    return len(reading.terms) <= _LONGEST_REMARK and _is_news_of_thing(reading)


def _reports_change(reading: Reading) -> bool:
    clause = reading.clause
    of_known_thing = bool(clause.object) and clause.object[0].tag in ("my", "the", "me")
    return bool(clause.senses & CHANGING) and (bool(reading.values) or of_known_thing)


def _tells_of_their_own(reading: Reading) -> bool:
    """Of the speaker's people and things."""
    clause = reading.clause
    content = concrete(clause.complements)
    if not mentions(clause.subject) and not reading.values:
        return False
    if reading.gone or reading.values:
        return True
    if reading.mood is Mood.HEDGED or (clause.lemma == "be" and clause.tense == "past"):
        return False
    return bool(content or (reading.who and verb_term(clause) and clause.verb and not clause.verb.vague))


def _is_singular(clause: Clause) -> bool:
    return clause.verb is not None and clause.verb.form != "base"


def _is_news_of_thing(reading: Reading) -> bool:
    clause, cues = reading.clause, reading.cues
    if reading.sign:
        # Not "dogs love toys".
        return bool(reading.who) and (clause.negated or _is_singular(clause))
    if reading.gone:
        return not clause.negated or Cue.CHANGE in cues or bool(reading.values)
    if "attribute" in clause.subject[-1].sorts and clause.lemma == "be" and clause.tense == "present":
        return len(clause.complements) == 1
    if _is_measured(reading) or _reports_change(reading) or (Cue.MUST in cues and clause.tense != "perfect"):
        return True
    if clause.tense != "past" and any(name in _NAMING_CLASSES for name, _ in reading.values):
        return True
    return reading.who == (reading.speaker.lower(),) or bool(reading.who and clause.senses & {"head", "depend", "use"})
