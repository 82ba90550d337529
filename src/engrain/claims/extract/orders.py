"""Tells a standing instruction from a request for one thing."""

from engrain.claims.extract.cues import Cue
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word

_STYLES = frozenset({"length", "tone", "layout", "measures"})


def is_order(clause: Clause, cues: set[Cue], words: list[Word]) -> bool:
    if Cue.ORDER in cues:
        return _is_about_replies(clause, words) or Cue.RULE in cues or "standing" in clause.senses
    if clause.subject and clause.subject[0].tag == "you":
        asked = bool(cues & {Cue.CAN, Cue.MUST, Cue.SHOULD}) and "chatter" not in clause.senses
        return asked and (_is_about_replies(clause, words) or bool(cues & {Cue.RULE, Cue.CHANGE}))
    if clause.tense == "imperative":
        return _is_standing(clause, cues, words)
    wished = clause.lemma == "want" or (Cue.WOULD in cues and bool(clause.senses & {"like", "want"}))
    return wished and not clause.outer and _is_about_replies(clause, words)


def _is_about_replies(clause: Clause, words: list[Word]) -> bool:
    return any("reply" in word.sorts for word in words) or bool(clause.verb and "reply" in clause.verb.sorts)


def _is_standing(clause: Clause, cues: set[Cue], words: list[Word]) -> bool:
    """Of an imperative."""
    about_replies = _is_about_replies(clause, words)
    if not about_replies and ("chatter" in clause.senses or any(word.tag == "you" for word in words)):
        return False
    if Cue.RULE in cues or (clause.negated and words) or "standing" in clause.senses:
        return True
    if clause.outer & {"end", "carry"} or _sets_language(clause):
        return True
    if "asking" not in clause.senses:
        return False
    styled = about_replies or any(_STYLES & word.values.keys() for word in words)
    just_one = any(word.tag == "a" for word in words)
    return (styled and Cue.REQUEST in cues) or Cue.LASTING in cues or (about_replies and not just_one)


def _sets_language(clause: Clause) -> bool:
    """ "Write in Dutch"."""
    in_language = any("language" in word.values for word in clause.after("in"))
    return in_language and clause.lemma == "write" and all(word.tag == "open" for word in clause.object)
