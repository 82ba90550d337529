"""Where each program keeps its settings, and what goes into them."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import platformdirs

from engrain.integrations.connect import entries, toml_text
from engrain.integrations.connect.edits import Edit


def edits_for(host: str, options: Sequence[str], server_options: Sequence[str]) -> list[Edit]:
    """`options` name the store. The interpreter goes by its full path, since a desktop program has its own PATH."""
    engrain = [Path(sys.executable).as_posix(), *entries.MODULE]
    return HOSTS[host]([*engrain, "mcp", *options, *server_options], [*engrain, "hook", *options])


def _claude_code(server: Sequence[str], hook: Sequence[str]) -> list[Edit]:
    moved = _folder("CLAUDE_CONFIG_DIR")
    settings = (moved or Path.home() / ".claude") / "settings.json"
    return [
        Edit(settings, partial(entries.with_hooks, command=hook), entries.without_hooks),
        _json_server((moved or Path.home()) / ".claude.json", [*server, "--project"]),
    ]


def _claude_desktop(server: Sequence[str], _: Sequence[str]) -> list[Edit]:
    folder = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    return [_json_server(folder / "claude_desktop_config.json", server)]


def _cursor(server: Sequence[str], _: Sequence[str]) -> list[Edit]:
    return [_json_server(Path.home() / ".cursor" / "mcp.json", server)]


def _codex(server: Sequence[str], _: Sequence[str]) -> list[Edit]:
    path = (_folder("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    return [Edit(path, partial(toml_text.with_server, command=server), toml_text.without_server)]


def _json_server(path: Path, command: Sequence[str]) -> Edit:
    return Edit(path, partial(entries.with_server, command=command), entries.without_server)


def _folder(variable: str) -> Path | None:
    return Path(chosen).expanduser().absolute() if (chosen := os.environ.get(variable)) else None


HOSTS: Mapping[str, Callable[[Sequence[str], Sequence[str]], list[Edit]]] = {
    "claude-code": _claude_code,
    "claude-desktop": _claude_desktop,
    "cursor": _cursor,
    "codex": _codex,
}
