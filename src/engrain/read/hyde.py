"""A made-up answer to search with: it is worded more like the evidence than the question is (Gao et al., 2022)."""

import logging

from engrain.consulting import chat_for
from engrain.errors import MissingExtra, ModelError
from engrain.runtime import Runtime
from engrain.text import block

_log = logging.getLogger("engrain")

_SYSTEM = (
    "You help to search a record of conversations. Given a question, write one or two short sentences that someone "
    "might have said and that would answer it. Make up plausible details. Use the question's language, "
    "and reply with those sentences alone."
)
_MAX_TOKENS = 96
_MAX_CHARACTERS = 600


def hypothetical_answer(runtime: Runtime, scope: str, query_text: str) -> str | None:
    """`None` without a model, or if it fails. The text is invented: never store or show it."""
    chat = chat_for(runtime, scope)
    if chat is None or not query_text.strip():
        return None
    try:
        answer = chat.text(_SYSTEM, f"Question: {block.inert(query_text)}", _MAX_TOKENS, partial=True)
    except (ModelError, MissingExtra) as error:
        _log.warning("%s The search goes on without a hypothetical answer.", error)
        return None
    return block.inert(answer[:_MAX_CHARACTERS]).encode(errors="replace").decode() or None
