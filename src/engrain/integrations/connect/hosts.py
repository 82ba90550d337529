"""Where each program keeps its settings, and what goes into them."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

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


def home_of(host: str) -> Path:
    """Returns the folder in which a coding agent keeps its settings and its transcripts."""
    return {
        "claude-code": _folder("CLAUDE_CONFIG_DIR") or Path.home() / ".claude",
        "codex": _folder("CODEX_HOME") or Path.home() / ".codex",
        "gemini": (_folder("GEMINI_CLI_HOME") or Path.home()) / ".gemini",
        "cursor": Path.home() / ".cursor",
    }[host]


def _claude_code(server: Sequence[str], hook: Sequence[str]) -> list[Edit]:
    return [
        _json_hooks("claude-code", "settings.json", hook),
        _json_server((_folder("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json", [*server, "--project"]),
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


def _cursor(server: Sequence[str], hook: Sequence[str]) -> list[Edit]:
    # Cursor starts its servers in the home folder, and fills in this variable.
    in_project = [*server, "--project-folder", "${workspaceFolder}"]
    return [_json_hooks("cursor", "hooks.json", hook), _json_server(home_of("cursor") / "mcp.json", in_project)]


def _codex(server: Sequence[str], hook: Sequence[str]) -> list[Edit]:
    variables = [*_VARIABLES, *sorted(filter(_RARER_VARIABLES.fullmatch, os.environ))]
    add = partial(toml_text.with_server, command=[*server, "--project"], variables=variables)
    return [
        _json_hooks("codex", "hooks.json", hook),
        Edit(home_of("codex") / "config.toml", add, toml_text.without_server),
    ]


def _gemini(server: Sequence[str], hook: Sequence[str]) -> list[Edit]:
    hooks = _json_hooks("gemini", "settings.json", hook)
    tools = _json_server(hooks.path, [*server, "--project"])
    return [Edit(hooks.path, lambda text: tools.add(hooks.add(text)), lambda text: hooks.remove(tools.remove(text)))]


def _json_hooks(host: str, name: str, command: Sequence[str]) -> Edit:
    start = _start(host, [*command, "--host", host])
    return Edit(home_of(host) / name, partial(entries.with_hooks, host=host, start=start), entries.without_hooks)


def _start(host: str, command: Sequence[str]) -> dict[str, Any]:
    """Returns the fields by which the host starts that command."""
    if sys.platform != "win32":
        return {"command": shlex.join(command)}
    if host == "claude-code":
        # Without a shell, since it may use Bash or PowerShell and no quoting suits both.
        return {"command": command[0], "args": list(command[1:])}
    words = [word if re.fullmatch(r"[\w:/\\.-]+", word) else "'" + word.replace("'", "''") + "'" for word in command]
    return {"command": " ".join(words if words[0] == command[0] else ["&", *words])}


def _json_server(path: Path, command: Sequence[str]) -> Edit:
    return Edit(path, partial(entries.with_server, command=command), entries.without_server)


def _folder(variable: str) -> Path | None:
    return Path(chosen).expanduser().absolute() if (chosen := os.environ.get(variable)) else None


HOSTS: Mapping[str, Callable[[Sequence[str], Sequence[str]], list[Edit]]] = {
    "claude-code": _claude_code,
    "claude-desktop": _claude_desktop,
    "cursor": _cursor,
    "codex": _codex,
    "gemini": _gemini,
}
