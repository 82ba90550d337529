"""Finds which messages of a call its session already holds, where they have no ids to tell by."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engrain.store.protocol import Turn


class Mark(NamedTuple):
    """A message as a `Turn` would record it."""

    key: int
    detail: int | None

    def fits(self, turn: Turn | None) -> bool:
        if turn is None or turn.key != self.key:
            return False
        return turn.detail == self.detail or turn.detail is None or self.detail is None


@dataclass(slots=True)
class Cursor:
    """How far into a session an alignment has come. A file read in batches carries it from one to the next."""

    position: int = 0
    started: bool = False
    following: bool = False
    """Whether the message before was found."""


def align(
    marks: Sequence[Mark], turns: Iterable[Turn], length: int, cursor: Cursor, *, named: bool
) -> list[Turn | None]:
    """Returns, for each message, the stored turn that it repeats, or `None`. Found turns keep their order.

    `turns` need only be those of the session that share a key with the call. `length` is the session's.
    """
    stored = {turn.position: turn for turn in turns}
    places = defaultdict(list)
    for position in sorted(stored):
        places[stored[position].key].append(position)
    found: list[Turn | None] = []
    while (first := len(found)) < len(marks):
        candidates = places[marks[first].key]
        start = run = 0
        for index in range(bisect_left(candidates, cursor.position), len(candidates)):
            position = candidates[index]
            if min(len(marks) - first, length - position) <= run:
                break
            size = 0
            while first + size < len(marks) and marks[first + size].fits(stored.get(position + size)):
                size += 1
            if size > max(run, 1) or (
                size > run and _enough_alone(marks, first, stored[position], length, cursor, named)
            ):
                start, run = position, size
        found += [stored[position] for position in range(start, start + run)] or [None]
        cursor.position = start + run if run else cursor.position
        cursor.started, cursor.following = True, bool(run)
    return found


def _enough_alone(marks: Sequence[Mark], index: int, turn: Turn, length: int, cursor: Cursor, named: bool) -> bool:
    """Returns whether one matching message, with no matching neighbour, is a repeat and not another "yes"."""
    if cursor.following or (marks[index].detail is not None and marks[index].detail == turn.detail):
        return True
    if cursor.started:
        return False
    whole_call, joins_the_end = len(marks) == 1, turn.position == length - 1
    # Two chats may well open with the same greeting, so a shared opening counts only within a named session.
    return whole_call or joins_the_end or (named and turn.position == 0)
