"""Brings in the reply to a question that matches the prompt, since it is the reply that helps."""

from collections.abc import Sequence
from dataclasses import replace

from engrain.read.context import lines
from engrain.read.recall.hits import Found, admits, make_hit
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import Retriever
from engrain.records import Level
from engrain.store.protocol import Reader, Row
from engrain.text.english import requests as english
from engrain.text.passages import passages, sentences
from engrain.text.terms import terms, words

_QUESTIONS_TRIED = 3
# A question matches if it has this much of the prompt's words, or is this near in meaning.
_COVER, _NEARNESS = 0.5, 0.5
_PASSAGES_OF_A_REPLY = 2


def with_replies(request: Request, ranked: Sequence[Found]) -> list[Found]:
    """Returns the hits with each matching question followed by its reply, which gets at least the question's score."""
    replies = {
        id(found): reply
        for found in ranked[:_QUESTIONS_TRIED]
        if _asks_the_same(found, request.query.text) and (reply := _reply_to(request, found, ranked))
    }
    brought = {reply.hit.record.id for reply in replies.values()}
    merged = []
    for found in ranked:
        merged += [] if found.hit.record.id in brought else [found]
        merged += [replies[id(found)]] if id(found) in replies else []
    return merged


def _asks_the_same(found: Found, prompt: str) -> bool:
    """Whether the hit matches well, and by what it asks rather than by what it states."""
    record, match = found.hit.record, found.match
    if record.level is not Level.MESSAGE or (match.cover < _COVER and match.nearness < _NEARNESS):
        return False
    text = record.text[slice(*lines.best_passage(found))]
    wanted = set(terms(prompt))
    shared: dict[bool, set[str]] = {True: set(), False: set()}
    for sentence in (text[start:end] for start, end in sentences(text)):
        shared[_asks(sentence)] |= wanted.intersection(terms(sentence))
    return len(shared[True]) > len(shared[False])


def _asks(sentence: str) -> bool:
    opening = words(sentence[:40])[:1]
    return sentence.endswith(("?", "？", "؟")) or not (english.ASKING | english.ORDERS).isdisjoint(opening)


def _reply_to(request: Request, question: Found, ranked: Sequence[Found]) -> Found | None:
    scope = request.scope.sibling(question.hit.record.scope)
    retriever = Retriever.of(scope, request)
    with scope.read(snapshot=False) as reader:
        row = _next_speaker(reader, question.row)
        if row is None or not admits(reader, row, retriever.filters):
            return None
        match = replace(question.match, seq=row.seq, why={"reply": 1.0}, passages=(0,))
        reply = make_hit(reader, match, row, retriever.filters)
    known = next((found for found in ranked if found.hit.record.id == row.record.id), None)
    if known and known.hit.score >= question.hit.score:
        return None
    if known is None and len(passages(row.record.text)) > 1:
        known = next(iter(retriever.among([row.seq]).search(1)), None)
    # A reply mostly opens with its answer, wherever it repeats the question's words.
    numbers = tuple(dict.fromkeys([*(known.match.passages[:1] if known else ()), 0]))[:_PASSAGES_OF_A_REPLY]
    return reply._replace(match=replace(reply.match, passages=numbers))


def _next_speaker(reader: Reader, question: Row) -> Row | None:
    """Returns the first message of someone else among the next few, passing over what tools said."""
    seqs = reader.turns_around(question, 0, 3)
    rows = {row.seq: row for row in reader.rows(seqs)}
    asker = (question.record.role, question.record.name)
    later = (rows[seq] for seq in seqs if seq in rows)
    return next(
        (row for row in later if row.record.role != "tool" and (row.record.role, row.record.name) != asker), None
    )
