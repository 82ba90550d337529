"""Fits lines into a block within a token budget. Contexts, overviews and the profile are all packed with this."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, Generic, NamedTuple, TypeVar

from engrain.errors import InvalidInput
from engrain.records import Context, Hit
from engrain.settings import Settings
from engrain.text import block
from engrain.text.token_count import estimate_tokens

CountTokens = Callable[[str], int]

_T = TypeVar("_T")


class Line(NamedTuple, Generic[_T]):
    item: _T
    text: str
    tokens: int


class Packer(Generic[_T]):
    """Takes a line for each item while there is room. Add the most wanted first: the last are dropped first."""

    def __init__(self, max_tokens: int, count: CountTokens, order: Callable[[_T], Any]) -> None:
        """`order` is the sort key by which the lines are shown."""
        frame: object = count(block.wrap([]))
        if not isinstance(frame, Integral):
            raise InvalidInput("count_tokens must return a whole number, such as len(tokenizer.encode(text)).")
        self.lines: list[Line[_T]] = []
        self._max_tokens, self._count, self._order = max_tokens, count, order
        self._frame = self._used = int(frame)

    def add(self, item: _T, wordings: Iterable[str], *, exact: bool = False) -> bool:
        """Adds the first of the item's wordings that fits, and returns whether one did.

        A line is counted by itself, or if `exact` together with the whole block.
        """
        for text in wordings:
            line = Line(item, text, self._count(f"{text}\n"))
            used = self._size([*self.lines, line]) if exact else self._used + line.tokens
            if used <= self._max_tokens:
                self.lines.append(line)
                self._used = used
                return True
        return False

    def fill(self, items: Iterable[_T], wordings: Callable[[_T], Iterable[str]], *, misses: int) -> None:
        """Adds items in order, until so many have not fitted."""
        for item in items:
            if not self.add(item, wordings(item)):
                misses -= 1
                if not misses:
                    return

    def finish(self) -> tuple[str, int]:
        """Returns the block and its size, after dropping lines until the whole fits. Without a line it is empty."""
        while self.lines:
            if (tokens := self._size(self.lines)) <= self._max_tokens:
                return self._block(self.lines), tokens
            self.lines.pop()
        return "", 0

    def context(self, hit_of: Callable[[_T], Hit], rank: Callable[[_T], Any]) -> Context:
        """Finishes the block as a `Context`, whose hits are sorted by `rank`."""
        text, tokens = self.finish()
        evidence = sum(line.tokens * hit_of(line.item).score for line in self.lines)
        hits = tuple(map(hit_of, sorted((line.item for line in self.lines), key=rank)))
        return Context(text=text, hits=hits, tokens=tokens, density=min(1.0, evidence / max(tokens, 1)))

    def _size(self, lines: Sequence[Line[_T]]) -> int:
        # The estimate adds up line by line. A caller's counter need not.
        if self._count is estimate_tokens:
            return self._frame + sum(line.tokens for line in lines)
        return self._count(self._block(lines))

    def _block(self, lines: Sequence[Line[_T]]) -> str:
        return block.wrap(line.text for line in sorted(lines, key=lambda line: self._order(line.item)))


def token_counter(settings: Settings) -> CountTokens:
    """Returns the caller's way of counting tokens, or else the estimate."""
    return settings.count_tokens or estimate_tokens
