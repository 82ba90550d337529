"""When a clause holds, and whether it announces a change."""

from engrain.claims.extract.claim import Mood
from engrain.claims.extract.cues import Cue
from engrain.claims.extract.endings import ends
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.meaning import CHANGING, PEOPLE, is_figure

_HOURS_ON_A_CLOCK = 12


def cues_of(clause: Clause) -> set[Cue]:
    """The clause's cues, with those that its verbs, adjectives and prepositions give."""
    cues = set(clause.cues)
    if (clause.tense != "present" or clause.passive or clause.lemma == "stick") and not clause.negated:
        cues |= _of_deed(clause)
    for word in clause.subject:
        if word.marks:
            cues |= word.marks - {Cue.PAST} if ends(clause) else word.marks
    for at, (preposition, words) in enumerate(clause.groups):
        for word in words if at < 2 else ():
            if word.marks:
                cues |= word.marks - {Cue.PAST}
        if preposition in ("instead of", "rather than", "in place of"):
            cues.add(Cue.SWITCH)
        elif preposition == "to" and not at and not clause.verb:
            cues.add(Cue.CHANGE)
        elif preposition in ("for", "during"):
            cues |= _of_span(clause, preposition)
    if any("meantime" in word.sorts for word in clause.tail[:1] + clause.front[:1]):
        cues.add(Cue.TEMPORARY)
    return cues


def _of_deed(clause: Clause) -> set[Cue]:
    """What the verb says, where it tells of something done."""
    senses, cues = clause.senses, set()
    if "change" in senses or is_set_to_figure(clause):
        cues.add(Cue.CHANGE)
    if "switch" in senses and ("change" not in senses or clause.after("to", "into")):
        cues |= {Cue.CHANGE, Cue.SWITCH}
    if clause.tense == "past" and any(_is_age(word) for word in clause.after("at")[:1]):
        cues.add(Cue.PAST)
    if "begin" in senses or "begin" in clause.outer:
        cues.add(Cue.BEGIN)
    return cues


def _is_age(word: Word) -> bool:
    """After "at", a bare number too high for a clock."""
    return word.text.isdecimal() and len(word.text) == 2 and int(word.text) > _HOURS_ON_A_CLOCK


def is_set_to_figure(clause: Clause) -> bool:
    """ "Rent went to 900", and with any verb "we stretched the budget to 15k"."""
    target = clause.after("to")
    if not target or clause.outer or clause.tense == "present":
        return False
    if clause.lemma in ("go", "be"):
        return any(word.tag == "value" and not word.label for word in target)
    known = bool(clause.object) and clause.object[0].tag in ("the", "my")
    return known and is_figure(target[0]) and not clause.senses & {"light", "many"}


def _of_span(clause: Clause, preposition: str) -> set[Cue]:
    """It holds "for three weeks", or did "for a year", as against having held for them."""
    span = clause.after(preposition)
    if preposition == "during":
        return {Cue.TEMPORARY} if clause.tense != "past" else set()
    so_far = clause.tense == "perfect" and not clause.senses & {"relocate", "switch"}
    if so_far or not any("duration" in word.values or word.unit == "duration" for word in span):
        return set()
    if not any(word.text.endswith(("year", "years")) for word in span):
        return {Cue.TEMPORARY}
    return {Cue.PAST} if clause.tense == "past" and not clause.senses & {"begin"} else set()


def mood_of(clause: Clause, cues: set[Cue]) -> Mood:
    senses, outer = clause.senses, clause.outer
    if Cue.HEDGE in cues or Cue.SHOULD in cues or "muse" in senses or "muse" in outer:
        return Mood.HEDGED
    if Cue.PAST in cues or "tried" in outer:
        return Mood.PAST
    if Cue.LASTING in cues and "want" not in outer:
        return Mood.PRESENT
    if Cue.TEMPORARY in cues:
        return Mood.TEMPORARY
    if _is_plan(clause, cues):
        return Mood.PLANNED
    if "visit" in senses and clause.tense != "imperative":
        return Mood.PAST if clause.tense in ("past", "perfect") else Mood.TEMPORARY
    changed = bool(senses & CHANGING or outer & CHANGING) or Cue.CHANGE in cues
    if clause.tense == "past":
        return Mood.PRESENT if (changed or "over" in senses or ends(clause)) and not clause.negated else Mood.PAST
    if (Cue.BRIEF in cues or Cue.FUTURE in cues) and (clause.verb or not clause.after("to")):
        done = clause.tense == "perfect" and (changed or Cue.CORRECTION in cues or clause.lemma == "go")
        return Mood.PRESENT if done else Mood.TEMPORARY
    return Mood.PRESENT


def _is_plan(clause: Clause, cues: set[Cue]) -> bool:
    if Cue.PLANNED in cues or Cue.WOULD in cues or clause.outer & {"want", "need"}:
        return True
    if clause.tense != "progressive":
        return False
    return Cue.FUTURE in cues or (bool(clause.senses & CHANGING) and _is_yet_to_happen(clause))


def _is_yet_to_happen(clause: Clause) -> bool:
    """ "I'm moving to Oslo" is; "we're switching to Vite" is as good as done."""
    if clause.subject and clause.subject[-1].tag != "self" and PEOPLE.isdisjoint(clause.subject[-1].sorts):
        return False
    classes = (lexicon().relations.get(name) for word in clause.complements for name in word.values)
    return not any(found and found.type in ("tool", "service") for found in classes)
