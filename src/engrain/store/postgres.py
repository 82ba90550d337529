"""The store in PostgreSQL, in a schema of its own, with vectors in pgvector."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from engrain.errors import InvalidInput, StoreBusy, StoreError
from engrain.store import schema
from engrain.store.base import Execute, SqlStore, create_hash_key, get_meta, set_meta
from engrain.store.protocol import IndexRow, Reader, Space, Writer
from engrain.store.writing import SqlWriter

Connection = psycopg.Connection[Any]

_STORE_LOCK = int.from_bytes(b"Engrain")
_POOL_SIZE = 16
_DIALECT = {
    "clustered": "",
    "contents_columns": "scope BIGINT NOT NULL, id BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (scope, id)",
    # Half-precision floats hold every int8 value exactly.
    "vectors_table": """CREATE TABLE vectors (
        scope BIGINT NOT NULL, seq BIGINT NOT NULL, passage INTEGER NOT NULL, embedding halfvec NOT NULL,
        PRIMARY KEY (scope, seq, passage)
    )""",
}


class PostgresStore(SqlStore):
    def __init__(self, url: str, *, busy_timeout: float = 30) -> None:
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's message would repeat the address, password included.
            raise InvalidInput("The address is not of the form postgresql://user:password@host/database.") from None
        port = f":{parts['port']}" if "port" in parts else ""
        self._location = f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
        self._url = url
        self._timeout = busy_timeout
        self._options: dict[str, Any] = {"autocommit": True, "connect_timeout": parts.get("connect_timeout", 10)}
        self._inherited: list[object] = []
        # A plain connection first, because a pool hides why it cannot connect.
        with self._translating(), self._connect() as connection:
            self._prepare(connection)
        self._open_pool()
        self.load_hash_key()

    @property
    def location(self) -> str:
        return self._location

    @contextmanager
    def read(self, scope: str, *, snapshot: bool = True) -> Iterator[Reader]:
        with self._connection("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if snapshot else None) as connection:
            yield _Scope(connection, scope, self.key("scope", scope))

    @contextmanager
    def write(self, scope: str) -> Iterator[Writer]:
        key = self.key("scope", scope)
        # An advisory lock, since a new scope has no row to lock yet.
        with self._connection(f"BEGIN; SELECT pg_advisory_xact_lock({key})") as connection:
            yield _Scope(connection, scope, key)

    @contextmanager
    def exclusive(self, scope: str, *, wait: bool) -> Iterator[bool]:
        # A connection of its own: the lock ends with it, and long holders cannot drain the pool.
        with self._translating():
            connection = self._connect()
        with connection:
            try:
                with self._translating():
                    self._configure(connection)
                    sql = "SELECT pg_advisory_lock(?) IS NOT NULL" if wait else "SELECT pg_try_advisory_lock(?)"
                    ((had,),) = _execute(connection, sql, (self.key("exclusive", scope),))
            except StoreBusy:
                had = False
            try:
                yield had
            finally:
                # The server frees it too, but only a moment after the connection has closed.
                with suppress(psycopg.Error):
                    connection.execute("SELECT pg_advisory_unlock_all()")

    def scrub(self) -> None:
        """Dead rows and the write-ahead log are the server's to clear; docs/storage.md says how."""

    def compact(self) -> None:
        with self._connection(None) as connection:
            connection.execute("VACUUM contents, vectors, records")

    def size(self) -> int:
        with self.statements(write=False) as execute:
            sql = """SELECT SUM(pg_total_relation_size(oid)) FROM pg_class
                WHERE relnamespace = 'engrain'::regnamespace AND relkind = 'r'"""
            return int(execute(sql, ())[0][0])

    def close(self) -> None:
        if self._pid == os.getpid():
            self._pool.close()

    @contextmanager
    def statements(self, *, write: bool) -> Iterator[Execute]:
        with self._connection(f"BEGIN; SELECT pg_advisory_xact_lock({_STORE_LOCK})" if write else None) as connection:
            yield partial(_execute, connection)

    @contextmanager
    def _connection(self, begin: str | None) -> Iterator[Connection]:
        if self._pid != os.getpid():
            # A forked child may neither use its parent's connections nor close them.
            self._inherited.append(self._pool)
            self._open_pool()
        with self._translating():
            connection = self._live_connection()
            try:
                if begin:
                    connection.execute(begin, prepare=False)
                yield connection
                connection.commit()
            except BaseException:
                _roll_back(connection)
                raise
            finally:
                self._pool.putconn(connection)

    def _live_connection(self) -> Connection:
        """A pooled connection, passing over those that a restart of the server has ended."""
        while True:
            connection = self._pool.getconn()
            try:
                # The first read takes the server's farewell, the second the end of the stream. Neither waits.
                connection.pgconn.consume_input()
                connection.pgconn.consume_input()
                return connection
            except psycopg.OperationalError:
                connection.close()
                self._pool.putconn(connection)

    def _connect(self) -> Connection:
        return psycopg.connect(self._url, **self._options)

    def _open_pool(self) -> None:
        self._pid = os.getpid()
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            self._url,
            kwargs=self._options,
            configure=self._configure,
            min_size=1,
            max_size=_POOL_SIZE,
            timeout=self._timeout,
            open=True,
        )

    def _configure(self, connection: Connection) -> None:
        connection.execute(
            """SELECT set_config('lock_timeout', %s, false), set_config('jit', 'off', false),
            set_config('search_path', 'engrain, ' || COALESCE(
                (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'), 'public'
            ), false)""",
            (f"{max(1, round(self._timeout * 1000))}ms",),
        )

    def _prepare(self, connection: Connection) -> None:
        execute = partial(_execute, connection)
        self._configure(connection)
        while schema.needs_migration(self._format(execute), self.location):
            with connection.transaction():
                execute(f"SELECT pg_advisory_xact_lock({_STORE_LOCK})", ())
                # Read again under the lock: another process may have taken this step meanwhile.
                version = self._format(execute)
                if not schema.needs_migration(version, self.location):
                    return
                if not version:
                    self._create_schema(execute)
                set_meta(execute, "format", str(schema.migrate_one_step(version, execute, _DIALECT)))
                create_hash_key(execute)

    def _create_schema(self, execute: Execute) -> None:
        try:
            execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public", ())
            execute("CREATE SCHEMA IF NOT EXISTS engrain", ())
        except psycopg.Error as error:
            raise StoreError(
                f"Cannot set up {self.location} ({_reason(error)}). Install pgvector 0.7 or newer, run "
                "CREATE EXTENSION vector as a superuser, and let this user create a schema."
            ) from error

    def _format(self, execute: Execute) -> int:
        tables = {name for (name,) in execute("SELECT tablename FROM pg_tables WHERE schemaname = 'engrain'", ())}
        version = get_meta(execute, "format") if {"meta", "contents"} <= tables else None
        if tables and version is None:
            raise StoreError(f'The schema "engrain" in {self.location} is not an Engrain store. Use another database.')
        return int(version or 0)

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
        except (PoolTimeout, psycopg.OperationalError) as error:
            raise StoreError(
                f"Cannot reach {self.location} ({_reason(error)}). Check the address and that the server is running."
            ) from error
        except psycopg.Error as error:
            raise StoreError(f"Cannot use {self.location}: PostgreSQL failed ({_reason(error)}).") from error


