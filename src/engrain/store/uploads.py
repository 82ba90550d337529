"""Keeps an uploaded file until it is imported, where every server of the store can reach it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Protocol

from engrain.drafts import draft_folder
from engrain.errors import StoreError
from engrain.store.base import SqlStore, set_meta
from engrain.store.protocol import Store
from engrain.store.sqlite import SqliteStore
from engrain.store.sqlite_connections import IN_MEMORY

KEPT_DAYS = 3
"""A file is not redacted, so one whose job was cut off must not wait for ever."""

_PART_BYTES = 4 * 2**20


class Uploads(Protocol):
    """Files by key. One is there whole or not at all."""

    def put(self, key: int, file: Path) -> None:
        """Takes the file, which it may move."""

    def opened(self, key: int, name: str) -> AbstractContextManager[Path | None]:
        """Yields the file under the name that it was put with, or `None` if it is gone."""

    def drop(self, key: int) -> None: ...

    def put_before(self, moment: float) -> list[int]:
        """Returns the keys of the files that were put before that time, in seconds since 1970."""


def uploads_of(store: Store) -> Uploads | None:
    """Returns the store's place for uploads. One in memory, or of another kind, has none."""
    if not isinstance(store, SqlStore) or store.location == IN_MEMORY:
        return None
    if isinstance(store, SqliteStore):
        # Its servers share a disk, and the file would never get back the room that an upload took in it.
        file = Path(store.location)
        return InFolder(file.with_name(f".{file.name}-uploads"))
    return InDatabase(store)


def drop_old_uploads(store: Store) -> None:
    """Removes the files, of any scope, that have been kept for too long."""
    if uploads := uploads_of(store):
        for key in uploads.put_before(time.time() - KEPT_DAYS * 86400):
            uploads.drop(key)


class InFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, key: int, file: Path) -> None:
        place = self._place(key)
        with _on_disk():
            self._folder.mkdir(0o700, exist_ok=True)
            place.mkdir(0o700)
            # No upload's name begins with a dot.
            part = Path(shutil.move(file, place / ".part"))
            with part.open("rb+") as moved:
                os.fsync(moved.fileno())
            part.replace(place / file.name)

    @contextmanager
    def opened(self, key: int, name: str) -> Iterator[Path | None]:
        file = self._place(key) / name
        yield file if file.is_file() else None

    def drop(self, key: int) -> None:
        shutil.rmtree(self._place(key), ignore_errors=True)

    def put_before(self, moment: float) -> list[int]:
        keys = []
        for place in self._folder.glob("[0-9a-f]" * 16):
            with suppress(FileNotFoundError):  # Its job has just ended.
                keys += [int(place.name, 16)] if place.stat().st_mtime < moment else []
        return keys

    def _place(self, key: int) -> Path:
        return self._folder / f"{key % 2**64:016x}"


class InDatabase:
    """In parts, in the table of contents, with the file's key in place of a scope's. `meta` has when it came."""

    def __init__(self, store: SqlStore) -> None:
        self._store = store

    def put(self, key: int, file: Path) -> None:
        # No lock is needed, since nobody else has this key.
        with self._store.statements(write=False) as execute, _on_disk(), file.open("rb") as source:
            set_meta(execute, f"upload {key}", str(time.time()))
            for number, part in enumerate(iter(lambda: source.read(_PART_BYTES), b"")):
                execute("INSERT INTO contents (scope, id, data) VALUES (?, ?, ?)", (key, number, part))

    @contextmanager
    def opened(self, key: int, name: str) -> Iterator[Path | None]:
        with draft_folder(Path(gettempdir())) as folder:
            yield folder / name if self._fetch(key, folder / name) else None

    def drop(self, key: int) -> None:
        with self._store.statements(write=False) as execute:
            execute("DELETE FROM contents WHERE scope = ?", (key,))
            execute("DELETE FROM meta WHERE name = ?", (f"upload {key}",))

    def put_before(self, moment: float) -> list[int]:
        with self._store.statements(write=False) as execute:
            found = execute("SELECT name, value FROM meta WHERE name LIKE ?", ("upload %",))
        return [int(name.split()[1]) for name, put in found if float(put) < moment]

    def _fetch(self, key: int, file: Path) -> bool:
        with self._store.statements(write=False) as execute, _on_disk(), file.open("wb") as target:
            numbers = execute("SELECT id FROM contents WHERE scope = ? ORDER BY id", (key,))
            for (number,) in numbers:
                if not (found := execute("SELECT data FROM contents WHERE scope = ? AND id = ?", (key, number))):
                    return False
                target.write(found[0][0])
        return bool(numbers)


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"The server cannot keep the upload: {error.strerror}. Check its disk for room.") from error
