"""What is noted of a session between its hooks: ids, checksums and offsets, but never its words."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engrain import inputs
from engrain.integrations.hooks.hosts import Event
from engrain.locations import short_hash, state_folder, store_identity

_KEPT_SECONDS = 90 * 24 * 3600
_COMPACTED = "compacted "


def session_name(event: Event) -> str:
    """Returns the name under which the event's session is stored."""
    return inputs.storable(event.session)[: inputs.MAX_NAME].strip() or event.host


def notes_folder(db: str, scope: str) -> Path:
    """Returns the folder with the notes of one project's sessions."""
    return state_folder() / "sessions" / short_hash(f"{store_identity(db)}\n{scope}")


def drop_old_notes() -> None:
    """Removes the notes of sessions that have long been silent. If one resumes, ids keep it from being stored again."""
    folder = state_folder()
    for file in (*folder.glob("sessions/*/*"), *folder.glob("capture-*.json")):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


class Given:
    """What a session's model has: the ids of records, and marks for the files that it was told about.

    The file is only appended to, so hooks that run at once need no lock.
    """

    def __init__(self, folder: Path, session: str, subagent: str = "") -> None:
        self._file = folder / f"{short_hash(f'{session} {subagent}')}.given"

    def read(self) -> tuple[list[str], float]:
        """Returns the marks, and the time before which the model has none of the session."""
        try:
            marks = self._file.read_text("utf-8", "replace").splitlines()
        except OSError:
            return [], 0.0
        with suppress(ValueError):
            if marks and marks[0].startswith(_COMPACTED):
                return marks[1:], float(marks[0].removeprefix(_COMPACTED))
        return marks, 0.0

    def add(self, marks: Iterable[str]) -> None:
        if text := "".join(f"{mark}\n" for mark in marks):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._file.open("ab", buffering=0) as file:
                file.write(text.encode())

    def reset(self) -> None:
        """Notes that the model has just lost all that it had."""
        self._file.unlink(missing_ok=True)
        self.add([f"{_COMPACTED}{time.time()}"])
