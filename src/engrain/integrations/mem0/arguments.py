"""Checks mem0's arguments, and turns its filters into Engrain's `where`."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from engrain import inputs
from engrain.errors import InvalidInput

IDS = ("user_id", "agent_id", "run_id")

_OPERATORS = ("eq", "ne", "in", "nin", "gt", "gte", "lt", "lte", "contains", "icontains")
_ANYTHING = "*"


class ValidationError(InvalidInput):
    """An argument of `add` cannot be used. `error_code` is that of mem0's error of the same name."""

    def __init__(self, message: str, error_code: str = "") -> None:
        super().__init__(message)
        self.message, self.error_code = message, error_code


def checked_ids(given: Mapping[str, Any]) -> dict[str, str]:
    """Returns those of the user's, agent's and run's ids that are given, as trimmed text."""
    ids = {name: inputs.storable(str(given[name])).strip() for name in IDS if given.get(name) is not None}
    for name, value in ids.items():
        if len(value.split()) != 1:
            raise InvalidInput(f"Invalid {name}: it cannot be empty, and cannot contain whitespace.")
    return ids


def checked_metadata(given: object) -> dict[str, Any]:
    """Returns the caller's metadata, which cannot say whose a memory is."""
    return {name: value for name, value in inputs.metadata(given).items() if name not in (*IDS, "actor_id")}


def checked_date(given: object) -> str | None:
    """Returns an expiration date as YYYY-MM-DD."""
    if given is None:
        return None
    try:
        return date.fromisoformat(str(given.date() if isinstance(given, datetime) else given)).isoformat()
    except ValueError:
        raise InvalidInput(f"expiration_date must be a valid date in YYYY-MM-DD format, not {given!r}.") from None


def split_filters(filters: object, keywords: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """Returns the ids, from the filters or the keywords, and the other conditions as a `where`."""
    if unknown := keywords.keys() - set(IDS):
        raise InvalidInput(f"Unknown argument {min(unknown)!r}. Conditions on metadata go inside filters.")
    given = inputs.metadata(filters, "filters")
    inside, beside = checked_ids(given), checked_ids(keywords)
    if any(inside.get(name, value) != value for name, value in beside.items()):
        raise InvalidInput("An id is given both inside filters and beside them, and the two differ. Give it once.")
    if not (ids := inside | beside):
        raise InvalidInput(f"filters must contain at least one of: {', '.join(IDS)}.")
    return ids, _where({name: value for name, value in given.items() if name not in ids})


def all_of(*filters: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `where` that needs each of these. An empty one is no condition."""
    parts = [dict(each) for each in filters if each]
    return {"$and": parts} if parts[1:] else next(iter(parts), {})


def _where(filters: dict[str, Any]) -> dict[str, Any]:
    return all_of(*(_condition(name, value) for name, value in filters.items()))


def _condition(name: str, value: Any) -> dict[str, Any]:
    if name in ("AND", "OR", "NOT"):
        if not isinstance(value, list) or not all(isinstance(part, dict) for part in value):
            raise InvalidInput(f"{name} takes a list of filters.")
        if not value and name != "AND":
            raise InvalidInput(f"{name} takes a list of one filter or more.")
        parts = list(filter(None, map(_where, value)))
        if name == "AND" or not parts:
            return all_of(*parts)
        return {"$or": parts} if name == "OR" else {"$not": {"$or": parts}}
    if "." in name or name in ("data", "hash") or name.startswith("$"):
        raise InvalidInput(f"A filter cannot name {name[:50]!r}. Name an id, or a top-level field of the metadata.")
    if not isinstance(value, dict):
        return {} if value == _ANYTHING else {name: {"$in": value} if isinstance(value, list) else value}
    if not value or value.keys() - set(_OPERATORS):
        raise InvalidInput(f"Unsupported filter operator for {name[:50]!r}. Use: {', '.join(_OPERATORS)}.")
    # In mem0, a memory without the field meets no condition on it.
    present = {"$exists": True} if value.keys() & {"ne", "nin"} else {}
    return {name: {f"${operator}": operand for operator, operand in value.items()} | present}
