"""The scope of the project that a folder belongs to."""

import hashlib
import os
import re
from pathlib import Path


def project_scope(base: str, folder: str | None = None) -> str:
    """Such as "default/api-1f0c33b2a7": the name is for people, and the hash keeps work/api from home/api.

    Claude Code names the folder that it started in, which stays the same when its shell moves about.
    """
    root = _root(Path(os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or folder or ".")))
    name = re.sub(r"[^\w.-]+", "_", root.name)[:60]
    return f"{base}/{name}-{hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:10]}"


def _root(folder: Path) -> Path:
    """Read from git's files, since starting git would cost every prompt a process."""
    for above in (folder, *folder.parents):
        # A repository of dotfiles does not make everything in the home folder one project.
        if above == Path(os.path.realpath(Path.home())):
            break
        if (above / ".git").exists():
            shared = _shared_folder(above / ".git")
            return shared.parent if shared.name == ".git" else shared
    return folder


def _shared_folder(git: Path) -> Path:
    """A worktree's `.git` is a file that names its own folder, where `commondir` names the one that all share."""
    if git.is_file():
        git = git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    if (git / "commondir").is_file():
        git = git / os.fsdecode((git / "commondir").read_bytes()).strip()
    return Path(os.path.realpath(git))
