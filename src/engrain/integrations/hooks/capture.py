"""Follows a host's transcript from one stop to the next.

The transcript may lag behind the stop, which then has only the reply's text. Such a reply is stored at once, and
its lines are noted so that they are passed over when the transcript catches up.
"""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from engrain import inputs
from engrain.drafts import write_atomically
from engrain.errors import InvalidInput
from engrain.integrations.files import state_file
from engrain.integrations.hooks import health
from engrain.integrations.hooks.hosts import Event
from engrain.integrations.hooks.notes import notes_folder, session_name
from engrain.locations import short_hash
from engrain.sources.formats import claude_code, codex, gemini
from engrain.sources.formats.items import Item, Said, Used, origin
from engrain.sources.formats.json_stream import Entry
from engrain.sources.sessions import CAPTURED
from engrain.text.loose_json import mapping

Message = dict[str, Any]
Store = Callable[[str, list[Message]], object]
"""Takes a host's name and its messages."""


def _claude_code_items(_: dict[str, Any], line: dict[str, Any]) -> Iterator[Item]:
    return claude_code.read(lambda: iter([Entry(0, line)]))


FORMATS: Mapping[str, tuple[str, Callable[[dict[str, Any], dict[str, Any]], Iterator[Item]]]] = {
    "claude-code": (claude_code.NAME, _claude_code_items),
    "codex": (codex.NAME, codex.items_after),
    "gemini": (gemini.NAME, gemini.items_after),
}
"""For each host, its format's name, and what reads one line given the transcript's first."""

_BATCH_MESSAGES = 200
_BATCH_BYTES = 2_000_000
_MOST_MARKS = 5_000
_SECONDS_FOR_LOCK = 4


@dataclass(slots=True)
class _Place:
    offset: int = 0
    """How much of the transcript is stored."""
    turn: list[int] = field(default_factory=list)
    """The marks of the assistant's lines there, since the person last spoke."""
    ahead: list[int] = field(default_factory=list)
    """Those of the lines that were stored before the transcript had them."""


