"""Writes records out: as JSON Lines with nothing lost, or for reading as Markdown or CSV."""

import csv
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from itertools import chain, groupby
from pathlib import Path
from typing import TextIO

from engrain import inputs
from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.drafts import draft_folder, replacing
from engrain.errors import InvalidInput, StoreError
from engrain.exchange import entries
from engrain.exchange.header import header_for
from engrain.records import Level, Record
from engrain.store.open_files import OpenFiles
from engrain.store.protocol import Row
from engrain.text.spreadsheet import as_spreadsheet_text

_COLUMNS = (
    "scope", "id", "level", "kind", "status", "at", "valid_from", "valid_to", "role", "name", "session", "topic",
    "text", "importance", "confidence", "uses", "sources", "metadata",
)  # fmt: skip
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&!$%=^]|^[-+:]|(?<=\d)[.)](?= )")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_BREAKS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


class Format(StrEnum):
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    CSV = "csv"


def export(runtime: Runtime, scope: str | None, path: str | os.PathLike[str], format: str | None) -> int:
    """Exports the scope, or with `None` all of them. Returns how many records were written."""
    chosen = format_for(path, format)
    runtime.usage.flush()
    scopes = [Scope(runtime, name) for name in (runtime.store.scopes() if scope is None else [scope])]
    written = 0

    def rows() -> Iterator[Row]:
        nonlocal written
        for row in chain.from_iterable(map(entries.rows_of, scopes)):
            written += row.record.level is not Level.LINK
            yield row

    with output(path, runtime.store.location) as file:
        if chosen is Format.JSONL:
            _json_lines(file, rows(), header_for(runtime.store, scope, scopes))
        else:
            (_csv if chosen is Format.CSV else _markdown)(file, rows())
    return written


def format_for(path: str | os.PathLike[str], format: str | None) -> Format:
    """Returns the format that is asked for, or else that of the file's suffix."""
    suffix = Path(path).suffix.lower()
    by_suffix = Format.CSV if suffix == ".csv" else Format.MARKDOWN if suffix in (".md", ".markdown") else Format.JSONL
    return by_suffix if format is None else inputs.choice(format, Format, "The format")


def _json_lines(file: TextIO, rows: Iterator[Row], header: Mapping[str, object]) -> None:
    def put(entry: object) -> None:
        file.write(json.dumps(entry, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")

    put(header)
    for row in rows:
        put(entries.entry_of(row) if header["scope"] else {"scope": row.record.scope} | entries.entry_of(row))
    # Without it, a file cut off between two lines would pass for whole.
    put({"end": True})


def _markdown(file: TextIO, rows: Iterator[Row]) -> None:
    file.write("<!-- Exported by Engrain -->\n\n")
    records = (row.record for row in rows if row.record.level is not Level.LINK)
    for scope, of_scope in groupby(records, lambda record: record.scope):
        file.write(f"# {_inline(_one_line(scope))}\n")
        for level, of_level in groupby(of_scope, lambda record: record.level):
            file.write(f"\n## {level.capitalize()}s\n")
            for session, run in groupby(of_level, _chat_of):
                file.write(f"\n### {_inline(_one_line(session))}\n\n" if session else "\n")
                file.writelines(map(_bullet, run))
        file.write("\n")


def _chat_of(record: Record) -> str | None:
    return record.session if record.level is Level.MESSAGE else None


def _bullet(record: Record) -> str:
    who = (record.name or record.role) if record.level is Level.MESSAGE else record.topic or record.kind
    until = f" since {record.valid_to.date()}" if record.valid_to and record.status == "superseded" else ""
    status = "" if record.status == "active" else f" ({record.status}{until})"
    return f"- {record.at.date()} **{_inline(_one_line(who or 'note'))}**{status}: {_inline(record.text)}\n"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _inline(text: str) -> str:
    lines = (" ".join(line.split()) for line in _CONTROLS.sub(" ", text).splitlines())
    # A backslash ends a line, and the indent keeps what follows inside the bullet.
    return "\\\n  ".join(_MARKUP.sub(r"\\\g<0>", line) for line in lines if line)


def _csv(file: TextIO, rows: Iterator[Row]) -> None:
    file.write("\ufeff")  # Without it, Excel reads UTF-8 as the local code page.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for record in (row.record for row in rows if row.record.level is not Level.LINK):
        writer.writerow([_cell(getattr(record, column)) for column in _COLUMNS])


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return " ".join(value)
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False) if value else ""
    return as_spreadsheet_text(value) if isinstance(value, str) else value


def _is_a_database(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


@contextmanager
def output(path: str | os.PathLike[str], store: str) -> Iterator[TextIO]:
    """Opens the file that an export is written to.

    The file is replaced only once all is written, and is private to its owner.
    """
    if path == "-":
        sys.stdout.flush()
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
            yield out
        return
    target = Path(path).expanduser().resolve()
    unfit = target.exists() and (not target.is_file() or target.stat() in OpenFiles())
    if unfit or str(target) in (f"{store}-wal", f"{store}-shm"):
        raise InvalidInput(f'{target} is the store itself, or not a file. Name a new file, or "-" for standard output.')
    try:
        if _is_a_database(target):
            raise InvalidInput(f"{target} is a database, and would be lost. Name a new file.")
        with draft_folder(target.parent, store=store) as folder, replacing(target, folder) as draft:
            draft.touch(0o600)
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
    except OSError as error:
        raise StoreError(
            f"Cannot write {target}: {error.strerror}. Choose a folder that exists and has room."
        ) from error
