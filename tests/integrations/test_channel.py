"""A hook as the thin client of a running server."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from engrain.integrations.hooks import channel
from engrain.integrations.project import project_scope

FACT = "The billing service uses the Postgres database."


def prompt_hook(folder):
    """Returns what the hook printed, and whether it imported the engine."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": os.urandom(4).hex(), "cwd": str(folder)}
    event["prompt"] = "Which database does the billing service use?"
    command = [sys.executable, "-X", "importtime", "-m", "engrain", "hook"]
    variables = os.environ | {"ENGRAIN_DEBUG": "1"}
    done = subprocess.run(command, input=json.dumps(event), text=True, capture_output=True, env=variables, check=True)
    return done.stdout, any(f" {name}\n" in done.stderr for name in ("numpy", "click", "chardet", "engrain.settings"))


@contextmanager
def mcp_server(live):
    with subprocess.Popen([sys.executable, "-m", "engrain", "mcp"], stdin=subprocess.PIPE) as server:
        try:
            while server.poll() is None and not any(file.stat().st_size for file in live.glob("*.json")):
                time.sleep(0.05)
            yield server
        finally:
            server.kill()


@pytest.fixture
def live(stored, home, tmp_path):
    stored.scoped(project_scope("default", str(home))).retain([FACT])
    return tmp_path / "run/hosts/live"


def test_engrain_serve_answers_hooks(live, serve, home, monkeypatch):
    serve()
    printed, worked_alone = prompt_hook(home)
    assert FACT in printed and not worked_alone
    monkeypatch.setenv("ENGRAIN_CONTEXT_FLOOR", "1")
    assert prompt_hook(home) == ("", False)


def test_the_hook_s_own_settings_file_holds_with_a_server_and_without(stored, serve, home, monkeypatch):
    stored.scoped(project_scope("ana", str(home))).retain([FACT])
    (file := home / "hook.toml").write_text('scope = "ana"\n', "utf-16")
    with monkeypatch.context() as patch:
        patch.setenv("ENGRAIN_CONFIG", str(file))
        printed, worked_alone = prompt_hook(home)
    assert FACT in printed and worked_alone
    serve()
    monkeypatch.setenv("ENGRAIN_CONFIG", str(file))
    assert prompt_hook(home) == (printed, False)
    file.write_text('scope = "ana"\ncontext_floor = 1\n')
    assert prompt_hook(home) == ("", False)


def test_the_mcp_server_answers_privately_and_is_done_without_when_suspended_or_killed(live, home):
    with mcp_server(live) as server:
        assert [path.stat().st_mode & 0o077 for path in (live, *live.iterdir())] in ([0, 0], [0, 0, 0])
        for number, alone in ((signal.SIGCONT, False), (signal.SIGSTOP, True), (signal.SIGKILL, True)):
            server.send_signal(number)
            printed, worked_alone = prompt_hook(home)
            assert FACT in printed and worked_alone == alone
    assert list(live.iterdir()) == []


@pytest.mark.parametrize("ending", [None, signal.SIGTERM])
def test_the_mcp_server_leaves_no_file(live, ending):
    with mcp_server(live) as server:
        server.send_signal(ending) if ending else server.stdin.close()
        server.wait(60)
    assert list(live.iterdir()) == []


@pytest.mark.parametrize("folder", ["", "too long for a socket " * 6])
def test_only_those_who_can_read_the_key_are_heard(tmp_path_factory, monkeypatch, folder):
    monkeypatch.setenv("ENGRAIN_RUN_DIR", str(run := tmp_path_factory.mktemp("r") / folder))
    heard = []

    def respond(request, send):
        heard.append(request)
        if request != "fail":
            send("é\n")

    with closing(channel.Listener("a.db", ".", respond)) as listener:
        listener.start()
        assert [channel.ask(db, ".", "hello", 5) for db in ("a.db", "b.db")] == ["é\n", None]
        assert channel.ask("a.db", ".", "fail", 5) is None
        (file,) = run.glob("hosts/live/*.json")
        about = json.loads(file.read_text())
        assert isinstance(about["address"], list) == (bool(folder) or not hasattr(socket, "AF_UNIX"))
        file.write_text(json.dumps(about | {"key": "another"}))
        assert channel.ask("a.db", ".", "unheard", 5) is None
    assert heard == ["hello", "fail"]
