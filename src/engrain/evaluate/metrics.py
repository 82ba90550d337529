"""Scores one answer against a question's evidence, and averages the scores."""

import re
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# Thai to Khmer, kana and Han have no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")


@dataclass(frozen=True, kw_only=True, slots=True)
class Scores:
    """Of one question, or the means over several."""

    questions: int = 1
    recall: float
    """The share of the evidence that is among the first k hits."""
    any: float
    all: float
    precision: float
    """The share of the k places that new evidence fills."""
    mrr: float
    """One over the rank of the first evidence; 0 if it is not among the first k."""
    in_budget: float
    """The share of the evidence that is inside the context block."""
    in_line: float
    """The same, with a message's words in one line. Over a whole block, common words line up by chance."""
    tokens: float
    latency_ms: float
    """Over several questions, the median."""


def score(
    refs: Sequence[str | None], block: str, evidence: Mapping[str, Sequence[str]], *, k: int, tokens: int, ms: float
) -> Scores:
    """Scores one question's hits.

    `refs` has the message id of each hit, best first. `evidence` has the texts of each id: usually one.
    """
    ranks = [rank for rank, ref in enumerate(refs[:k], 1) if ref in evidence]
    found = len({refs[rank - 1] for rank in ranks})
    return Scores(
        recall=found / len(evidence),
        any=float(found > 0),
        all=float(found == len(evidence)),
        precision=found / k,
        mrr=1 / ranks[0] if ranks else 0.0,
        in_budget=_share_inside(evidence, [block]),
        in_line=_share_inside(evidence, block.splitlines()),
        tokens=tokens,
        latency_ms=ms,
    )


def mean(scores: Sequence[Scores]) -> Scores:
    averaged = ("recall", "any", "all", "precision", "mrr", "in_budget", "in_line", "tokens")
    return Scores(
        questions=len(scores),
        latency_ms=statistics.median(one.latency_ms for one in scores),
        **{name: statistics.fmean(getattr(one, name) for one in scores) for name in averaged},
    )


def words_in_order(words: Sequence[str], others: Sequence[str]) -> int:
    """Returns the length of the longest common subsequence, by the bit vectors of Crochemore and others (2001)."""
    places: dict[str, int] = defaultdict(int)
    for position, word in enumerate(words):
        places[word] |= 1 << position
    unmatched = every = (1 << len(words)) - 1
    for word in others:
        if matched := unmatched & places.get(word, 0):
            unmatched = ((unmatched + matched) | (unmatched - matched)) & every
    return len(words) - unmatched.bit_count()


def _share_inside(evidence: Mapping[str, Sequence[str]], stretches: Sequence[str]) -> float:
    return statistics.fmean(any(_is_inside(text, stretches) for text in texts) for texts in evidence.values())


def _is_inside(text: str, stretches: Sequence[str]) -> bool:
    """Returns whether one of the stretches has at least half of the text's words, in their order."""
    if not (words := _words(text)):
        return any(text in stretch for stretch in stretches)
    return any(2 * words_in_order(words, _words(stretch)) >= len(words) for stretch in stretches)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
