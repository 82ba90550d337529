"""Reads other programs' JSON, which may hold anything where an object or a text is expected."""

import json
from collections.abc import Mapping
from typing import Any


def mapping(value: object) -> dict[str, Any]:
    """Returns the value if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def json_object(data: str | bytes) -> dict[str, Any]:
    """Returns the object that the JSON holds; an empty one if it holds none, or cannot be read."""
    try:
        return mapping(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def first_text(given: Mapping[str, Any], *names: str) -> str:
    """Returns the first of those fields that holds a text, or ""."""
    return next((value for name in names if isinstance(value := given.get(name), str) and value), "")
