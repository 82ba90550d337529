"""Finds a host's past transcripts, and imports each into the scope of the project that it began in."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from engrain.api.memory import Memory
from engrain.core.projects import Projects
from engrain.errors import InvalidInput
from engrain.inputs import Progress
from engrain.integrations.connect.hosts import home_of
from engrain.sources.files.open import located, unpacked
from engrain.sources.formats.detect import recognise
from engrain.sources.formats.items import Said

_PATTERNS = {
    "claude-code": ["projects/*/*.jsonl"],
    "codex": ["sessions/**/rollout-*", "archived_sessions/**/rollout-*"],
    "gemini": ["tmp/*/chats/session-*"],
}


class PastSession(NamedTuple):
    path: Path
    folder: str
    """Where it began; empty if it does not say."""


@dataclass(slots=True)
class Imported:
    added: Counter[str] = field(default_factory=Counter)
    """The number of messages, by scope."""
    unreadable: int = 0
    problems: list[str] = field(default_factory=list)


def past_sessions(host: str) -> list[PastSession]:
    """Returns the transcripts in which something was said, oldest first, so that a fork comes after its parent."""
    found = []
    for path in (path for pattern in _PATTERNS.get(host, ()) for path in home_of(host).glob(pattern)):
        with suppress(OSError):  # The host may delete one at any time.
            if path.is_file() and (folder := _folder_of(path)) is not None:
                found.append((path.stat().st_mtime, PastSession(path, folder)))
    return [session for _, session in sorted(found)]


def projects_in(sessions: Sequence[PastSession]) -> int:
    return len(set(map(Projects().name_of, {session.folder for session in sessions if session.folder})))


def import_sessions(memory: Memory, sessions: Sequence[PastSession], progress: Progress | None) -> Imported:
    """Imports them below the memory's scope. What cannot be read is reported, and the rest goes on."""
    imported, projects = Imported(), Projects()
    for done, (path, folder) in enumerate(sessions, 1):
        try:
            if not folder:
                raise InvalidInput(f"{path} cannot be read, or names no project. Try `engrain ingest` on it.")
            scope = f"{memory.scope}/{projects.enter(folder)[0]}"
            report = memory.scoped(scope).ingest(path)
        except InvalidInput as error:
            imported.unreadable += 1
            imported.problems.append(str(error))
        else:
            imported.added[scope] += report.added
            imported.unreadable += report.unreadable
            imported.problems += [problem for problem in report.problems if problem not in imported.problems]
        if progress:
            progress("Importing sessions", done, len(sessions))
    return imported


def _folder_of(path: Path) -> str | None:
    """Returns the folder of the transcript's first message, or `None` if it has no message."""
    try:
        with located(path) as (packed,):
            for file in unpacked(packed):
                items = reading.items() if (reading := recognise(file)) else ()
                if first := next((item for item in items if isinstance(item, Said)), None):
                    folder = str(first.fields.get("metadata", {}).get("cwd", ""))
                    return folder if Path(folder).is_absolute() and "\0" not in folder else ""
                if file.fault:
                    return ""
    except InvalidInput:
        return ""
    return None
