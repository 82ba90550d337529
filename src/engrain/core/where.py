"""The filter language of `where`: checks a caller's filter, and finds the rows that match it.

A filter is parsed into a tree whose leaves are look-ups in the indexes of fields.
"""

import json
import logging
import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from engrain import inputs
from engrain.core import fields, keys
from engrain.core.fields import Filed, Label, Values
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.index.fields import Field, FieldIndex, Fields
from engrain.index.seqs import SeqSet
from engrain.records import Level
from engrain.store.protocol import Reader, Store

_log = logging.getLogger("engrain")
_heard = ContextVar[list[str] | None]("heard", default=None)

_ORDERS = ("$gt", "$gte", "$lt", "$lte")
_OF_A_FIELD = ("$eq", "$ne", "$in", "$nin", *_ORDERS, "$contains", "$icontains", "$exists", "$not")
_OF_FILTERS = ("$and", "$or", "$not")
# A summary has only the metadata that all its members share, so what it lacks says nothing about them.
_NEGATABLE = (Level.MESSAGE, Level.FACT, Level.PASSAGE, Level.PAGE)
_LEVEL = Label("level")


@dataclass(frozen=True, slots=True)
class _LookUp:
    field: Field
    find: Callable[[FieldIndex], SeqSet] = FieldIndex.all


@dataclass(frozen=True, slots=True)
class _All:
    parts: list["Where"]


@dataclass(frozen=True, slots=True)
class _Any:
    parts: list["Where"]


@dataclass(frozen=True, slots=True)
class _Not:
    part: "Where"


Where = _LookUp | _All | _Any | _Not


def parse_where(given: object) -> Where | None:
    """Checks a caller's filter. Returns `None` for one that is absent or empty."""
    plain = inputs.metadata(given, "where")
    return _filter(plain, "where") if plain else None


@contextmanager
def filter_warnings() -> Iterator[list[str]]:
    """Yields a list that gathers the block's warnings about filters, for a caller who cannot see the log."""
    token = _heard.set(warnings := list[str]())
    try:
        yield warnings
    finally:
        _heard.reset(token)


def warn_of_filter(warning: str) -> None:
    """Logs a warning about a filter, and gives it to `filter_warnings`."""
    _log.warning("%s", warning)
    if (heard := _heard.get()) is not None:
        heard.append(warning)


def labelled(name: str, values: Collection[str] | Collection[int]) -> Where:
    """Returns the filter for rows whose function, form, role or session key is among the values."""
    return _LookUp(Label(name), partial(FieldIndex.among, values=values))


def matching(scope: Scope, *filters: Where) -> SeqSet:
    """Returns the seqs of the rows that match every filter, whatever their status. Call it in no transaction."""
    where = _All(list(filters))
    return _find(where, scope.runtime.indexes.fields(scope.name, set(_fields_of(where))))


def as_keys(store: Store, where: Where) -> list[int]:
    """Returns the keys that a matching row is filed under, if the filter asks only for equal values, or else none."""
    match where:
        case _LookUp(Filed(name, values)) if len(values) == 1:
            return [keys.metadata(store, name, json.loads(value)) for value in values]
        case _All(parts) if all(found := [as_keys(store, part) for part in parts]):
            return [key for each in found for key in each]
    return []


def matcher(scope: Scope, where: Where) -> Callable[[Reader], SeqSet]:
    """Returns `matching` for one write transaction, whose changes the shared indexes must not learn of.

    The scope's metadata is read now, so that under the lock only what was written since is.
    """
    own, wanted = Fields(), set(_fields_of(where))
    with scope.read() as reader:
        own.get(scope.store, reader, wanted)
    return lambda writer: _find(where, own.get(scope.store, writer, wanted))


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
    return _equal(name, [value])


