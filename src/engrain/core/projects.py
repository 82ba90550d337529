"""Which project a folder belongs to.

A project is named after the path at which it was first seen. A register of repositories keeps that name through a
move, so nothing is written into them. Git's files are read directly, since starting git would cost a process.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from engrain.drafts import write_atomically
from engrain.locations import state_folder

_LONGEST_LINE = 4096
_SECONDS_FOR_LOCK = 2


class _Entry(NamedTuple):
    name: str
    marks: list[str]
    """What the repository is known by elsewhere. Empty for a path that it has left."""


class Projects:
    """The register, as it was when this was made."""

    def __init__(self) -> None:
        self._file = state_folder() / "projects.json"
        self._entries = self._load()

    def name_of(self, folder: str) -> str:
        """Returns a name like "api-1f0c33b2a7". The hash keeps work/api from home/api."""
        root, git = next(self._repositories(folder))
        return self._name(root, _marks(git))

    def names_of(self, folders: Iterable[str]) -> list[str]:
        """Returns the project of each folder that a transcript names."""
        # A path that is relative, or another system's, would be taken for one below this process's folder.
        return [
            self.name_of(folder) if Path(folder).is_absolute() else _path_name(Path(folder), 0) for folder in folders
        ]

    def names_around(self, folder: str) -> list[str]:
        """Returns the name of the folder's project, and for a submodule those of the projects around it."""
        return [self._name(root, _marks(git)) for root, git in self._repositories(folder)]

    def enter(self, folder: str) -> list[str]:
        """Returns the same as `names_around`, and notes each project in the register, to know it after a move."""
        names = []
        for root, git in self._repositories(folder):
            marks = _marks(git)
            names.append(name := self._name(root, marks))
            if marks and self._entries.get(str(root)) != (name, marks):
                # Without the register a project still has its name, until it moves.
                with suppress(OSError):
                    self._note(root, _Entry(name, marks))
        return names

    def _repositories(self, folder: str) -> Iterator[tuple[Path, Path | None]]:
        """Yields the path that names the folder's project, with its git folder, and then those of superprojects."""
        place = Path(os.path.realpath(folder))
        if not (top := self._top(place)):
            yield place, None
        while top:
            git = _shared_folder(top / ".git")
            yield git.parent if git.name == ".git" else git, git
            outer = self._top(top.parent) if top.parent != top else None
            top = outer if outer and _is_submodule(top, outer) else None

    def _top(self, folder: Path) -> Path | None:
        """Returns the nearest folder that is a working tree, or was one that has gone."""
        home = Path(os.path.realpath(Path.home()))
        for above in (folder, *folder.parents):
            # A repository of dotfiles does not make everything in the home folder one project.
            if above == home:
                break
            if os.path.lexists(above / ".git") or (str(above) in self._entries and not os.path.lexists(above)):
                return above
        return None

    def _name(self, root: Path, marks: list[str]) -> str:
        known = self._entries.get(str(root))
        if known and (known.marks or not os.path.lexists(root)):
            return known.name
        for path, entry in self._entries.items():
            if set(entry.marks) & set(marks) and _has_left(Path(path), entry):
                return entry.name
        # A repository that has moved away has taken the path's first name with it.
        taken = {entry.name for entry in self._entries.values()}
        return next(name for number in count() if (name := _path_name(root, number)) not in taken)

    def _note(self, root: Path, entry: _Entry) -> None:
        from filelock import FileLock

        with FileLock(self._file.with_suffix(".lock"), timeout=_SECONDS_FOR_LOCK):
            entries = self._load()
            entries |= {path: _Entry(old.name, []) for path, old in entries.items() if old.name == entry.name}
            self._entries = entries | {str(root): entry}
            write_atomically(self._file, json.dumps(self._entries).encode())

    def _load(self) -> dict[str, _Entry]:
        try:
            return {path: _Entry(*entry) for path, entry in json.loads(self._file.read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}


def _path_name(root: Path, number: int) -> str:
    digest = hashlib.sha256(os.fsencode(os.path.normcase(root)) + b"\0" * number).hexdigest()
    label = re.sub(r"[^\w.-]+", "_", root.name)[:60]
    return f"{label}-{digest[:10]}"


def _shared_folder(git: Path) -> Path:
    """Returns the git folder that a repository's worktrees share.

    A worktree's `.git` is a file that names its own folder, where `commondir` names the one that all share.
    """
    if link := _first_line(git):
        git = git.parent / link.removeprefix("gitdir:").strip()
    return Path(os.path.realpath(git / _first_line(git / "commondir")))


def _is_submodule(top: Path, outer: Path) -> bool:
    try:
        lines = (outer / ".gitmodules").read_text("utf-8", "replace").splitlines()
    except OSError:
        return False
    pairs = (line.partition("=") for line in lines)
    paths = {value.strip().strip('"') for key, _, value in pairs if key.strip() == "path"}
    return top.relative_to(outer).as_posix() in paths


def _marks(git: Path | None) -> list[str]:
    """Returns what a move keeps and a clone does not: when the repository was made, and its first logged change."""
    marks = []
    if git and (first := _first_line(git / "logs" / "HEAD")):
        marks.append(hashlib.sha256(os.fsencode(first)).hexdigest()[:16])
    for name in ("description", "HEAD", "") if git else ():
        with suppress(OSError):
            return [*marks, str(Path(git or "", name).stat().st_mtime_ns)]
    return marks


def _has_left(root: Path, entry: _Entry) -> bool:
    """Whether the repository is no longer at that path. If it is, the other is a copy and a project of its own."""
    return not set(entry.marks) & {*_marks(root / ".git"), *_marks(root)}


def _first_line(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return os.fsdecode(stream.readline(_LONGEST_LINE)).strip().replace("\0", "")
    except OSError:
        return ""
