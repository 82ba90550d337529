"""Keeps snapshots up with their scopes, a block at a time, so that an interruption loses little."""

import atexit
import logging
import os
import threading
from collections import Counter
from collections.abc import Collection

from engrain.errors import StoreError
from engrain.forking import renew_in_child
from engrain.index import blocks
from engrain.index.assembly import Size
from engrain.index.manifest import Manifest, range_of
from engrain.store.base import SqlStore
from engrain.store.protocol import Reader, Store
from engrain.store.snapshots import Range, SnapshotTable
from engrain.store.sqlite_connections import IN_MEMORY

logger = logging.getLogger("engrain")

# So many rows are read one by one in a few hundredths of a second. A scope with no more needs no snapshot.
SLACK = 1024
# In a large scope the slack is a share of its rows, or a few scattered changes would have every block made again.
_SLACK_SHARE = 512
# The latest rows are the likeliest to change, so no block takes them.
FRESH = 256
# While a process goes on writing, it lets so many rows pile up.
BACKLOG = 32_768
_MOST_SCOPES = 256
# A search never waits long for a writer. Whoever comes next goes on with the work.
_PATIENCE_SECONDS = 0.1
_IMPORTERS_PATIENCE_SECONDS = 2.0


class Upkeep:
    """Decides when the snapshots of one store are brought up to date. Safe across threads.

    It does nothing for a store in memory, or one that is not Engrain's own.
    """

    def __init__(self, store: Store) -> None:
        self._store: SqlStore | None = store if isinstance(store, SqlStore) and store.location != IN_MEMORY else None
        self._start()
        # What was written before a fork is the parent's to follow up.
        renew_in_child(self, Upkeep._start)

    def _start(self) -> None:
        self._written: dict[str, int] = {}
        self._lock = threading.Lock()

    def wrote(self, scope: str, rows: int, *, erasing: bool = False) -> None:
        """Hears of a commit of about so many rows. The work waits for `flush`, unless much has piled up."""
        if self._store is None:
            return
        with self._lock:
            before = self._written.pop(scope, 0)
            written = before + rows
            # Should the store be busy now, `flush` tries again.
            self._written[scope] = written if written < BACKLOG else SLACK
            if len(self._written) > _MOST_SCOPES:
                del self._written[next(iter(self._written))]
            # Only for real work, since it keeps the store open until the exit.
            if before < SLACK <= written:
                atexit.unregister(self.flush)
                atexit.register(self.flush)
        if written >= BACKLOG:
            self._follow(scope, written)
        elif erasing:
            self._follow(scope, rows, BACKLOG)

    def flush(self) -> None:
        """Follows up what this process has written."""
        with self._lock:
            written, self._written = self._written, {}
            atexit.unregister(self.flush)
        for scope, rows in written.items():
            self._follow(scope, rows)

    def catch_up(self, scope: str, *, patience: float) -> list[str]:
        """Brings both of the scope's snapshots up to date, and returns the problems."""
        try:
            for derived in (False, True):
                self._renew(scope, derived, patience=patience)
        except StoreError as error:
            return [f"The search index of {scope!r} was not saved, so a new process starts slowly. {error}"]
        return []

    def prepare(self, scope: str, *, derived: bool, without: Collection[Range] = ()) -> None:
        """Brings one snapshot up to date if it can, after dropping some of its blocks."""
        try:
            if without and self._store is not None:
                with self._store.write_within(scope, _PATIENCE_SECONDS) as writer:
                    for seqs in without:
                        writer.drop_blocks(seqs, derived=derived)
            self._renew(scope, derived)
        except StoreError as error:
            logger.info("The search index was not saved. %s", error)

    def manifest(self, reader: Reader, *, derived: bool) -> Manifest | None:
        """Returns the manifest of the reader's scope, if it may have a snapshot."""
        if self._store is None or not isinstance(reader, SnapshotTable) or reader.last_seq() <= SLACK:
            return None
        return Manifest.read(reader, derived=derived)

    def is_far_behind(self, scope: str) -> bool:
        """Whether the scope's snapshot lacks more rows than a writer lets pile up."""
        if self._store is None:
            return False
        with self._store.read(scope) as reader:
            manifest = self.manifest(reader, derived=False)
            return manifest is not None and manifest.arrears(_settled(reader)).total() > BACKLOG

    def _follow(self, scope: str, rows: int, slack: int = 0) -> None:
        """Does work in proportion to the rows written, so that a hook never pays for a whole scope."""
        patience = _PATIENCE_SECONDS if rows < SLACK else _IMPORTERS_PATIENCE_SECONDS
        try:
            for derived in (False, True):
                self._renew(scope, derived, slack=slack, most=rows + 1, patience=patience)
        except StoreError as error:
            logger.info("The search index was not saved. %s", error)

    def _renew(
        self, scope: str, derived: bool, *, slack: int = 0, most: int | None = None, patience: float = _PATIENCE_SECONDS
    ) -> None:
        """Makes the blocks that are furthest behind, or at `most` so many, if the snapshot is past its slack."""
        if (store := self._store) is None:
            return
        with store.read(scope) as reader:
            if (manifest := self.manifest(reader, derived=derived)) is None:
                return
            last_seq = _settled(reader)
        slack = max(slack, SLACK, last_seq // _SLACK_SHARE)
        numbers = _due(manifest.arrears(last_seq), slack)[:most]
        if not numbers and manifest.changes <= slack:
            return
        # This also finds out that the store is busy or read-only, before any block is made in vain.
        with store.write_within(scope, patience) as writer:
            if writer.version().epoch:
                Manifest.read(writer, derived=derived).write(writer)
        # Processes that start at different blocks share the work.
        start = os.getpid() % max(len(numbers), 1)
        for number in numbers[start:] + numbers[:start]:
            _make_block(store, scope, number, derived, patience)


def _settled(reader: SnapshotTable) -> int:
    """Returns the last seq that a block may take."""
    return reader.last_seq() - FRESH


def _due(arrears: Counter[int], slack: int) -> list[int]:
    """Returns the numbers of the blocks to make, the furthest behind first, so as to use only half the slack."""
    left, numbers = arrears.total(), []
    if left > slack:
        for number, rows in arrears.most_common():
            if left > slack // 2:
                numbers.append(number)
                left -= rows
    return numbers


def _make_block(store: SqlStore, scope: str, number: int, derived: bool, patience: float) -> None:
    """Makes a block under no lock and stores it, unless another process has done so or has changed its rows."""
    with store.read(scope) as reader:
        manifest, last_seq = Manifest.read(reader, derived=derived), _settled(reader)
        seqs = range_of(number, last_seq)
        if seqs.last < seqs.first or not manifest.arrears(last_seq)[number]:
            return
        block = blocks.block_of(reader.index_rows_in(seqs, derived=derived))
    parts = blocks.encode(block) if block else []
    with store.write_within(scope, patience) as writer:
        read_at, manifest = manifest.version, Manifest.read(writer, derived=derived)
        if writer.put_block(seqs, parts, read_at, derived=derived):
            manifest.drop(seqs)
            manifest.blocks[seqs] = Size.of(block) if block else Size()
            manifest.write(writer)