def _warn_of_a_missing_sign(name: str, value: object) -> None:
    bare = [key for key in value if f"${key.lower()}" in _OF_A_FIELD] if isinstance(value, dict) else []
    if isinstance(value, list | dict) and f"${name.lower()}" in _OF_FILTERS:
        bare.append(name)
    if bare:
        warn_of_filter(f"In where, {bare[0]!a} is matched as plain data. For the operator, write '${bare[0].lower()}'.")


def _operators(field: str, given: dict[str, Any]) -> Where:
    return _All([_operator(field, name, operand) for name, operand in given.items()])


def _operator(field: str, name: str, operand: Any) -> Where:
    if name not in _OF_A_FIELD:
        raise InvalidInput(
            f"Unknown operator {name[:50]!r} in where. Use one of: {', '.join(_OF_A_FIELD)}. "
            "To match such a mapping as data, put it under $eq."
        )
    if name in ("$eq", "$ne"):
        return _equal(field, [operand]) if name == "$eq" else _Not(_equal(field, [operand]))
    if name in ("$in", "$nin"):
        if not isinstance(operand, list):
            raise InvalidInput(f"{name} takes a list of values.")
        return _equal(field, operand) if name == "$in" else _Not(_equal(field, operand))
    if name == "$exists":
        present = _LookUp(Values(field, fields.presence))
        return present if inputs.switch(operand, name) else _Not(present)
    if name == "$not":
        if not isinstance(operand, dict) or not operand:
            raise InvalidInput('On a field, $not takes operators, such as {"$gt": 3}. For a value, use $ne.')
        return _Not(_operators(field, operand))
    if name in _ORDERS:
        return _range(field, name, operand)
    return _contains(field, operand) if name == "$contains" else _contains_in_any_case(field, operand)


def _equal(field: str, values: list[Any]) -> Where:
    return _LookUp(Filed(field, frozenset(map(keys.as_filed, values))))


def _range(field: str, name: str, operand: Any) -> Where:
    """Numbers compare with numbers, times with times and text with text."""
    find = FieldIndex.above if name.startswith("$gt") else FieldIndex.below
    for kind in () if isinstance(operand, list) else (fields.numbers, fields.times, fields.texts):
        if bounds := kind(operand):
            return _LookUp(Values(field, kind), partial(find, bound=bounds[0], or_equal=name.endswith("e")))
    raise InvalidInput(f"{name} takes a number, a time or text, not {type(operand).__name__}.")


def _contains(field: str, part: Any) -> Where:
    in_list = _LookUp(Values(field, fields.members), partial(FieldIndex.among, values=[keys.as_filed(part)]))
    in_text = _LookUp(Values(field, fields.whole_text), partial(FieldIndex.containing, part=part))
    return _Any([in_list, in_text]) if isinstance(part, str) else in_list


def _contains_in_any_case(field: str, part: Any) -> Where:
    if not isinstance(part, str):
        raise InvalidInput(f"$icontains takes text, not {type(part).__name__}.")
    in_list = _LookUp(Values(field, fields.folded_members), partial(FieldIndex.among, values=[part.casefold()]))
    in_text = _LookUp(Values(field, fields.folded_text), partial(FieldIndex.containing, part=part.casefold()))
    return _Any([in_list, in_text])


def _fields_of(where: Where) -> Iterator[Field]:
    match where:
        case _LookUp(field):
            yield field
        case _Not(part):
            yield from (_LEVEL, *_fields_of(part))
        case _All(parts) | _Any(parts):
            yield from (field for part in parts for field in _fields_of(part))


def _find(where: Where, indexes: Mapping[Field, FieldIndex]) -> SeqSet:
    match where:
        case _LookUp(field, find):
            return find(indexes[field])
        case _Not(part):
            return indexes[_LEVEL].among(_NEGATABLE) - _find(part, indexes)
        case _All(parts):
            return reduce(operator.and_, (_find(part, indexes) for part in parts))
        case _Any(parts):
            return reduce(operator.or_, (_find(part, indexes) for part in parts))
