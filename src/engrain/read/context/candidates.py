"""Gathers the hits that a context may show."""

from dataclasses import replace

from engrain.read.context.conversation import Conversation
from engrain.read.recall.hits import Found, merge_by_score
from engrain.read.recall.pipeline import recall
from engrain.read.recall.request import Request

# A stored copy of the conversation crowds the best places, so that many more hits are looked at for each turn.
_MOST_FURTHER = 100


def recalled(request: Request, conversation: Conversation, limit: int) -> list[Found]:
    """Returns the best hits as if the conversation's own messages were not stored.

    They match their own prompt best, so with them every prompt would seem to be about something in memory.
    """
    hits = recall(request, limit + min(len(conversation.turns), _MOST_FURTHER))
    copies = [found for found in hits if conversation.said(found.hit.record)]
    if not copies:
        return hits[:limit]
    parts = []
    for scope in request.scopes:
        without = frozenset(found.row.seq for found in copies if found.hit.record.scope == scope.name)
        parts.append(
            recall(replace(request, scopes=(scope,), filters=replace(request.filters, without=without)), limit)
        )
    return merge_by_score(parts)[:limit]
