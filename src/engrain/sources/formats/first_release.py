"""Reads WhatsApp's lines as the first release did, when it took them for plain "Name: text" lines.

This is stored format: it tells which messages an older store holds, so its faults must stay as they are.
"""

import re
from collections.abc import Iterator

from engrain.decoding import MAX_LINE, lines
from engrain.sources.files.open import File
from engrain.sources.formats import fields
from engrain.sources.formats.items import Said

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:\s?[AaPp]\.?[Mm]\b\.?)?(?:Z|[+-]\d\d:?\d\d)?"
_IN_A_NAME = r'[^\s:：*(){}\[\]<>=",;!?]'
_TURN = re.compile(
    rf"""\u200e?(?: \[(?P<bracketed>[^\]\n]{{4,50}})\] | (?P<bare>{_DATE}(?:[,T ]\s?{_CLOCK})?) ) (?:\s[-–])? \s{{0,4}}
    (?P<label>(?:[^\W\d_]|[+@~]){_IN_A_NAME}{{0,30}}(?:\ {_IN_A_NAME}{{1,30}}){{0,3}})
    (?:\ [(\[][^)\]\n]{{1,50}}[)\]])? \ ?(?: :(?=\s|$) | ： )""",
    re.VERBOSE,
)
_NOTICE = re.compile(rf"\u200e?\[?{_DATE},?\s{_CLOCK}(\]| -) ")
_HAS_DATE = re.compile(rf"{_DATE}|\d{{4}}")


def whatsapp_messages(file: File) -> Iterator[Said]:
    """Yields the messages that the first release found in the file."""
    current: Said | None = None
    size = 0
    for number, line in enumerate(lines(file.text()), 1):
        turn = _TURN.match(line if current else line.lstrip())
        stamp = turn and (turn["bracketed"] or turn["bare"])
        if turn and stamp and _HAS_DATE.search(stamp):
            yield from _whole(current)
            said = {**fields.speaker(turn["label"]), "content": [turn.string[turn.end() :]], "at": stamp}
            current, size = Said(f"line {number}", said), 0
        elif _NOTICE.match(line):
            yield from _whole(current)
            current = None
        elif current and size < MAX_LINE:
            current.fields["content"].append(line)
            size += len(line)
    yield from _whole(current)


def _whole(said: Said | None) -> Iterator[Said]:
    if said:
        yield said._replace(fields=said.fields | {"content": "".join(said.fields["content"])})
