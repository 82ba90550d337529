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
from engrain.forking import abandon, notice_fork
from engrain.store.sqlite_forks import gate

IN_MEMORY = ":memory:"

_CURES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; this change was not made",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write. Check that it has free space and is sound",
    sqlite3.SQLITE_READONLY: "it or its folder is read-only. Allow writing to both, or choose another path",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that you may write to it and to its folder",
    sqlite3.SQLITE_NOTADB: "it is not an Engrain store. Choose another path; the file was not changed",
    sqlite3.SQLITE_CORRUPT: "the file is damaged. Restore it from a backup",
}

_PRAGMAS = (
    "synchronous = FULL",
    # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
    "fullfsync = ON",
    "secure_delete = ON",
    # Temporary files would put users' words where erasing cannot reach them.
    "temp_store = MEMORY",
    # In KiB. With the usual 2 MB, most hits of a search are read from the file.
    "cache_size = -8192",
    f"journal_size_limit = {64 * 2**20}",
)

# Its own generator, so that waiting leaves the host program's random sequence alone.
_jitter = random.SystemRandom()


class Connections:
    def __init__(self, location: str, busy_timeout: float) -> None:
        self.location = location
        self.timeout = busy_timeout
        self.closed = False
        self._idle: list[sqlite3.Connection] = []
        self._lent: set[sqlite3.Connection] = set()
        self._writer: sqlite3.Connection | None = None
        self._writing = threading.Lock()
        gate.watch(self)
        if location != IN_MEMORY:
            create_private(Path(location))

    @contextmanager
    def reader(self) -> Iterator[sqlite3.Connection]:
        if self.location == IN_MEMORY:
            with self.writer() as connection:
                yield connection
            return
        with gate.using(self):
            self._check_usable()
            try:
                try:
                    connection = self._idle.pop()
                except IndexError:
                    connection = self._connect()
                self._lent.add(connection)
                try:
                    yield connection
                finally:
                    if self._take_back(connection):
                        self._keep(connection)
            except sqlite3.Error as error:
                raise self._translated(error) from error

    @contextmanager
    def writer(self, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
        """Yields the one connection that writes. It never waits for a lock by itself: use `patiently`."""
        with gate.using(self):
            self._check_usable()
            if not (writing := self._writing).acquire(timeout=self.timeout if timeout is None else timeout):
                raise self._busy()
            try:
                self._check_usable()
                if self._writer is None:
                    self._writer = self._connect()
                    self._writer.execute("PRAGMA busy_timeout = 0")
                self._lent.add(connection := self._writer)
                try:
                    yield connection
                finally:
                    self._take_back(connection)
            except sqlite3.Error as error:
                raise self._translated(error) from error
            finally:
                writing.release()

    @contextmanager
    def transaction(self, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
        """Yields the writer, holding the file's write lock. Commits unless the block raises."""
        with self.writer(timeout) as connection:
            self.patiently(lambda: connection.execute("BEGIN IMMEDIATE"), timeout)
            yield connection
            if connection not in self._lent:
                raise self._stranded()
            connection.commit()

    def patiently(self, attempt: Callable[[], object], timeout: float | None = None) -> None:
        """Repeats `attempt` while the file is busy.

        SQLite's own waiting backs off to 100 ms, which starves a writer among busier ones, and some statements
        ignore it altogether.
        """
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        while True:
            try:
                attempt()
                return
            except (sqlite3.OperationalError, StoreBusy) as error:
                if not (isinstance(error, StoreBusy) or _is_busy(error)) or time.monotonic() > deadline:
                    raise
            time.sleep(_jitter.uniform(0.0002, 0.004))

    def close(self) -> None:
        with gate.using(self), self._writing:
            self.closed = True
            self._close_readers()
            self._close_writer()

    def close_idle(self) -> None:
        """Closes the connections that nobody is using. They are opened again when needed."""
        self._close_readers()
        if self.location != IN_MEMORY and self._writing.acquire(blocking=False):
            try:
                self._close_writer()
            finally:
                self._writing.release()

    def forget_parent(self) -> None:
        """Leaves the parent's transactions alone: to end one here would change the log's index, which is shared."""
        for connection in self._lent:
            abandon(connection)
            if connection is self._writer:
                self._writer = None
                self.closed |= self.location == IN_MEMORY
        self._lent = set()
        self._writing = threading.Lock()
        # Only a fork that Python was not told of leaves any.
        self.close_idle()

    def _close_readers(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _close_writer(self) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    def _check_usable(self) -> None:
        if self.location in gate.stranded and self.location != IN_MEMORY:
            raise self._stranded()
        if self.closed:
            raise StoreError(f"{self.location} is closed. Open a new Memory.")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.location, timeout=self.timeout, isolation_level=None, check_same_thread=False)
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _take_back(self, connection: sqlite3.Connection) -> bool:
        """Ends the connection's transaction, unless it is a parent process's. Returns whether it was ours."""
        if connection not in self._lent:
            return False
        if connection.in_transaction:
            # A failure here must not hide the error that led to it.
            with suppress(sqlite3.Error):
                connection.rollback()
        self._lent.remove(connection)
        return True

    def _keep(self, connection: sqlite3.Connection) -> None:
        if self.closed or connection.in_transaction:
            connection.close()
        else:
            self._idle.append(connection)

    def _busy(self) -> StoreBusy:
        return StoreBusy(
            f"{self.location} was held by another writer for {self.timeout:g} s. Try again, or raise busy_timeout."
        )

    def _stranded(self) -> StoreError:
        return StoreError(
            f"This process was forked in the middle of a transaction on {self.location}, so it cannot lock that file. "
            'Fork between calls to Engrain, or start the process with multiprocessing\'s "spawn".'
        )

    def _translated(self, error: sqlite3.Error) -> StoreError:
        if _is_busy(error):
            return self._busy()
        cure = _CURES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        return StoreError(f"Cannot use {self.location}: {cure or 'SQLite failed'} ({error}).")


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


def create_private(path: Path) -> None:
    """Makes the file readable by its owner alone. SQLite gives its log files the same mode."""
    try:
        if path.is_dir():
            raise StoreError(f"{path} is a folder. Give the path of a file, such as {path / 'memory.db'}.")
        # SQLite would take a file of one byte for an empty one, and overwrite it.
        if path.is_file() and path.stat().st_size == 1:
            raise StoreError(f"Cannot use {path}: {_CURES[sqlite3.SQLITE_NOTADB]}.")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        notice_fork()
        # Closing any handle on a file drops the whole process's locks on it, so no thread may connect meanwhile.
        with gate.lock, suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f"Cannot create {path}: {error.strerror}. Choose a folder you may write to.") from error
