"""A lock between processes that the system releases when its holder dies.

It is an empty database beside the store, because SQLite already knows how to lock a file on every system.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from engrain.errors import StoreError
from engrain.store.sqlite_connections import create_private, is_busy


@contextmanager
def file_lock(path: Path, timeout: float) -> Iterator[bool]:
    """Yields whether the lock was had in time."""
    deadline = time.monotonic() + timeout
    while (connection := _take(path)) is None:
        if time.monotonic() >= deadline:
            yield False
            return
        time.sleep(0.05)
    with closing(connection):
        try:
            yield True
        finally:
            with suppress(OSError):  # Windows will not remove an open file; there it stays, empty.
                path.unlink()


def _take(path: Path) -> sqlite3.Connection | None:
    create_private(path)
    connection = None
    try:
        before = path.stat()
        connection = sqlite3.connect(path, timeout=0, isolation_level=None)
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
        # The last holder may have removed the file meanwhile, and then this lock keeps nobody out.
        if path.stat().st_ino == before.st_ino:
            return connection
    except FileNotFoundError:
        pass
    except sqlite3.Error as error:
        if not is_busy(error) and path.exists():
            raise StoreError(f"Cannot lock {path} ({error}). Remove that file if nothing is running.") from error
    if connection:
        connection.close()
    return None
