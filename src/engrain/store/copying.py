"""Copies one store into another as it is, whichever databases they are in: vectors and tombstones too.

It works below the store protocol, on the tables that both databases share.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import blake2b
from itertools import chain, islice
from typing import Any, NamedTuple, cast

from engrain.errors import InvalidInput, StoreError
from engrain.inputs import Progress
from engrain.records import Level
from engrain.store import encoding
from engrain.store.base import SqlStore, get_meta, set_meta
from engrain.store.protocol import ERASED_SCOPES, Space, Store
from engrain.store.writing import SqlWriter

_BATCH = 2000
_ATTEMPTS = 3
_COLUMNS = ("seq", "id", "changed", "uses", "last_used", *encoding.COLUMNS)
# Each with the columns that order it, after the scope.
_TABLES = {"supports": "seq, place", "keys": "key, seq", "turns": "session, position", "tallies": "name"}


class _Mark(NamedTuple):
    """How far a scope's copy has come, and of which state of the source."""

    epoch: int
    counter: int
    last_seq: int = 0


def copy_store(source: Store, target: Store, progress: Progress | None = None) -> int:
    """Copies one store into another.

    The target must be empty, or an earlier copy of this source that nothing else has written to.
    """
    if not isinstance(source, SqlStore) or not isinstance(target, SqlStore):
        raise InvalidInput("Only SQLite and PostgreSQL stores can be copied. Use export and ingest.")
    _adopt(source, target)
    names = source.scopes()
    for name in set(target.scopes()) - set(names):
        with target.write(name) as writer:
            _own_mark(cast(SqlWriter, writer), target, name)
            writer.clear()
    total, done = sum(_count(source, name) for name in names), 0

    def report(before: int, count: int) -> None:
        if progress:
            progress("Copying", before + count, total)

    for name in names:
        done += _copy_scope(source, target, name, partial(report, done))
    with source.read(ERASED_SCOPES) as snapshot, target.write(ERASED_SCOPES) as writer:
        _finish(cast(SqlWriter, snapshot), cast(SqlWriter, writer))
    target.scrub()
    return done


def _adopt(source: SqlStore, target: SqlStore) -> None:
    """Gives the target the source's secret.

    Every key in a store is made with its own secret, so the copy takes that over.
    """
    with source.statements(write=False) as execute:
        shared = {name: get_meta(execute, name) for name in ("hash_key", "embedder", "space")}
        api_keys = execute("SELECT * FROM api_keys", ())
    with target.statements(write=True) as execute:
        resumed = get_meta(execute, "copy_of") == shared["hash_key"]
        in_use = any(execute(f"SELECT 1 FROM {table} LIMIT 1", ()) for table in ("scopes", "api_keys"))
        if source.location == target.location or (in_use and not resumed):
            raise InvalidInput(f"{target.location} is not empty. Copy to a new store, or merge with export and ingest.")
        for name, value in (shared | {"copy_of": shared["hash_key"]}).items():
            if value is not None:
                set_meta(execute, name, value)
        # A key that either side has revoked stays revoked.
        for key in api_keys:
            execute(
                """INSERT INTO api_keys VALUES (?, ?, ?) ON CONFLICT (digest)
                DO UPDATE SET revoked = excluded.revoked WHERE excluded.revoked > api_keys.revoked""",
                key,
            )
    target.load_hash_key()


def _copy_scope(source: Store, target: Store, name: str, progress: Callable[[int], object]) -> int:
    space = source.space()
    for attempt in range(_ATTEMPTS):
        with source.read(name) as snapshot:
            reader = cast(SqlWriter, snapshot)
            epoch, counter, _ = reader.version()
            with target.write(name) as locked:
                writer = cast(SqlWriter, locked)
                mark = _own_mark(writer, target, name)
                if attempt or mark is None or mark[:2] != (epoch, counter):
                    writer.clear()
                    mark = _begin(reader, writer, _Mark(epoch, counter))
            count = 0
            for batch in _records(reader):
                count += sum(row[_COLUMNS.index("level")] != Level.LINK for row in batch)
                if batch[-1][0] > mark.last_seq:
                    with target.write(name) as locked:
                        mark = _put(
                            cast(SqlWriter, locked), [row for row in batch if row[0] > mark.last_seq], mark, space
                        )
                progress(count)
            with target.write(name) as locked:
                _finish(reader, cast(SqlWriter, locked))
            with target.read(name) as copy:
                if _digest(cast(SqlWriter, copy)) == _digest(reader):
                    return count
    raise StoreError(
        f"The copy of the scope {name!r} in {target.location} differs from its source. Run `engrain doctor` on both."
    )


