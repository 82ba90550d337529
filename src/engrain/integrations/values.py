"""A LangGraph item's value: as text that gives it back exactly, as words to search by, and against a filter."""

import base64
import json
import operator
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from engrain.errors import InvalidInput

LONGEST = 10_000_000
DEEPEST = 200
"""Levels of nesting. Reading and filtering take several of Python's 1,000 frames for each."""

_COLLECTIONS = (list, tuple, set, frozenset)
# JSON has no form for these, so each is written as [its name, its text]. A class comes before its base.
_AS_TEXT: Mapping[type, tuple[Callable[[Any], str], Callable[[str], object]]] = {
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    bytes: (lambda data: base64.b64encode(data).decode(), base64.b64decode),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
}
_READERS: Mapping[str, Callable[[Any], object]] = {kind.__name__: read for kind, (_, read) in _AS_TEXT.items()}
_BUILDERS: Mapping[str, Callable[[Any], object]] = {kind.__name__: kind for kind in (*_COLLECTIONS, dict)}
_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def dumps(value: Mapping[str, Any]) -> str:
    """In ASCII. What could not come back as it is gets refused, not converted."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"An item's value must be a mapping, not {type(value).__name__}.")
    text = json.dumps(_tagged(value, 0), separators=(",", ":"))
    if len(text) > LONGEST:
        raise InvalidInput(f"An item's value takes {len(text):,} characters; the limit is {LONGEST:,}. Split it.")
    return text


def loads(text: str) -> dict[str, Any]:
    value: dict[str, Any] = _untagged(json.loads(text))
    return value


def words(value: object) -> Iterator[str]:
    """Each text and number in it, after the name of its field."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            if text := "\n".join(words(item)):
                yield f"{name}: {text}"
    elif isinstance(value, _COLLECTIONS):
        yield from (text for item in value for text in words(item))
    elif value is not None and not isinstance(value, bytes):
        yield str(value)


def matches(value: Any, wanted: Any) -> bool:
    """As in LangGraph's own stores. What is not a number is neither above nor below anything."""
    if isinstance(wanted, dict):
        if any(str(name).startswith("$") for name in wanted):
            return all(_compares(value, name, other) for name, other in wanted.items())
        return isinstance(value, dict) and all(matches(value.get(name), item) for name, item in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list | tuple) and len(value) == len(wanted) and all(map(matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, other: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](value, other))
    if name not in _ORDERS:
        raise InvalidInput(f"Unsupported operator {name!r}. Use one of: {', '.join([*_EQUALITIES, *_ORDERS])}.")
    if (bound := _number(other)) is None:
        raise InvalidInput(f"{name} compares numbers, not {other!r}.")
    return (number := _number(value)) is not None and bool(_ORDERS[name](number, bound))


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _tagged(value: object, depth: int) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if depth >= DEEPEST:
        raise InvalidInput(f"An item's value nests too deeply (over {DEEPEST} levels), or holds itself. Flatten it.")
    if isinstance(value, Mapping):
        if all(isinstance(name, str) for name in value):
            return {name: _tagged(item, depth + 1) for name, item in value.items()}
        return ["dict", [_tagged(pair, depth + 1) for pair in value.items()]]
    for kind in _COLLECTIONS:
        if isinstance(value, kind):
            return [kind.__name__, [_tagged(item, depth + 1) for item in value]]
    for other, (write, _) in _AS_TEXT.items():
        if isinstance(value, other):
            return [other.__name__, write(value)]
    raise InvalidInput(f"A {type(value).__name__} could not be given back as it is. Store it as a dict or as text.")


def _untagged(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _untagged(item) for name, item in value.items()}
    if not isinstance(value, list):
        return value
    name, content = value
    return _READERS[name](content) if name in _READERS else _BUILDERS[name](map(_untagged, content))