class Capture:
    """One transcript. Its note says how far it is stored, and lets a later session finish it."""

    def __init__(self, notes: Path, host: str, session: str, transcript: str, folder: str) -> None:
        self._about = {"host": host, "session": session, "transcript": transcript, "folder": folder}
        self._host, self._session, self._transcript = host, session, Path(transcript)
        self._file = notes / f"{short_hash(f'{session} {transcript}')}.json"
        self._earlier_file: Path | None = None
        self._place = _Place()

    @classmethod
    def of(cls, event: Event, db: str, scope: str) -> Self:
        session = session_name(event)
        capture = cls(notes_folder(db, scope), event.host, session, event.transcript, event.folder)
        # A session may have begun under a release that kept its place there.
        capture._earlier_file = state_file("capture", db, scope, session, event.transcript)
        return capture

    def follow(self, *, pass_over: bool) -> None:
        """Notes the session. With `pass_over`, what its transcript now holds is taken as stored."""
        with self._held():
            if pass_over:
                self._place.offset = _size(self._transcript)
            self._save()

    def run(self, reply: str, store: Store) -> None:
        """Stores what is new in the transcript.

        The place moves on only after `store` returns, so what fails is sent again the next time.
        """
        with self._held():
            batch: list[Message] = []
            start = self._place.offset
            for messages in self._new_lines():
                batch += messages
                if batch and (len(batch) >= _BATCH_MESSAGES or self._place.offset - start > _BATCH_BYTES):
                    store(self._host, batch)
                    self._save()
                    batch, start = [], self._place.offset
            if batch := batch + self._unwritten(reply):
                store(self._host, batch)
            self._save()
        for subagent in self._subagents():
            subagent.run("", store)

    def _subagents(self) -> Iterator["Capture"]:
        """Yields the transcripts of Claude Code's subagents that have grown. Only their tool calls are stored."""
        paths = (self._transcript.parent / self._transcript.stem).glob("subagents/*.jsonl")
        for path in sorted(paths) if self._host == "claude-code" and self._transcript.name else ():
            capture = Capture(self._file.parent, **self._about | {"transcript": str(path)})
            if not capture._file.exists() or capture._file.stat().st_mtime <= path.stat().st_mtime:
                yield capture

    @contextmanager
    def _held(self) -> Iterator[None]:
        """Reads the place, and keeps other hooks from it: a turn's end and the session's may come together."""
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._file.with_suffix(".lock"), timeout=_SECONDS_FOR_LOCK):
            self._place = _Place()
            with suppress(OSError, ValueError, TypeError, KeyError):
                if self._earlier_file and not self._file.exists():
                    self._place = _Place(**json.loads(self._earlier_file.read_bytes()))
                else:
                    self._place = _Place(**json.loads(self._file.read_bytes())["place"])
            yield

    def _new_lines(self) -> Iterator[list[Message]]:
        """Yields the messages of each whole line after the place, and moves the place past it."""
        place, broken, damaged = self._place, 0, 0
        if not (size := _size(self._transcript)):
            return
        with self._transcript.open("rb") as file:
            first = _decoded(file.readline()) or {}
            file.seek(max(place.offset - 1, 0))
            if place.offset and (size < place.offset or file.read(1) not in (b"\n", b"}")):
                # It was rewritten. Ids keep what is already stored from being stored again.
                place.offset = file.seek(0)
            for line in file:
                if (value := _decoded(line)) is None and not line.endswith((b"\n", b"\r")):
                    break
                place.offset += len(line)
                broken += value is None and bool(line.strip())
                damaged += line.decode(errors="replace").encode() != line
                items = FORMATS[self._host][1](first, value or {})
                messages = (self._cleaned(item.fields) for item in items if isinstance(item, Said | Used))
                yield [message for message in messages if self._is_new(message)]
        if broken:
            health.note_failure(self._host, f"{broken:,} of the lines of {self._transcript} are not JSON.")
        elif damaged:
            problem = f"{damaged:,} of the lines of {self._transcript} are not UTF-8, and were stored with \ufffd."
            health.note_failure(self._host, problem)

    def _cleaned(self, fields: Mapping[str, Any]) -> Message:
        """Returns the message without what `retain` would refuse, since that would hold up all that follow."""
        content = _clipped(fields["content"]) if isinstance(fields["content"], str) else fields["content"]
        message = {"role": fields["role"], "content": content, "session": self._session}
        message["metadata"] = inputs.metadata(self._origin() | fields["metadata"])
        for name in ("id", "session"):
            with suppress(InvalidInput):
                message[name] = inputs.name(fields.get(name), name)
        with suppress(InvalidInput):
            message["at"] = inputs.moment(fields.get("at"), "timestamp", UTC).isoformat()
        return message

    def _origin(self) -> dict[str, str]:
        return origin(FORMATS[self._host][0], cwd=self._about["folder"])

    def _is_new(self, message: Message) -> bool:
        place = self._place
        if not isinstance(message["content"], str):
            return True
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
        metadata = inputs.metadata(self._origin())
        return [{"role": "assistant", "content": text, "id": id, "session": self._session, "metadata": metadata}]

    def _save(self) -> None:
        del self._place.turn[:-_MOST_MARKS], self._place.ahead[:-_MOST_MARKS]
        write_atomically(self._file, json.dumps({"about": self._about, "place": asdict(self._place)}).encode())


def unfinished(notes: Path) -> Iterator[Capture]:
    """Yields the project's transcripts that have grown since their last hook, the oldest first."""
    found = []
    for file in notes.glob("*.json"):
        with suppress(OSError, ValueError, TypeError, KeyError):
            note = json.loads(file.read_bytes())
            if _size(transcript := Path(note["about"]["transcript"])) > note["place"]["offset"]:
                found.append((transcript.stat().st_mtime, Capture(notes, **note["about"])))
    return (capture for _, capture in sorted(found, key=lambda pair: pair[0]))


def handed_over(event: Event, session: str) -> list[Message]:
    """Returns the messages that came in the event itself."""
    about = {"session": session, "metadata": inputs.metadata(origin(event.host, cwd=event.folder))}
    texts = (
        {"content": _clipped(each["content"])} if isinstance(each["content"], str) else {} for each in event.messages
    )
    return [{**message, **text, **about} for message, text in zip(event.messages, texts, strict=True)]


def _size(transcript: Path) -> int:
    return transcript.stat().st_size if transcript.is_file() else 0


def _decoded(line: bytes) -> dict[str, Any] | None:
    """Returns a line's fields, or `None` if it is not JSON. Every host writes its transcripts in UTF-8."""
    try:
        return mapping(json.loads(line.decode("utf-8-sig", "replace"), strict=False))
    except (ValueError, RecursionError):
        return None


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
