"""A file of vectors by key, so that evaluations need not embed the same text twice. It is no part of a store."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from engrain.errors import InvalidInput, StoreError

_BUSY_SECONDS = 120
_KEYS_AT_ONCE = 500


class VectorCache:
    """Several processes may share the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        with self._translated():
            self._db = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        wanted = list(keys)
        found: dict[bytes, bytes] = {}
        with self._translated():
            for start in range(0, len(wanted), _KEYS_AT_ONCE):
                batch = wanted[start : start + _KEYS_AT_ONCE]
                marks = ",".join("?" * len(batch))
                found.update(self._db.execute(f"SELECT key, vector FROM vectors WHERE key IN ({marks})", batch))
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        with self._translated(), self._db:
            self._db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())

    def close(self) -> None:
        self._db.close()

    def _prepare(self) -> None:
        with self._translated():
            tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if tables - {"vectors"}:
                raise InvalidInput(f"{self._path} is another database, not a vector cache. Name a new file.")
            self._db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"Cannot use {self._path} as a vector cache ({error}). Name another file.") from error
