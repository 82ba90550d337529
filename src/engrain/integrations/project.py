"""The scope of a coding agent's project, and the others that it reads."""

import os
from typing import NamedTuple

from engrain.api.memory import Memory
from engrain.core.projects import Projects


class Project(NamedTuple):
    memory: Memory
    """Its own scope, which alone it writes."""
    also: list[str]
    """The scopes that it reads too: those of its superprojects, and then the user's."""


def open_project(memory: Memory, base: str, folder: str) -> Project:
    """Returns the folder's project below the scope `base`. Of the transcripts in `base`, it reads only its own."""
    own, *outer = (f"{base}/{name}" for name in Projects().enter(folder))
    return Project(memory.scoped(own), [*outer, base])


def project_scope(base: str, folder: str | None = None) -> str:
    """Returns the scope of the project that a host has started in, such as "default/api-1f0c33b2a7"."""
    return f"{base}/{Projects().name_of(os.environ.get('CLAUDE_PROJECT_DIR') or folder or '.')}"
