"""Edits JSON as text, so that every byte outside the edit stays. A round trip through `json` would restyle the file."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Route = Sequence[str | int]

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[ \t\r\n,:]*")


class _Member(NamedTuple):
    name: str | int
    start: int
    value: int
    end: int


def appended(text: str, route: Route, name: str | None, value: object) -> str:
    """With one more member in the object at `route`, or without a `name` one more item in the array."""
    opening = _start_of(text, route)
    members, closing = _members(text, opening)
    step, margin = _step(text), _margin(text, opening)
    added = ("" if name is None else f"{json.dumps(name)}: ") + json.dumps(value, indent=step or None)
    line = f"\n{margin}{step}" if step else ""
    added = line + added.replace("\n", line)
    if members:
        return f"{text[: members[-1].end]},{added}{text[members[-1].end :]}"
    return text[: opening + 1] + added + line.removesuffix(step) + text[closing:]


def without(text: str, route: Route) -> str:
    """Returns the inverse of `appended`."""
    opening = _start_of(text, route[:-1])
    members, closing = _members(text, opening)
    place = _place_of(members, route[-1])
    if len(members) == 1:
        return text[: opening + 1] + text[closing:]
    if place:
        return text[: members[place - 1].end] + text[members[place].end :]
    return text[: members[0].start] + text[members[1].start :]


def replaced(text: str, route: Route, value: object) -> str:
    start = _start_of(text, route)
    written = json.dumps(value, indent=_step(text) or None).replace("\n", f"\n{_margin(text, start)}")
    return text[:start] + written + text[_DECODER.raw_decode(text, start)[1] :]


def _start_of(text: str, route: Route) -> int:
    position = _next(text, 0)
    for name in route:
        members, _ = _members(text, position)
        position = members[_place_of(members, name)].value
    return position


def _place_of(members: Sequence[_Member], name: str | int) -> int:
    """Of two members of one name, parsers take the last."""
    return max(place for place, member in enumerate(members) if member.name == name)


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object or array that opens there, and where it closes. The text is known to be JSON."""
    members: list[_Member] = []
    start = _next(text, opening + 1)
    while text[start] not in "}]":
        name, after = _DECODER.raw_decode(text, start) if text[opening] == "{" else (len(members), start)
        value = _next(text, after)
        members.append(_Member(name, start, value, _DECODER.raw_decode(text, value)[1]))
        start = _next(text, members[-1].end)
    return members, start


def _next(text: str, position: int) -> int:
    return gap.end() if (gap := _GAP.match(text, position)) else position


def _step(text: str) -> str:
    """Returns the file's indentation; none if it is all on one line."""
    if indented := re.search(r'^[ \t]+(?=")', text, re.MULTILINE):
        return indented[0]
    return "" if '"' in text else "  "


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
