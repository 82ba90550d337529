"""The filter language of `where`: checks a caller's filter, and finds the rows that match it.

Equality is a look-up by key. Any other test reads the metadata of the rows that are left after those look-ups.
"""

import logging
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from engrain import inputs
from engrain.core import keys
from engrain.errors import InvalidInput
from engrain.records import Level
from engrain.store.protocol import Reader, Store

_log = logging.getLogger("engrain")

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OF_A_FIELD = ("$eq", "$ne", "$in", "$nin", *_ORDERS, "$contains", "$icontains", "$exists", "$not")
_OF_FILTERS = ("$and", "$or", "$not")
# A summary has only the metadata that all its members share, so what it lacks says nothing about them.
_NEGATABLE = (Level.MESSAGE, Level.FACT, Level.PASSAGE, Level.PAGE)


@dataclass(frozen=True, slots=True)
class _Equal:
    field: str
    values: list[Any]


@dataclass(frozen=True, slots=True)
class _Test:
    field: str
    passes: Callable[[Any], bool]


@dataclass(frozen=True, slots=True)
class _All:
    parts: list["Where"]


@dataclass(frozen=True, slots=True)
class _Any:
    parts: list["Where"]


@dataclass(frozen=True, slots=True)
class _Not:
    part: "Where"


Where = _Equal | _Test | _All | _Any | _Not


def parse_where(given: object) -> Where | None:
    """Checks a caller's filter. Returns `None` for one that is absent or empty."""
    plain = inputs.metadata(given, "where")
    return _filter(plain, "where") if plain else None


def matching(store: Store, reader: Reader, where: Where) -> set[int]:
    """Returns the seqs of the rows that match, whatever their status."""
    return _Matcher(store, reader).find(where, None)


def _filter(given: object, what: str) -> Where:
    if not isinstance(given, dict) or not given:
        raise InvalidInput(f'{what} takes a filter with at least one condition, such as {{"app": "chat"}}.')
    return _All([_condition(name, value) for name, value in given.items()])


def _condition(name: str, value: Any) -> Where:
    if name == "$not":
        return _Not(_filter(value, name))
    if name in _OF_FILTERS:
        if not isinstance(value, list) or not value:
            raise InvalidInput(f"{name} takes a list of one filter or more.")
        return (_All if name == "$and" else _Any)([_filter(part, name) for part in value])
    if name.startswith("$"):
        raise InvalidInput(f"Unknown operator {name[:50]!r} in where. Beside fields go: {', '.join(_OF_FILTERS)}.")
    if isinstance(value, dict) and any(key.startswith("$") for key in value):
        return _operators(name, value)
    _warn_of_a_missing_sign(name, value)
    return _Equal(name, [value])


def _warn_of_a_missing_sign(name: str, value: object) -> None:
    bare = [key for key in value if f"${key.lower()}" in _OF_A_FIELD] if isinstance(value, dict) else []
    if isinstance(value, list | dict) and f"${name.lower()}" in _OF_FILTERS:
        bare.append(name)
    if bare:
        _log.warning("In where, %r is matched as plain data. For the operator, write '$%s'.", bare[0], bare[0].lower())


def _operators(field: str, given: dict[str, Any]) -> Where:
    return _All([_operator(field, name, operand) for name, operand in given.items()])


def _operator(field: str, name: str, operand: Any) -> Where:
    if name not in _OF_A_FIELD:
        raise InvalidInput(
            f"Unknown operator {name[:50]!r} in where. Use one of: {', '.join(_OF_A_FIELD)}. "
            "To match such a mapping as data, put it under $eq."
        )
    if name in ("$eq", "$ne"):
        return _Equal(field, [operand]) if name == "$eq" else _Not(_Equal(field, [operand]))
    if name in ("$in", "$nin"):
        if not isinstance(operand, list):
            raise InvalidInput(f"{name} takes a list of values.")
        return _Equal(field, operand) if name == "$in" else _Not(_Equal(field, operand))
    if name == "$exists":
        present = _Test(field, lambda _: True)
        return present if inputs.switch(operand, name) else _Not(present)
    if name == "$not":
        if not isinstance(operand, dict) or not operand:
            raise InvalidInput('On a field, $not takes operators, such as {"$gt": 3}. For a value, use $ne.')
        return _Not(_operators(field, operand))
    if name in _ORDERS:
        if not (_is_number(operand) or isinstance(operand, str)):
            raise InvalidInput(f"{name} takes a number, a time or text, not {type(operand).__name__}.")
        return _Test(field, partial(_in_order, _ORDERS[name], _comparable(operand)))
    if name == "$icontains" and not isinstance(operand, str):
        raise InvalidInput(f"$icontains takes text, not {type(operand).__name__}.")
    return _Test(field, partial(_contains if name == "$contains" else _contains_in_any_case, operand))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _comparable(value: Any) -> Any:
    """Returns an ISO date or time as a moment, in UTC if it names no offset, and anything else as it is."""
    if not isinstance(value, str) or value[4:5] != "-":
        return value
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return value
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _in_order(holds: Callable[[Any, Any], bool], bound: Any, value: Any) -> bool:
    """Numbers compare with numbers, times with times and text with text."""
    if _is_number(bound):
        return any(holds(item, bound) for item in _items(value) if _is_number(item))
    items = _items(value) if isinstance(bound, str) else map(_comparable, _items(value))
    return any(holds(item, bound) for item in items if isinstance(item, type(bound)))


def _contains(part: Any, value: Any) -> bool:
    if isinstance(value, list):
        return any(item == part and isinstance(item, bool) == isinstance(part, bool) for item in value)
    return isinstance(value, str) and isinstance(part, str) and part in value


def _contains_in_any_case(part: str, value: Any) -> bool:
    texts = [item.casefold() for item in _items(value) if isinstance(item, str)]
    return _contains(part.casefold(), texts[0] if isinstance(value, str) else texts)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _reads_metadata(where: Where) -> bool:
    if isinstance(where, _All | _Any):
        return any(map(_reads_metadata, where.parts))
    return _reads_metadata(where.part) if isinstance(where, _Not) else isinstance(where, _Test)


class _Matcher:
    """Evaluates one filter, and reads no row's metadata twice."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self._store, self._reader = store, reader
        self._read: dict[int, dict[str, Any]] = {}

    def find(self, where: Where, among: set[int] | None) -> set[int]:
        """Returns those of the seqs `among` that match. `None` stands for all."""
        match where:
            case _Equal(field, values):
                filed = self._reader.find_any([keys.metadata(self._store, field, value) for value in values])
                return {seq for _, seq in filed if among is None or seq in among}
            case _Test(field, passes):
                return {seq for seq, held in self._metadata(among) if field in held and passes(held[field])}
            case _Not(part):
                return (self._negatable if among is None else among & self._negatable) - self.find(part, among)
            case _Any(parts):
                return set[int]().union(*(self.find(part, among) for part in parts))
            case _All(parts):
                for part in sorted(parts, key=_reads_metadata):
                    among = self.find(part, among)
                return among or set()

    @cached_property
    def _negatable(self) -> set[int]:
        return set(self._reader.seqs(level=_NEGATABLE))

    def _metadata(self, among: set[int] | None) -> Iterator[tuple[int, dict[str, Any]]]:
        seqs = set(self._reader.seqs()) if among is None else among
        self._read.update(self._reader.metadata(seqs - self._read.keys()))
        return ((seq, self._read[seq]) for seq in seqs)
