import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from click.testing import CliRunner
from support.scripted_server import ScriptedServer, openai_reply

from engrain import Memory
from engrain.cli import command
from engrain.server import discovery

ADMIN = "an-admin-token-of-some-length"


@pytest.fixture(autouse=True)
def db(away_from_home, monkeypatch, tmp_path):
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "none")
    monkeypatch.setenv("ENGRAIN_RUN_DIR", str(tmp_path / "run"))
    return os.environ["ENGRAIN_DB"]


def engrain(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


@contextmanager
def running(*arguments):
    words = [sys.executable, "-m", "engrain", *arguments, "--port", "0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with httpx2.Client(base_url=json.loads(process.stdout.readline())["url"], timeout=60) as client:
                yield process, client
        finally:
            process.kill()


def test_keys_are_made_listed_and_revoked():
    secret = engrain("keys", "create", "ana/*", "--write", "--name", "laptop").stdout.strip()
    engrain("--scope", "bo", "keys", "create")
    first, second = json.loads(engrain("keys", "list", "--json").stdout)
    assert [(key["scopes"], key["write"]) for key in (first, second)] == [(["ana/*"], True), (["bo"], False)]
    assert f"{first['id']}  " in engrain("keys", "revoke", secret).stdout
    assert "revoked" in engrain("keys", "revoke", second["id"]).stdout
    assert engrain("keys", "revoke", "nothing").exit_code == 1
    assert engrain("keys", "clear").exit_code == 1
    assert engrain("keys", "clear", "--yes").stdout == "Removed 2.\n"


@pytest.mark.skipif(os.name == "nt", reason="There is no SIGTERM to catch.")
def test_a_server_can_be_found_and_stops_cleanly(db, tmp_path):
    engrain("keys", "create", "ana")
    with running("serve") as (process, client):
        found = discovery.find(db)
        assert (found.url, found.pid) == (client.base_url, process.pid)
        assert [path.stat().st_mode & 0o777 for path in (tmp_path / "run").glob("*.json")] == [0o600]
        assert discovery.find(f"{db}.other") is None
        assert client.post("/v1/remember", json={"text": "Prefers tea"}).status_code == 401
        client.headers["Authorization"] = f"Bearer {found.token}"
        assert client.post("/v1/remember", json={"text": "Prefers tea"}).is_success
        process.send_signal(signal.SIGTERM)
        assert (process.wait(60), process.stderr.read()) == (0, "")
    assert [path for path in (tmp_path / "run").rglob("*") if not path.is_dir()] == []
    with Memory(db, embedder="none") as memory:
        assert [record.text for record in memory.records()] == ["Prefers tea"]


def test_the_admin_can_stop_it(monkeypatch):
    monkeypatch.setenv("ENGRAIN_ADMIN_TOKEN", ADMIN)
    with running("serve") as (process, client):
        assert client.post("/admin/shutdown").status_code == 403
        assert client.post("/admin/shutdown", headers={"Authorization": f"Bearer {ADMIN}"}).is_success
        assert process.wait(60) == 0


@pytest.mark.skipif(os.name == "nt", reason="There is no SIGTERM to catch.")
def test_the_proxy_finishes_retaining_before_it_stops(db):
    with ScriptedServer(openai_reply("Good.")) as upstream, running("proxy", "--upstream", upstream.url) as started:
        process, client = started
        assert client.post("/chat/completions", json={"messages": [{"role": "user", "content": "Hello"}]}).is_success
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    with Memory(db, embedder="none") as memory:
        assert [record.text for record in memory.records()] == ["Hello", "Good."]


def test_what_cannot_be_served_is_said_in_a_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for options, words in [
            ((), "Choose another --host or --port"),
            (("--allow-host", "memory.example"), "requires keys"),
            (("--allow-origin", "*"), "one site"),
        ]:
            result = engrain("serve", "--port", port, *options)
            assert result.exit_code == 1
            assert words in result.stderr
