import json
import os
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.cli import command, terminal
from engrain.integrations.connect import json_text
from engrain.integrations.connect.hosts import HOSTS, edits_for

THEIR_HOOK = {"matcher": "", "hooks": [{"type": "command", "command": "say done"}]}
JSON_FILES = [
    "",
    "{}",
    '{"mcpServers": {}, "hooks": {"Stop": [], "SessionEnd": []}, "big": 1.50, "é": "\\u00e9"}',
    json.dumps({"hooks": {"Stop": [THEIR_HOOK]}, "mcpServers": {"other": {"command": "x"}}}, indent=4) + "\n",
    '\ufeff{\r\n\t"list": [1,\r\n\t\t2]\r\n}\r\n',
]
TOML_FILES = [
    "",
    'model = "o"  # no final newline',
    '# Mine\r\nnote = """\r\n[mcp_servers.engrain]\r\n"""\r\n\r\n'
    '[mcp_servers.other]\r\nargs = [\r\n  "a", # why\r\n]\r\n',
    'mcp_servers = {other = {command = "x"}}  # inline\n',
    'mcp_servers.other.command = "x"\n',
    '[mcp_servers]\nother = {command = "x"}\n\n# About mine\n[mine]\n\n[mcp_servers.last]\ncommand = "y"\n',
]


