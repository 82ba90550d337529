"""The JSON shape of every result, the same through every door."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

_T = TypeVar("_T")


def to_json(value: object) -> Any:
    """Returns the value as `json.dumps` takes it: a dataclass is an object with every field, and times are ISO text."""
    if isinstance(value, Enum):
        return to_json(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {to_json(name): to_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    raise TypeError(f"A {type(value).__name__} has no JSON form.")


def from_json(kind: type[_T], value: Any) -> _T:
    """Returns the value of that type which `to_json` wrote. Fields that the type lacks, as of a later release, go."""
    read: _T = _read(kind, value, ())
    return read


def _read(kind: Any, value: Any, bound: tuple[Any, ...]) -> Any:
    """`bound` holds the argument of the generic class that the value is in, if it is in one."""
    if value is None:
        return None
    if isinstance(kind, TypeVar):
        return _read(bound[0], value, ())
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        options = [option for option in arguments if option is not NoneType]
        return _read(options[0], value, bound) if len(options) == 1 else value
    if is_dataclass(origin) and isinstance(origin, type):
        types = _field_types(origin)
        return origin(**{name: _read(types[name], value[name], arguments) for name in types.keys() & value.keys()})
    if origin is tuple and arguments[-1] is not Ellipsis:
        return tuple(_read(each, item, bound) for each, item in zip(arguments, value, strict=True))
    if origin in (tuple, list, Iterator):
        items = [_read(arguments[0], item, bound) for item in value]
        return iter(items) if origin is Iterator else origin(items)
    if origin in (Mapping, dict):
        return {name: _read(arguments[1], item, bound) for name, item in value.items()}
    if isinstance(origin, type) and issubclass(origin, date):
        return origin.fromisoformat(value)
    return origin(value) if isinstance(origin, type) and issubclass(origin, Enum) else value


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)
