import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from support import chats
from support.hooks import answer, line, used

from engrain import Memory, StoreBusy
from engrain.api.memory import scope_of
from engrain.cli import command
from engrain.integrations.connect.entries import hook_entry
from engrain.integrations.hooks import health, hosts
from engrain.integrations.hooks.capture import Capture
from engrain.integrations.project import project_scope
from engrain.text import block

QUESTION = "Which database does the billing service use?"
FACT = "The billing service uses the Postgres database."


def messages(memory):
    return [record.text for record in memory.records(level="message", status=None)]


def hooks_check():
    """What `doctor` says of Claude Code."""
    checks = json.loads(CliRunner().invoke(command, ["doctor", "--json"]).stdout)["checks"]
    (check,) = (check for check in checks if check["name"] == "claude-code")
    sayings = ("Nothing captured yet", "Last captured", "Stop: StoreBusy")
    return check["state"], [saying for saying in sayings if saying in check["detail"]]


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
    assert FACT in fire("UserPromptSubmit", shells["UserPromptSubmit"], prompt=QUESTION, session_id="next")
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
        assert FACT in fire("UserPromptSubmit", prompt=QUESTION, session_id="other")
        fire("Stop")
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    log = (tmp_path / "run/hosts/hooks.log").read_text()
    assert "StoreBusy" in log and "Gave up" not in log
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "none")
    assert hooks_check() == ("failed", ["Nothing captured yet", "Stop: StoreBusy"])
    fire("SessionEnd")
    assert hooks_check() == ("ok", ["Last captured", "Stop: StoreBusy"])
    assert messages(ours) == [FACT, "We deploy on Fridays."]


def test_a_stop_adds_the_vectors(ours, fire, tmp_path, monkeypatch, default_embedder):
    default_embedder.embed(["Fetches the model, which a hook never does."])
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "default")
    (tmp_path / "s.jsonl").write_text(line(1, "user", FACT))
    fire("Stop")
    assert (ours.stats().dimensions, ours.stats().pending_vectors) == (384, 0)


def test_the_output_stays_within_the_limit():
    printed = hosts.output(
        hosts.Event("codex", "SessionStart", "start", "s", "."), block.wrap(["2025-01-01 user: " + "😀" * 400] * 40)
    )
    assert 9_000 < len(printed.encode("utf-16-le")) // 2 <= 10_000
    assert json.loads(printed)["hookSpecificOutput"]["additionalContext"].endswith(block.CLOSING)


