"""Checks a model's arguments, and says what is wrong in words that let it try again."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import fastjsonschema

from engrain import inputs
from engrain.api.tools.catalogue import Tool
from engrain.errors import InvalidInput
from engrain.sources.files.walk import links_in


def checked(tool: Tool, arguments: object) -> dict[str, Any]:
    """Returns the arguments as a mapping that meets the tool's schema, or raises `InvalidInput`."""
    # Models fill the arguments that they do not need with null, or with nothing.
    given = {name: value for name, value in _mapping(arguments).items() if value not in (None, "", [])}
    known = tool.parameters["properties"]
    takes = f"{tool.name} takes: {', '.join(known) or 'no arguments'}."
    if unknown := [name for name in given if name not in known]:
        raise InvalidInput(f"There is no argument {str(unknown[0])[:50]!r}. {takes}")
    if missing := [name for name in tool.parameters.get("required", ()) if name not in given]:
        raise InvalidInput(f"{missing[0]} is missing. {known[missing[0]]['description']} {takes}")
    given = {name: _numbers_as_text(_unquoted(value, known[name]), known[name]) for name, value in given.items()}
    given = {name: value for name, value in given.items() if value not in (None, [])}
    for name, value in given.items():
        try:
            _validator(json.dumps(known[name]))(value, name_prefix=name)
        except fastjsonschema.JsonSchemaValueException as error:
            raise InvalidInput(f"{error.message}. {known[name]['description']}") from None
    # To JSON Schema, 5.0 is a whole number.
    return {name: int(value) if isinstance(value, float) else value for name, value in given.items()}


def _unquoted(value: object, schema: Mapping[str, Any]) -> object:
    """Returns the value that a string argument spells.

    Many models write every argument as a string: "3" for 3, '["Lea"]' or just "Lea" for a list.
    """
    if not isinstance(value, str) or schema.get("type", "string") == "string":
        return value
    spelled = value.strip()
    if schema["type"] == "array" and not spelled.startswith("[") and spelled != "null":
        return [value]
    try:
        return json.loads(spelled.lower() if schema["type"] == "boolean" else spelled)
    except (ValueError, RecursionError):
        return value


def _numbers_as_text(value: object, schema: Mapping[str, Any]) -> object:
    """Returns numbers as text where text is wanted.

    Some models leave the quotes off: 2024 for "2024", alone or in a list.
    """
    if isinstance(value, list) and "items" in schema:
        return [_numbers_as_text(item, schema["items"]) for item in value]
    # The bound leaves out NaN, infinity and whole numbers too long for `str`.
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        return value
    if schema.get("type") == "array":
        return [str(value)]
    return str(value) if schema.get("type") == "string" else value


def allowed_path(path: str, folders: Sequence[Path]) -> Path:
    """Returns the real path, if it is under one of the folders. A relative one counts from the first.

    The refusal is the same whether or not the path exists.
    """
    real = Path(os.path.realpath(folders[0] / os.path.expanduser(inputs.statement(path, "path"))))  # noqa: PTH111
    if not _is_under(real, folders):
        raise InvalidInput(f"Files are read only under: {', '.join(map(str, folders))}. Give a name and text instead.")
    for file in links_in(real) if real.is_dir() else ():
        if not _is_under(Path(os.path.realpath(file)), folders):
            raise InvalidInput(f"{file} is a link that leaves the allowed folders. Give the other files one by one.")
    return real


def _is_under(real: Path, folders: Sequence[Path]) -> bool:
    return any(real.is_relative_to(folder) for folder in folders)


def _mapping(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"The arguments are not JSON ({error}). Send one JSON object.") from None
    if not isinstance(arguments, Mapping | None):
        raise InvalidInput("The arguments must be one JSON object, with a name for each.")
    return arguments or {}


@lru_cache(maxsize=64)
def _validator(schema: str) -> Callable[..., object]:
    validate: Callable[..., object] = fastjsonschema.compile(json.loads(schema))
    return validate
