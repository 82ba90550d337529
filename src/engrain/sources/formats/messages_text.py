"""Plain messages as "Name: text" lines, each with a time before or after the name if the file has them."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from engrain.sources.files.decoding import MAX_LINE, lines
from engrain.sources.files.open import File
from engrain.sources.formats import fields
from engrain.sources.formats.items import Item, Reading, Said

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AaPp]\.?[Mm]\b\.?)?(?:Z|[+-]\d\d:?\d\d)?"
_IN_A_NAME = r'[^\s:：*(){}\[\]<>=",;!?]'
_TURN = re.compile(
    rf"""\u200e?(?: \[(?P<bracketed>[^\]\n]{{4,50}})\] | (?P<bare>{_DATE}(?:[,T ]\s?{_CLOCK})?) )? (?:\s[-–])? \s{{0,4}}
    (?P<bold>\*\*)? (?P<label>(?:[^\W\d_]|[+@~]){_IN_A_NAME}{{0,30}}(?:\ {_IN_A_NAME}{{1,30}}){{0,3}})
    (?:\ [(\[](?P<after>[^)\]\n]{{1,50}})[)\]])? (?:\*\*)? \ ?(?: :(?(bold)(?:\*\*)?)(?=\s|$) | ： )""",
    re.VERBOSE,
)
_NOTICE = re.compile(rf"\u200e?\[?{_DATE},?\s{_CLOCK}(\]| -) ")
_HAS_DATE = re.compile(rf"{_DATE}|\d{{4}}")
_TITLE_LINES = 8
_SAMPLE_TURNS = 40
# Labels that head a transcript and are nobody's name.
_HEADINGS = frozenset(
    "title subject topic date time created updated exported exportedon generated participants source link url".split()  # noqa: SIM905
)
_ENDINGS = (".txt", ".log", ".gz", ".xz", ".zst", ".bz2")


class _Turn(NamedTuple):
    label: str
    at: str | None
    text: str

    @property
    def has_role(self) -> bool:
        return fields.plain(self.label) in fields.ROLES


def recognise(file: File) -> Reading | None:
    # Notes and settings are full of "Key: value", so of the files in a folder only plain text is considered.
    if not file.chosen and PurePath(file.name).suffix.lower() not in _ENDINGS:
        return None
    return _recognised(file, liberally=file.chosen)


def recognise_transcript(file: File) -> Reading | None:
    """In Markdown, only a chat between a user and an assistant counts."""
    roles = {turn.label for turn in map(_turn, file.head[:8192].split("\n")) if turn and turn.has_role}
    return _recognised(file, liberally=False) if len(roles) > 1 else None


def _recognised(file: File, *, liberally: bool) -> Reading | None:
    sample = [_turn(line) for line in file.head.split("\n") if line.strip()]
    start = next((index for index, turn in enumerate(sample[:_TITLE_LINES]) if turn and not _is_heading(turn)), None)
    if start is None:
        return None
    turns = [turn for turn in sample[start:] if turn][:_SAMPLE_TURNS]
    if turns[0].at:
        return Reading("text", partial(_read, file, lambda turn: bool(turn.at)))
    if turns[0].has_role and any(turn.has_role and turn.label != turns[0].label for turn in turns):
        return Reading("text", partial(_read, file, lambda turn: turn.has_role))
    speaks_again = len({turn.label for turn in turns}) <= len(turns) * (0.8 if liberally else 0.3)
    if speaks_again or (liberally and all(sample[start:])):
        return Reading("text", partial(_read, file, lambda turn: True))
    return None


def _turn(line: str) -> _Turn | None:
    if not (found := _TURN.match(line)):
        return None
    times = filter(None, found.group("bracketed", "bare", "after"))
    return _Turn(found["label"], next(filter(_HAS_DATE.search, times), None), line[found.end() :])


def _is_heading(turn: _Turn) -> bool:
    return fields.plain(turn.label) in _HEADINGS


def _read(file: File, begins: Callable[[_Turn], bool]) -> Iterator[Item]:
    """Any other line continues the message above it."""
    current: tuple[int, _Turn] | None = None
    parts: list[str] = []
    size, fenced = 0, False
    for number, line in enumerate(lines(file.text()), 1):
        turn = _turn(line if current else line.lstrip())
        if turn and (not begins(turn) or _is_heading(turn) or (fenced and not turn.at and not turn.has_role)):
            turn = None
        if turn or _NOTICE.match(line):
            if current:
                yield _said(*current, parts)
            current, parts, size, fenced = (number, turn) if turn else None, [], 0, False
            line = turn.text if turn else ""
        fenced ^= line.count("```") % 2 == 1
        if size < MAX_LINE:
            parts.append(line)
            size += len(line)
    if current:
        yield _said(*current, parts)


def _said(number: int, turn: _Turn, parts: list[str]) -> Said:
    return Said(f"line {number}", {**fields.speaker(turn.label), "content": "".join(parts), "at": turn.at})
