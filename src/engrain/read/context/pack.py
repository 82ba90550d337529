"""Chooses which hits go into a context, for the most evidence in the fewest tokens."""

import re
from collections.abc import Hashable, Iterator, Sequence

from engrain.read.context import lines
from engrain.read.context.budget import CountTokens, Packer
from engrain.read.context.conversation import NO_CONVERSATION, Conversation
from engrain.read.context.order import Order
from engrain.read.recall.hits import Found
from engrain.records import Context, Record
from engrain.search.search import anything_relevant
from engrain.text.passages import PASSAGE_BYTES, Span

# The surer the best hit, the less need for long shots: a line's score must reach this share of the best one's odds.
_LEAST_OF_ODDS = 0.001
_SUREST = 0.98
# In a small scope even the irrelevant score well, so a line must come near an even share.
_OF_EVEN_SHARE = 0.75
_ALWAYS_ENOUGH = 0.2
# Between 0 (take hits in rank order) and 1 (take the most score for each token).
_THRIFT = 0.5
# A date and a speaker cost about as much as this many characters of text.
_HEAD_CHARACTERS = 50
_USUAL_CHARACTERS = 200
# A long message may show one passage for each so many tokens of the budget.
_BUDGET_A_PASSAGE = 500
# After so many lines that did not fit, the block is as good as full.
_MISSES = 5

# What two lines may differ in and still say the same. Any other word or sign might turn the meaning.
_FILLERS = frozenset({"a", "an", "the", "oh", "um", "hey", "btw", "fyi", "lol", "haha", "please", "actually", "just"})
_PAUSES = re.compile(r"(?<![.,;!…])[.,;!…]++(?!\S)|[。，！]")


def candidates_for(max_tokens: int) -> int:
    """Returns how many hits to retrieve for a budget."""
    return max(30, min(max_tokens // 25, 1000))


def pack(
    query: str,
    candidates: Sequence[Found],
    max_tokens: int,
    count: CountTokens,
    floor: float = 0.0,
    conversation: Conversation = NO_CONVERSATION,
) -> Context:
    """Returns a block of the best hit, trimmed as far as it must be, and then those worth most for their length.

    The best hit's score must reach the floor. So must that of each other line, and further the longer it is.
    """
    if not anything_relevant([found.match for found in candidates]):
        return Context()
    most_passages = max(1, max_tokens // _BUDGET_A_PASSAGE)
    # What the model has is left out last, so that filler does not take its place.
    worthy = [
        found
        for rank, found in enumerate(without_repeats(_without_noise(candidates)))
        if (_worth(found, 1) if rank else found.hit.score) >= floor
        and not conversation.has(found.hit.record, found.match.passages, quoted="correction" not in found.row.detail)
    ]
    if not worthy:
        return Context()
    best, *others = worthy
    order = Order(worthy)

    def line(found: Found, spans: Sequence[Span]) -> str:
        return lines.line(found.hit, spans, earlier=order.is_overtaken(found))

    def wordings(found: Found) -> Iterator[str]:
        sizes = range(2, min(most_passages, len(found.match.passages)) + 1)
        most = max((size for size in sizes if _worth(found, size) >= floor), default=1)
        return (
            line(found, spans) for spans in lines.fewer_passages(found.hit.record.text, found.match.passages[:most])
        )

    packer = Packer[Found](max_tokens, count, order=order.place)
    excerpts = lines.ever_shorter(best.hit.record.text, best.match.passages[:most_passages], query)
    if not packer.add(best, (line(best, spans) for spans in excerpts), exact=True):
        return Context()
    others.sort(key=lambda found: _worth(found, 1), reverse=True)
    packer.fill(others, wordings, misses=_MISSES)
    ranks = {id(found): rank for rank, found in enumerate(worthy)}
    return packer.context(lambda found: found.hit, rank=lambda found: ranks[id(found)])


def _worth(found: Found, passages: int) -> float:
    """Returns the hit's score for the length of so many passages. For a line of the usual length, that is its score.

    Length is in characters, so only the lines that are tried get their tokens counted.
    """
    length = _HEAD_CHARACTERS + min(len(found.hit.record.text), PASSAGE_BYTES * passages)
    return float(found.hit.score * (_USUAL_CHARACTERS / length) ** _THRIFT / passages)


def _without_noise(candidates: Sequence[Found]) -> list[Found]:
    """Drops the hits whose score is too low beside the best one's, or for the size of the scope."""
    best = min(_SUREST, max(found.hit.score for found in candidates))
    least = _LEAST_OF_ODDS * best / (1 - best)
    among = max(len(candidates), *(found.match.among for found in candidates))
    least = max(least, min(_OF_EVEN_SHARE / among, _ALWAYS_ENOUGH))
    return [candidates[0], *(found for found in candidates[1:] if found.hit.score >= least)]


def without_repeats(candidates: Sequence[Found]) -> list[Found]:
    """Keeps the latest of each repeat, in the place of the best. What lies between them may say otherwise."""
    latest: dict[Hashable, Found] = {}
    for found in candidates:
        said = _repeat_key(found.hit.record)
        if said not in latest or found.hit.record.at > latest[said].hit.record.at:
            latest[said] = found
    return list(latest.values())


def _repeat_key(record: Record) -> Hashable:
    """Returns a key that is equal for two records that say the same."""
    text = record.text
    if len(text) <= PASSAGE_BYTES:
        text = " ".join([word for word in _PAUSES.sub(" ", text.casefold()).split() if word not in _FILLERS])
    return record.role, record.name, record.occurred, text
