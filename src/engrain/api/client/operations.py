"""Turns a call's arguments into a request, as the server's own OpenAPI description says."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, is_dataclass
from datetime import date
from typing import Any, NamedTuple
from urllib.parse import quote

from engrain import inputs
from engrain.errors import InvalidInput, NotFound
from engrain.records import Conflict, Record
from engrain.serialise import to_json

# The caller's own JSON, in which `Memory` takes nothing else for a value either.
_JSON = ("metadata", "where")
_MESSAGES = ("messages", "recent")


class Parameter(NamedTuple):
    place: str
    """It goes in the "path", the "query" or the "body"."""
    is_list: bool


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    method: str
    path: str
    parameters: Mapping[str, Parameter]
    has_body: bool

    def request(self, arguments: Mapping[str, Any]) -> tuple[str, list[tuple[str, Any]], bytes | None]:
        """Returns the path, the query and the body. An argument that is `None` is left to its default."""
        path, query, body = self.path, list[tuple[str, Any]](), {}
        for name, given in arguments.items():
            if name not in self.parameters:
                if given is None:
                    continue
                raise InvalidInput(f"{self.name} takes no {name!r} on this server, but: {', '.join(self.parameters)}.")
            place, is_list = self.parameters[name]
            value = _plain(name, given, is_list)
            if place == "path":
                path = path.replace(f"{{{name}}}", _segment(value))
            elif place == "query":
                query += [
                    (name, _as_text(item))
                    for item in (value if isinstance(value, list) else [value])
                    if item is not None
                ]
            elif value is not None:
                body[name] = value
        return path, query, _dumped(body).encode() if self.has_body else None


def operations_in(description: Mapping[str, Any]) -> dict[str, Operation]:
    operations = {}
    for path, methods in description["paths"].items():
        for method, entry in methods.items():
            parameters = {
                each["name"]: Parameter(each["in"], _is_list(each["schema"]))
                for each in entry.get("parameters", ())
                if each["name"] != "scope"
            }
            body = entry.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            for reference in filter(None, (option.get("$ref") for option in body.get("anyOf", [body]))):
                fields = description["components"]["schemas"][reference.rpartition("/")[2]].get("properties", {})
                parameters |= {name: Parameter("body", _is_list(schema)) for name, schema in fields.items()}
            name = entry["operationId"]
            operations[name] = Operation(name, method.upper(), path, parameters, bool(body))
    return operations


def _is_list(schema: Mapping[str, Any]) -> bool:
    types = {option.get("type") for option in schema.get("anyOf", [schema])}
    return "array" in types and "string" not in types


def _plain(name: str, value: Any, is_list: bool) -> Any:
    """Returns the argument as JSON holds it. Where a route wants a list, `Memory` also takes one thing alone."""
    if value is None:
        return None
    if name in _JSON:
        return inputs.metadata(value, name)
    value = _json(value)
    if name in _MESSAGES:
        messages = value if isinstance(value, list) else [value]
        return [{"content": message} if isinstance(message, str) else message for message in messages]
    return [value] if is_list and isinstance(value, str) else value


def _json(value: Any) -> Any:
    if isinstance(value, Record | Conflict):
        return value.id
    if isinstance(value, date) or is_dataclass(value):
        return to_json(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "model_dump"):  # A message of a provider's library.
        return _json(value.model_dump())
    if hasattr(value, "tolist"):  # NumPy's.
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _json(item) for name, item in value.items()}
    return list(map(_json, value)) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else value


def _dumped(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"The arguments must hold only what JSON can: {error}.") from error


def _as_text(value: object) -> str:
    return inputs.storable(str(value)) if isinstance(value, str) else _dumped(value)


def _segment(id: object) -> str:
    text = inputs.text(id, "The id", limit=inputs.MAX_NAME)
    # An address reads these as folders, and a server reads a slash as one even when it is escaped.
    if text in ("", ".", "..") or "/" in text:
        raise NotFound(f"Nothing has the id {text!r}. Ids are on the records that recall returns.")
    return quote(text, safe="")
