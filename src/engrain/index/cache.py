"""Keeps the indexes of the scopes in use, within a memory budget."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import cast

from engrain.errors import StoreError
from engrain.forking import renew_in_child
from engrain.index.fields import Field, FieldIndex, Fields
from engrain.index.loading import load
from engrain.index.remote import RemoteVectors, SignVectors
from engrain.index.scope import ScopeIndex
from engrain.index.upkeep import Upkeep
from engrain.index.vectors import Int8s, Vectors
from engrain.store.protocol import Reader, Scanner, Store, Version
from engrain.store.snapshots import SnapshotTable

logger = logging.getLogger("engrain")

_ROWS_AT_ONCE = 4096
# What an empty index takes in Python objects, so that very many small scopes are evicted too.
_OVERHEAD_BYTES = 16_384

_Key = tuple[str, bool]


@dataclass(slots=True)
class _Entry:
    index: ScopeIndex = field(default_factory=ScopeIndex)
    version: Version | None = None
    fields: Fields = field(default_factory=Fields)
    lock: threading.RLock = field(default_factory=threading.RLock)
    users: int = 0
    nbytes: int = 0


class IndexCache:
    """An LRU cache of scopes' indexes. Safe across threads.

    The scope used last is kept even if it alone exceeds the budget. Where its vectors alone do, and the database can
    scan them, they are left there.
    """

    def __init__(self, store: Store, *, budget_bytes: int) -> None:
        self._store = store
        self._budget = budget_bytes
        self._entries: OrderedDict[_Key, _Entry] = OrderedDict()
        self._lock = threading.Lock()
        self._nbytes = 0
        self.snapshots = Upkeep(store)
        renew_in_child(self, IndexCache._keep_the_idle)

    @property
    def nbytes(self) -> int:
        return self._nbytes

    @contextmanager
    def open(self, scope: str, *, derived: bool = False) -> Iterator[ScopeIndex]:
        """Lends the scope's index, caught up with the store. Other threads wait for it, so open one at a time.

        What Engrain derived has an index of its own, so that it neither counts a message's words twice nor takes memory
        until it is asked for.
        """
        key = (scope, derived)
        with self._using(key) as entry:
            whole = isinstance(entry.index.vectors, SignVectors) and entry.index.vectors.worth_loading
            if whole or not self._is_current(scope, entry):
                if whole or not self._catch_up(key, entry):
                    self._load(key, entry, whole=whole)
                self._account(key, entry)
            yield entry.index

    def fields(self, scope: str, wanted: Collection[Field]) -> dict[Field, FieldIndex]:
        """Returns the indexes of those fields of the scope, caught up with the store."""
        key = (scope, False)
        with self._using(key) as entry, self._store.read(scope) as reader:
            found = entry.fields.get(self._store, reader, wanted)
            if entry.nbytes or entry.fields:
                self._account(key, entry)
        return found

    def purge_fields(self, scope: str) -> None:
        """Takes what was just erased out of the indexes of fields, which hold users' words as they are."""
        if (entry := self._entries.get((scope, False))) and entry.fields:
            self.fields(scope, ())

    def drop(self, scope: str) -> None:
        """Frees both indexes of the scope."""
        with self._lock:
            for derived in (False, True):
                if entry := self._entries.pop((scope, derived), None):
                    self._nbytes -= entry.nbytes

    @contextmanager
    def _using(self, key: _Key) -> Iterator[_Entry]:
        with self._lock:
            entry = self._entries.get(key) or self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            entry.users += 1
        try:
            with entry.lock:
                yield entry
        finally:
            with self._lock:
                entry.users -= 1
                if not (entry.users or entry.nbytes) and self._entries.get(key) is entry:
                    del self._entries[key]
                self._evict()

    def _keep_the_idle(self) -> None:
        """Drops the indexes that are in use, in a forked child.

        An index that was in use at a fork may be half changed.
        """
        self._lock = threading.Lock()
        self._entries = OrderedDict((key, entry) for key, entry in self._entries.items() if not entry.users)
        self._nbytes = sum(entry.nbytes for entry in self._entries.values())

    def _is_current(self, scope: str, entry: _Entry) -> bool:
        if entry.version is None:
            return False
        with self._store.read(scope, snapshot=False) as reader:
            return reader.version() == entry.version

    def _catch_up(self, key: _Key, entry: _Entry) -> bool:
        """Applies the store's changes to the index, and returns whether that was possible."""
        scope, derived = key
        # Should this be interrupted, the next caller starts afresh rather than from half a change.
        had, entry.version = entry.version, None
        if had is None:
            return False
        with self._store.read(scope) as reader:
            version = reader.version()
            if not _can_continue(entry.index, had, version) or self._has_outgrown(entry.index, reader):
                return False
            entry.index.remove(reader.removed(had.counter))
            _put_rows(entry.index, reader, had.counter, derived)
            _finish(entry, reader, version)
        return True

    def _load(self, key: _Key, entry: _Entry, *, whole: bool) -> None:
        """Loads the index anew, from its snapshot if it has one. Without `whole`, vectors may be left for later."""
        scope, derived = key
        entry.version, entry.index = None, ScopeIndex()
        self.snapshots.prepare(scope, derived=derived)
        try:
            with self._store.read(scope) as reader:
                entry.index, damaged = self._empty_index(scope, reader), []
                if (manifest := self.snapshots.manifest(reader, derived=derived)) and manifest.blocks:
                    fetch = None if whole else partial(self._fetch, scope)
                    damaged = load(entry.index, cast(SnapshotTable, reader), manifest, fetch)
                else:
                    _put_rows(entry.index, reader, 0, derived)
                _finish(entry, reader, reader.version())
        except StoreError as error:
            # If the fault was not the snapshot's, it comes again.
            with self._store.read(scope) as reader:
                entry.index, damaged = self._empty_index(scope, reader), []
                _put_rows(entry.index, reader, 0, derived)
                _finish(entry, reader, reader.version())
            logger.warning("The saved search index could not be read, so it was built from the records. %s", error)
        if damaged:
            self.snapshots.prepare(scope, derived=derived, without=damaged)

    def _empty_index(self, scope: str, reader: Reader) -> ScopeIndex:
        count, dimensions = reader.measure_vectors() if isinstance(reader, Scanner) else (0, 0)
        too_many = count * dimensions > self._budget
        return ScopeIndex((dimensions, partial(self._scan, scope), partial(self._fetch, scope)) if too_many else None)

    def _has_outgrown(self, index: ScopeIndex, reader: Reader) -> bool:
        held = index.embedded * index.vectors.dimensions if isinstance(index.vectors, Vectors) else 0
        return held > self._budget and isinstance(reader, Scanner)

    def _scan(self, scope: str, vector: Int8s) -> bytes:
        with self._store.read(scope, snapshot=False) as reader:
            return cast(Scanner, reader).cosines(vector.tolist())

    def _fetch(self, scope: str, seqs: Collection[int]) -> dict[int, bytes]:
        with self._store.read(scope, snapshot=False) as reader:
            return reader.vectors(seqs)

    def _account(self, key: _Key, entry: _Entry) -> None:
        nbytes = entry.index.nbytes + entry.fields.nbytes + _OVERHEAD_BYTES
        with self._lock:
            if self._entries.get(key) is entry:
                self._nbytes += nbytes - entry.nbytes
                entry.nbytes = nbytes

    def _evict(self) -> None:
        while self._nbytes > self._budget:
            older = islice(self._entries.items(), len(self._entries) - 1)
            idle = next((key for key, entry in older if not entry.users), None)
            if idle is None:
                return
            self._nbytes -= self._entries.pop(idle).nbytes


def _put_rows(index: ScopeIndex, reader: Reader, since: int, derived: bool) -> None:
    rows = iter(reader.index_rows(since, derived=derived, vectors=not isinstance(index.vectors, RemoteVectors)))
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        index.put(batch)


def _finish(entry: _Entry, reader: Reader, version: Version) -> None:
    entry.index.instructions = entry.index.locate(reader.instructions())
    entry.version, entry.index.space = version, version.space


def _can_continue(index: ScopeIndex, had: Version, version: Version) -> bool:
    """Whether the index can be updated in place, and is worth it."""
    # The first vectors of a store name its space, and arrive as changed rows.
    same_space = had.space == version.space or index.vectors is None
    mostly_dropped = 2 * index.dropped > index.passages.size
    return had.epoch == version.epoch and had.counter <= version.counter and same_space and not mostly_dropped
