"""Stores lists of numbers that were worked out from the wiki, so that any part of one can be read alone.

A list is a session of turns without messages, whose keys are its length and then its items. It holds no words, so
erasing need not reach it. Lists are stored together, as the fields of a named tuple.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeVar, overload

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.errors import StoreError
from engrain.store.base import SqlStore
from engrain.store.protocol import Reader, Store, Turn

_Lists = TypeVar("_Lists", bound=NamedTuple)

_PATIENCE_SECONDS = 0.1


class Edition(NamedTuple):
    """How far a scope's wiki has come. A copy of the store has the same `changes`, in another epoch."""

    epoch: int
    changes: int


class StoredList(Sequence[int]):
    """Reads its items as they are asked for, while the reader is open. One that was never stored is empty."""

    def __init__(self, reader: Reader, session: int) -> None:
        self._reader, self._session = reader, session

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        return iter(self[:])

    @overload
    def __getitem__(self, at: int) -> int: ...

    @overload
    def __getitem__(self, at: slice) -> list[int]: ...

    def __getitem__(self, at: int | slice) -> int | list[int]:
        positions = range(1, len(self) + 1)[at]
        if isinstance(positions, int):
            return self._read(positions, 1)[0]
        if not positions:
            return []
        first, last = sorted([positions[0], positions[-1]])
        return self._read(first, last + 1 - first)[:: positions.step]

    def index(self, value: int, start: int = 0, stop: int | None = None) -> int:
        # Turns beyond the length are left from when the list was longer.
        places = {turn.position - 1 for turn in self._reader.turns([value], self._session)}
        if found := [place for place in places if place in range(len(self))[start:stop]]:
            return min(found)
        raise ValueError(f"{value} is not in the list")

    @cached_property
    def _length(self) -> int:
        return next(iter(self._read(0, 1)), 0)

    def _read(self, start: int, count: int) -> list[int]:
        return [turn.key for turn in self._reader.session_turns(self._session, start, count)]


def edition_of(reader: Reader) -> Edition:
    return Edition(reader.version().epoch, reader.tallies().get(keys.WIKI_CHANGES, 0))


def load(store: Store, reader: Reader, kind: type[_Lists]) -> _Lists:
    return kind._make(StoredList(reader, session) for session in _sessions(store, kind._fields))


def save(scope: Scope, lists: NamedTuple, made_from: Edition) -> None:
    """Stores the lists, unless the wiki has changed since. They are a cache, so a busy or read-only store is left."""
    store = scope.store
    writing = store.write_within(scope.name, _PATIENCE_SECONDS) if isinstance(store, SqlStore) else scope.write()
    with suppress(StoreError), writing as writer:
        if edition_of(writer) != made_from:
            return
        for session, items in zip(_sessions(store, lists._fields), lists, strict=True):
            turns = (Turn(session, at, item, None, None) for at, item in enumerate([len(items), *items]))
            stored = set(writer.session_turns(session))
            writer.put_turns([turn for turn in turns if turn not in stored])


def _sessions(store: Store, names: Sequence[str]) -> list[int]:
    """Returns a key for each list. It is made from all the names, so a release that has others starts afresh."""
    return [keys.wiki_list(store, " ".join([name, *names])) for name in names]
