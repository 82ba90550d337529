"""Atomic writes: a file is drafted in a hidden folder beside its place, and moved there once it is whole.

A killed process leaves its draft behind, with text that may be erased later. So each draft folder has a lock, which
the system releases when its holder dies, and `sweep` removes those that nobody holds.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".engrain-draft-"
_NAME = re.compile(re.escape(_PREFIX) + "[0-9a-f]{16}")


@contextmanager
def draft_folder(parent: Path, *, store: str = "") -> Iterator[Path]:
    """Yields a private temporary folder in `parent`, after removing any abandoned ones there.

    Give the location of the `store` whose text it will hold, so that `sweep_for` can find it too.
    """
    sweep(parent)
    folder = parent / f"{_PREFIX}{os.urandom(8).hex()}"
    try:
        with _owning(folder):
            folder.mkdir(0o700)
            if os.path.isfile(store):  # noqa: PTH113 - Path raises on a long address
                # A store on a read-only or full disk must still be exported.
                with suppress(OSError), _register(store).open("a", encoding="ascii") as register:
                    print(json.dumps(str(parent)), file=register)
            yield folder
    finally:
        sweep_for(store)


@contextmanager
def replacing(target: Path, folder: Path, *, keep_mode: bool = False) -> Iterator[Path]:
    """Yields a path in the draft `folder`. If the block succeeds, the file written there replaces `target`."""
    draft = folder / os.urandom(8).hex()
    yield draft
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if keep_mode and target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces a file's content. Its permissions stay, as does a link to it; a new file is for its owner alone."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(path.parent) as folder, replacing(path, folder, keep_mode=True) as draft:
        draft.touch(0o600)
        draft.write_bytes(data)


def sweep(parent: Path) -> bool:
    """Removes the abandoned draft folders in `parent`, and returns whether none is left. Raises if it is no folder."""
    try:
        folders = [path for path in parent.iterdir() if _NAME.fullmatch(path.name)]
    except PermissionError:
        return False
    for folder in folders:
        # It is in use, or belongs to another user.
        with suppress(OSError), _owning(folder):
            pass
    return not any(map(os.path.lexists, folders))


def sweep_for(store: str) -> None:
    """Removes the abandoned drafts of a SQLite store's backups and exports, wherever they are."""
    if not store:
        return
    # With no register there is nothing to do. After any other failure, it stays for a later try.
    with suppress(OSError):
        register, finished = _register(store), True
        for line in set(register.read_bytes().splitlines()):
            with suppress(ValueError, FileNotFoundError, NotADirectoryError):
                finished &= sweep(Path(json.loads(line)))
        if finished:
            register.unlink()


def _register(store: str) -> Path:
    """Returns the file beside a store that lists the folders where it has drafts."""
    return Path(f"{store}-drafts")


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Holds the folder's lock, and removes both afterwards. Raises `TimeoutError` if another holds it."""
    from filelock import FileLock  # Slow to import, and most commands write no file.

    lock = folder.with_name(f"{folder.name}.lock")
    with FileLock(lock, timeout=0, thread_local=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # Windows will not remove an open file; there filelock does it.
                lock.unlink()
