"""What the SQLite and PostgreSQL stores do alike."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from hashlib import blake2b
from typing import Any

from engrain.store.protocol import Space, StoredKey
from engrain.store.snapshots import SnapshotTable
from engrain.store.writing import SqlWriter

Execute = Callable[[str, Sequence[object]], list[Any]]

_SCOPES = "SELECT c.data FROM scopes s JOIN contents c ON c.scope = s.scope AND c.id = s.name"
_CHECKS = {
    "records have lost their text": """SELECT COUNT(*) FROM records r WHERE NOT EXISTS
        (SELECT 1 FROM contents c WHERE c.scope = r.scope AND c.id = r.body AND substr(c.data, 1, 1) = ?)""",
    "records belong to no scope": """SELECT COUNT(*) FROM records r WHERE NOT EXISTS
        (SELECT 1 FROM scopes s WHERE s.scope = r.scope AND s.last_seq >= r.seq AND s.counter >= r.changed)""",
    "sources name a missing record": """SELECT COUNT(*) FROM supports s WHERE NOT EXISTS
        (SELECT 1 FROM records r WHERE r.scope = s.scope AND r.seq = s.source)""",
    "keys name a missing record": """SELECT COUNT(*) FROM keys k WHERE NOT EXISTS
        (SELECT 1 FROM records r WHERE r.scope = k.scope AND r.seq = k.seq)""",
    "parts of a search index belong to no scope": """SELECT COUNT(*) FROM snapshots b WHERE NOT EXISTS
        (SELECT 1 FROM scopes s WHERE s.scope = b.scope)""",
}


class SqlStore(ABC):
    _hasher: blake2b

    @property
    @abstractmethod
    def location(self) -> str: ...

    @abstractmethod
    def statements(self, *, write: bool) -> AbstractContextManager[Execute]:
        """Yields a transaction outside any scope.

        Those with `write` run one at a time, and on SQLite only they write.
        """

    @abstractmethod
    def read(self, scope: str, *, snapshot: bool = True) -> AbstractContextManager[SnapshotTable]: ...

    @abstractmethod
    def write_within(self, scope: str, seconds: float) -> AbstractContextManager[SqlWriter]:
        """Does what `write` does, but raises `StoreBusy` after waiting only that long for other writers."""

    def key(self, *parts: str) -> int:
        hasher = self._hasher.copy()
        # No UTF-8 text holds this byte, so parts cannot run into each other.
        hasher.update(b"\xff".join([part.encode() for part in parts]))
        return int.from_bytes(hasher.digest(), signed=True)

    def scopes(self) -> list[str]:
        with self.statements(write=False) as execute:
            found = execute(_SCOPES, ())
        return sorted(name.decode() for (name,) in found)

    def space(self) -> Space | None:
        with self.statements(write=False) as execute:
            return _read_space(execute)

    def set_space(self, space: Space, *, replace: bool) -> Space:
        with self.statements(write=True) as execute:
            if not replace and (recorded := _read_space(execute)):
                return recorded
            set_meta(execute, "embedder", json.dumps(space))
            set_meta(execute, "space", str(space.key))
        return space

    def api_keys(self) -> list[StoredKey]:
        with self.statements(write=False) as execute:
            found = execute("SELECT digest, terms, revoked FROM api_keys", ())
        return [StoredKey(digest, terms, bool(revoked)) for digest, terms, revoked in found]

    def api_key(self, digest: str) -> tuple[StoredKey | None, bool]:
        with self.statements(write=False) as execute:
            ((terms, revoked, any_key),) = execute(
                """SELECT k.terms, k.revoked, EXISTS (SELECT 1 FROM api_keys)
                FROM (SELECT 1) one LEFT JOIN api_keys k ON k.digest = ?""",
                (digest,),
            )
        return None if terms is None else StoredKey(digest, terms, bool(revoked)), bool(any_key)

    def put_api_key(self, key: StoredKey) -> None:
        with self.statements(write=True) as execute:
            execute(
                """INSERT INTO api_keys VALUES (?, ?, ?)
                ON CONFLICT (digest) DO UPDATE SET terms = excluded.terms, revoked = excluded.revoked""",
                (key.digest, key.terms, int(key.revoked)),
            )

    def clear_api_keys(self) -> None:
        with self.statements(write=True) as execute:
            execute("DELETE FROM api_keys", ())

    def check(self) -> list[str]:
        with self.statements(write=False) as execute:
            counts = {fault: execute(sql, (b"{",) * sql.count("?"))[0][0] for fault, sql in _CHECKS.items()}
        return [f"{count} {fault}" for fault, count in counts.items() if count]

    def load_hash_key(self) -> None:
        with self.statements(write=False) as execute:
            self._read_hash_key(execute)

    def _read_hash_key(self, execute: Execute) -> None:
        self._hasher = blake2b(key=bytes.fromhex(get_meta(execute, "hash_key") or ""), digest_size=8)


def create_hash_key(execute: Execute) -> None:
    execute("INSERT INTO meta VALUES ('hash_key', ?) ON CONFLICT DO NOTHING", (os.urandom(32).hex(),))


def get_meta(execute: Execute, name: str) -> str | None:
    found = execute("SELECT value FROM meta WHERE name = ?", (name,))
    return str(found[0][0]) if found else None


def set_meta(execute: Execute, name: str, value: str) -> None:
    execute(
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        (name, value),
    )


def _read_space(execute: Execute) -> Space | None:
    recorded = get_meta(execute, "embedder")
    return Space(*json.loads(recorded)) if recorded else None
