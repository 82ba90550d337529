"""Sessions of the real coding agents. `.ci/agents` installs them, and prints ENGRAIN_TEST_AGENTS."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.agents import FILL, HANG, PROGRAMS, REFUSE, SUMMARY, ClaudeCode, Codex, Gemini
from support.scripted_server import ScriptedServer, closed_port

from engrain.cli import command
from engrain.integrations.project import project_scope

pytestmark = pytest.mark.skipif(not PROGRAMS and not os.environ.get("CI"), reason="ENGRAIN_TEST_AGENTS is not set")

REQUEST = "The billing service uses the Postgres database. Make the invoice rounding check pass."
CONCLUSION = "Rounding now uses two decimal places."
QUESTION = "Which database does the billing service use?"
CHECK = ("run", "python3 -B check.py")
REPAIR = (CHECK, ("read", "invoice.py"), ("edit", "invoice.py", "PLACES = 1", "PLACES = 2"), CHECK, CONCLUSION)


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "api").mkdir()
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    (folder / "invoice.py").write_text("PLACES = 1\n")
    (folder / "check.py").write_text("import invoice\nassert invoice.PLACES == 2, 'cents are lost in rounding'\n")
    return folder


@pytest.fixture
def ours(stored, project):
    return stored.scoped(project_scope("default", str(project)))


@pytest.fixture
def agent(request, project, tmp_path):
    with ScriptedServer({}) as server, closed_port() as nowhere:
        yield request.param(server, nowhere, project)
    log = tmp_path / "run/hosts/hooks.log"
    assert not log.exists() or log.read_text() == ""


def engrain(*arguments):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def said(memory):
    return [record.text for record in memory.records(level="message")]


def running_in(folder):
    return [path.parent.name for path in Path("/proc").glob("[0-9]*/cwd") if os.path.realpath(path) == str(folder)]


@pytest.mark.parametrize("agent", [ClaudeCode, Codex, Gemini], indirect=True)
def test_the_next_session_is_told_of_the_last_and_of_its_fix(agent, project, stored, ours):
    engrain("connect", agent.host, "--yes")
    agent.ask(REQUEST, *REPAIR)
    assert said(ours) == [REQUEST, CONCLUSION]

    (project / "invoice.py").write_text("PLACES = 1\n")
    first, failed, _, edited, last = agent.ask(QUESTION, *REPAIR[:-1], REFUSE)[:5]
    assert "last session" in first and CONCLUSION in first and "edited: invoice.py" in first
    assert "failed: `python3 -B check.py`" in failed and "failed: `python3 -B check.py`" not in first
    assert (failed.count("edited for"), edited.count("edited for"), last.count("edited for")) == (0, 1, 1)
    # The turn that the API cut short is stored too, and nothing of what was recalled.
    assert said(ours) == [REQUEST, CONCLUSION, QUESTION]
    assert len(list(ours.records(level="step"))) >= 6

    assert f"Imported 0 messages into {ours.scope}" in engrain("connect", agent.host, "--import")
    assert stored.scopes() == [ours.scope]
    assert f"ok {agent.host} Last captured" in " ".join(engrain("doctor").split())
    assert {path.name for path in project.iterdir()} == {".git", "invoice.py", "check.py"}
    assert running_in(project) == []


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_a_fork_is_stored_once_and_a_compaction_is_handed_over(agent, ours):
    engrain("connect", agent.host, "--yes")
    agent.ask(REQUEST, *REPAIR)
    agent.ask(QUESTION, "Postgres.", resume="fork")
    agent.ask("/compact", "A summary.", resume=True)
    (sent,) = agent.ask("Go on with the invoices.", "Going on.", resume=True)
    # Once from the compaction, and once from the resumption after it.
    assert sent.count("this session so far") == 2
    assert said(ours) == [REQUEST, CONCLUSION, QUESTION, "Postgres.", "Go on with the invoices.", "Going on."]
    assert len(list(ours.records(level="step"))) == 3


@pytest.mark.parametrize("agent", [Codex, Gemini], indirect=True)
def test_a_context_that_fills_is_handed_over(agent, ours):
    engrain("connect", agent.host, "--yes")
    # Codex asks for its summary as it does for a turn. Gemini compacts only what came before a prompt.
    if agent.host == "codex":
        sent = agent.ask(REQUEST, CHECK, FILL, SUMMARY, CHECK, CONCLUSION)
    else:
        agent.ask(REQUEST, CHECK, "It fails.")
        sent = agent.ask(QUESTION, FILL, CHECK, CONCLUSION, resume=True)
    before, after = (each.rpartition("A summary.")[2] for each in (sent[0], sent[-1]))
    assert "A summary." in sent[-1] and "A summary." not in before
    assert after.count("this session so far") == before.count("this session so far") + 1
    assert "still failing: `python3 -B check.py`" in after
    assert said(ours)[-1] == CONCLUSION and "A summary." not in str(said(ours))


@pytest.mark.parametrize("agent", [ClaudeCode, Codex], indirect=True)
def test_an_interrupted_turn_is_stored(agent, ours):
    engrain("connect", agent.host, "--yes")
    agent.steps = [CHECK, HANG]
    with agent.start(*agent.arguments(REQUEST, False)) as process:
        agent.is_waiting.wait(120)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert said(ours) == [REQUEST]
    assert [step.metadata["failed"] for step in ours.records(level="step")] == [True]


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_the_plugin_is_installed_in_one_command(agent, ours, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / ".claude-plugin", tmp_path / "clone/.claude-plugin")
    agent.variables |= {name: os.environ[name] for name in ("ENGRAIN_DB", "ENGRAIN_EMBEDDER")}
    printed, status = agent.run("plugin", "install", "engrain", "--marketplace", str(tmp_path / "clone"))
    assert status == 0, printed
    rule = {"text": "Always answer briefly", "kind": "instruction"}
    agent.ask(REQUEST, ("tool", "mcp__plugin_engrain_engrain__remember", rule), "Noted.")
    (sent,) = agent.ask(QUESTION, "Postgres.")
    assert rule["text"] in sent and json.dumps(REQUEST)[1:-1] in sent
    assert said(ours) == [REQUEST, "Noted.", QUESTION, "Postgres."]
