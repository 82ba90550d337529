"""Hypothetical document embeddings (HyDE; Gao et al., 2022): searches with an answer that a model makes up.

Such an answer is worded more like the evidence than the question is.
"""

import logging

from engrain.core.scope import Scope
from engrain.errors import MissingExtra, ModelError
from engrain.read.recall.hits import Found, fuse
from engrain.read.recall.retriever import Retriever
from engrain.text import block

_log = logging.getLogger("engrain")


# A made-up answer is believed less than the question.
_HYPOTHESIS = 0.3

_SYSTEM = (
    "You help to search a record of conversations. Given a question, write one or two short sentences that someone "
    "might have said and that would answer it. Make up plausible details. Use the question's language, "
    "and reply with those sentences alone."
)
_MAX_TOKENS = 96
_MAX_CHARACTERS = 600


def add_hypothetical(retriever: Retriever, hits: list[Found], limit: int) -> list[Found]:
    """Returns the hits, fused with the best `limit` for a made-up answer."""
    answer = hypothetical_answer(retriever.scope, retriever.query.text)
    if not answer:
        return hits
    alike = retriever.reworded(answer).search(limit)
    return fuse(hits, [(each, _HYPOTHESIS * each.hit.score, "hypothesis") for each in alike])


def hypothetical_answer(scope: Scope, query_text: str) -> str | None:
    """Returns a made-up answer, or `None` without a model or if it fails. Never store or show it."""
    chat = scope.chat()
    if chat is None or not query_text.strip():
        return None
    try:
        answer = chat.text(_SYSTEM, f"Question: {block.inert(query_text)}", _MAX_TOKENS, partial=True)
    except (ModelError, MissingExtra) as error:
        _log.warning("%s The search goes on without a hypothetical answer.", error)
        return None
    return block.inert(answer[:_MAX_CHARACTERS]).encode(errors="replace").decode() or None
