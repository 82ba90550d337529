"""Drops the hits that only share a word with the prompt, as pruning roses does with pruning Docker images."""

from collections.abc import Sequence

from engrain.read.context.judge import Judge
from engrain.read.recall.hits import Found

# A hit with this much of the prompt's words, or this near in meaning, shows that memory knows the subject.
_COVER, _NEARNESS = 0.6, 0.5
_LEADERS, _JUDGED = 5, 3
_LIKELY = 0.5
_CLOSE, _LIKELY_ENOUGH = 0.4, 0.15


def without_look_alikes(ranked: Sequence[Found], judge: Judge) -> list[Found]:
    """Returns all the hits if one of the best is clearly on the subject or answers; else those that apply."""
    if not ranked or any(map(_is_clear, ranked[:_LEADERS])):
        return list(ranked)
    doubtful = ranked[:_JUDGED]
    if not judge.reads(doubtful[0]) or max(judge.answers(doubtful)) >= _LIKELY:
        return list(ranked)
    stated = [found for found in doubtful if found.hit.record.role in (None, "user")]
    chances = judge.applies([judge.heart(found) for found in stated])
    return [found for found, chance in zip(stated, chances, strict=True) if chance >= _LIKELY]


def close_by_themselves(ranked: Sequence[Found]) -> list[Found]:
    """Returns the hits that are close to the prompt, or likely to help, without the messages around them."""
    return [found for found in ranked if found.closeness >= _CLOSE or found.hit.score >= _LIKELY_ENOUGH]


def _is_clear(found: Found) -> bool:
    # A hit that a topic or a date led to was not found for a stray word.
    by_rule = "topic" in found.hit.why or found.hit.why.get("time", 0) > _LIKELY
    return by_rule or found.match.cover >= _COVER or found.match.nearness >= _NEARNESS
