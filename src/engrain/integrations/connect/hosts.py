"""Where each program keeps its settings, and what goes into them."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

from engrain.integrations.connect import entries, toml_text
from engrain.integrations.connect.edits import Edit
from engrain.settings import Settings

# Codex gives a server little more than HOME and PATH, and the variables that its entry names.
_VARIABLES = [
    "ENGRAIN_CONFIG",
    "ENGRAIN_RUN_DIR",
    "ENGRAIN_LLM_API_KEY",
    "ENGRAIN_EMBEDDER_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "OLLAMA_HOST",
    "OLLAMA_API_KEY",
    "VOYAGE_API_KEY",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
]
# Named only where they are set, to keep the entry short.
_RARER_VARIABLES = re.compile(
    r"HF_\w+|PG[A-Z]+|(?:OPENAI|ANTHROPIC)_\w+|(?i:https?_proxy|all_proxy|no_proxy)|SSL_CERT_(?:FILE|DIR)|"
    + "|".join(f"ENGRAIN_{setting.name.upper()}" for setting in fields(Settings))
)


def edits_for(host: str, options: Sequence[str], server_options: Sequence[str]) -> list[Edit]:
    """`options` name the store. The interpreter goes by its full path, since a desktop program has its own PATH."""
    engrain = [Path(sys.executable).as_posix(), *entries.MODULE]
    return HOSTS[host]([*engrain, "mcp", *options, *server_options], [*engrain, "hook", *options])


def _claude_code(server: Sequence[str], hook: Sequence[str]) -> list[Edit]:
    moved = _folder("CLAUDE_CONFIG_DIR")
    settings = (moved or Path.home() / ".claude") / "settings.json"
    return [
        Edit(settings, partial(entries.with_hooks, command=hook, shell=sys.platform != "win32"), entries.without_hooks),
        _json_server((moved or Path.home()) / ".claude.json", [*server, "--project"]),
    ]


def _claude_desktop(server: Sequence[str], _: Sequence[str]) -> list[Edit]:
    return [_json_server(_claude_desktops_file(), server)]


def _claude_desktops_file() -> Path:
    name, home = "Claude/claude_desktop_config.json", Path.home()
    if sys.platform == "darwin":
        return home / "Library/Application Support" / name
    if sys.platform != "win32":
        return (_folder("XDG_CONFIG_HOME") or home / ".config") / name
    # Windows gives the packaged app a roaming folder of its own, and shows it the usual one only for files not there.
    packages = ((_folder("LOCALAPPDATA") or home / "AppData/Local") / "Packages").glob("Claude_*")
    files = [package / "LocalCache/Roaming" / name for package in sorted(packages)]
    files.append((_folder("APPDATA") or home / "AppData/Roaming") / name)
    return next(filter(Path.exists, files), files[0])


def _cursor(server: Sequence[str], _: Sequence[str]) -> list[Edit]:
    return [_json_server(Path.home() / ".cursor" / "mcp.json", server)]


def _codex(server: Sequence[str], _: Sequence[str]) -> list[Edit]:
    path = (_folder("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    variables = [*_VARIABLES, *sorted(filter(_RARER_VARIABLES.fullmatch, os.environ))]
    return [Edit(path, partial(toml_text.with_server, command=server, variables=variables), toml_text.without_server)]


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
