"""Finds and reads the files of a folder. A file that cannot be read raises `InvalidInput`, without its name."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from engrain import inputs
from engrain.decoding import text_of
from engrain.errors import InvalidInput
from engrain.sources.files.walk import Selection, walk
from engrain.store.open_files import IN_USE, OpenFiles

MAX_BYTES = 50 * 2**20


def listed(folder: Path, selection: Selection) -> tuple[list[Path], list[tuple[Path, str]]]:
    """Returns the folder's files, and each place that cannot be read with the reason.

    A folder's own files come before those of its subfolders, so they get the plain names of pages.
    """
    found, problems = [], []
    for path, status in walk(str(folder), selection):
        if isinstance(status, OSError):
            problems.append((Path(path), _unreadable(status)))
        else:
            found.append(Path(path))
    return sorted(found, key=lambda path: (path.parent.parts, path.name)), problems


def name_of(path: Path, folder: Path) -> str:
    return inputs.storable(path.relative_to(folder).as_posix())


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInput("It is not an ordinary file.")
        if status in OpenFiles():
            raise InvalidInput(IN_USE)
        check_size(status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(_unreadable(error)) from error


def _unreadable(error: OSError) -> str:
    return f"It cannot be read ({error.strerror})."


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(f"It has {size:,} bytes; the limit is {MAX_BYTES // 2**20} MB. Split it.")


def as_text(data: bytes, guessed: Callable[[str], object] = str) -> str:
    """Returns the file's text, without the padding that some programs leave."""
    return inputs.storable(text_of(data, guessed).replace("\0", "").rstrip("\x1a"))


def absolute(path: object) -> Path:
    given = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(given, str) or not given or "\0" in given:
        raise InvalidInput(f"A path must be text or a Path, not {path!r}.")
    try:
        return Path(given).expanduser().resolve()
    except (OSError, RuntimeError) as error:
        raise InvalidInput(f"The path {given!r} cannot be followed ({error}). Check it.") from error
