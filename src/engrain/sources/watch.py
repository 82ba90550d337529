"""Tells when the files behind a path have changed. It polls, which works on every file system."""

import time
from collections.abc import Iterator
from pathlib import Path

from engrain.errors import InvalidInput
from engrain.sources.files import located
from engrain.sources.stamps import identity, is_settled

_REST = 10
"""Times as long as a look took, so that a large folder does not keep a core busy."""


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
