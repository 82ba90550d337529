"""Engrain's table in Codex's settings. Whole statements come and go, so every other line stays, comments too."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from engrain.errors import InvalidInput
from engrain.integrations.connect.entries import NAME, is_our_server, refuse_foreign

_SERVERS = "mcp_servers"


def with_server(text: str, command: Sequence[str]) -> str:
    entry = {"command": command[0], "args": list(command[1:])}
    refuse_foreign(present := _split(text)[0])
    # TOML reads JSON's strings, but not its escaped surrogate pairs.
    written = {name: f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in entry.items()}
    if present is None:
        table = "\n".join([f"[{_SERVERS}.{NAME}]", *written.values()])
        changed = f"{text}\n{table}\n" if text.endswith("\n") or not text else f"{text}\n\n{table}"
        return _verified(text, changed if text else changed[1:], entry)
    stale = {name: line for name, line in written.items() if present.get(name) != entry[name]}
    lines = (
        stale.get(next(iter(tomllib.loads(f"{statement}\n")), ""), statement) if path == (_SERVERS, NAME) else statement
        for path, statement in _statements(text)
    )
    return _verified(text, "\n".join(lines), present | entry)


def without_server(text: str) -> str:
    if not is_our_server(_split(text)[0]):
        return text
    kept: list[str] = []
    for path, statement in _statements(text):
        if path[:2] != (_SERVERS, NAME) or not tomllib.loads(f"{statement}\n"):
            kept.append(statement)
        elif statement.lstrip().startswith("[") and kept and not kept[-1].strip():
            kept.pop()
    return _verified(text, "\n".join(kept), None)


def _statements(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each comment, blank line, header or assignment of however many lines, with the path of its table."""
    path: tuple[str, ...] = ()
    lines: list[str] = []
    for line in text.split("\n"):
        lines.append(line)
        try:
            parsed: Any = tomllib.loads("\n".join([*lines, ""]))
        except ValueError:
            continue
        if lines[0].lstrip().startswith("["):
            path = ()
            while parsed and isinstance(parsed, dict):
                ((name, parsed),) = parsed.items()
                path += (name,)
        yield path, "\n".join(lines)
        lines = []


def _split(text: str) -> tuple[Any, dict[str, Any]]:
    """Our entry, and all the rest."""
    settings = tomllib.loads(text, parse_float=str)
    servers = settings.setdefault(_SERVERS, {})
    return servers.pop(NAME, None) if isinstance(servers, dict) else None, settings


def _verified(before: str, after: str, entry: object) -> str:
    try:
        if _split(after) == (entry, _split(before)[1]):
            return after
    except ValueError:
        pass
    raise InvalidInput(f"Write each of its servers as a table of its own, like [{_SERVERS}.NAME], and try again.")