class _Scope(SqlWriter):
    AMONG = "= ANY(?::bigint[])"
    # pgvector's binary form is four bytes of header, then big-endian halves.
    VECTORS = """(SELECT string_agg(substring(halfvec_send(v.embedding) FROM 5), '' ORDER BY v.passage)
        FROM vectors v WHERE v.scope = r.scope AND v.seq = r.seq)"""

    def __init__(self, connection: Connection, scope: str, scope_key: int) -> None:
        super().__init__(scope, scope_key)
        self._connection = connection

    def _index_rows(self, conditions: str, *parameters: object, vectors: bool = True) -> Iterator[IndexRow]:
        for row in super()._index_rows(conditions, *parameters, vectors=vectors):
            yield row._replace(vectors=_as_int8(row.vectors)) if vectors and row.vectors else row

    def vectors(self, seqs: Collection[int]) -> dict[int, bytes]:
        return {seq: _as_int8(halves) for seq, halves in super().vectors(seqs).items()}

    def measure_vectors(self) -> tuple[int, int]:
        ((count, dimensions),) = self._execute(
            """SELECT COUNT(*), (SELECT (value::json ->> 1)::int FROM meta WHERE name = 'embedder')
            FROM vectors WHERE scope = ?""",
            (self._scope,),
        )
        return count, dimensions or 0

    def cosines(self, vector: Sequence[int]) -> bytes:
        # A scan of them all, not a nearest-neighbour index: a message's neighbours count too, however far they are.
        ((found,),) = self._execute(
            """SELECT string_agg(
                int8send(seq) || int4send(passage) || float4send((1 - (embedding <=> (SELECT ?::halfvec)))::real), ''
            ) FROM vectors WHERE scope = ? AND vector_dims(embedding) = ?""",
            (str(list(vector)), self._scope, len(vector)),
        )
        return bytes(found or b"")

    def _execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return _execute(self._connection, sql, parameters)

    def _stream(self, sql: str, parameters: Sequence[object]) -> Iterable[Any]:
        with self._connection.cursor("index_rows", binary=True) as cursor:
            cursor.execute(_placeholders(sql), parameters)
            while batch := cursor.fetchmany(2000):
                yield from batch

    def _execute_many(self, sql: str, parameters: Iterable[Sequence[object]]) -> None:
        if parameters := list(parameters):
            self._connection.cursor().executemany(_placeholders(sql), parameters)

    def _list(self, values: Collection[int]) -> object:
        return f"{{{','.join(map(str, values))}}}"

    def _next_content_id(self) -> int:
        return int(self._column("SELECT COALESCE(MAX(id), 0) + 1 FROM contents WHERE scope = ?")[0])

    def _shred(self, content_ids: Collection[int]) -> None:
        self._execute(
            f"DELETE FROM contents WHERE scope = ? AND id {self.AMONG}",
            (self._scope, self._list(content_ids)),
        )

    def _store_vectors(self, space: Space, vectors: Mapping[int, bytes]) -> Sequence[int | None]:
        self._execute_many(
            "INSERT INTO vectors VALUES (?, ?, ?, ?::halfvec)",
            [
                (self._scope, seq, passage, str(vector))
                for seq, data in vectors.items()
                for passage, vector in enumerate(np.frombuffer(data, np.int8).reshape(-1, space.dimensions).tolist())
            ],
        )
        return [None] * len(vectors)

    def _shred_vectors(self, seqs: Collection[int]) -> None:
        self._execute(f"DELETE FROM vectors WHERE scope = ? AND seq {self.AMONG}", (self._scope, self._list(seqs)))

    def expect_scrub(self) -> None:
        """Nothing is left for `scrub` to do."""


def _execute(connection: Connection, sql: str, parameters: Sequence[object]) -> list[Any]:
    cursor = connection.execute(_placeholders(sql), parameters, binary=True)
    return cursor.fetchall() if cursor.rownumber is not None else []


def _as_int8(halves: bytes) -> bytes:
    return np.frombuffer(halves, ">f2").astype(np.int8).tobytes()


@lru_cache(maxsize=256)
def _placeholders(sql: str) -> str:
    return sql.replace("?", "%s")


def _roll_back(connection: Connection) -> None:
    try:
        connection.rollback()
    except psycopg.Error:
        # This must not hide the error that led here; the pool replaces a closed connection.
        connection.close()


def _reason(error: Exception) -> str:
    return re.sub(r"\s+", " ", str(error).split("\n")[0]).strip()
