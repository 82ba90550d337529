"""`deep=True`: more searches, and the models that are too slow for every query."""

import logging
import math

from engrain.core.scope import Scope
from engrain.errors import MissingExtra, ModelError
from engrain.read.recall.hits import Found, Searcher, in_step, joined, with_reason
from engrain.read.recall.multihop import follow_names
from engrain.text import block
from engrain.text.passages import passages

_log = logging.getLogger("engrain")

POOL = 40
"""How many hits are looked at, and reranked."""

# A made-up answer is believed less than the question.
_HYPOTHESIS = 0.3
# Its logits, in log-odds of the score.
_RERANKER = 0.3
_EDGE = 1e-9

_SYSTEM = (
    "You help to search a record of conversations. Given a question, write one or two short sentences that someone "
    "might have said and that would answer it. Make up plausible details. Use the question's language, "
    "and reply with those sentences alone."
)
_MAX_TOKENS = 96
_MAX_CHARACTERS = 600


def deepen(searcher: Searcher, ranked: list[Found]) -> list[Found]:
    if answer := hypothetical_answer(searcher.scope, searcher.query.text):
        alike = searcher.search(searcher.reworded(answer), POOL)
        ranked = joined(ranked, [(each, _HYPOTHESIS * each.hit.score, "hypothesis") for each in alike])
    return follow_names(searcher, _reranked(searcher, ranked))


def _reranked(searcher: Searcher, ranked: list[Found]) -> list[Found]:
    """The reranker sees no dates and little context, so its verdict is added to the score and does not replace it."""
    reranker, pool = searcher.scope.reranker, ranked[:POOL]
    if reranker is None or len(pool) < 2:
        return ranked
    try:
        verdicts = reranker.score(searcher.query.text, [_shown(each) for each in pool])
    except (ModelError, MissingExtra) as error:
        _log.warning("%s The search goes on without reranking.", error)
        return ranked
    middle = sorted(verdicts)[len(verdicts) // 2]
    lifts = [_RERANKER * (verdict - middle) for verdict in verdicts]
    order = sorted(range(len(pool)), key=lambda place: -_log_odds(pool[place].hit.score) - lifts[place])
    shares = [max(lift, 0) / (abs(lift) + 4) for lift in lifts]
    return in_step([with_reason(pool[at], pool[at].hit.score, "reranker", shares[at]) for at in order]) + ranked[POOL:]


def _shown(each: Found) -> str:
    record = each.row.record
    spans = passages(record.text)
    best = sorted(spans[number] for number in each.match.passages[:2] if number < len(spans)) or spans[:1]
    text = " ".join(record.text[start:end] for start, end in best)
    return f"{record.name}: {text}" if record.name else text


def _log_odds(chance: float) -> float:
    return math.log((chance + _EDGE) / (1 - chance + _EDGE))


def hypothetical_answer(scope: Scope, query_text: str) -> str | None:
    """`None` without a model, or if it fails. The text is invented: never store or show it."""
    chat = scope.chat()
    if chat is None or not query_text.strip():
        return None
    try:
        answer = chat.text(_SYSTEM, f"Question: {block.inert(query_text)}", _MAX_TOKENS, partial=True)
    except (ModelError, MissingExtra) as error:
        _log.warning("%s The search goes on without a hypothetical answer.", error)
        return None
    return block.inert(answer[:_MAX_CHARACTERS]).encode(errors="replace").decode() or None
