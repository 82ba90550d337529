"""Reads a message clause by clause, carrying what one clause leaves to the next."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from engrain.claims.extract import meaning, people
from engrain.claims.extract.assembly import claim_from
from engrain.claims.extract.claim import Claim
from engrain.claims.extract.clauses import NOMINAL, Piece, pieces
from engrain.claims.extract.cues import ANNOUNCING, TAKING_BACK, Cue
from engrain.claims.extract.grammar import Clause, parse
from engrain.claims.extract.lexicon import Word
from engrain.claims.extract.reading import Reading, read
from engrain.claims.extract.sift import promising
from engrain.claims.extract.values import names
from engrain.claims.extract.worth import is_worth_keeping, may_be_worth_reading

_CARRIED = TAKING_BACK | ANNOUNCING
_SPREAD_BACK = TAKING_BACK | {Cue.TEMPORARY, Cue.HEDGE, Cue.UNREAL, Cue.ADDITION}
_SPREAD_ON = frozenset({Cue.PAST, Cue.TEMPORARY, Cue.HEDGE, Cue.UNREAL})
# In a longer message, "oops" or "now" says nothing of the next sentence.
_LONGEST_CARRYING = 400
_FURTHEST_ANTECEDENT = 200
_LONGEST_HEADING = 4


def claims(text: str, speaker: str, *, note: bool = False) -> Iterator[Claim]:
    """The message's claims in order. In a `note`, every statement is worth keeping."""
    reader = None
    for start, end in promising(text, everything=note):
        cut = pieces(text, start, end)
        if Cue.FICTION in cut[0].cues and text[start : start + 2].lower() not in ("i ", "i'"):
            return
        if not any(Cue.FICTION in piece.cues for piece in cut):
            reader = reader or _Reader(speaker, note, carries=len(text) <= _LONGEST_CARRYING)
            yield from reader.sentence(cut)


@dataclass(slots=True)
class _Reader:
    speaker: str
    note: bool
    carries: bool
    cues: set[Cue] = field(default_factory=set)
    """Those that the clause before leaves to the next."""
    said: list[Clause | Piece] = field(default_factory=list)
    """The clauses so far, and the questions, in which pronouns find what they stand for."""
    unclaimed: int | None = None
    """The start of the clause before, if no claim has it."""

    def sentence(self, cut: list[Piece]) -> list[Claim]:
        found: list[Claim] = []
        if len(cut) > 1:
            _spread_cues(cut)
        for at, piece in enumerate(cut):
            if piece.asks or not piece.words or Cue.UNREAL in piece.cues:
                self._pass_over(piece)
                continue
            clause = parse(piece)
            if not _is_unasserted(clause):
                self._take(clause, cut, at, found)
            elif "report" in clause.senses or _is_conditional(clause):
                break
        return found

    def _pass_over(self, piece: Piece) -> None:
        if not piece.asks:
            self.cues |= piece.cues & _CARRIED
        if piece.words:
            self.said.append(piece)
            self.unclaimed = piece.start

    def _take(self, clause: Clause, cut: list[Piece], at: int, found: list[Claim]) -> None:
        piece = cut[at]
        if at and clause.verb and not clause.subject and (head := _interrupted_subject(cut)):
            clause.subject, leans = head, True
        else:
            leans = self._resolve(clause, piece, opens=not at)
        if self.carries or at:
            clause.cues |= self.cues
        reading = read(clause, self.speaker) if self.note or may_be_worth_reading(clause) else None
        kept = reading if reading and (self.note or is_worth_keeping(reading)) else None
        follows = bool(found) and found[-1].end == cut[at - 1].end
        if follows and (leans or not clause.verb) and not (kept and _stands_alone(kept)):
            failure = found[-1].failure or bool(reading and reading.failure)
            found[-1] = replace(found[-1], end=piece.end, failure=failure)
        elif kept:
            heading = [word for other in cut if other is not piece and _is_heading(other) for word in other.words]
            start = self._start(piece) if leans or (kept.failure and at) or not kept.terms else piece.start
            if not found and any(word.label for word in heading):
                start = min(start, cut[0].start)
            claim = claim_from(kept, start, piece.end, self._last_terms(), heading)
            if follows and _undoes(claim, found[-1]):
                found.pop()
            else:
                found.append(claim)
        self.unclaimed = None if found and found[-1].end == piece.end else piece.start
        self.cues = set() if kept and not kept.gone else (reading or clause).cues & _CARRIED
        self.said.append(clause)

    def _start(self, piece: Piece) -> int:
        """Where the claim of a clause starts that means little without the one before."""
        if self.unclaimed is not None and piece.start - self.unclaimed < _FURTHEST_ANTECEDENT:
            return self.unclaimed
        return piece.start

    def _resolve(self, clause: Clause, piece: Piece, *, opens: bool) -> bool:
        """Puts in what a pronoun or a missing subject stands for. True if the clause leans on another."""
        first = clause.subject[0].low if clause.subject else ""
        if not self.said:
            return first in ("it", "he", "she")
        last = self.said[-1]
        if not first and clause.verb and not opens and isinstance(last, Clause) and _continue(clause, piece, last):
            return True
        if first in ("he", "she"):
            clause.subject = self._last_person() or clause.subject
        elif first == "it":
            if Cue.CORRECTION not in clause.cues | self.cues:
                clause.subject = self._last_thing() or clause.subject
        elif _changes_a_pronoun(clause) and (thing := self._last_thing()):
            clause.set_groups([("", thing), *clause.groups[1:]])
            return True
        return first in ("it", "he", "she")

    def _phrases(self) -> Iterator[list[Word]]:
        """The noun phrases of the last few clauses, the likeliest antecedent first."""
        for said in self.said[:-4:-1]:
            if isinstance(said, Piece):
                yield from names(said.words[1:])[-1:]
            else:
                yield _own_subject(said)
                yield from (words for _, words in said.groups)

    def _last_thing(self) -> list[Word]:
        return next((phrase for phrase in self._phrases() if meaning.terms(phrase)), [])

    def _last_person(self) -> list[Word]:
        return next((phrase for phrase in self._phrases() if meaning.terms(phrase) and people.person(phrase, "")), [])

    def _last_terms(self) -> list[str]:
        for said in self.said[:-3:-1]:
            if isinstance(said, Clause) and (terms := meaning.mentions([*said.subject, *said.complements])):
                return [*meaning.verb_term(said), *terms]
        return []


