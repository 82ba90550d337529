import json
import os
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner
from engrain.integrations.capture import Capture
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from engrain import Memory, StoreBusy
from engrain.api.memory import scope_of
from engrain.cli import command
from engrain.integrations import hooks
from engrain.integrations.project import project_scope
from engrain.server import discovery
from engrain.text import block

QUESTION = "Which database does the billing service use?"
FACT = "The billing service uses the Postgres database."


def line(number, role, text, **more):
    message = {"role": role, "content": [{"type": "text", "text": text}]}
    return json.dumps({"type": role, "uuid": f"u{number}", "sessionId": "s", "message": message, **more}) + "\n"


def messages(memory):
    return [record.text for record in memory.records(level="message", status=None)]


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "my work" / "api").mkdir(parents=True)
    return folder


@pytest.fixture
def ours(stored, project):
    return stored.scoped(project_scope("default", str(project)))


@pytest.fixture
def fire(project, tmp_path):
    """Runs a hook as Claude Code does, and gives what it adds to the conversation."""

    def fired(name, shell=f"'{sys.executable}' -m engrain hook", raw=None, **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(project)}
        event |= {"transcript_path": str(tmp_path / "s.jsonl"), **fields}
        done = subprocess.run(
            shell, shell=True, input=raw or json.dumps(event).encode(), capture_output=True, cwd=project
        )
        assert (done.returncode, done.stderr) == (0, b"")
        if not done.stdout:
            return ""
        text = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
        assert json.loads(done.stdout) == {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        return text

    return fired


async def test_what_connect_sets_up_shares_one_memory(home, project, ours, fire, tmp_path):
    assert CliRunner().invoke(command, ["connect", "claude-code", "--yes"]).exit_code == 0
    (project / "engrain.py").write_text("raise SystemExit(2)")
    groups = json.loads((home / ".claude/settings.json").read_text())["hooks"]
    shells = {name: group["hooks"][0]["command"] for name, (group,) in groups.items()}
    entry = json.loads((home / ".claude.json").read_text())["mcpServers"]["engrain"]
    injected = block.wrap(["2025-01-01 user: Old news"])
    (tmp_path / "s.jsonl").write_text(line(1, "user", f"{injected}\n{FACT}") + line(2, "user", "Hi", isMeta=True))
    assert fire("Stop", shells["Stop"], last_assistant_message="Noted.") == ""
    assert messages(ours) == [FACT, "Noted."]
    async with Client(StdioServerParameters(**entry, cwd=project, env=dict(os.environ))) as client:
        assert FACT in (await client.call_tool("recall", {"query": QUESTION})).content[0].text
        await client.call_tool("remember", {"text": "Always answer briefly", "kind": "instruction"})
    assert "Always answer briefly" in fire("SessionStart", shells["SessionStart"], source="startup")
    assert FACT in fire("UserPromptSubmit", shells["UserPromptSubmit"], prompt=QUESTION)
    assert fire("UserPromptSubmit", shells["UserPromptSubmit"], prompt=QUESTION, cwd=str(home)) == ""


def test_a_hook_that_fails_says_so_only_in_its_log(fire, tmp_path):
    (tmp_path / "broken.db").write_text("not a database " * 99)
    hook = f"'{sys.executable}' -m engrain hook"
    assert fire("Stop", raw=b"\xff[") == fire("Stop", f"{hook} --db") == ""
    assert fire("UserPromptSubmit", f"{hook} --db '{tmp_path}/broken.db'", prompt=QUESTION) == ""
    assert len((tmp_path / "run/hosts/hooks.log").read_text().splitlines()) == 3


def test_it_waits_for_neither_a_lock_nor_a_download(ours, fire, tmp_path, monkeypatch):
    ours.retain([FACT])
    (tmp_path / "s.jsonl").write_text(line(1, "user", "We deploy on Fridays."))
    with socket.create_server(("127.0.0.1", 0)) as hub, scope_of(ours).write():
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no models"))
        monkeypatch.setenv("ENGRAIN_EMBEDDER", "default")
        assert FACT in fire("UserPromptSubmit", prompt=QUESTION)
        fire("Stop")
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    log = (tmp_path / "run/hosts/hooks.log").read_text()
    assert "StoreBusy" in log and "Gave up" not in log
    fire("Stop")
    assert messages(ours) == [FACT, "We deploy on Fridays."]


def test_a_stop_adds_the_vectors(ours, fire, tmp_path, monkeypatch, default_embedder):
    default_embedder.embed(["Fetches the model, which a hook never does."])
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "default")
    (tmp_path / "s.jsonl").write_text(line(1, "user", FACT))
    fire("Stop")
    assert (ours.stats().dimensions, ours.stats().pending_vectors) == (384, 0)


def test_a_running_server_is_used(ours, project, serve, tmp_path):
    serve()
    db, printed = os.environ["ENGRAIN_DB"], []
    (transcript := tmp_path / "s.jsonl").write_text(line(1, "user", FACT, timestamp="2025-01-02T03:04:05.000Z"))
    ours.remember("Always answer briefly", kind="instruction")
    event = {"cwd": str(project), "transcript_path": str(transcript), "prompt": QUESTION}
    for name in ("Stop", "UserPromptSubmit", "SessionStart"):
        hooks.handle(event | {"hook_event_name": name}, db, "default", pytest.fail, printed.append)
    assert f"2025-01-02 user: {FACT}" in printed[0] and "Always answer briefly" in printed[1]


