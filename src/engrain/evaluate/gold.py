"""Reads gold sets: histories of messages, with questions and the ids of the messages that answer them."""

import gzip
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from engrain import inputs
from engrain.decoding import DETECTED_BYTES, detect
from engrain.errors import InvalidInput
from engrain.write.messages.parse import Message, read_message

_SHAPE = '{"name": …, "messages": […], "questions": […]}'
_COMPRESSIONS: dict[bytes, Any] = {b"\xfd7zXZ": lzma.open, b"\x1f\x8b": gzip.open}
_BETWEEN = re.compile(r"[\s,]*")


@dataclass(frozen=True, kw_only=True, slots=True)
class Question:
    query: str
    evidence: frozenset[str]
    category: str
    at: datetime | None = None
    """The `now` of the query."""


@dataclass(frozen=True, kw_only=True, slots=True)
class History:
    name: str
    given: tuple[Any, ...]
    """The messages as the file has them."""
    messages: tuple[Message, ...]
    """Those with something to keep."""
    questions: tuple[Question, ...]
    """Those with usable evidence."""
    problems: tuple[str, ...] = ()


def read_gold(path: str | os.PathLike[str], zone: tzinfo = UTC) -> Iterator[History]:
    """Yields the histories of a JSON or JSON Lines file, which may be compressed with xz or gzip."""
    try:
        with _opened(Path(path)) as file:
            for line, entry in _entries(file):
                try:
                    yield _history(entry, f"{path}:{line}", zone)
                except InvalidInput as error:
                    raise InvalidInput(f"{path}:{line}: {error}") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{path}:{error.lineno}: Not JSON ({error.msg}). A history is {_SHAPE}.") from None
    except UnicodeError:
        raise InvalidInput(f"{path} is not text in a known encoding. Give JSON, saved as UTF-8.") from None
    except (OSError, EOFError, RecursionError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidInput(f"Cannot read {path}: {reason}. Check the path, and that the file is whole.") from error


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    with path.open("rb") as raw:
        unpack = next((unpack for magic, unpack in _COMPRESSIONS.items() if raw.peek().startswith(magic)), nullcontext)
        # The buffer lets the start be read twice, from a pipe too.
        with unpack(raw) as unpacked, io.BufferedReader(unpacked, DETECTED_BYTES) as file:
            encoding, sure = detect([start := file.peek()])
            if not encoding or (start and not sure):
                raise UnicodeError
            yield io.TextIOWrapper(file, encoding)


def _entries(file: TextIO) -> Iterator[tuple[int, object]]:
    """Yields each history with the line that it starts on. JSON Lines are read only as far as they are wanted."""
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    for number, first in lines:
        if not _is_whole_object(first):
            yield from _document_entries("\n" * (number - 1) + first + file.read())
            return
        for position, line in chain([(number, first)], lines):
            try:
                yield position, json.loads(line.rstrip())
            except json.JSONDecodeError as error:
                error.lineno = position
                raise


def _is_whole_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except json.JSONDecodeError:
        return False


def _document_entries(text: str) -> Iterator[tuple[int, object]]:
    """Yields the entries of a list, or objects that follow one another."""
    decoder = json.JSONDecoder()
    text = text.rstrip()
    position, end = 0, len(text)
    if text.lstrip().startswith("["):
        json.loads(text)
        position, end = text.index("[") + 1, end - 1
    line, counted = 1, 0
    while (gap := _BETWEEN.match(text, position)) and (start := gap.end()) < end:
        line, counted = line + text.count("\n", counted, start), start
        entry, position = decoder.raw_decode(text, start)
        yield line, entry


def _history(entry: object, place: str, zone: tzinfo) -> History:
    if not isinstance(entry, Mapping) or not all(isinstance(entry.get(key), list) for key in ("messages", "questions")):
        raise InvalidInput(f"A history must be {_SHAPE}.")
    messages, questions = [], []
    try:
        for number, given in enumerate(entry["messages"], 1):
            part = f"Message {number}"
            if message := read_message(given, None, zone):
                messages.append(message)
        for number, given in enumerate(entry["questions"], 1):
            part = f"Question {number}"
            questions.append(_question(given, zone))
    except InvalidInput as error:
        raise InvalidInput(f"{part}: {error}") from None
    ids = {message.ref for message in messages if message.ref}
    return History(
        name=inputs.label(entry.get("name"), '"name"') or place,
        given=tuple(entry["messages"]),
        messages=tuple(messages),
        questions=tuple(replace(asked, evidence=known) for asked in questions if (known := asked.evidence & ids)),
        problems=tuple(
            f"{place}: Question {number}: {problem}"
            for number, question in enumerate(questions, 1)
            if (problem := _evidence_problem(question, ids))
        ),
    )


def _question(given: object, zone: tzinfo) -> Question:
    if not isinstance(given, Mapping) or "query" not in given or "evidence" not in given:
        raise InvalidInput('It must be {"query": …, "evidence": [message ids]}.')
    evidence = (inputs.label(ref, 'An id in "evidence"') for ref in inputs.several(given["evidence"]))
    return Question(
        query=inputs.statement(given["query"], '"query"'),
        evidence=frozenset(ref or "" for ref in evidence),
        category=inputs.label(given.get("category"), '"category"') or "uncategorised",
        at=inputs.moment(given["at"], '"at"', zone) if given.get("at") else None,
    )


def _evidence_problem(question: Question, ids: Collection[str]) -> str | None:
    unknown = sorted(question.evidence.difference(ids))
    if not question.evidence:
        return "It has no evidence, and was left out."
    if not unknown:
        return None
    outcome = "The question was left out" if len(unknown) == len(question.evidence) else "Its other evidence was used"
    return f"No message has the id {', '.join(map(repr, unknown))}. {outcome}."