def _interrupted_subject(cut: list[Piece]) -> list[Word]:
    """The subject that an aside parts from its verb: "My sister (born 1990) lives in Oslo"."""
    head = [] if cut[0].finite else list(itertools.takewhile(lambda word: word.tag in NOMINAL, cut[0].words))
    verbs = [(piece.link, piece.words[0].form) for piece in cut[2:] if piece.words and piece.words[0].form]
    if head and verbs and head[0].tag == "my" and people.person(head, ""):
        return head
    return head if any(link == ")" or form == "s" for link, form in verbs) else []


def _own_subject(clause: Clause) -> list[Word]:
    """The subject, unless it is a pronoun."""
    subject = clause.subject
    return [] if not subject or subject[-1].tag == "self" or subject[0].tag in ("it", "they", "you") else subject


def _continue(clause: Clause, piece: Piece, last: Clause) -> bool:
    """Gives a clause with no subject that of the one before. True if that is not the speaker."""
    if clause.tense != "imperative":
        clause.subject = _own_subject(last) if piece.link in ("and", "but", ",", "(", ")") else []
    elif piece.link == "and" and last.tense != "imperative" and not _own_subject(last):
        clause.tense = "present"
    return bool(clause.subject)


def _changes_a_pronoun(clause: Clause) -> bool:
    """ "I sold it"."""
    if len(clause.object) != 1 or clause.object[0].low not in ("it", "them"):
        return False
    return bool(clause.senses & meaning.CHANGING) or clause.negated or Cue.CHANGE in clause.cues


def _undoes(claim: Claim, before: Claim) -> bool:
    """ "I stopped the server and restarted it"."""
    return (
        Cue.BEGIN in claim.cues
        and Cue.INDEFINITE not in claim.cues
        and bool(before.gone)
        and set(before.gone) == set(claim.terms[: len(before.gone)])
    )


def _stands_alone(reading: Reading) -> bool:
    return bool(reading.values or reading.gone or reading.sign) and not reading.failure


def _is_heading(piece: Piece) -> bool:
    """Whether it may say which entry the sentence is: "Note 5: ..."."""
    return len(piece.words) <= _LONGEST_HEADING and not piece.cues & _CARRIED and piece.link != "not"


def _spread_cues(cut: list[Piece]) -> None:
    """An aside such as "just for today" or "dunno" bears on the clause before it."""
    for at in range(len(cut) - 1, 0, -1):
        piece = cut[at]
        if piece.cues and not piece.asks and (not piece.finite or not meaning.concrete(piece.words)):
            cut[at - 1].cues |= piece.cues & _SPREAD_BACK
    for earlier, piece in itertools.pairwise(cut):
        if not earlier.finite or (piece.link == "and" and Cue.CHANGE not in piece.cues):
            piece.cues |= earlier.cues & _SPREAD_ON


def _is_conditional(clause: Clause) -> bool:
    if clause.front and "condition" in clause.front[0].sorts:
        return True
    if not clause.tail or "condition" not in clause.tail[0].sorts:
        return False
    # "..., if you need it" is a courtesy and no condition.
    return not (clause.lemma == "be" and any(word.tag == "you" or word.low == "that" for word in clause.tail[1:2]))


def _is_unasserted(clause: Clause) -> bool:
    if _is_conditional(clause):
        return not (clause.tense == "imperative" and (Cue.RULE in clause.cues or clause.negated))
    if "report" in clause.senses and "muse" not in clause.senses and clause.tense != "imperative":
        return True
    wished = Cue.WOULD in clause.cues and "like" not in clause.senses and "like" not in clause.outer
    return wished or Cue.UNREAL in clause.cues