def connect(*arguments, status=0):
    result = CliRunner().invoke(command, ["connect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def paths(host, home):
    found = [edit.path for edit in edits_for(host, [], [])]
    for path in found:
        assert path.is_relative_to(home)
        path.parent.mkdir(parents=True, exist_ok=True)
    return found


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def parsed(path):
    return (json if path.suffix == ".json" else tomllib).loads(path.read_text("utf-8-sig"))


@pytest.mark.parametrize(
    ("host", "text"),
    [(host, text) for host in HOSTS for text in [None, *(TOML_FILES if host == "codex" else JSON_FILES)]],
)
def test_it_is_idempotent_and_undone_to_the_byte(home, host, text):
    for path in paths(host, home) if text is not None else ():
        if host != "codex" or path.suffix == ".toml":
            path.write_bytes(text.encode())
    before = files(home)
    assert "\n+" in connect(host, "--yes")
    after, served = files(home), parsed(paths(host, home)[-1])
    assert served.get("mcpServers", served.get("mcp_servers"))["engrain"]["args"][:4] == ["-P", "-m", "engrain", "mcp"]
    assert "already connected" in connect(host, "--yes") and files(home) == after
    connect(host, "--scope", 'an "odd" one 😀', "--yes")
    assert all("odd" in path.read_text("utf-8") for path in paths(host, home))
    connect(host, "--yes")
    assert files(home) == after
    connect(host, "--undo", "--yes")
    assert files(home) == before
    assert "not connected" in connect(host, "--undo", "--yes")


def test_it_shows_the_change_and_asks(home, monkeypatch):
    path = paths("cursor", home)[-1]
    assert '+    "engrain": {' in connect("cursor", "--dry-run")
    assert "add --yes" in connect("cursor", status=1)
    assert files(home) == {}
    monkeypatch.setattr(terminal, "confirm", lambda question: path.write_text('{"meanwhile": 1}'))
    assert '"engrain"' in connect("cursor")
    assert list(parsed(path)) == ["meanwhile", "mcpServers"]


def test_undoing_keeps_what_was_added_since(home):
    connect("claude-code", "--yes")
    connect("codex", "--yes")
    (hooks, _), (_, config) = paths("claude-code", home), paths("codex", home)
    edited = parsed(hooks)
    edited["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    hooks.write_text(json.dumps(edited))
    with config.open("a") as file:
        file.write('[mcp_servers.engrain.env]\nA = "b"\n\n# About mine\n[mine]\nx = 1\n')
    connect("claude-code", "--undo", "--yes")
    connect("codex", "--undo", "--yes")
    assert parsed(hooks) == {"hooks": {"Stop": [THEIR_HOOK]}}
    assert config.read_text() == "\n# About mine\n[mine]\nx = 1\n"


@pytest.mark.parametrize(
    ("host", "data"),
    [
        ("claude-code", b'{"a": 1,}'),
        ("claude-code", b"[]"),
        ("cursor", b'{"mcpServers": []}'),
        ("cursor", b'{"mcpServers": {"engrain": {"url": "mine"}}}'),
        ("cursor", b'{"a": "\xff"}'),
        ("codex", b"a = "),
        ("codex", b"mcp_servers = 1"),
    ],
)
def test_a_file_that_it_cannot_read_stops_it_all(home, host, data):
    (path := paths(host, home)[-1]).write_bytes(data)
    assert f"Error: {path}" in connect(host, "--yes", status=1)
    assert files(home) == {path: data}


def test_a_link_stays_a_link_with_its_permissions(home):
    (real := home / "dotfiles.json").write_text("{}")
    real.chmod(0o640)
    (path := paths("cursor", home)[-1]).symlink_to(real)
    connect("cursor", "--yes")
    assert path.is_symlink() and "mcpServers" in parsed(real) and real.stat().st_mode & 0o777 == 0o640


def test_a_wrong_model_is_refused(home):
    assert "Unknown embedder" in connect("cursor", "--embedder", "defualt", "--yes", status=1)
    assert files(home) == {}


def test_a_password_is_not_copied_into_the_settings(home):
    assert "holds a password" in connect("cursor", "--db", "postgresql://a:b@127.0.0.1:1/c", "--yes", status=1)
    assert files(home) == {}


def on(platform, monkeypatch):
    system = SimpleNamespace(platform=platform, executable="C:/Program Files/python.exe")
    monkeypatch.setattr("engrain.integrations.connect.hosts.sys", system)


def test_codexs_server_finds_the_store_and_the_keys_in_a_bare_environment(home, monkeypatch):
    monkeypatch.delenv("ENGRAIN_DB")
    for name, value in {"XDG_DATA_HOME": home / "data", "OPENAI_API_KEY": "hush", "ENGRAIN_TIMEZONE": "UTC"}.items():
        monkeypatch.setenv(name, str(value))
    connect("codex", "--yes")
    path = paths("codex", home)[-1]
    path.write_text(path.read_text().replace("env_vars = [", 'env_vars = ["MINE", '))
    assert "already connected" in connect("codex", "--yes")
    entry = parsed(path)["mcp_servers"]["engrain"]
    assert {"MINE", "OPENAI_API_KEY", "ENGRAIN_TIMEZONE"} <= set(entry["env_vars"]) and "hush" not in path.read_text()
    bare = {name: os.environ[name] for name in ("HOME", "PATH", "PYTHONPATH", "SYSTEMROOT") if name in os.environ}
    subprocess.run([sys.executable, *entry["args"]], env=bare, input=b"", check=True, timeout=120)
    assert list(home.rglob("memory.db")) == [home / "data/engrain/memory.db"]


PACKAGED = "local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json"
USUAL = "Claude/claude_desktop_config.json"


@pytest.mark.parametrize(
    ("platform", "present", "changed"),
    [
        ("darwin", [], f"Library/Application Support/{USUAL}"),
        ("linux", [], f"config/{USUAL}"),
        ("win32", [], USUAL),
        ("win32", [USUAL, PACKAGED], PACKAGED),
        ("win32", ["local/Packages/Claude_pzs8sxrjxfjjc/settings.dat"], PACKAGED),
    ],
)
def test_claude_desktop_gets_the_file_that_it_reads(home, monkeypatch, platform, present, changed):
    on(platform, monkeypatch)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("LOCALAPPDATA", str(home / "local"))
    for name in present:
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text("{}")
    connect("claude-desktop", "--yes")
    assert [path for path, data in files(home).items() if b"mcpServers" in data] == [home / changed]


def test_on_windows_hooks_need_no_shell_and_replace_those_that_did(home, monkeypatch):
    on("linux", monkeypatch)
    connect("claude-code", "--yes")
    on("win32", monkeypatch)
    connect("claude-code", "--scope", "ana's", "--yes")
    for (group,) in parsed(paths("claude-code", home)[0])["hooks"].values():
        (hook,) = group["hooks"]
        assert (hook["command"], hook["args"][3], "ana's" in hook["args"]) == (
            "C:/Program Files/python.exe",
            "hook",
            True,
        )
    assert "already connected" in connect("claude-code", "--scope", "ana's", "--yes")
    connect("claude-code", "--undo", "--yes")
    assert files(home) == {}


def test_on_windows_the_other_hosts_get_powershells_quoting(home, monkeypatch):
    on("win32", monkeypatch)
    connect("gemini", "--scope", "ana's", "--yes")
    (hook,) = parsed(paths("gemini", home)[0])["hooks"]["AfterAgent"][0]["hooks"]
    assert hook["command"].startswith("& 'C:/Program Files/python.exe' -P -m engrain hook ")
    assert "--scope 'ana''s' " in hook["command"] and hook["timeout"] == 15_000


VALUES = st.recursive(st.text('{}[],:"\\a', max_size=3) | st.none(), lambda v: st.lists(v, max_size=2), max_leaves=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.text('}",a', max_size=2), VALUES, max_size=3), VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_json_edits_agree_with_the_parser(members, value, indent):
    text = json.dumps({"in": members, "after": 1}, indent=indent)
    added = json_text.appended(text, ["in"], "new", value)
    assert json.loads(added) == {"in": members | {"new": value}, "after": 1}
    assert json_text.without(added, ["in", "new"]) == text
    for name in members:
        assert json.loads(json_text.without(text, ["in", name]))["in"].keys() == members.keys() - {name}
