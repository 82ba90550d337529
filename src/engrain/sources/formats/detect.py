"""Tells a file's format by its content. A new format is one module, and one entry in a table here."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Protocol

from engrain.sources.files.open import File
from engrain.sources.formats import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    gemini,
    mcp_memory,
    mem0,
    messages_csv,
    messages_json,
    messages_text,
    openclaw_database,
    pi,
    slack,
    telegram,
    telegram_html,
    whatsapp,
)
from engrain.sources.formats.items import Item, Reading, Unreadable, sequence
from engrain.sources.formats.json_stream import Entries, entries
from engrain.sources.notes.read import MARKDOWN, has_role
from engrain.text.loose_json import mapping

_SAMPLE_ENTRIES = 200
_JSON_START = re.compile(r'^[^\S\n]*+(\{\s*(["\'}]|//|\w+:)|\[\s*([\[\]{]|//))', re.MULTILINE)
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.|$)", re.IGNORECASE)
_ALTERED_EXPORT = "It is an export of Engrain that was reformatted. It must be JSON Lines, with its header on line 1."


class JsonFormat(Protocol):
    NAME: str

    def recognises(self, value: dict[str, Any]) -> bool:
        """Whether one entry shows that the file is of this format."""

    def read(self, entries: Callable[[], Entries]) -> Iterator[Item]: ...


_JSON_FORMATS: tuple[JsonFormat, ...] = (chatgpt, claude_ai, claude_code, codex, pi, mem0, mcp_memory, telegram)


def recognise(file: File) -> Reading | None:
    """Returns the reading of a file of entries, or `None`.

    Markdown is a note, which is none, unless it is plainly a transcript.
    """
    if file.cited_as and has_role(file):
        return None
    if file.cited_as and file.name.lower().endswith(MARKDOWN):
        return (file.head.startswith(("{", "[")) and _clean_json(file)) or messages_text.recognise_transcript(file)
    return next(filter(None, (attempt(file) for attempt in _ATTEMPTS)), None)


def _clean_json(file: File) -> Reading | None:
    return _json(file) if _JSON_START.match(file.head) else None


def _json_after_other_text(file: File) -> Reading | None:
    """Tried last, as chats and notes quote JSON too."""
    expected = file.chosen or _JSON_NAME.search(file.name)
    return _json(file) if expected and _JSON_START.search(file.head[:4096], 1) else None


def _json(file: File) -> Reading | None:
    def stream() -> Entries:
        return entries(file.text())

    is_message = messages_json.recognises if file.chosen else messages_json.surely_recognises
    messages, faults, values = 0, [], 0
    for entry in islice(stream(), _SAMPLE_ENTRIES):
        if isinstance(entry, Unreadable):
            faults.append(entry)
            continue
        values += 1
        value = mapping(next(iter(sequence(entry.value)), entry.value))
        if type(value.get("engrain")) is int and (file.chosen or _JSON_NAME.search(file.name)):
            # As plain messages, its facts and what was forgotten would be stored as newly said.
            return Reading("JSON", partial(iter, [Unreadable(entry.place, _ALTERED_EXPORT)]))
        if slack.recognises(value):
            return slack.reading(file, stream)
        if gemini.recognises(entry.around or value):
            return gemini.reading(file.path, stream)
        if known := next((one for one in _JSON_FORMATS if one.recognises(value)), None):
            return Reading(known.NAME, partial(known.read, stream))
        if (messages := messages + is_message(value)) == 10:
            break
    if messages:
        return Reading(messages_json.NAME, partial(messages_json.read, stream))
    if faults and not values and _JSON_START.match(file.head) and (file.chosen or _JSON_NAME.search(file.name)):
        return Reading("JSON", lambda: iter(faults[:1]))
    return None


_ATTEMPTS: tuple[Callable[[File], Reading | None], ...] = (
    openclaw_database.recognise,
    telegram.recognise_account,
    telegram_html.recognise,
    whatsapp.recognise,
    _clean_json,
    messages_csv.recognise,
    messages_text.recognise,
    _json_after_other_text,
)
