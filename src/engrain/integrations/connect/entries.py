"""Engrain's own entries in a JSON settings file: how they are put in, told from the user's, and taken out."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from engrain.errors import InvalidInput
from engrain.integrations.connect import json_text
from engrain.integrations.connect.json_text import Route
from engrain.integrations.hooks.hosts import HOSTS

NAME = "engrain"
# Without -P, a file in the project could stand in for any module.
MODULE = ["-P", "-m", "engrain"]

_SERVERS = "mcpServers"
_EVENTS = list(dict.fromkeys(event for host in HOSTS.values() for event in host.hooks))
VERSION = ("version",)
"""Cursor's file of hooks must have one."""
CONTAINERS: Sequence[tuple[str, ...]] = [*(("hooks", event) for event in _EVENTS), ("hooks",), (_SERVERS,)]


def is_our_server(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("args"), list) and entry["args"][:4] == [*MODULE, "mcp"]


def refuse_foreign(entry: object) -> None:
    if entry is not None and not is_our_server(entry):
        raise InvalidInput(f'It has a server named "{NAME}" that `connect` did not add. Remove or rename that one.')


def with_server(text: str, command: Sequence[str]) -> str:
    text, entry = _with_container(text, [_SERVERS], {}), {"command": command[0], "args": list(command[1:])}
    refuse_foreign(present := at(text, [_SERVERS, NAME]))
    if present is None:
        return json_text.appended(text, [_SERVERS], NAME, entry)
    # What the user has added to it, such as variables, stays.
    return text if present | entry == present else json_text.replaced(text, [_SERVERS, NAME], present | entry)


def without_server(text: str) -> str:
    return json_text.without(text, [_SERVERS, NAME]) if is_our_server(at(text, [_SERVERS, NAME])) else text


def with_hooks(text: str, host: str, start: Mapping[str, Any]) -> str:
    """Returns the settings with a hook for each of the host's events. `start` is its `command`, and any `args`."""
    text = _with_container(text, ["hooks"], {})
    if host == "cursor" and VERSION[0] not in json.loads(text):
        text = json_text.appended(text, [], VERSION[0], 1)
    for event in HOSTS[host].hooks:
        text = _with_container(text, ["hooks", event], [])
        if not (ours := _our_hooks(text, event)):
            text = json_text.appended(text, ["hooks", event], None, hook_entry(host, event, start))
        for route in ours:
            present = at(text, route)
            if (hook := {name: value for name, value in present.items() if name != "args"} | dict(start)) != present:
                text = json_text.replaced(text, route, hook)
    return text


def hook_entry(host: str, event: str, start: Mapping[str, Any]) -> dict[str, Any]:
    """Returns what goes into the event's list: a group of one hook, or for Cursor the hook itself."""
    _, matcher, seconds = HOSTS[host].hooks[event]
    if host == "cursor":
        return {**start, "timeout": seconds} | ({"matcher": matcher} if matcher else {})
    timeout = seconds * 1000 if host == "gemini" else seconds
    return {"matcher": matcher, "hooks": [{"type": "command", **start, "timeout": timeout}]}


def without_hooks(text: str) -> str:
    for event in _EVENTS:
        for route in reversed(_our_hooks(text, event)):
            alone_in_group = route[-2] == "hooks" and len(at(text, route[:-1])) == 1
            text = json_text.without(text, route[:-2] if alone_in_group else route)
    return text


def without_empty(text: str, routes: Collection[Route]) -> str:
    for route in routes:
        if at(text, route) in ({}, []):
            text = json_text.without(text, route)
    return text


def at(text: str, route: Route) -> Any:
    """Returns the value there, or `None`."""
    value = json.loads(text)
    for step in route:
        value = value[step] if isinstance(step, int) else value.get(step) if isinstance(value, dict) else None
    return value


def _with_container(text: str, route: Sequence[str], empty: object) -> str:
    if not isinstance(parent := at(text, route[:-1]), dict):
        raise InvalidInput("It is not a JSON object. Mend it first.")
    if route[-1] not in parent:
        return json_text.appended(text, route[:-1], route[-1], empty)
    if type(parent[route[-1]]) is not type(empty):
        raise InvalidInput(f"Its {'.'.join(route)} should look like {json.dumps(empty)}. Mend it first.")
    return text


def _our_hooks(text: str, event: str) -> list[Route]:
    routes: list[Route] = []
    for number, entry in _objects(at(text, ["hooks", event])):
        if _is_our_hook(entry):
            routes.append(["hooks", event, number])
        inner = _objects(entry.get("hooks"))
        routes += [["hooks", event, number, "hooks", place] for place, hook in inner if _is_our_hook(hook)]
    return routes


def _is_our_hook(hook: dict[str, Any]) -> bool:
    if isinstance(hook.get("args"), list):
        return bool(hook["args"][:4] == [*MODULE, "hook"])
    return f" {' '.join(MODULE)} hook " in f"{hook.get('command')} "


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    return [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []
