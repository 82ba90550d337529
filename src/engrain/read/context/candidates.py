"""Gathers the hits that a context may show."""

from dataclasses import replace

from engrain.read.context.conversation import Conversation
from engrain.read.context.replies import with_replies
from engrain.read.recall.hits import Found, admits, make_hit, merge_by_score
from engrain.read.recall.pipeline import recall
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import filters_in
from engrain.records import Level
from engrain.search.search import anything_relevant
from engrain.text.english.cues import SMALL_TALK
from engrain.text.terms import terms

# A stored copy of the conversation crowds the best places, so that many more hits are looked at for each turn.
_MOST_FURTHER = 100
_LONGEST_SMALL_TALK = 80


def candidates(request: Request, conversation: Conversation, limit: int) -> list[Found]:
    """Returns what may help with the prompt, best first."""
    hits = recall(request, limit + min(len(conversation.turns), _MOST_FURTHER))
    if not anything_relevant([found.match for found in hits]):
        return []
    hits = with_replies(request, hits)
    if any(conversation.said(found.hit.record) for found in hits):
        hits = _beyond(request, conversation, hits, limit)
    return [shown for found in hits if (shown := with_content(request, found))]


def with_content(request: Request, found: Found) -> Found | None:
    """Returns the hit unless it is a message that says nothing, such as "yes" or "/".

    If that answered a question, its fact is returned, which shows the question too.
    """
    record = found.hit.record
    if record.level is not Level.MESSAGE or len(record.text) > _LONGEST_SMALL_TALK:
        return found
    if any(term not in SMALL_TALK and any(map(str.isalnum, term)) for term in terms(record.text)):
        return found
    scope = request.scope.sibling(record.scope)
    filters = filters_in(scope, request)
    with scope.read(snapshot=False) as reader:
        for row in reader.rows(reader.dependents([found.row.seq])):
            if row.record.level is Level.FACT and row.record.text != record.text and admits(reader, row, filters):
                return make_hit(reader, replace(found.match, seq=row.seq, passages=(0,)), row, filters)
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
        again = recall(alone, limit)
        parts.append(with_replies(alone, again) if anything_relevant([found.match for found in again]) else [])
    return merge_by_score(parts)