def test_a_server_that_has_died_is_done_without(stored, ours, project):
    ours.retain([FACT])
    db, printed = os.environ["ENGRAIN_DB"], []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with discovery.announced(db, f"http://127.0.0.1:{closed.getsockname()[1]}", "token"):
            event = {"hook_event_name": "UserPromptSubmit", "cwd": str(project), "prompt": QUESTION}
            hooks.handle(event, db, "default", lambda _: stored, printed.append)
    assert FACT in printed[0]


def test_the_output_stays_within_the_limit():
    printed = hooks.output("SessionStart", block.wrap(["2025-01-01 user: " + "😀" * 400] * 40))
    assert 9_000 < len(printed.encode("utf-16-le")) // 2 <= 10_000
    assert json.loads(printed)["hookSpecificOutput"]["additionalContext"].endswith(block.CLOSING)


TURNS = st.lists(st.tuples(st.integers(1, 3), st.floats(0, 1), st.booleans()), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(TURNS)
def test_each_line_is_stored_once_however_the_transcript_lags(tmp_path_factory, turns):
    transcript, whole, said = tmp_path_factory.mktemp("session") / "s.jsonl", "", []

    def refuse(batch):
        raise StoreBusy

    with Memory(":memory:", embedder="none") as memory:

        def stop(reply, store=memory.retain):
            Capture("db", "scope", "s", str(transcript)).run(reply, store)

        for parts, written, busy in turns:
            reply = ["Done.", f"Step {len(said)} is over.", "Anything else?"][:parts]
            whole += line(len(said), "user", "yes", timestamp="not a time") + "{broken\n"
            answer = "".join(line(len(said) + 1 + n, "assistant", part) for n, part in enumerate(reply))
            transcript.write_text(whole + answer[: int(written * len(answer))])
            whole, said = whole + answer, [*said, "yes", *reply]
            if busy:
                with pytest.raises(StoreBusy):
                    stop("\n".join(reply), refuse)
            for _ in range(2):
                stop("\n".join(reply))
                assert "\n".join(messages(memory)).splitlines() == said
        transcript.write_text(whole)
        stop("\n".join(reply))
        assert "\n".join(messages(memory)).splitlines() == said


def test_a_fork_does_not_store_its_history_again(stored, ours, project, tmp_path):
    (transcript := tmp_path / "s.jsonl").write_text(line(1, "user", "Inherited"))
    event = {"cwd": str(project), "transcript_path": str(transcript), "source": "fork"}
    hooks.handle(event | {"hook_event_name": "SessionStart"}, "db", "default", lambda _: stored, len)
    transcript.write_text(line(1, "user", "Inherited") + line(2, "user", "New"))
    hooks.handle(event | {"hook_event_name": "Stop"}, "db", "default", lambda _: stored, len)
    assert messages(ours) == ["New"]


def test_scope_follows_the_project(home, monkeypatch):
    def git(folder, *arguments):
        (home / folder).mkdir(parents=True, exist_ok=True)
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=home / folder, check=True, capture_output=True)

    def scope(folder):
        return project_scope("ana", str(home / folder))

    git(".", "init")
    git("work/api", "init")
    git("work/api", "commit", "--allow-empty", "-m", "Begin")
    git("work/api", "worktree", "add", "../fix")
    (home / "link").symlink_to(home / "work/api")
    assert scope("work/api") == scope("work/api/src") == scope("work/fix/src") == scope("link")
    assert len({scope("work/api"), scope("home/api"), scope("play/api")}) == 3
    assert (ours := scope("work/api")).startswith("ana/api-")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home / "work/fix"))
    assert scope("home/api") == ours


@pytest.mark.parametrize("served", [False, True])
def test_a_project_reads_its_parent_and_no_other_project(stored, fire, serve, served):
    stored.remember(FACT)
    stored.scoped("default/other-0123456789").remember("The billing service uses the Oracle database.")
    if served:
        serve()
    for added in (fire("SessionStart"), fire("UserPromptSubmit", prompt=QUESTION)):
        assert "Postgres" in added
        assert "Oracle" not in added


async def test_a_projects_tools_read_its_parent_and_can_forget_what_they_find_there(stored, project):
    fact = stored.remember(FACT)
    arguments = ["-m", "engrain", "mcp", "--project"]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=project, env=dict(os.environ))
    async with Client(server) as client:
        assert FACT in (await client.call_tool("recall", {"query": QUESTION})).content[0].text
        assert FACT in (await client.read_resource("engrain://profile")).contents[0].text
        assert not (await client.call_tool("forget", {"id": fact.id})).is_error
    assert stored.get(fact.id).status == "archived"


def test_importing_a_transcript_does_not_repeat_a_captured_reply(ours, fire, tmp_path):
    said = line(1, "user", "Go") + line(2, "assistant", "Done.") + line(3, "user", "Again")
    (transcript := tmp_path / "s.jsonl").write_text(said)
    fire("Stop", last_assistant_message="Done.\n\nAll pass.")
    transcript.write_text(said + line(4, "assistant", "Done.") + line(5, "assistant", "All pass."))
    assert ours.ingest(transcript).added == 0
    transcript.write_text(transcript.read_text() + line(6, "user", "More") + line(7, "assistant", "Done."))
    assert ours.ingest(transcript).added == 2
