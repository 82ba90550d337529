"""Connections to one PostgreSQL database, and errors that name their cure.

Every setting and lock lasts for one transaction. So the server's defaults do not matter, and a pooler that passes a
session from client to client passes on nothing of ours.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from engrain.errors import InvalidInput, StoreBusy, StoreError
from engrain.forking import abandon, notice_fork, renew_in_child

Connection = psycopg.Connection[Any]

_POOL_SIZE = 16
_CONNECT_SECONDS = 10


class Connections:
    def __init__(self, url: str, busy_timeout: float) -> None:
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's message would repeat the address, password included.
            raise InvalidInput("The address is not of the form postgresql://user:password@host/database.") from None
        port = f":{parts['port']}" if "port" in parts else ""
        self.location = f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
        self._url = url
        self._timeout = busy_timeout
        self._options: dict[str, Any] = {
            "autocommit": True,
            "connect_timeout": parts.get("connect_timeout", _CONNECT_SECONDS),
            # Else a SQL_ASCII database hands back bytes for text.
            "client_encoding": "UTF8",
        }
        self._settings = ""
        self._closed = False
        self._pool: ConnectionPool[Connection] | None = None
        self._opening = threading.Lock()
        renew_in_child(self, Connections._forget_parent)

    def survey(self, connection: Connection) -> None:
        """Learns what transactions must set on this server. Call it before the first."""
        ((backend, vector_schema, commits),) = connection.execute(
            """SELECT pg_backend_pid(),
            (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'),
            current_setting('synchronous_commit')"""
        )
        # A pooler greets with a process id of its own, and its next session may lack our prepared statements.
        if backend != connection.info.backend_pid:
            self._options["prepare_threshold"] = connection.prepare_threshold = None
        settings = {
            "search_path": f"engrain, {vector_schema or 'public'}",
            "lock_timeout": str(max(1, round(self._timeout * 1000))),
            "jit": "off",
            # Where it takes a large scope for small, as among many, the planner would read all that matches and sort
            # it, to give one page.
            "enable_bitmapscan": "off",
            # Every other value waits for the server's disk, and some for its replicas too.
            "synchronous_commit": "local" if commits == "off" else None,
        }
        self._settings = "".join(f"; SET LOCAL {name} = {value}" for name, value in settings.items() if value)

    def begin(self, connection: Connection, *, snapshot: bool = False, lock: int | None = None) -> None:
        # A writer must see what was committed while it waited for its lock.
        level = "REPEATABLE READ READ ONLY" if snapshot else "READ COMMITTED"
        locking = "" if lock is None else f"; SELECT pg_advisory_xact_lock({lock})"
        connection.execute(f"BEGIN ISOLATION LEVEL {level}{self._settings}{locking}", prepare=False)

    @contextmanager
    def transaction(self, *, snapshot: bool = False, lock: int | None = None) -> Iterator[Connection]:
        """Yields a pooled connection, holding the advisory `lock` if one is given. Commits unless the block raises."""
        with self._translating():
            pool = self._open_pool()
            connection = _live_connection(pool)
            try:
                self.begin(connection, snapshot=snapshot, lock=lock)
                yield connection
                connection.commit()
            finally:
                # In a child forked meanwhile, both are the parent's.
                if pool is self._pool:
                    _roll_back(connection)
                    pool.putconn(connection)

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        """Yields a connection outside the pool, and outside any transaction."""
        with self._translating(), closing(self._connect()) as connection:
            try:
                yield connection
            finally:
                # The server frees a closed connection's locks too, but only a moment later.
                _roll_back(connection)

    @contextmanager
    def holding(self, lock: int, *, wait: bool) -> Iterator[bool]:
        """Yields whether the advisory lock was had. It has its own connection, so holders cannot drain the pool."""
        with self.alone() as connection:
            self.begin(connection)
            # The transaction idles while others do the work. Having written nothing, it does not hold VACUUM back.
            connection.execute(
                """SELECT set_config(name, '0', true) FROM pg_settings
                WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"""
            )
            taking = "SELECT pg_advisory_xact_lock({}) IS NOT NULL" if wait else "SELECT pg_try_advisory_xact_lock({})"
            try:
                ((had,),) = connection.execute(sql.SQL(taking).format(lock))
            except errors.LockNotAvailable:
                had = False
            yield had

    def close(self) -> None:
        notice_fork()
        with self._opening:
            self._closed = True
        if self._pool is not None:
            self._pool.close()

    def _connect(self) -> Connection:
        notice_fork()
        if self._closed:
            raise PoolClosed
        connection = psycopg.connect(self._url, **self._options)
        _disown_in_child(connection)
        return connection

    def _open_pool(self) -> ConnectionPool[Connection]:
        notice_fork()
        with self._opening:
            if self._closed:
                raise PoolClosed
            if self._pool is None:
                self._pool = ConnectionPool(
                    self._url,
                    kwargs=self._options,
                    configure=_disown_in_child,
                    min_size=1,
                    max_size=_POOL_SIZE,
                    # However short the wait for a lock is, there must be time to connect.
                    timeout=max(self._timeout, _CONNECT_SECONDS),
                    open=True,
                )
            return self._pool

    def _forget_parent(self) -> None:
        abandon(self._pool)
        self._pool, self._opening = None, threading.Lock()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except errors.LockNotAvailable as error:
            raise StoreBusy(
                f"{self.location} was held by another writer for {self._timeout:g} s. Try again, or raise busy_timeout."
            ) from error
        except PoolClosed as error:
            raise StoreError(f"{self.location} is closed. Open a new Memory.") from error
        except errors.DiskFull as error:
            raise StoreError(f"The disk of {self.location} is full. Free some space and try again.") from error
        except errors.QueryCanceled as error:
            raise StoreError(
                f"{self.location} stopped a statement ({reason(error)}). Try again, or raise its statement_timeout."
            ) from error
        except errors.InsufficientPrivilege as error:
            raise StoreError(
                f"Cannot use {self.location} ({reason(error)}). Connect as the owner of the schema engrain."
            ) from error
        except (PoolTimeout, psycopg.OperationalError) as error:
            raise StoreError(
                f"Cannot reach {self.location} ({reason(error)}). Check the address and that the server is running."
            ) from error
        except psycopg.Error as error:
            raise StoreError(f"Cannot use {self.location}: PostgreSQL failed ({reason(error)}).") from error


def reason(error: Exception) -> str:
    return re.sub(r"\s+", " ", str(error).split("\n")[0]).strip()


def _live_connection(pool: ConnectionPool[Connection]) -> Connection:
    """Returns a pooled connection, passing over those that a restart of the server has ended."""
    while True:
        connection = pool.getconn()
        try:
            # The first read takes the server's farewell, the second the end of the stream. Neither waits.
            connection.pgconn.consume_input()
            connection.pgconn.consume_input()
            return connection
        except psycopg.OperationalError:
            connection.close()
            pool.putconn(connection)


def _disown_in_child(connection: Connection) -> None:
    renew_in_child(connection, _disown)


def _disown(connection: Connection) -> None:
    """Lets go of a parent's socket without a word. A copy of it would keep a dead parent's locks held."""
    with suppress(psycopg.OperationalError), Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), connection.fileno(), inheritable=False)
    # Another thread may have been inside the driver, whose state is then not fit to be freed.
    abandon(connection)


def _roll_back(connection: Connection) -> None:
    try:
        connection.rollback()
    except psycopg.Error:
        # This must not hide the error that led here; the pool replaces a closed connection.
        connection.close()
