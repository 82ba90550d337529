"""The store in PostgreSQL, in a schema of its own, with vectors in pgvector."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np
import psycopg

from engrain.errors import StoreError
from engrain.store import schema
from engrain.store.base import Execute, set_meta
from engrain.store.postgres_connections import Connection, Connections, reason
from engrain.store.protocol import IndexRow, Space, Writer
from engrain.store.upgrading import Counters, UpgradingStore
from engrain.store.writing import SqlWriter

_STORE_LOCK = int.from_bytes(b"Engrain")
_DIALECT = {
    "bytes": "BYTEA",
    "clustered": "",
    "contents_columns": "scope BIGINT NOT NULL, id BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (scope, id)",
    "keep_counted_scopes": """ALTER TABLE record_counts
        ADD CONSTRAINT restart_with_the_new_engrain FOREIGN KEY (scope) REFERENCES scopes""",
    "refuse_uncounted_scopes": "ALTER TABLE scopes ALTER COLUMN counted SET DEFAULT 0",
    # Half-precision floats hold every int8 value exactly.
    "vectors_table": """CREATE TABLE vectors (
        scope BIGINT NOT NULL, seq BIGINT NOT NULL, passage INTEGER NOT NULL, embedding halfvec NOT NULL,
        PRIMARY KEY (scope, seq, passage)
    )""",
}


class PostgresStore(UpgradingStore):
    def __init__(self, url: str, *, busy_timeout: float = 30) -> None:
        self._connections = Connections(url, busy_timeout)
        # A plain connection first, because a pool hides why it cannot connect.
        with self._connections.alone() as connection:
            self._connections.survey(connection)
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    @property
    def location(self) -> str:
        return self._connections.location

    @contextmanager
    def read(self, scope: str, *, snapshot: bool = True) -> Iterator[SqlWriter]:
        with self._connections.transaction(snapshot=snapshot) as connection:
            yield _Scope(connection, scope, self.key)

    @contextmanager
    def write(self, scope: str) -> Iterator[Writer]:
        key = self.key("scope", scope)
        # An advisory lock, since a new scope has no row to lock yet.
        with self._connections.transaction(lock=key) as connection:
            yield (writer := _Scope(connection, scope, self.key))
            writer.settle()

    @contextmanager
    def write_within(self, scope: str, seconds: float) -> Iterator[SqlWriter]:
        key = self.key("scope", scope)
        with self._connections.transaction() as connection:
            _execute(connection, "SELECT set_config('lock_timeout', ?, true)", (str(max(1, round(seconds * 1000))),))
            _execute(connection, "SELECT pg_advisory_xact_lock(CAST(? AS BIGINT))", (key,))
            yield _Scope(connection, scope, self.key)

    @contextmanager
    def write_together(self, scopes: Sequence[str]) -> Iterator[list[Writer]]:
        keys = [self.key("scope", scope) for scope in scopes]
        with self._connections.transaction() as connection:
            # Always in the same order, so that two such writers cannot each wait for the other.
            for key in sorted(keys):
                _execute(connection, "SELECT pg_advisory_xact_lock(CAST(? AS BIGINT))", (key,))
            writers = [_Scope(connection, scope, self.key) for scope in scopes]
            yield list(writers)
            for writer in writers:
                writer.settle()

    @contextmanager
    def exclusive(self, scope: str, *, wait: bool) -> Iterator[bool]:
        with self._connections.holding(self.key("exclusive", scope), wait=wait) as had:
            yield had

    def scrub(self) -> None:
        """Does nothing. Dead rows and the write-ahead log are the server's to clear; docs/storage.md says how."""

    def compact(self) -> None:
        with self._connections.alone() as connection:
            connection.execute("VACUUM engrain.contents, engrain.vectors, engrain.records, engrain.snapshots")

    def size(self) -> int:
        with self.statements(write=False) as execute:
            sql = """SELECT SUM(pg_total_relation_size(oid)) FROM pg_class
                WHERE relnamespace = 'engrain'::regnamespace AND relkind = 'r'"""
            return int(execute(sql, ())[0][0])

    def close(self) -> None:
        self._connections.close()

    @contextmanager
    def statements(self, *, write: bool) -> Iterator[Execute]:
        with self._connections.transaction(lock=_STORE_LOCK if write else None) as connection:
            yield partial(_execute, connection)

    @contextmanager
    def _locked(self) -> Iterator[tuple[Execute, Counters]]:
        with self._connections.transaction(lock=_STORE_LOCK) as connection:
            yield partial(_execute, connection), lambda scope: _Scope(connection, scope, self.key)

    def _migrate(self, execute: Execute, version: int) -> None:
        if not version:
            self._create_schema(execute)
        schema.migrate_one_step(version, execute, _DIALECT)
        set_meta(execute, "format", str(version + 1))

    def _create_schema(self, execute: Execute) -> None:
        ((has_schema, user),) = execute("SELECT to_regnamespace('engrain') IS NOT NULL, quote_ident(current_user)", ())
        try:
            execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public", ())
            # Even with IF NOT EXISTS, this needs the right to create schemas.
            if not has_schema:
                execute("CREATE SCHEMA engrain", ())
            execute("SELECT NULL::halfvec", ())
        except psycopg.Error as error:
            raise StoreError(
                f"Cannot set up {self.location} ({reason(error)}). Install pgvector 0.7 or newer, and have a superuser "
                f"run CREATE EXTENSION vector and CREATE SCHEMA engrain AUTHORIZATION {user}."
            ) from error

    def _format(self, execute: Execute) -> int:
        tables = {name for (name,) in execute("SELECT tablename FROM pg_tables WHERE schemaname = 'engrain'", ())}
        found = (
            execute("SELECT value FROM engrain.meta WHERE name = 'format'", ())
            if {"meta", "contents"} <= tables
            else []
        )
        if tables and not found:
            raise StoreError(f'The schema "engrain" in {self.location} is not an Engrain store. Use another database.')
        return int(found[0][0]) if found else 0


class _Scope(SqlWriter):
    AMONG = "= ANY(?::bigint[])"
    # pgvector's binary form is four bytes of header, then big-endian halves.
    VECTORS = """(SELECT string_agg(substring(halfvec_send(v.embedding) FROM 5), '' ORDER BY v.passage)
        FROM vectors v WHERE v.scope = r.scope AND v.seq = r.seq)"""

    def __init__(self, connection: Connection, scope: str, key: Callable[..., int]) -> None:
        super().__init__(scope, key)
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

    def _padding(self) -> bytes:
        return b""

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
        """Does nothing, as nothing is left for `scrub` to do."""


def _execute(connection: Connection, sql: str, parameters: Sequence[object]) -> list[Any]:
    cursor = connection.execute(_placeholders(sql), parameters, binary=True)
    return cursor.fetchall() if cursor.rownumber is not None else []


def _as_int8(halves: bytes) -> bytes:
    return np.frombuffer(halves, ">f2").astype(np.int8).tobytes()


@lru_cache(maxsize=256)
def _placeholders(sql: str) -> str:
    return sql.replace("?", "%s")
