"""Knows the files of the SQLite stores that this process has open, so that nothing else here opens one.

Closing any handle on a file drops all the locks that a process holds on it. Another process would then remove the log
from under this one, and writes would be lost. See https://sqlite.org/howtocorrupt.html, section 2.2.
"""

import os
from contextlib import suppress

from engrain.store.sqlite_forks import gate

IN_USE = "It belongs to a store that this process has open. To move records between stores, use export and ingest."


class OpenFiles:
    """Those that are open when it is made. It knows them under any name, through links too."""

    def __init__(self) -> None:
        self._known: list[os.stat_result] = []
        for path in (location + ending for location in gate.locations() for ending in ("", "-wal", "-shm")):
            with suppress(OSError):
                self._known.append(os.stat(path))  # noqa: PTH116

    def __contains__(self, status: os.stat_result) -> bool:
        return any(os.path.samestat(status, known) for known in self._known)
