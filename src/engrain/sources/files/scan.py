"""Decides what became of the stored files that a scan of their folder did not find."""

import os
from collections.abc import Collection
from pathlib import Path, PurePath

from engrain import inputs
from engrain.sources.files.walk import Selection


class FolderScan:
    """One scan of a folder. Tell it what could not be read and what has moved, then ask what is gone."""

    def __init__(self, folder: Path, selection: Selection) -> None:
        self.folder, self._selection = folder, selection
        self._unread: set[str] = set()
        self.moves: list[tuple[str, str]] = []
        """Each path that has vanished, with a new one under the folder that has the same content."""

    def mark_unread(self, path: str) -> None:
        """Records a file or folder that was not read, so that nothing in it is taken for deleted."""
        self._unread.add(inputs.storable(path))

    def is_gone(self, path: str) -> bool:
        """Returns whether a stored file that the scan did not find was deleted, or is now ignored."""
        if not PurePath(path).is_relative_to(self.folder) or self._is_unread(path):
            return False
        # A hidden file was imported by name, and no scan looks for it.
        return not self._selection.hides(PurePath(path).relative_to(self.folder).parts) or is_missing(path)

    def relocated(self, stored: Collection[str]) -> dict[str, str]:
        """Returns the new path of each stored file whose folder has moved here. There may be no file at that path.

        One moved file may be a common template, so half of the old folder's names must be in the new one too.
        """
        roots = {_roots(self.folder, Path(old), Path(new)) for old, new in self.moves}
        found: dict[str, str] = {}
        for old, new in sorted(filter(None, roots)):
            within = [path for path in stored if path.startswith(f"{old}{os.sep}")]
            paths = {path: str(new / Path(path).relative_to(old)) for path in within}
            if 2 * sum(map(os.path.lexists, paths.values())) >= len(paths):
                found = paths | found
        return {old: new for old, new in found.items() if not self._is_unread(new)}

    def _is_unread(self, path: str) -> bool:
        return not self._unread.isdisjoint([path, *map(str, PurePath(path).parents)])


def is_missing(path: str) -> bool:
    """Returns whether there is certainly no such file. One that merely cannot be reached is not missing."""
    try:
        # The stored path of a file whose name is not Unicode does not lead back to it.
        return bool(path) and "\ufffd" not in path and not Path(path).lstat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False


def _roots(folder: Path, old: Path, new: Path) -> tuple[Path, Path] | None:
    """Returns the highest vanished folder below which the two paths agree, and its counterpart."""
    roots = None
    while old.name == new.name and new.parent.is_relative_to(folder) and is_missing(str(old.parent)):
        roots = old, new = old.parent, new.parent
    return roots
