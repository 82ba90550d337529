"""Reads a message clause by clause, carrying what one clause leaves to the next."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from engrain.write.extract import meaning
from engrain.write.extract.claim import Claim
from engrain.write.extract.clauses import Piece, pieces, spoken
from engrain.write.extract.grammar import Clause, parse
from engrain.write.extract.lexicon import Word
from engrain.write.extract.reading import claim_from, is_worth_keeping, read
from engrain.write.extract.values import names

# A longer message is mostly pasted, so only what its speaker says of themselves is taken.
LONGEST_CHAT = 2500

_CARRIED = frozenset({"correction", "retraction", "change", "switch"})
_SPREAD = frozenset({"temporary", "hedge", "unreal", "addition", "correction", "retraction"})


@dataclass(slots=True)
class _Before:
    """What the clauses so far leave for the next."""

    cues: set[str] = field(default_factory=set)
    terms: list[str] = field(default_factory=list)
    subject: list[Word] = field(default_factory=list)
    thing: list[Word] = field(default_factory=list)
    person: list[Word] = field(default_factory=list)
    first_person: bool = False
    unclaimed: int | None = None
    """The start of the clause before, if no claim has it."""


def claims(text: str, speaker: str, *, note: bool = False) -> Iterator[Claim]:
    """The message's claims in order. In a `note`, every statement is worth keeping."""
    before = _Before()
    for start, end in spoken(text):
        cut = pieces(text, start, end)
        if any("fiction" in piece.cues for piece in cut):
            if "fiction" in cut[0].cues and text[start : start + 2].lower() not in ("i ", "i'"):
                return
            continue
        if len(text) > LONGEST_CHAT and not any(
            word.tag in ("self", "my") or "rule" in piece.cues for piece in cut for word in piece.words
        ):
            continue
        yield from _of_sentence(text, cut, speaker, before, note=note)


def _of_sentence(text: str, cut: list[Piece], speaker: str, before: _Before, *, note: bool) -> list[Claim]:
    found: list[Claim] = []
    _spread_cues(cut)
    before.subject = []
    for at, piece in enumerate(cut):
        if piece.asks or not piece.words or "unreal" in piece.cues:
            before.cues |= piece.cues & _CARRIED if not piece.asks else set()
            before.thing = next(reversed(names(piece.words[1:])), before.thing)
            before.unclaimed = piece.start if piece.words else before.unclaimed
            continue
        clause = parse(piece)
        if _is_unasserted(clause):
            if "report" in clause.senses or _is_conditional(clause):
                break
            continue
        leans = _resolve(clause, piece, before)
        if len(text) <= 400 or at:
            clause.cues |= before.cues
        reading = read(clause, speaker)
        kept = note or is_worth_keeping(reading)
        follows = bool(found) and at > 0 and found[-1].end == cut[at - 1].end
        if (
            follows
            and (leans or not clause.verb)
            and not (kept and (reading.values or reading.gone or reading.sign) and not reading.failure)
        ):
            found[-1] = replace(found[-1], end=piece.end, failure=found[-1].failure or reading.failure)
        elif kept:
            needs_more = leans or (reading.failure and at > 0) or not reading.terms
            start = (
                before.unclaimed
                if needs_more and before.unclaimed is not None and piece.start - before.unclaimed < 200
                else piece.start
            )
            heading = _heading(cut, at)
            if not found and any(word.label for word in heading):
                start = min(start, cut[0].start)
            found.append(claim_from(reading, start, piece.end, before.terms, heading))
        before.unclaimed = None if found and found[-1].end == piece.end else piece.start
        before.cues = reading.cues & _CARRIED if not kept or reading.gone else set()
        _remember(before, clause, reading.terms, own=reading.own)
    return found


def _heading(cut: list[Piece], at: int) -> list[Word]:
    """The words of the sentence's other fragments, which may say which entry it is: "Note 5: ..."."""
    return [word for piece in cut if piece is not cut[at] and _is_entry(piece) for word in piece.words]


def _is_entry(piece: Piece) -> bool:
    return len(piece.words) <= 4 and not piece.cues & _CARRIED and piece.link != "not"


def _spread_cues(cut: list[Piece]) -> None:
    """An aside such as "just for today" or "dunno" bears on the clause before it."""
    for at in range(len(cut) - 1, 0, -1):
        piece = cut[at]
        if not piece.asks and (not piece.finite or all(not word.term for word in piece.words)):
            cut[at - 1].cues |= piece.cues & _SPREAD
    for earlier, piece in itertools.pairwise(cut):
        if not earlier.finite or (piece.link == "and" and "change" not in piece.cues):
            piece.cues |= earlier.cues & {"past", "temporary", "hedge", "unreal"}


def _is_conditional(clause: Clause) -> bool:
    # "..., if you need it" is a courtesy and no condition.
    courtesy = any(word.tag == "you" or word.low == "that" for word in clause.tail[1:2]) and clause.lemma == "be"
    opening = [*clause.front[:1], *([] if courtesy else clause.tail[:1])]
    return any(word.low in ("if", "unless", "even if", "as if", "whether", "once") for word in opening)


def _is_unasserted(clause: Clause) -> bool:
    if _is_conditional(clause):
        return not (clause.tense == "imperative" and ("rule" in clause.cues or clause.negated))
    if "report" in clause.senses and "muse" not in clause.senses and clause.tense != "imperative":
        return True
    wished = "would" in clause.cues and not (clause.senses | clause.outer) & {"like"}
    return wished or ("unreal" in clause.cues)


def _resolve(clause: Clause, piece: Piece, before: _Before) -> bool:
    """Puts in what a pronoun or a missing subject stands for. True if the clause leans on another."""
    first = clause.subject[0].low if clause.subject else ""
    if (
        not first
        and clause.verb
        and piece.link in ("and", "but", ",")
        and before.subject
        and clause.tense != "imperative"
    ):
        clause.subject = before.subject
        return True
    if not first and clause.tense == "imperative" and piece.link == "and" and before.first_person:
        clause.tense = "present"
    if first in ("he", "she") and before.person:
        clause.subject = before.person
        return True
    if first == "it" and before.thing and not clause.cues & {"correction"} and not before.cues & {"correction"}:
        clause.subject = before.thing
        return True
    if (
        [word.low for word in clause.object] in (["it"], ["them"])
        and before.thing
        and (clause.senses & meaning.CHANGING or clause.negated or "change" in clause.cues)
    ):
        clause.groups[0] = ("", before.thing)
        return True
    return first in ("it", "he", "she")


def _remember(before: _Before, clause: Clause, terms: list[str], *, own: bool) -> None:
    before.first_person = own and clause.tense != "imperative"
    before.terms = terms or before.terms
    before.subject = [] if own or clause.subject[0].tag in ("it", "they", "you") else clause.subject
    phrases = [before.subject, *(words for _, words in clause.groups)]
    for phrase in phrases:
        if meaning.mentions(phrase) and meaning.person(phrase, ""):
            before.person = phrase
            break
    before.thing = next((phrase for phrase in phrases if meaning.terms(phrase)), before.thing)