def _own_mark(writer: SqlWriter, target: Store, name: str) -> _Mark | None:
    noted = get_meta(writer._execute, f"copy {writer._scope}")
    mark = _Mark(*json.loads(noted)) if noted else None
    epoch, counter, _ = writer.version()
    if epoch and (mark is None or mark.counter != counter):
        raise InvalidInput(
            f"The scope {name!r} in {target.location} was written to since it was copied. Copy to a new store."
        )
    return mark if epoch else None


def _begin(reader: SqlWriter, writer: SqlWriter, mark: _Mark) -> _Mark:
    writer._advance()
    last_seq = reader._column("SELECT last_seq FROM scopes WHERE scope = ?") or [0]
    writer._execute(
        "UPDATE scopes SET counter = ?, counted = NULL, last_seq = ? WHERE scope = ?",
        (mark.counter, *last_seq, writer._scope),
    )
    set_meta(writer._execute, f"copy {writer._scope}", json.dumps(mark))
    return mark


def _records(reader: SqlWriter) -> Iterator[list[tuple[Any, ...]]]:
    """Yields the records in batches.

    Each is `_COLUMNS`, then its body, its terms, whether it needs vectors, and those.
    """
    after = 0
    while batch := reader._execute(
        f"""SELECT {", ".join(f"r.{column}" for column in _COLUMNS)},
            (SELECT data FROM contents WHERE scope = r.scope AND id = r.body),
            (SELECT data FROM contents WHERE scope = r.scope AND id = r.terms),
            CASE WHEN r.space IS NOT NULL THEN 0 END
        FROM records r WHERE r.scope = ? AND r.seq > ? ORDER BY r.seq LIMIT {_BATCH}""",
        (reader._scope, after),
    ):
        vectors = reader.vectors([row[0] for row in batch])
        yield [(*row, vectors.get(row[0])) for row in batch]
        after = batch[-1][0]


def _put(writer: SqlWriter, batch: list[tuple[Any, ...]], mark: _Mark, space: Space | None) -> _Mark:
    bodies, terms = writer._stash([row[-4] for row in batch]), writer._stash([row[-3] for row in batch])
    vectors = {row[0]: row[-1] for row in batch if row[-1]}
    stored = dict(zip(vectors, writer._store_vectors(space, vectors), strict=True)) if space else {}
    writer._execute_many(
        f"""INSERT INTO records (scope, {", ".join(_COLUMNS)}, body, terms, vectors, space)
        VALUES ({", ".join("?" * (len(_COLUMNS) + 5))})""",
        [
            (writer._scope, *row[:-4], body, term, stored.get(row[0]), space.key if space and row[-1] else row[-2])
            for row, body, term in zip(batch, bodies, terms, strict=True)
        ],
    )
    mark = mark._replace(last_seq=batch[-1][0])
    set_meta(writer._execute, f"copy {writer._scope}", json.dumps(mark))
    return mark


def _finish(reader: SqlWriter, writer: SqlWriter) -> None:
    for table in _TABLES:
        writer._execute(f"DELETE FROM {table} WHERE scope = ?", (writer._scope,))
        for batch in _table(reader, table):
            writer._execute_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(batch[0]))})", batch)
    writer.recount()
    # A process that read the scope half copied must load it anew.
    writer._execute("UPDATE scopes SET epoch = epoch + 1 WHERE scope = ?", (writer._scope,))


def _table(reader: SqlWriter, table: str) -> Iterator[list[Any]]:
    if table == "tallies":  # The two databases sort text differently.
        rows = iter(sorted(reader._execute("SELECT * FROM tallies WHERE scope = ?", (reader._scope,))))
    else:
        rows = iter(
            reader._stream(f"SELECT * FROM {table} WHERE scope = ? ORDER BY {_TABLES[table]}", (reader._scope,))
        )
    while batch := list(islice(rows, _BATCH)):
        yield batch


def _digest(reader: SqlWriter) -> bytes:
    digest = blake2b()
    for batch in chain(_records(reader), *(_table(reader, table) for table in _TABLES)):
        digest.update(repr(batch).encode())
    return digest.digest()


def _count(store: Store, name: str) -> int:
    with store.read(name) as reader:
        return sum(count.records for count in reader.counts() if count.level != Level.LINK)
