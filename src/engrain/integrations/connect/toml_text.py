"""Adds Engrain's entry to Codex's settings, or removes it. Every other line stays as it is, comments too."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import InlineTable, Table

from engrain.errors import InvalidInput
from engrain.integrations.connect.entries import NAME, is_our_server, refuse_foreign

_SERVERS = "mcp_servers"
_REMOVED = "removed by engrain connect"


def with_server(text: str, command: Sequence[str], variables: Sequence[str]) -> str:
    """Returns the settings with our entry. What the user has added to that entry stays."""
    entry: dict[str, Any] = {"command": command[0], "args": list(command[1:])}
    refuse_foreign(present := _split(text)[0])
    theirs = (present or {}).get("env_vars", [])
    if not isinstance(theirs, list):
        raise InvalidInput(f"Its {_SERVERS}.{NAME}.env_vars should be a list. Mend it first.")
    entry["env_vars"] = theirs + [name for name in dict.fromkeys(variables) if name not in theirs]
    settings: Any = tomlkit.parse(text)
    if present is not None:
        settings[_SERVERS][NAME].update({name: value for name, value in entry.items() if present.get(name) != value})
        return _verified(text, settings.as_string(), present | entry)
    if isinstance(settings.get(_SERVERS), InlineTable):
        settings[_SERVERS][NAME] = entry
        return _verified(text, settings.as_string(), entry)
    # At the end, since after the last server it would part the next table from the comments above that.
    table = tomlkit.dumps({_SERVERS: {NAME: entry}})
    if text and not text.endswith("\n"):
        return _verified(text, f"{text}\n\n{table.rstrip()}", entry)
    return _verified(text, f"{text}\n{table}" if text else table, entry)


def without_server(text: str) -> str:
    """Returns the settings without our entry, and without the blank line before it."""
    if not is_our_server(_split(text)[0]):
        return text
    settings: Any = tomlkit.parse(text)
    # Deleting a table would take the comments below it too. So it is emptied, and its header is marked and cut out.
    tables = list(_our_tables(settings))
    for table in tables:
        for key, value in list(table.value.body):
            if key and not isinstance(value, Table):
                table.remove(key)
        table.comment(_REMOVED)
    if not tables:
        del settings[_SERVERS][NAME]
    changed = re.sub(rf"(?m)(^\n)?^.*# {_REMOVED}\n?", "", settings.as_string())
    return _verified(text, changed if text.endswith("\n") else changed.removesuffix("\n"), None)


def _our_tables(container: Container, path: tuple[str, ...] = ()) -> Iterator[Table]:
    """Yields our entry's table and those within it, wherever in the file they are."""
    for key, item in container.body:
        if key and isinstance(item, Table):
            if (inner := (*path, key.key))[:2] == (_SERVERS, NAME):
                yield item
            yield from _our_tables(item.value, inner)


def _split(text: str) -> tuple[Any, dict[str, Any]]:
    """Returns our entry, and all the rest."""
    settings = tomllib.loads(text, parse_float=str)
    if not isinstance(servers := settings.setdefault(_SERVERS, {}), dict):
        raise InvalidInput(f"Its {_SERVERS} should be a table. Mend it first.")
    return servers.pop(NAME, None), settings


def _verified(before: str, after: str, entry: object) -> str:
    """Returns `after`, if it holds `entry` and differs from `before` in nothing else."""
    try:
        if _split(after) == (entry, _split(before)[1]):
            return after
    except ValueError:
        pass
    raise InvalidInput(f"Write each of its servers as a table of its own, like [{_SERVERS}.NAME], and try again.")
