"""The store in one SQLite file.

Deleting a row is not enough to erase it, even with `secure_delete`: copies stay behind wherever SQLite once
moved it between pages. So `contents` is only ever appended to, which moves nothing, and an erased entry is
overwritten in place with zeros. `snapshots` is deleted from, but keeps its bytes in overflow pages, which never move.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from engrain.drafts import sweep_for
from engrain.errors import ErasureIncomplete, StoreBusy, StoreError
from engrain.forking import renew_in_child
from engrain.store import schema
from engrain.store.base import Execute, get_meta, set_meta
from engrain.store.protocol import Space, Writer
from engrain.store.snapshots import PARTS, Range
from engrain.store.sqlite_connections import IN_MEMORY, Connections
from engrain.store.upgrading import Counters, UpgradingStore
from engrain.store.writing import SqlWriter

APPLICATION_ID = int.from_bytes(b"Engr")

_OLDEST_SQLITE = (3, 35)
# A page cache of this size stays in the processor's own, and takes no fresh memory.
_BULK_CACHE_KIB = 256
_WAL_RESET_FIXES = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7), (3, 51): (3, 51, 3)}
_DIALECT = {
    "bytes": "BLOB",
    "clustered": " WITHOUT ROWID",
    "contents_columns": "id INTEGER PRIMARY KEY, scope BIGINT NOT NULL, data BLOB NOT NULL",
    "keep_counted_scopes": """CREATE TRIGGER restart_with_the_new_engrain BEFORE DELETE ON scopes
        WHEN EXISTS (SELECT 1 FROM record_counts WHERE scope = OLD.scope)
        BEGIN SELECT RAISE(ABORT, 'restart_with_the_new_engrain'); END""",
    "refuse_uncounted_scopes": "",  # It refuses a row with too few values as it is.
    "vectors_table": "",
}


class SqliteStore(UpgradingStore):
    def __init__(self, location: str, *, busy_timeout: float = 30) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(f"Engrain needs SQLite 3.35, but this Python has {sqlite3.sqlite_version}. Use a newer.")
        self._connections = Connections(location, busy_timeout)
        self._busy_timeout = busy_timeout
        self._renew_lock()
        renew_in_child(self, SqliteStore._renew_lock)
        try:
            self._prepare()
            self._upgrade()
        except BaseException:
            self.close()
            raise

    @property
    def location(self) -> str:
        return self._connections.location

    @contextmanager
    def read(self, scope: str, *, snapshot: bool = True) -> Iterator[SqlWriter]:
        with self._connections.reader() as connection:
            if snapshot:
                connection.execute("BEGIN")
            yield _Scope(connection, scope, self.key)

    @contextmanager
    def write(self, scope: str) -> Iterator[Writer]:
        with self._connections.transaction() as connection:
            yield (writer := _Scope(connection, scope, self.key))
            writer.settle()

    @contextmanager
    def write_within(self, scope: str, seconds: float) -> Iterator[SqlWriter]:
        with self._connections.transaction(seconds) as connection:
            yield _Scope(connection, scope, self.key)

    @contextmanager
    def write_together(self, scopes: Sequence[str]) -> Iterator[list[Writer]]:
        with self._connections.transaction() as connection:
            writers = [_Scope(connection, scope, self.key) for scope in scopes]
            yield list(writers)
            for writer in writers:
                writer.settle()

    @contextmanager
    def exclusive(self, scope: str, *, wait: bool) -> Iterator[bool]:
        timeout = self._busy_timeout if wait else 0
        if self.location != IN_MEMORY:
            with _file_lock(Path(f"{self.location}-lock{self.key('scope', scope) % 2**32:08x}"), timeout) as had:
                yield had
            return
        had = (lock := self._held_in_memory.setdefault(scope, threading.Lock())).acquire(timeout=timeout)
        try:
            yield had
        finally:
            if had:
                lock.release()

    def scrub(self) -> None:
        # A killed backup or export may have left a copy since this store was opened.
        sweep_for(self.location)
        with self.statements(write=False) as execute:
            erasure = get_meta(execute, "unscrubbed")
        if erasure is None:
            return
        try:
            self._empty_log()
            with self.statements(write=True) as execute:
                execute("DELETE FROM meta WHERE name = 'unscrubbed' AND value = ?", (erasure,))
        except StoreError as error:
            raise ErasureIncomplete(
                f"The records are gone from every result, but {self.location}-wal may still hold their bytes. "
                f"{error} Then `engrain tend` finishes the erasure."
            ) from error

    def compact(self) -> None:
        with self._connections.writer() as connection:
            self._connections.patiently(lambda: connection.execute("BEGIN IMMEDIATE"))
            connection.execute("DELETE FROM contents WHERE length(data) > 0 AND data = zeroblob(length(data))")
            connection.commit()
            # Deleting moved rows between pages. Rebuilding the file leaves no stray copies of them.
            connection.execute("PRAGMA temp_store = FILE")
            try:
                self._connections.patiently(lambda: connection.execute("VACUUM"))
            finally:
                connection.execute("PRAGMA temp_store = MEMORY")
        self._empty_log()

    def snapshot_into(self, empty_file: Path) -> None:
        with self._connections.reader() as connection:
            connection.execute("VACUUM INTO ?", (str(empty_file),))

    def size(self) -> int:
        with self.statements(write=False) as execute:
            return int(execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", ())[0][0])

    def check(self) -> list[str]:
        with self.statements(write=False) as execute:
            faults = [fault for (fault,) in execute("PRAGMA integrity_check(10)", ()) if fault != "ok"]
            if get_meta(execute, "unscrubbed"):
                faults.append("an erasure is unfinished: run `engrain tend`")
        return faults + super().check()

    def close(self) -> None:
        self._connections.close()

    def _renew_lock(self) -> None:
        self._held_in_memory: dict[str, threading.Lock] = {}

    @contextmanager
    def statements(self, *, write: bool) -> Iterator[Execute]:
        with self._connections.transaction() if write else self._connections.reader() as connection:
            if not write:
                connection.execute("BEGIN")
            yield partial(_execute, connection)

    def _prepare(self) -> None:
        with self.statements(write=False) as execute:
            # A file that is refused must be left as it is.
            schema.needs_migration(self._format(execute), self.location)
            journal = execute("PRAGMA journal_mode", ())[0][0]
        if journal not in ("wal", "memory"):
            with self._connections.writer() as connection:
                self._connections.patiently(lambda: connection.execute("PRAGMA journal_mode = WAL").fetchall())

    @contextmanager
    def _locked(self) -> Iterator[tuple[Execute, Counters]]:
        with self._connections.transaction() as connection:
            yield partial(_execute, connection), lambda scope: _Scope(connection, scope, self.key)

    def _migrate(self, execute: Execute, version: int) -> None:
        schema.migrate_one_step(version, execute, _DIALECT)
        execute(f"PRAGMA application_id = {APPLICATION_ID}", ())
        execute(f"PRAGMA user_version = {version + 1}", ())

    def _format(self, execute: Execute) -> int:
        ((application, version, tables),) = execute(
            """SELECT application_id, user_version, (SELECT COUNT(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version""",
            (),
        )
        if application != APPLICATION_ID and (application or version or tables):
            raise StoreError(
                f"{self.location} is another program's database, not an Engrain store. "
                "Choose another path; the file was not changed."
            )
        return int(version)

    def _empty_log(self) -> None:
        with self._connections.writer() as connection:

            def checkpoint() -> None:
                # While a reader is open, this answers "busy" rather than raising.
                if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                    raise StoreBusy("Another program keeps reading the store: close it.")

            self._connections.patiently(checkpoint)


def _execute(connection: sqlite3.Connection, sql: str, parameters: Sequence[object]) -> list[Any]:
    return connection.execute(sql, parameters).fetchall()


def library_warning() -> str | None:
    """Returns what is known to be wrong with this Python's SQLite. See https://sqlite.org/wal.html#walresetbug"""
    version = sqlite3.sqlite_version_info
    if version >= _WAL_RESET_FIXES.get(version[:2], _WAL_RESET_FIXES[3, 51]):
        return None
    return (
        f"SQLite {sqlite3.sqlite_version} has the WAL-reset bug: very rarely, two processes that write at one instant "
        "can damage the file. Keep backups, or use a Python with SQLite 3.51.3 or newer."
    )


@contextmanager
def _file_lock(path: Path, timeout: float) -> Iterator[bool]:
    """Takes a lock between processes, and yields whether it was had in time.

    The system releases it when its holder dies.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(path, mode=0o600, thread_local=False)
    try:
        with suppress(Timeout):
            lock.acquire(timeout)
    except OSError as error:
        raise StoreError(f"Cannot lock {path}: {error.strerror}. Check that you may write to its folder.") from error
    try:
        yield lock.is_locked
    finally:
        if lock.is_locked:
            # Else every scope would leave a file. A waiter sees that the one it locked is gone, and makes another.
            with suppress(OSError):
                path.unlink()
            lock.release()


class _Scope(SqlWriter):
    AMONG = "IN (SELECT value FROM json_each(?))"
    TURNS_BY_KEY = "INDEXED BY turns_by_key"
    VECTORS = "(SELECT v.data FROM contents v WHERE v.id = r.vectors)"

    def __init__(self, connection: sqlite3.Connection, scope: str, key: Callable[..., int]) -> None:
        super().__init__(scope, key)
        self._connection = connection

    def _execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def _stream(self, sql: str, parameters: Sequence[object]) -> Iterable[Any]:
        return self._connection.execute(sql, parameters)

    def _execute_many(self, sql: str, parameters: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, parameters)

    def _list(self, values: Collection[int]) -> object:
        return f"[{','.join(map(str, values))}]"

    def _next_content_id(self) -> int:
        return int(self._execute("SELECT COALESCE(MAX(id), 0) + 1 FROM contents")[0][0])

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        ((usual,),) = self._execute("PRAGMA cache_size")
        self._execute(f"PRAGMA cache_size = -{_BULK_CACHE_KIB}")
        try:
            yield
        finally:
            self._execute(f"PRAGMA cache_size = {usual}")

    def block(self, seqs: Range, parts: int, *, derived: bool) -> Iterator[bytes]:
        # Selecting a large value copies it once more, which takes three times as long.
        for rowid in self._column(f"SELECT rowid {PARTS}", int(derived), *seqs, parts):
            with self._connection.blobopen("snapshots", "data", rowid, readonly=True) as blob:
                part = blob.read()
            yield part

    def _padding(self) -> bytes:
        # Less than a page of a row stands where it can be moved.
        return bytes(self._execute("PRAGMA page_size")[0][0])

    def _shred(self, content_ids: Collection[int]) -> None:
        sql = f"UPDATE contents SET data = zeroblob(length(data)) WHERE id {self.AMONG}"
        self._execute(sql, (self._list(content_ids),))

    def _store_vectors(self, space: Space, vectors: Mapping[int, bytes]) -> Sequence[int | None]:
        return self._stash(list(vectors.values()))

    def _shred_vectors(self, seqs: Collection[int]) -> None:
        sql = f"SELECT vectors FROM records WHERE scope = ? AND seq {self.AMONG} AND vectors IS NOT NULL"
        self._shred(self._column(sql, self._list(seqs)))

    def expect_scrub(self) -> None:
        set_meta(self._execute, "unscrubbed", os.urandom(8).hex())
