"""Tells whether a request's context has a part from coding sessions. Only then is the work log's code imported."""

from typing import TYPE_CHECKING

from engrain.core import keys
from engrain.read.context.conversation import Conversation
from engrain.read.recall.request import Request

if TYPE_CHECKING:
    from engrain.read.work.prompt import WorkPart


def work_part(request: Request, conversation: Conversation) -> "WorkPart | None":
    """Returns the part of the first scope that has a work log. A narrowed request has none."""
    filters = request.filters
    narrowed = filters.levels is not None or filters.kinds is not None or filters.as_of or filters.min_importance
    if narrowed or request.selective or request.min_score or request.vector is not None or not request.query.text:
        return None
    for scope in request.scopes:
        with scope.read(snapshot=False) as reader:
            has_log = reader.find(keys.steps(scope.store), newest=1)
        if has_log:
            from engrain.read.work.prompt import WorkPart

            return WorkPart(scope, request, conversation)
    return None
