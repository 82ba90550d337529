"""OpenClaw's live sessions. The file also holds credentials: it is never copied, and one table alone is read."""

import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from engrain.sources.files.open import File, zstd
from engrain.sources.formats import pi
from engrain.sources.formats.items import Item, Reading, Unreadable
from engrain.sources.formats.json_stream import MAX_ENTRY
from engrain.text.loose_json import mapping

_EVENTS = "SELECT session_id, seq, event_json, event_zstd, created_at FROM transcript_events ORDER BY session_id, seq"


def recognise(file: File) -> Reading | None:
    if file.path is None or not file.start.startswith(b"SQLite format 3\0"):
        return None
    try:
        with closing(_connect(file.path)) as database:
            database.execute(f"{_EVENTS} LIMIT 0")
    except sqlite3.Error as error:
        if "no such table" in str(error):
            return None
    return Reading(pi.NAME, partial(_read, file.path))


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def _read(path: Path) -> Iterator[Item]:
    header: dict[str, Any] = {}
    try:
        with closing(_connect(path)) as database:
            for session, seq, text, packed, created in database.execute(_EVENTS):
                place = f"session {session}, event {seq}"
                try:
                    event = mapping(json.loads(text or _unpacked(packed)))
                except (ValueError, TypeError, EOFError, RecursionError, zstd.ZstdError) as error:
                    yield Unreadable(place, f"It is not a readable event ({error}).")
                    continue
                if event.get("type") == "session" or header.get("id") != session:
                    header = {"id": session, "cwd": event.get("cwd")}
                yield from pi.items_of({"timestamp": created} | event, header, place)
    except sqlite3.Error as error:
        yield Unreadable("table transcript_events", f"It cannot be read ({error}). Stop OpenClaw and try again.")


def _unpacked(packed: bytes) -> bytes:
    with zstd.open(io.BytesIO(packed)) as stream:
        data = stream.read(MAX_ENTRY + 1)
    if len(data) > MAX_ENTRY:
        raise ValueError(f"it expands past the limit of {MAX_ENTRY:,} bytes")
    return data