TURNS = st.lists(st.tuples(st.integers(1, 3), st.floats(0, 1), st.booleans()), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(TURNS)
def test_each_line_is_stored_once_however_the_transcript_lags(tmp_path_factory, turns):
    transcript, whole, said = tmp_path_factory.mktemp("session") / "s.jsonl", "", []

    def refuse(host, batch):
        raise StoreBusy

    with Memory(":memory:", embedder="none") as memory:

        def stop(reply, store=lambda host, batch: memory.retain(batch)):
            Capture(transcript.parent / "notes", "claude-code", "s", str(transcript), "/api").run(reply, store)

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


@pytest.mark.parametrize(
    ("encoding", "end", "is_read"),
    [("utf-8-sig", "\r\n", True), ("utf-8", "\n\n", True), ("utf-8", "\r", False), ("utf-16", "\r\n", False)],
)
def test_a_transcript_that_was_saved_again_is_read_or_reported(home, tmp_path, encoding, end, is_read):
    said, sent = ["Zoë’s café is shut.", "Try the next."], []
    events = (json.dumps(event, ensure_ascii=False) + end for event in chats.claude_code(said))
    (path := tmp_path / "s.jsonl").write_bytes("".join(events).encode(encoding))
    Capture(tmp_path / "notes", "claude-code", "s", str(path), "").run("", lambda _, batch: sent.extend(batch))
    assert [message["content"] for message in sent] == said * is_read
    assert ("not JSON" in health.health_of("claude-code").failure) != is_read


def test_bytes_of_a_transcript_that_are_not_utf_8_are_reported(home, tmp_path):
    sent = []
    events = (json.dumps(event, ensure_ascii=False) + "\n" for event in chats.claude_code(["The café is shut.", "Oh."]))
    (path := tmp_path / "s.jsonl").write_bytes("".join(events).encode("cp1252"))
    Capture(tmp_path / "notes", "claude-code", "s", str(path), "").run("", lambda _, batch: sent.extend(batch))
    assert [message["content"] for message in sent] == ["The caf\ufffd is shut.", "Oh."]
    assert "not UTF-8" in health.health_of("claude-code").failure


def test_a_fork_does_not_store_its_history_again(stored, ours, project, tmp_path):
    (transcript := tmp_path / "s.jsonl").write_text(line(1, "user", "Inherited"))
    answer(stored, "SessionStart", cwd=project, transcript_path=transcript, source="fork")
    transcript.write_text(line(1, "user", "Inherited") + line(2, "user", "New"))
    answer(stored, "Stop", cwd=project, transcript_path=transcript)
    assert messages(ours) == ["New"]


@pytest.mark.parametrize("name", ["Stop", "StopFailure", "Interrupt", "SessionEnd"])
def test_every_ending_stores_the_last_turn(stored, ours, project, tmp_path, name):
    (transcript := tmp_path / "s.jsonl").write_text(line(1, "user", FACT) + used(2, "make test", "Exit code 2\nboom"))
    error = {"last_assistant_message": "API Error: 529"} if name == "StopFailure" else {}
    assert answer(stored, name, cwd=project, transcript_path=transcript, **error) == ""
    assert messages(ours) == [FACT]
    assert [step.text for step in ours.records(level="step")] == ["Ran `make test`, which failed: boom"]


def test_a_subagents_edits_are_logged_and_its_words_are_not(stored, ours, project, tmp_path):
    (transcript := tmp_path / "s.jsonl").write_text(line(1, "user", FACT))
    (folder := tmp_path / "s" / "subagents").mkdir(parents=True)
    delegated = line(2, "user", "Fix it.", isSidechain=True) + used(3, edit="a.py", isSidechain=True)
    (folder / "agent-a.jsonl").write_text(delegated)
    answer(stored, "Stop", cwd=project, transcript_path=transcript)
    assert [(entry.request.text, entry.files) for entry in ours.work.log("s")] == [(FACT, ("a.py",))]


def test_the_next_start_stores_what_a_killed_session_left(stored, ours, project, tmp_path):
    answer(stored, "SessionStart", cwd=project, transcript_path=(transcript := tmp_path / "s.jsonl"))
    transcript.write_text(line(1, "user", "Move the invoices to the new webhook."))
    added = answer(stored, "SessionStart", cwd=project, session_id="next", transcript_path=tmp_path / "next.jsonl")
    assert "last session: s" in added and "Move the invoices" in added


def test_nothing_is_given_twice_until_a_compaction(stored, ours, project, tmp_path):
    ours.retain([FACT], session="earlier")
    own = "The billing service keeps its invoices in the ledger database."
    (transcript := tmp_path / "s.jsonl").write_text(line(1, "user", own))
    about = {"cwd": project, "transcript_path": transcript}
    answer(stored, "Stop", **about)
    first = answer(stored, "UserPromptSubmit", prompt=QUESTION, **about)
    assert FACT in first and own not in first
    assert answer(stored, "UserPromptSubmit", prompt=QUESTION, **about) == ""
    again = answer(stored, "SessionStart", source="compact", **about)
    again += answer(stored, "UserPromptSubmit", prompt=QUESTION, **about)
    assert FACT in again and own in again


def test_the_profile_does_not_repeat_the_handoff(stored, ours, project):
    ours.retain(["I live in Lisbon. Move the invoices to the new webhook."], session="earlier")
    stored.remember("I work at Halden.")
    stored.remember("Answer in Portuguese.", kind="instruction")
    assert "Lisbon" in ours.profile().text
    added = answer(stored, "SessionStart", cwd=project)
    assert [added.count(word) for word in ("Lisbon", "Halden", "Portuguese")] == [1, 1, 1]


def test_gemini_is_handed_over_once_after_each_compaction(stored, project, tmp_path):
    def append(value):
        with (tmp_path / "s.jsonl").open("a") as file:
            file.write(json.dumps(value, separators=(",", ":")) + "\n")

    def said(text):
        return {"id": text, "type": "user", "timestamp": datetime.now(UTC).isoformat(), "content": [{"text": text}]}

    def is_handed_over(name, **more):
        about = {"host": "gemini", "cwd": project, "transcript_path": tmp_path / "s.jsonl"}
        return "this session so far" in answer(stored, name, **about, **more)

    ran = {"tool_name": "run_shell_command", "tool_input": {"command": "ls"}}
    assert not is_handed_over("BeforeAgent", prompt="Hello")
    append({"sessionId": "s", "projectHash": "0"})
    append(request := said("Move the invoices to the new webhook."))
    append({"$set": {"messages": [request]}})
    assert not is_handed_over("AfterTool", **ran)
    for name, more in (("AfterTool", ran), ("BeforeAgent", {"prompt": "Hello"})):
        append({"$set": {"messages": [said("<session_context>"), said("<state_snapshot>Invoices</state_snapshot>")]}})
        assert [is_handed_over(name, **more) for _ in range(2)] == [True, False]


def test_a_file_is_recalled_once_a_session_and_a_piped_failure_brings_its_fix(stored, project, tmp_path):
    error, path = "FAILED test_tax.py::test_vat - KeyError: 'vat_rate'", str(project / "tax.py")
    lines = [line(1, "user", "Make the tax tests pass for Portugal."), used(2, "pytest -q", f"Exit code 1\n{error}")]
    (transcript := tmp_path / "s.jsonl").write_text("".join([*lines, used(3, edit=path), used(4, "pytest -q")]))
    answer(stored, "Stop", cwd=project, transcript_path=transcript)

    def tool(name, session, **fields):
        return answer(stored, name, cwd=project, session_id=session, **fields)

    edit = {"tool_name": "Edit", "tool_input": {"file_path": path}}
    assert ["Portugal" in tool("PreToolUse", session, **edit) for session in "aab"] == [True, False, True]
    assert "Portugal" in tool("PreToolUse", "a", agent_id="helper", **edit)
    for ran, expected in (("cat old.log", False), ("pytest -q | tail", True)):
        added = tool("PostToolUse", "c", tool_input={"command": ran}, tool_response={"stdout": error})
        assert ("tax.py" in added) == expected


def test_cursors_conversation_is_put_together_from_its_events(stored, ours, project):
    def fired(name, conversation="one", host="cursor", **fields):
        about = {"conversation_id": conversation, "generation_id": "g", "cursor_version": "3.20.17"}
        return answer(stored, name, host=host, whole=True, workspace_roots=[str(project)], **about, **fields)

    run, error = {"tool_name": "Shell", "tool_input": {"command": "npm test"}}, "Error: Cannot find module 'left-pad'"
    for _ in range(2):
        assert fired("beforeSubmitPrompt", prompt=FACT) == {"continue": True}
    fired("postToolUse", tool_use_id="1", tool_output=json.dumps({"exitCode": 1, "stdout": error}), **run)
    fired("afterFileEdit", file_path=str(project / "package.json"))
    fired("postToolUse", tool_use_id="2", tool_output=json.dumps({"exitCode": 0, "stdout": "ok"}), **run)
    fired("afterAgentResponse", text="I added the missing dependency.")
    assert messages(ours) == [FACT, "I added the missing dependency."]
    assert "edited: package.json" in fired("sessionStart", "two")["additional_context"]
    assert "package.json" in fired("postToolUseFailure", "two", error_message=error, **run)["additional_context"]
    assert FACT in fired("beforeSubmitPrompt", "three", prompt=QUESTION)["additional_context"]
    assert fired("UserPromptSubmit", "four", host="claude-code", prompt=QUESTION) is None


ODD = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", " ", "\0", "\ud800", "Shell", "x" * 2000]), st.lists
)
FIELDS = "session_id prompt source tool_name tool_response error text file_path generation_id last_assistant_message"


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([(host, name) for host, about in hosts.HOSTS.items() for name in about.hooks]),
    st.dictionaries(st.sampled_from(FIELDS.split()), ODD),
    st.dictionaries(st.sampled_from(["command", "file_path"]), ODD),
)
def test_odd_fields_fail_no_hook(stored, project, tmp_path, hook, fields, arguments):
    added = answer(stored, hook[1], host=hook[0], cwd=project, tool_input=arguments, **fields)
    assert not added or added.endswith(block.CLOSING)
    assert not (tmp_path / "run/hosts/hooks.log").exists()


def test_the_plugin_asks_for_the_same_events_as_connect():
    plugin = json.loads((Path(__file__).parents[2] / ".claude-plugin/plugin.json").read_text())
    start = {"command": 'sh "${CLAUDE_PLUGIN_ROOT}/.claude-plugin/run" hook'}
    ours = {event: hook_entry("claude-code", event, start) for event in hosts.HOSTS["claude-code"].hooks}
    assert {event: groups[0] for event, groups in plugin["hooks"].items()} == ours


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


def test_a_prompt_does_not_wait_for_a_writer_to_save_the_last_ones_uses(home, caplog):
    with Memory(embedder="none", settings={"busy_timeout": 0.1}) as served, Memory(embedder="none") as other:
        served.remember("The billing service uses Postgres.")
        asked = {"cwd": home, "prompt": "Which database does the billing service use?"}
        assert "Postgres" in answer(served, "UserPromptSubmit", session_id="one", **asked)
        with scope_of(other).write():
            assert "Postgres" in answer(served, "UserPromptSubmit", session_id="two", **asked)
    assert "not saved" not in caplog.text
