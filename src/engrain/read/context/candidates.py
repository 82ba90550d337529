"""Gathers the hits that a context may show."""

from dataclasses import replace
from typing import NamedTuple

from engrain.read.context.conversation import Conversation
from engrain.read.context.judge import Judge
from engrain.read.context.look_alikes import close_by_themselves, without_look_alikes
from engrain.read.context.standing import that_apply
from engrain.read.recall.hits import Found, admits, make_hit, merge_by_score
from engrain.read.recall.pipeline import recall
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import filters_in
from engrain.records import Level
from engrain.search.intent import HISTORY_CUES, understand
from engrain.search.search import anything_relevant
from engrain.text.english.chatter import CHATTER
from engrain.text.english.cues import SMALL_TALK
from engrain.text.english.requests import OF_THE_PAST, QUESTIONS
from engrain.text.english.vocabulary import NUMBERS, STANCES, TIMES
from engrain.text.terms import terms, words

# A stored copy of the conversation crowds the best places, so that many more hits are looked at for each turn.
_MOST_FURTHER = 100
_LONGEST_SMALL_TALK = 80
_CHATTER = SMALL_TALK | CHATTER.difference(terms(" ".join(TIMES | NUMBERS | STANCES)))


def candidates(request: Request, conversation: Conversation, limit: int) -> list[Found]:
    """Returns what may help with the prompt: the standing facts that apply to it, and then its hits, best first."""
    hits = _relevant(request, limit + min(len(conversation.turns), _MOST_FURTHER))
    if stored := any(conversation.said(found.hit.record) for found in hits):
        hits = _beyond(request, conversation, hits, limit)
    hits = [shown for found in hits if (shown := with_content(request, found))]
    if request.vector is not None or not request.query.text:
        return hits
    asks, judge = _what_it_asks(request), Judge(request)
    if (stored or not asks.of_memory) and not request.deep:
        hits = without_look_alikes(hits, judge)
    if not asks.for_help:
        return hits
    # A question may be answered by a long shot, but a request is only distracted by one.
    return _with_standing(
        that_apply(request, judge), hits if asks.of_memory or asks.a_fact or request.deep else close_by_themselves(hits)
    )


def _relevant(request: Request, limit: int) -> list[Found]:
    """Returns the request's hits, or none if nothing in memory bears on it."""
    hits = recall(request, limit)
    return hits if anything_relevant([found.match for found in hits]) else []


class _Asks(NamedTuple):
    of_memory: bool
    """It asks what memory holds of someone, so a weak match is the best hope and no accident."""
    for_help: bool
    """Its answer may have to heed what the user is like."""
    a_fact: bool = False
    """It is a question, and not one for advice."""


def _what_it_asks(request: Request) -> _Asks:
    with request.scope.index() as index:
        intent = understand(request.query, index)
    said = words(request.query.text)
    if intent.small_talk or "advice" in intent.cues:
        return _Asks(of_memory=False, for_help=not intent.small_talk)
    question = "?" in request.query.text or not QUESTIONS.isdisjoint(said[:1])
    looks_back = bool(intent.speakers) or intent.only_time or "assistant" in intent.cues
    return _Asks(
        of_memory=looks_back or ("possessive" in intent.cues and (question or bool(HISTORY_CUES & intent.cues))),
        for_help=not looks_back and not (question and not OF_THE_PAST.isdisjoint(said)),
        a_fact=question,
    )


def _with_standing(standing: list[Found], hits: list[Found]) -> list[Found]:
    """Returns both by score, and of a fact and the message that states it only the first."""
    kept: dict[str, Found] = {}
    sources: set[str] = set()
    for found in merge_by_score([hits, standing]):
        record = found.hit.record
        own = set(record.sources) if "applies" in found.hit.why and record.level is Level.FACT else set()
        if record.id not in sources and own.isdisjoint(kept):
            kept.setdefault(record.id, found)
            sources |= own
    return list(kept.values())


def with_content(request: Request, found: Found) -> Found | None:
    """Returns the hit unless it is a message that says nothing, such as "yes" or "/".

    If that answered a question, its fact is returned, which shows the question too.
    """
    record = found.hit.record
    if record.level is not Level.MESSAGE or len(record.text) > _LONGEST_SMALL_TALK:
        return found
    # "That sounds fun!" says something only to a prompt that has its words, or as a reply.
    empty = SMALL_TALK if found.match.cover or "reply" in found.hit.why else _CHATTER
    if any(term not in empty and any(map(str.isalnum, term)) for term in terms(record.text)):
        return found
    scope = request.scope.sibling(record.scope)
    filters = filters_in(scope, request)
    with scope.read(snapshot=False) as reader:
        for row in reader.rows(reader.dependents([found.row.seq])):
            if row.record.level is Level.FACT and row.record.text != record.text and admits(reader, row, filters):
                return make_hit(reader, found.match._replace(seq=row.seq, passages=(0,)), row, filters)
    return None


def _beyond(request: Request, conversation: Conversation, hits: list[Found], limit: int) -> list[Found]:
    """Returns the hits as if the conversation's own messages were not stored, with earlier replies to its prompt.

    Those messages match their own prompt best, so with them every prompt would seem to be about something in memory.
    """
    copies = [found for found in hits if conversation.said(found.hit.record)]
    parts = [[found for found in hits if "reply" in found.hit.why and not conversation.said(found.hit.record)]]
    for scope in request.scopes:
        without = frozenset(found.row.seq for found in copies + parts[0] if found.hit.record.scope == scope.name)
        alone = replace(request, scopes=(scope,), filters=replace(request.filters, without=without))
        parts.append(_relevant(alone, limit))
    return merge_by_score(parts)
