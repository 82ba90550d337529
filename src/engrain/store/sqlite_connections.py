"""Connections to one SQLite file: many readers, one writer, and errors that name their cure."""

import os
import random
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engrain.errors import StoreBusy, StoreError

IN_MEMORY = ":memory:"

_CURES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; this change was not made",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write. Check that it has free space and is sound",
    sqlite3.SQLITE_READONLY: "it or its folder is read-only. Allow writing to both, or choose another path",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that you may write to it and to its folder",
    sqlite3.SQLITE_NOTADB: "it is not an Engrain store. Choose another path; the file was not changed",
    sqlite3.SQLITE_CORRUPT: "the file is damaged. Restore it from a backup",
}

# Closing any handle on a file drops the whole process's locks on it, so no thread may connect meanwhile.
_creating = threading.Lock()
# Its own generator, so that waiting leaves the host program's random sequence alone.
_jitter = random.SystemRandom()


class Connections:
    def __init__(self, location: str, busy_timeout: float) -> None:
        self.location = location
        self._timeout = busy_timeout
        self._closed = False
        self._inherited: list[object] = []
        self._start()
        if location != IN_MEMORY:
            create_private(Path(location))

    def _start(self) -> None:
        self._pid = os.getpid()
        self._idle: list[sqlite3.Connection] = []
        self._writer: sqlite3.Connection | None = None
        self._writing = threading.Lock()

    @contextmanager
    def reader(self) -> Iterator[sqlite3.Connection]:
        if self.location == IN_MEMORY:
            with self.writer() as connection:
                yield connection
            return
        self._check_usable()
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                self._release(connection)
        except sqlite3.Error as error:
            raise self._translated(error) from error

    @contextmanager
    def writer(self) -> Iterator[sqlite3.Connection]:
        """The one connection that writes. It never waits for a lock by itself: use `patiently`."""
        self._check_usable()
        if not self._writing.acquire(timeout=self._timeout):
            raise self._busy()
        try:
            self._check_usable()
            if self._writer is None:
                self._writer = self._connect()
                self._writer.execute("PRAGMA busy_timeout = 0")
            try:
                yield self._writer
            finally:
                _roll_back(self._writer)
        except sqlite3.Error as error:
            raise self._translated(error) from error
        finally:
            self._writing.release()

    def patiently(self, attempt: Callable[[], object]) -> None:
        """Repeats `attempt` while the file is busy.

        SQLite's own waiting backs off to 100 ms, which starves a writer among busier ones, and some statements
        ignore it altogether.
        """
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                attempt()
                return
            except (sqlite3.OperationalError, StoreBusy) as error:
                if not (isinstance(error, StoreBusy) or is_busy(error)) or time.monotonic() > deadline:
                    raise
            time.sleep(_jitter.uniform(0.0002, 0.004))

    def close(self) -> None:
        with self._writing:
            self._closed = True
            if self._pid != os.getpid():
                return
            with suppress(IndexError):
                while True:
                    self._idle.pop().close()
            if self._writer is not None:
                self._writer.close()

    def _check_usable(self) -> None:
        if self._closed:
            raise StoreError(f"{self.location} is closed. Open a new Memory.")
        if self._pid != os.getpid() and self.location != IN_MEMORY:
            # A forked child may neither use its parent's connections nor close them.
            self._inherited.append((self._idle, self._writer))
            self._start()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.location, timeout=self._timeout, isolation_level=None, check_same_thread=False
        )
        try:
            # Temporary files would put users' words where erasing cannot reach them.
            for pragma in ("synchronous = FULL", "secure_delete = ON", "temp_store = MEMORY"):
                connection.execute(f"PRAGMA {pragma}")
            connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _release(self, connection: sqlite3.Connection) -> None:
        _roll_back(connection)
        if self._closed or connection.in_transaction:
            connection.close()
        else:
            self._idle.append(connection)

    def _busy(self) -> StoreBusy:
        return StoreBusy(
            f"{self.location} was held by another writer for {self._timeout:g} s. Try again, or raise busy_timeout."
        )

    def _translated(self, error: sqlite3.Error) -> StoreError:
        if is_busy(error):
            return self._busy()
        cure = _CURES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        return StoreError(f"Cannot use {self.location}: {cure or 'SQLite failed'} ({error}).")


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


def _roll_back(connection: sqlite3.Connection) -> None:
    if connection.in_transaction:
        # A failure here must not hide the error that led to it.
        with suppress(sqlite3.Error):
            connection.rollback()


def create_private(path: Path) -> None:
    """Makes the file readable by its owner alone. SQLite gives its log files the same mode."""
    try:
        if path.is_dir():
            raise StoreError(f"{path} is a folder. Give the path of a file, such as {path / 'memory.db'}.")
        # SQLite would take a file of one byte for an empty one, and overwrite it.
        if path.is_file() and path.stat().st_size == 1:
            raise StoreError(f"Cannot use {path}: {_CURES[sqlite3.SQLITE_NOTADB]}.")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _creating, suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f"Cannot create {path}: {error.strerror}. Choose a folder you may write to.") from error
