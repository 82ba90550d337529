"""Stores lists of numbers so that any part of one can be read alone.

A list is a session of turns that have no message: its length, and then its items. It holds no words, so erasing need
not reach it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import cast, overload

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.errors import StoreError
from engrain.store.protocol import Reader, Store, Turn


class StoredList(Sequence[int]):
    """Reads its items as they are asked for, while the reader is open. One that was never stored is empty."""

    def __init__(self, store: Store, reader: Reader, name: str) -> None:
        self._reader, self._session = reader, keys.wiki_list(store, name)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        length, *items = _numbers(self._reader.session_turns(self._session)) or [0]
        return iter(items[:length])

    @overload
    def __getitem__(self, at: int) -> int: ...

    @overload
    def __getitem__(self, at: slice) -> list[int]: ...

    def __getitem__(self, at: int | slice) -> int | list[int]:
        positions = range(1, len(self) + 1)[at]
        return self._read([positions])[0] if isinstance(positions, int) else self._read(positions)

    @cached_property
    def _length(self) -> int:
        return next(iter(self._read([0])), 0)

    def _read(self, positions: Sequence[int]) -> list[int]:
        return _numbers(sorted(self._reader.turns(list(positions), self._session))) if positions else []


def put(scope: Scope, lists: Mapping[str, Sequence[int]], unchanged: Callable[[Reader], bool]) -> None:
    """Stores the lists together, if what they were made from is `unchanged` once the scope is locked.

    They are caches, so a store that is read-only, full or busy goes without.
    """
    with suppress(StoreError), scope.write() as writer:
        for name, items in lists.items() if unchanged(writer) else ():
            session = keys.wiki_list(scope.store, name)
            turns = (Turn(session, at, at, item, None) for at, item in enumerate([len(items), *items]))
            stored = set(writer.session_turns(session))
            writer.put_turns([turn for turn in turns if turn not in stored])


def _numbers(turns: Sequence[Turn]) -> list[int]:
    return [cast(int, turn.detail) for turn in turns]
