"""Cuts a message into the clauses that its speaker asserts."""

import re
from dataclasses import dataclass, field, replace

from engrain.claims.extract.cues import Cue
from engrain.claims.extract.lexicon import Token, Word
from engrain.claims.extract.tokens import tokens

AUXILIARIES = frozenset({"be", "have", "do", "modal"})
NOMINAL = frozenset({"open", "value", "the", "a", "my", "their", "possessive"})

_STARRED = re.compile(r"\*\w[^*]{0,40}|[^*]{1,40}\w\*")
_BREAKS = frozenset({"stop", "and", "but"})


@dataclass(slots=True)
class Piece:
    """One clause, or a fragment with no verb."""

    start: int
    end: int
    words: list[Word] = field(default_factory=list)
    """Without the adverbs."""
    cues: set[Cue] = field(default_factory=set)
    link: str = ""
    """The word or mark that joins it to the piece before."""
    asks: bool = False
    finite: bool = False


def pieces(text: str, start: int, end: int) -> list[Piece]:
    """The clauses of one sentence, with its questions marked."""
    found = tokens(text, start, end)
    cut = [Piece(start, start)]
    for at, (word, first, last) in enumerate(found):
        piece, tag = cut[-1], word.tag
        if tag in _BREAKS and not piece.words:
            piece.link = word.low if tag != "stop" else piece.link
            piece.start = piece.start if piece.cues or len(cut) == 1 else _next_start(found, at, last)
            continue
        if word.low == "so" and piece.words[-1].tag in ("be", "not"):
            continue
        if tag in _BREAKS and _begins_clause(found, at, piece):
            piece.cues |= word.cues
            cut.append(Piece(_next_start(found, at, last), last, link=word.low))
            continue
        if tag == "self" and _runs_on(piece):
            cut.append(piece := Piece(first, first))
        if word.label and not word.term and len(piece.words) == 1 and piece.words[0].form:
            # "Test 4" opens with a noun.
            piece.words[0], piece.finite = replace(piece.words[0], form="", senses=frozenset()), False
        piece.end = last
        if word.cues:
            piece.cues |= word.cues
        if tag != "adverb":
            piece.finite = piece.finite or _is_finite(word, piece.words)
            piece.words.append(word)
    cut[-1].end = end
    if "*" in (text[start], text[end - 1]) and _STARRED.fullmatch(text, start, end):
        cut[0].cues.add(Cue.CORRECTION)
    _mark_questions(cut, asked="?" in text[max(start, end - 3) : end])
    return cut


def _next_start(found: list[Token], at: int, otherwise: int) -> int:
    return found[at + 1][1] if at + 1 < len(found) else otherwise


def _is_finite(word: Word, before: list[Word]) -> bool:
    if word.tag in AUXILIARIES:
        return True
    if not before:
        return word.form == "past" or (word.form in ("base", "ing", "predicate") and not word.values)
    last = before[-1].tag
    return word.tag == "open" and (last in ("self", "they") or (word.form in ("s", "past") and last in ("open", "it")))


def _runs_on(piece: Piece) -> bool:
    """Whether an "I" begins a new clause though no mark says so."""
    if not piece.finite or len(piece.words) < 3 or piece.words[-1].tag not in ("open", "value", "it"):
        return False
    if piece.words[0].tag in AUXILIARIES or piece.words[0].tag in ("wh", "when"):
        return False
    return not any(word.senses & {"report", "chatter"} or word.tag in ("the", "wh") for word in piece.words)


def _begins_clause(found: list[Token], at: int, piece: Piece) -> bool:
    mark = found[at][0]
    ahead = [token[0] for token in found[at + 1 : at + 11] if token[0].tag != "adverb"]
    if not ahead or (mark.tag == "and" and not piece.finite):
        return False
    first = ahead[0]
    if first.tag in ("self", "they", "you", "but") or (first.tag == "it" and _has_verb(ahead)):
        return True
    if first.tag == "not" and first.cues and piece.finite:
        return True
    if first.tag == "and":
        return False
    if first.tag in ("wh", "when"):
        return mark.tag != "stop" or _asks(ahead)
    if first.tag in AUXILIARIES or (first.tag == "not" and len(ahead) > 1 and (ahead[1].form or first.cues)):
        return piece.finite or first.form not in ("s", "past") or _asks(ahead)
    if first.form and not first.proper and len(ahead) > 1 and _goes_on(first, ahead[1], mark, piece):
        return True
    return _has_verb(ahead)


def _goes_on(verb: Word, after: Word, mark: Word, piece: Piece) -> bool:
    """Whether a verb with no subject of its own starts a clause, and is not one more noun of a list."""
    if not piece.finite:
        opening = piece.words[0]
        return verb.form != "s" and not (opening.tag == "my" and len(piece.words) > 3)
    if verb.form == "ing":
        return mark.tag != "and" and not any(word.form == "ing" for word in piece.words)
    if verb.form == "past" or after.tag in ("the", "a", "my", "me", "it", "their"):
        return True
    if verb.form == "s" and any(word.low in ("is", "has") for word in piece.words):
        return True
    return after.tag == "preposition" or after.proper or "standing" in verb.senses


def _has_verb(ahead: list[Word]) -> bool:
    """Whether these words are a short subject and then a finite verb."""
    for at, word in enumerate(ahead):
        if at and word.tag in AUXILIARIES:
            return word.form != "ing"
        if word.tag == "possessive" and ahead[at + 1 :] and ahead[at + 1].tag in ("value", "preposition", "a"):
            return True
        if at and word.form in ("s", "past") and ahead[at - 1].tag in ("open", "it"):
            follows = ahead[at + 1].tag if at + 1 < len(ahead) else "stop"
            if word.form == "past" or follows not in ("stop", "and"):
                return True
        if word.tag not in NOMINAL and (at or word.tag != "it") and word.low not in ("of", "for"):
            return False
    return False


def _asks(words: list[Word]) -> bool:
    first, second = words[0], words[min(1, len(words) - 1)]
    if first.tag == "wh" or first.low == "when":
        return second.tag in AUXILIARIES or (first.tag == "wh" and first.low not in ("which", "who", "where"))
    if first.tag not in AUXILIARIES or first.low in ("been", "be", "being", "having"):
        return False
    if first.tag == "have" and second.tag in NOMINAL:
        return False
    return second.tag in ("self", "you", "they", "it", "the", "my") or (second.proper and first.tag != "have")


def _mark_questions(cut: list[Piece], *, asked: bool) -> None:
    for at, piece in enumerate(cut):
        continues = at > 0 and cut[at - 1].asks and piece.link in ("and", "or", "", ":", "so")
        piece.asks = continues or (bool(piece.words) and _asks(piece.words))
    if asked and not any(piece.asks for piece in cut):
        cut[-1].asks = True
    # A bare tag ("..., isn't it?") turns the statement before it into a question.
    if asked and len(cut) > 1 and len(cut[-1].words) <= 3 and cut[-1].words and cut[-1].words[0].tag in AUXILIARIES:
        cut[-2].asks = cut[-2].asks or all(word.tag not in ("open", "you") for word in cut[-1].words)
