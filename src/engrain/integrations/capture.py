"""Follows a Claude Code transcript from one stop to the next.

The transcript may lag behind the stop, which then has only the reply's text. Such a reply is stored at once, and
its lines are noted so that they are passed over when the transcript catches up.
"""

import json
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC
from pathlib import Path
from typing import Any

from engrain import inputs
from engrain.drafts import write_atomically
from engrain.errors import InvalidInput
from engrain.integrations.files import state_file, state_folder
from engrain.sources.formats import claude_code
from engrain.sources.formats.items import Said, origin
from engrain.sources.formats.json_stream import Entry
from engrain.sources.sessions import CAPTURED

Message = dict[str, Any]

_BATCH_MESSAGES = 200
_BATCH_CHARACTERS = 500_000
_MOST_MARKS = 5_000
_KEPT_SECONDS = 90 * 24 * 3600


@dataclass(slots=True)
class _Place:
    offset: int = 0
    """How much of the transcript is stored."""
    turn: list[int] = field(default_factory=list)
    """The marks of the assistant's lines there, since the person last spoke."""
    ahead: list[int] = field(default_factory=list)
    """Those of the lines that were stored before the transcript had them."""


class Capture:
    def __init__(self, db: str, scope: str, session: str, transcript: str) -> None:
        self._session, self._transcript = session, Path(transcript).expanduser()
        self._file = state_file("capture", db, scope, session, transcript)
        try:
            self._place = _Place(**json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._place = _Place()

    def pass_over(self) -> None:
        """Takes what the transcript now holds as stored."""
        self._place.offset = self._size()
        self._save()

    def run(self, reply: str, store: Callable[[list[Message]], object]) -> None:
        """The place moves on only after `store` returns, so what fails is sent again at the next stop."""
        batch: list[Message] = []
        for message in self._new_messages():
            batch.append(message)
            if len(batch) == _BATCH_MESSAGES or sum(len(each["content"]) for each in batch) > _BATCH_CHARACTERS:
                store(batch)
                self._save()
                batch = []
        if batch := batch + self._unwritten(reply):
            store(batch)
        self._save()

    def _new_messages(self) -> Iterator[Message]:
        place = self._place
        if not (size := self._size()):
            return
        with self._transcript.open("rb") as file:
            file.seek(max(place.offset - 1, 0))
            if place.offset and (size < place.offset or file.read(1) not in (b"\n", b"}")):
                # It was rewritten. Ids keep what is already stored from being stored again.
                place.offset = file.seek(0)
            for line in file:
                try:
                    event = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
                except (ValueError, RecursionError):
                    if not line.endswith(b"\n"):
                        return
                    event = None
                place.offset += len(line)
                yield from filter(self._is_new, self._messages_in(event))

    def _messages_in(self, event: object) -> Iterator[Message]:
        """Cleaned, since one message that `retain` refuses would hold up all that follow."""
        for said in claude_code.read(lambda: iter([Entry(0, event)])):
            if isinstance(said, Said):
                fields = said.fields
                message = {"role": fields["role"], "content": _clipped(fields["content"]), "session": self._session}
                message["metadata"] = inputs.metadata(fields["metadata"])
                with suppress(InvalidInput):
                    message["id"] = inputs.name(fields["id"], "uuid")
                with suppress(InvalidInput):
                    message["session"] = inputs.name(fields["session"], "sessionId")
                with suppress(InvalidInput):
                    message["at"] = inputs.moment(fields["at"], "timestamp", UTC).isoformat()
                yield message

    def _is_new(self, message: Message) -> bool:
        place = self._place
        if message["role"] != "assistant":
            place.turn = []
            return True
        marks = [mark for mark, _ in _lines(message["content"])]
        place.turn += marks
        if (start := _find(marks, place.ahead)) is None:
            return True
        del place.ahead[: start + len(marks)]
        return False

    def _unwritten(self, reply: str) -> list[Message]:
        """What the transcript does not yet have of the reply, which it may write in several parts."""
        place, reply = self._place, _clipped(reply)
        lines, known = _lines(reply), place.turn + place.ahead
        marks = [mark for mark, _ in lines]
        if _find(marks, known) is not None:
            return []
        written = next((size for size in range(min(len(marks), len(known)), 0, -1) if known[-size:] == marks[:size]), 0)
        place.ahead += marks[written:]
        text = reply[lines[written][1] :]
        id = f"{CAPTURED}{place.offset}-{zlib.crc32(text.encode()):08x}"
        metadata = origin(claude_code.NAME)
        return [{"role": "assistant", "content": text, "id": id, "session": self._session, "metadata": metadata}]

    def _size(self) -> int:
        return self._transcript.stat().st_size if self._transcript.is_file() else 0

    def _save(self) -> None:
        del self._place.turn[:-_MOST_MARKS], self._place.ahead[:-_MOST_MARKS]
        write_atomically(self._file, json.dumps(asdict(self._place)).encode())


def drop_old_places() -> None:
    for file in state_folder().glob("capture-*.json"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def _clipped(text: str) -> str:
    return inputs.storable(text[: inputs.MAX_TEXT]).strip()


def _lines(text: str) -> list[tuple[int, int]]:
    """For each line that is not blank, a short checksum that keeps its words out of the notes, and its start."""
    lines, start = [], 0
    for line in text.split("\n"):
        if words := line.strip():
            lines.append((zlib.crc32(words.encode()), start))
        start += len(line) + 1
    return lines


def _find(part: list[int], whole: list[int]) -> int | None:
    starts = range(len(whole) - len(part) + 1)
    return next((start for start in starts if whole[start : start + len(part)] == part), None)
