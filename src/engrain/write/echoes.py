"""Finds where an assistant's reply repeats a fact of the message that it answers."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile

from engrain.claims.keys import telling_terms
from engrain.read.stored_claim import claim_in
from engrain.records import Level
from engrain.store.protocol import Row
from engrain.text.english.chatter import CHATTER
from engrain.text.passages import Span, sentences
from engrain.text.terms import terms
from engrain.write.facts.build import said_in
from engrain.write.transaction import Change

_TURNS_APART = 8
_SHORTEST_CODE = 3
_MOST_ECHOES = 3


def replies_to(change: Change, message: Row) -> list[Row]:
    """Returns what the assistant said in answer to a person's message, before they spoke again."""
    if not _is_from(message, "user"):
        return []
    later = dropwhile(lambda row: _is_from(row, "user"), _turns(change, message, 0, _TURNS_APART))
    return [row for row in takewhile(lambda row: not _is_from(row, "user"), later) if _is_from(row, "assistant")]


def prompts_of(change: Change, reply: Row) -> list[Row]:
    """Returns the messages that have it among their `replies_to`."""
    if not _is_from(reply, "assistant"):
        return []
    earlier = dropwhile(lambda row: not _is_from(row, "user"), reversed(_turns(change, reply, _TURNS_APART, 0)))
    return list(takewhile(lambda row: _is_from(row, "user"), earlier))


def echoed_in(reply: Row, fact: Row, rest: str) -> list[Span]:
    """Returns the reply's sentences that have most of the fact's words, one of its numbers, its value or a name.

    `rest` is what else the message said. A sentence that shares only those words answers that, and is no echo.
    """
    claim = claim_in(fact)
    whole = set(telling_terms(claim, fact.record.text)) - {*terms(claim.speaker), *CHATTER}
    own = whole.difference(terms(rest))
    codes = {term for term in own if len(term) >= _SHORTEST_CODE and any(map(str.isdigit, term))}
    parts = [whole.intersection(terms(part)) for part in (claim.value, *fact.record.entities)]
    text = said_in(reply)
    shared = {span: whole.intersection(terms(text[slice(*span)])) for span in sentences(text)}
    echoes = [span for span, words in shared.items() if _repeats(words, whole, own, parts)]
    if len(echoes) > _MOST_ECHOES:
        # The reply is about that subject, as a guide is about a town. Only its first mention takes up what was said.
        echoes = [echoes[0], *(span for span in echoes if len(whole) > 1 and shared[span] == whole)]
    return sorted({*echoes, *(span for span, words in shared.items() if words & codes)})


def _repeats(shared: set[str], whole: set[str], own: set[str], parts: Iterable[set[str]]) -> bool:
    if 2 * len(shared) > len(whole) and shared & own:
        return True
    return any(part & shared & own and 2 * len(part & shared) >= len(part) for part in parts)


def _turns(change: Change, message: Row, before: int, after: int) -> Sequence[Row]:
    seqs = change.writer.turns_around(message, before, after)
    rows = {row.seq: row for row in change.rows(seqs)}
    return [rows[seq] for seq in seqs if seq in rows]


def _is_from(row: Row, role: str) -> bool:
    return row.record.level is Level.MESSAGE and row.record.role == role
