"""Brings a store to the current format, in short transactions that any process can go on from.

A hook or a serverless function is ended after seconds, so no step may grow with the store by more than one index does.
The migrations come first. If one asks for it, the rows are then counted, and `meta` holds how far that has come.
Opening waits for the last step, so nothing reads or writes half-made counts.
"""

import logging
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

from engrain.errors import StoreBusy
from engrain.store import schema
from engrain.store.base import Execute, SqlStore, create_hash_key, get_meta, set_meta
from engrain.store.counting import SqlCounter

logger = logging.getLogger("engrain")

Counters = Callable[[str], SqlCounter]
"""Gives the writer of the scope with that name, in a transaction that is already open."""

_STEP_SECONDS = 0.25
_SECONDS_UNANNOUNCED = 2.0


class UpgradingStore(SqlStore):
    @abstractmethod
    def _format(self, execute: Execute) -> int:
        """Returns how many migrations have run, or raises `StoreError` if this is not an Engrain store."""

    @abstractmethod
    def _migrate(self, execute: Execute, version: int) -> None:
        """Runs the migration after `version`, and records its number."""

    @abstractmethod
    def _locked(self) -> AbstractContextManager[tuple[Execute, Counters]]:
        """Yields a transaction as `statements(write=True)` does, in which scopes can be counted too."""

    def _upgrade(self) -> None:
        """Takes steps until none is left, and makes `key` ready. It waits for others for as long as they get on."""
        started, announced = time.monotonic(), False
        while (position := self._position()) is not None:
            if not announced and time.monotonic() - started > _SECONDS_UNANNOUNCED:
                announced = True
                logger.warning("Upgrading %s. If this is interrupted, it goes on at the next start.", self.location)
            try:
                self._step()
            except StoreBusy:
                if self._position() == position:
                    raise

    def _position(self) -> tuple[int, str | None] | None:
        """Returns how far the upgrade has come, or `None` if it is done."""
        with self.statements(write=False) as execute:
            version = self._format(execute)
            if schema.needs_migration(version, self.location):
                return version, None
            self._read_hash_key(execute)
            counting = get_meta(execute, schema.COUNTING)
        return None if counting is None else (version, counting)

    def _step(self) -> None:
        with self._locked() as (execute, counters):
            # Read again under the lock: another process may have taken this step meanwhile.
            version = self._format(execute)
            if schema.needs_migration(version, self.location):
                self._migrate(execute, version)
                create_hash_key(execute)
            elif counting := get_meta(execute, schema.COUNTING):
                self._read_hash_key(execute)
                _count_on(execute, counters, *map(int, counting.split()))


def _count_on(execute: Execute, counters: Counters, scope: int, seq: int) -> None:
    """Counts the rows that follow that one, in order of scope and seq, for about one step's time."""
    deadline = time.monotonic() + _STEP_SECONDS
    while found := execute(
        """SELECT s.scope, s.last_seq, c.data FROM scopes s JOIN contents c ON c.scope = s.scope AND c.id = s.name
        WHERE s.scope >= ? AND (s.scope > ? OR s.last_seq > ?) ORDER BY s.scope LIMIT 1""",
        (scope, scope, seq),
    ):
        ((key, last_seq, name),) = found
        scope, seq = key, counters(name.decode()).count_batch(seq if key == scope else 0, last_seq)
        if time.monotonic() >= deadline:
            set_meta(execute, schema.COUNTING, f"{scope} {seq}")
            return
    execute("DELETE FROM meta WHERE name = ?", (schema.COUNTING,))
