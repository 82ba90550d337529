"""Paths as transcripts spell them. They may be another system's, so the file system is never asked."""

import posixpath
import re

_ROOTED = re.compile(r"[/~]|[A-Za-z]:/")


def is_rooted(path: str) -> bool:
    return bool(_ROOTED.match(path))


def located(path: str, folder: str) -> str:
    """Returns the path with forward slashes and without detours, joined to the folder unless it has a root."""
    path = path.replace("\\", "/").removeprefix("file://")
    joined = path if is_rooted(path) else posixpath.join(folder, path)
    return posixpath.normpath(joined) if joined else ""


def beneath(path: str, folder: str) -> str:
    """Returns the path from the folder if it lies within it, and otherwise as it is."""
    if folder and path == folder:
        return "."
    return path.removeprefix(f"{folder.rstrip('/')}/") if folder else path
