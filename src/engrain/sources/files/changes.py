"""Tells whether files have changed since they were imported, and watches for changes by polling.

A stamp is a keyed hash of the file's path, size, inode and times. It is kept as a turn, whose `detail` is how many
entries the file had and whose `seq` is a note's manifest.
"""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

from engrain.errors import InvalidInput
from engrain.sources.files.open import File, located
from engrain.sources.journal import UNDONE
from engrain.store.protocol import Store, Turn

_SECOND = 1_000_000_000
# A file can be written again within one tick of its file system's clock, and keep its times.
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND
_CHUNK = 5_000

_REST = 10
"""Times as long as a look took, so that a large folder does not keep a core busy."""


class Stamps:
    def __init__(self, store: Store, scope: str, files: Sequence[File], *, options: object) -> None:
        """Loads the files' stamps. `options` are all that would make the same bytes read differently."""
        self._store, self._scope = store, scope
        with store.read(scope) as reader:
            prefix = f"{_release()} {options!r} {reader.tallies().get(UNDONE, 0)}"
        self._keys = {file.place: store.key("stamp", prefix, identity(file)) for file in files if file.stat}
        self._known: dict[int, Turn] = {}
        self._new: list[Turn] = []
        wanted = list(self._keys.values())
        with store.read(scope) as reader:
            for start in range(0, len(wanted), _CHUNK):
                self._known |= {turn.key: turn for turn in reader.turns(wanted[start : start + _CHUNK])}

    def of(self, file: File) -> Turn | None:
        return self._known.get(self._keys.get(file.place, 0))

    def add(self, file: File, entries: int | None, manifest: int | None = None) -> None:
        """Stamps the file, if it has settled. `entries` is `None` for a file of no known format."""
        # A database takes new rows into a log beside it, and shows no change itself.
        if is_settled(file) and not file.start.startswith(b"SQLite format"):
            self._new.append(Turn(self._session(file), 0, self._keys[file.place], entries, manifest))

    def was_imported(self, file: File) -> bool:
        """Returns whether a file at that path was, however it has changed since."""
        with self._store.read(self._scope) as reader:
            return reader.session_length(self._session(file)) > 0

    def _session(self, file: File) -> int:
        return self._store.key("file", ascii(file.place))

    def save(self) -> None:
        if self._new:
            with self._store.write(self._scope) as writer:
                writer.put_turns(self._new)


def identity(file: File) -> str:
    """Returns what changes whenever the file does.

    The change time shows an edit whose modification time was put back.
    """
    stat = file.stat
    return f"{file.place!a} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}" if stat else ""


def is_settled(file: File) -> bool:
    """Returns whether any write after the file was first opened is sure to change its identity."""
    if not file.stat:
        return False
    times = (file.stat.st_mtime_ns, file.stat.st_ctime_ns)
    tick = _FINE_TICK if all(moment % (_SECOND // 100) for moment in times) else _COARSE_TICK
    return all(abs((file.opened_at or time.time_ns()) - moment) > tick for moment in times)


@cache
def _release() -> str:
    """Returns Engrain's version. A later release may know a format that this one passed over."""
    return version("engrain")


def changes(path: str, *, interval: float, store: str = "") -> Iterator[None]:
    """Yields at once, and again after each change. The store's own files do not count."""
    place = Path(path).expanduser()
    if path == "-" or not (place.is_dir() or place.is_file()):
        raise InvalidInput("Only a file or folder can be watched. Give its path.")
    last: list[str] | None = None
    while True:
        started = time.monotonic()
        try:
            with located(path, store=store) as files:
                # Reading another program's database touches its "-shm" file.
                files = [file for file in files if not file.name.endswith("-shm")]
                now = [f"{identity(file)} {is_settled(file)}" for file in files]
        except InvalidInput:
            now = last or []  # An editor may be replacing the file, or a disk may be away: nothing is retired for that.
        spent = time.monotonic() - started
        if now != last:
            last = now
            yield
        time.sleep(max(interval, _REST * spent))
