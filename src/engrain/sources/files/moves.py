"""Tells that a whole folder was moved, from the files of it that turn up in another."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path


def relocated(folder: Path, alike: Iterable[tuple[str, str]], stored: Collection[str]) -> dict[str, str]:
    """For each stored path in a folder that moved, its path now, where there may no longer be a file.

    `alike` pairs a path that has vanished with a new one under `folder` that has the same content. One such file
    may be a common template, so half of the old folder's names must be there too.
    """
    moves = {_roots(folder, Path(old), Path(new)) for old, new in alike}
    found: dict[str, str] = {}
    for old, new in sorted(filter(None, moves)):
        paths = {path: str(new / Path(path).relative_to(old)) for path in stored if path.startswith(f"{old}{os.sep}")}
        if 2 * sum(map(os.path.lexists, paths.values())) >= len(paths):
            found = paths | found
    return found


def is_missing(path: str) -> bool:
    """A file that merely cannot be reached is not missing."""
    try:
        # The stored path of a file whose name is not Unicode does not lead back to it.
        return bool(path) and "\ufffd" not in path and not Path(path).lstat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False


def _roots(folder: Path, old: Path, new: Path) -> tuple[Path, Path] | None:
    """The highest vanished folder below which the two paths agree, and its counterpart."""
    roots = None
    while old.name == new.name and new.parent.is_relative_to(folder) and is_missing(str(old.parent)):
        roots = old, new = old.parent, new.parent
    return roots
