"""What the caller's model already has: its own conversation, and the records that it was given before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from engrain.read.context import lines
from engrain.records import Level, Record
from engrain.text import block


class Turn(NamedTuple):
    role: str | None
    """`None` for a system prompt."""
    text: str


@dataclass(frozen=True)
class Conversation:
    turns: Sequence[Turn] = ()
    """Oldest first, with any blocks that were put into them."""
    given: frozenset[str] = frozenset()
    """The ids of records."""

    def has(self, record: Record, passages: Sequence[int] = (), *, quoted: bool = True) -> bool:
        """Whether the model has the first of those passages, or was given the record or all that it was taken from.

        A fact that is not `quoted`, such as a correction, says something that its sources do not.
        """
        from_given = (
            quoted and record.level is Level.FACT and bool(record.sources) and self.given.issuperset(record.sources)
        )
        if record.id in self.given or from_given:
            return True
        if not self.turns:
            return False
        ((start, end),) = next(lines.fewer_passages(record.text, passages[:1]))
        return _padded(record.text[start:end]) in self._text

    def said(self, record: Record) -> bool:
        """Whether the record is a stored copy of one of the turns."""
        return record.text in self._said

    @cached_property
    def _said(self) -> frozenset[str]:
        return frozenset(block.without_blocks(turn.text) for turn in self.turns)

    @cached_property
    def _text(self) -> str:
        return "\n".join(_padded(turn.text) for turn in self.turns)


NO_CONVERSATION = Conversation()


def _padded(text: str) -> str:
    return f" {block.inert(text).casefold()} "
