"""Packs hits into a block for a prompt: the most evidence for the tokens."""

import re
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral
from typing import NamedTuple

from engrain.errors import InvalidInput
from engrain.read.context import lines
from engrain.read.recall.hits import Found
from engrain.records import Context, Record
from engrain.search.search import anything_relevant
from engrain.text import block
from engrain.text.passages import PASSAGE_BYTES, Span
from engrain.text.token_count import estimate_tokens

CountTokens = Callable[[str], int]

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
# A long message may show one passage for each so many tokens of the budget.
_BUDGET_A_PASSAGE = 500
# After so many lines that did not fit, the block is as good as full.
_MISSES = 5

# What two lines may differ in and still say the same. Any other word or sign might turn the meaning.
_FILLERS = frozenset({"a", "an", "the", "oh", "um", "hey", "btw", "fyi", "lol", "haha", "please", "actually", "just"})
_PAUSES = re.compile(r"[.,;!…]+(?!\S)|[。，！]")


class _Line(NamedTuple):
    found: Found
    text: str
    tokens: int


def candidates_for(max_tokens: int) -> int:
    return max(30, min(max_tokens // 25, 1000))


def frame_tokens(count: CountTokens) -> int:
    """What an empty block costs."""
    tokens = count(block.wrap([]))
    if not isinstance(tokens, Integral):
        raise InvalidInput("count_tokens must return a whole number, such as len(tokenizer.encode(text)).")
    return int(tokens)


def pack(query: str, candidates: Sequence[Found], max_tokens: int, count: CountTokens) -> Context:
    """The best hit, trimmed as far as it must be, and then those that are worth most for their length."""
    if not anything_relevant([found.match for found in candidates]):
        return Context()
    worthy = _without_repeats(_without_noise(candidates))
    packer = _Packer(max_tokens, count)
    if not (chosen := packer.opening(query, worthy[0])):
        return Context()
    chosen += packer.filling(worthy[1:], room=max_tokens - packer.tokens(chosen))
    while (tokens := packer.tokens(chosen)) > max_tokens:
        chosen.pop()
    taken = {id(line.found) for line in chosen}
    return Context(
        text=_block(chosen),
        hits=tuple(found.hit for found in worthy if id(found) in taken),
        tokens=tokens,
        density=min(1.0, sum(line.tokens * line.found.hit.score for line in chosen) / max(tokens, 1)),
    )


class _Packer:
    def __init__(self, max_tokens: int, count: CountTokens) -> None:
        self._max_tokens = max_tokens
        self._count = count
        self._most_passages = max(1, max_tokens // _BUDGET_A_PASSAGE)
        self._frame = frame_tokens(count)

    def tokens(self, chosen: Sequence[_Line]) -> int:
        """Of the whole block. The estimate adds up line by line; the caller's counter need not."""
        if self._count is estimate_tokens:
            return self._frame + sum(line.tokens for line in chosen)
        return self._count(_block(chosen))

    def opening(self, query: str, found: Found) -> list[_Line]:
        for spans in lines.ever_shorter(found.hit.record.text, self._passages(found), query):
            if self.tokens(chosen := [self._line(found, spans)]) <= self._max_tokens:
                return chosen
        return []

    def filling(self, candidates: Sequence[Found], room: int) -> list[_Line]:
        chosen = []
        misses = 0
        for found in sorted(candidates, key=self._worth, reverse=True):
            if line := self._within(found, room):
                chosen.append(line)
                room -= line.tokens
            elif (misses := misses + 1) == _MISSES:
                break
        return chosen

    def _worth(self, found: Found) -> float:
        """Goes by characters, so that only the lines which are tried need cutting and counting."""
        length = min(len(found.hit.record.text), PASSAGE_BYTES * len(self._passages(found)))
        return float(found.hit.score / (_HEAD_CHARACTERS + length) ** _THRIFT)

    def _within(self, found: Found, room: int) -> _Line | None:
        for spans in lines.fewer_passages(found.hit.record.text, self._passages(found)):
            if (line := self._line(found, spans)).tokens <= room:
                return line
        return None

    def _line(self, found: Found, spans: Sequence[Span]) -> _Line:
        text = lines.line(found.hit, spans)
        return _Line(found, text, self._count(f"{text}\n"))

    def _passages(self, found: Found) -> Sequence[int]:
        return found.match.passages[: self._most_passages]


def _block(chosen: Sequence[_Line]) -> str:
    """In the order they were said, so that a reader sees what came later."""
    ordered = sorted(chosen, key=lambda line: (line.found.hit.record.at, line.found.row.seq))
    return block.wrap(line.text for line in ordered)


def _without_noise(candidates: Sequence[Found]) -> list[Found]:
    best = min(_SUREST, max(found.hit.score for found in candidates))
    least = _LEAST_OF_ODDS * best / (1 - best)
    among = max(len(candidates), *(found.match.among for found in candidates))
    least = max(least, min(_OF_EVEN_SHARE / among, _ALWAYS_ENOUGH))
    return [candidates[0], *(found for found in candidates[1:] if found.hit.score >= least)]


def _without_repeats(candidates: Sequence[Found]) -> list[Found]:
    """The latest of each repeat takes the place of the best, as what lies between them may say otherwise."""
    latest: dict[Hashable, Found] = {}
    for found in candidates:
        said = _what_is_said(found.hit.record)
        if said not in latest or found.hit.record.at > latest[said].hit.record.at:
            latest[said] = found
    return list(latest.values())


def _what_is_said(record: Record) -> Hashable:
    text = record.text
    if len(text) <= PASSAGE_BYTES:
        text = " ".join([word for word in _PAUSES.sub(" ", text.casefold()).split() if word not in _FILLERS])
    return record.role, record.name, record.occurred, text
