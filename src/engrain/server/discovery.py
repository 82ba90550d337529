"""Lets the user's other programs find a running server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from engrain.locations import data_folder, run_folder, short_hash, store_identity


@dataclass(frozen=True, kw_only=True, slots=True)
class Running:
    url: str
    pid: int
    store: str
    """A file's real path, or a hash of a database's address, which may hold a password."""
    token: str = field(repr=False)
    """A key to every scope, until this server stops."""


def find(db: str) -> Running | None:
    """Returns a server that this user runs on that store. It may have died since, so be ready to do without it."""
    for path in sorted(_folder().glob(f"{_stem(db)}-*.json")):
        try:
            running = Running(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
        if _is_alive(running.pid):
            return running
        path.unlink(missing_ok=True)
    return None


@contextmanager
def announced(db: str, url: str, token: str) -> Iterator[None]:
    """Keeps a file that only this user can read, for as long as the server runs."""
    path = _folder() / f"{_stem(db)}-{os.getpid()}.json"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    try:
        path.write_text(json.dumps(asdict(Running(url=url, pid=os.getpid(), store=store_identity(db), token=token))))
        yield
    finally:
        path.unlink(missing_ok=True)


def _folder() -> Path:
    # Not the runtime folder: programs started from a desktop and from a shell may disagree on where that is.
    return run_folder() or data_folder() / "servers"


def _stem(db: str) -> str:
    return short_hash(store_identity(db))


def _is_alive(pid: int) -> bool:
    if os.name == "nt":
        # There, signal 0 is Ctrl+C.
        return True
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
