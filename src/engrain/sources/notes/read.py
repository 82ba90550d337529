"""Reads one Markdown or text file: its sections, its date and what it states."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import cached_property
from hashlib import sha256
from pathlib import PurePath

from engrain import inputs
from engrain.claims.claim import Said
from engrain.claims.reader import ClaimReader
from engrain.errors import InvalidInput
from engrain.settings import Settings
from engrain.sources.files.open import File
from engrain.sources.formats.times import Times
from engrain.sources.notes.facts import Role, Statement, role_of, statements
from engrain.store.protocol import Row
from engrain.text import markdown, secrets
from engrain.write import provenance
from engrain.write.documents.facts import Stated
from engrain.write.facts.build import said_in

MAX_NOTE_BYTES = 10 * 2**20
MARKDOWN = (".md", ".markdown", ".mdx")

_SUFFIXES = (*MARKDOWN, ".txt", ".text", ".rst")
_PASSAGE_TOKENS = 300
_DAY = re.compile(r"(\d{4})[-_.](\d\d)[-_.](\d\d)(?!\d)")
_BULLET = re.compile(r"[ \t\xa0>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t\xa0]+)?")
# Claude Code keeps long tool output there, beside its transcripts.
_TOOL_OUTPUT = "tool-results"


def may_be_note(file: File) -> bool:
    if not file.cited_as or not file.name.lower().endswith(_SUFFIXES):
        return False
    return (file.chosen or PurePath(file.cited_as).parent.name != _TOOL_OUTPUT) and file.encoding is not None


def has_role(file: File) -> bool:
    path = PurePath(file.cited_as)
    return bool(role_of(path) or (file.name.lower().endswith(MARKDOWN) and _DAY.match(path.name)))


@dataclass
class Note:
    file: File
    settings: Settings

    def __post_init__(self) -> None:
        if self.file.size > MAX_NOTE_BYTES:
            raise InvalidInput(f"It is over {MAX_NOTE_BYTES // 2**20} MB, the limit for a note. Split it.")
        self.path = inputs.storable(self.file.cited_as)
        self.mtime = self.file.stat.st_mtime_ns if self.file.stat else self.file.packed_at
        self._name = PurePath(self.path)
        self._text = inputs.storable("".join(self.file.text()))
        self.front = markdown.front_matter(self._text)
        zone = self.settings.zone()
        day = _day_in(self._name.name, zone)
        self.role = role_of(self._name) or (Role.DAILY if day else None)
        self.date = day or self._stated_date(zone)
        # The same words on another day, or in a file of another role, are another note.
        self.digest = sha256(f"{self.role} {day and day.date()}\n{self._text}".encode()).hexdigest()

    @cached_property
    def parts(self) -> tuple[list[markdown.Section], list[Statement]]:
        text, front = self._text, self.front.values
        if self.settings.redact_secrets and (redacted := _redacted(text, self.settings)) != text:
            text, front = redacted, secrets.redact_all(front, patterns=self.settings.secret_patterns)
        parsed = markdown.blocks(text)
        stated = list(statements(self.role, self._name, front, parsed)) if self.role else []
        return markdown.sections(text, max_tokens=_PASSAGE_TOKENS, parsed=parsed), self._read(stated)

    def _read(self, stated: list[Statement]) -> list[Statement]:
        claims = iter(ClaimReader(self.settings.reader).read_notes([Said(one.unread) for one in stated if one.unread]))
        return [one._replace(claim=next(claims), unread="") if one.unread else one for one in stated]

    def stated_in(self, section: markdown.Section, passage: Row) -> Iterator[Stated]:
        """Yields what a new passage states."""
        for statement in self.statements_in(section, said_in(passage)):
            yield Stated(passage, statement.claim, statement.label, statement.done)

    def statements_in(self, section: markdown.Section, text: str) -> Iterator[Statement]:
        """Yields the statements that begin in the section, with their spans in its stored text."""
        starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        for statement in self.parts[1]:
            first, last = statement.line - section.line, min(statement.end_line - section.line + 1, len(starts) - 1)
            if 0 <= first < last and (bullet := _BULLET.match(text, starts[first])):
                words = text[bullet.end() : starts[last] - 1].rstrip()
                # Its claim was read from the file, and so would bring back what was erased.
                if provenance.has_words(words) and provenance.GAP not in words:
                    claim = replace(statement.claim, start=bullet.end(), end=bullet.end() + len(words))
                    yield statement._replace(claim=claim)

    def _stated_date(self, zone: tzinfo) -> datetime | None:
        values = {name.lower(): value for name, value in self.front.values.items()}
        for name in ("date", "created"):
            try:
                if moment := Times(zone, tuple).read(values.get(name)):
                    return moment
            except InvalidInput:
                continue  # A template has a placeholder here.
        return None


def _day_in(name: str, zone: tzinfo) -> datetime | None:
    try:
        return inputs.moment("-".join(found.groups()), "The day", zone) if (found := _DAY.match(name)) else None
    except InvalidInput:
        return None


def _redacted(text: str, settings: Settings) -> str:
    """Returns the text with its secrets redacted, and with as many lines as before."""
    pieces, done = [], 0
    for secret in secrets.find_secrets(text, settings.secret_patterns):
        pieces += [text[done : secret.start], secret.marker, "\n" * text.count("\n", secret.start, secret.end)]
        done = secret.end
    return "".join(pieces) + text[done:]
