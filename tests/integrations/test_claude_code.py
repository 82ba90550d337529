"""The real Claude Code, in a home of its own, against a scripted model. ENGRAIN_TEST_CLAUDE_CODE names its program."""

import json
import os
import subprocess

import pytest
from click.testing import CliRunner
from support.scripted_server import Response, ScriptedServer, closed_port

from engrain.cli import command
from engrain.integrations.project import project_scope

PROGRAM = os.environ.get("ENGRAIN_TEST_CLAUDE_CODE")
FACT = "The billing service uses the Postgres database."
QUESTION = "Which database does the billing service use?"
RULE = "Always answer briefly"
TOOL = "mcp__engrain__remember"


def streamed(block, delta, reason):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": os.urandom(8).hex(), "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = {
        "message_start": {"message": message | {"model": "scripted"}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    text = "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())
    return Response(text.encode(), headers={"content-type": "text/event-stream"})


def model(request):
    said = json.dumps((request.body or {}).get("messages"))
    if FACT in said and QUESTION not in said and "tool_result" not in said:
        call = {"type": "tool_use", "id": "toolu_1", "name": TOOL, "input": {}}
        arguments = json.dumps({"text": RULE, "kind": "instruction"})
        return streamed(call, {"type": "input_json_delta", "partial_json": arguments}, "tool_use")
    text = "Postgres." if QUESTION in said else "Noted."
    return streamed({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")


@pytest.mark.skipif(not PROGRAM, reason="ENGRAIN_TEST_CLAUDE_CODE does not name Claude Code")
def test_one_session_is_remembered_in_the_next(home, stored, tmp_path):
    assert CliRunner().invoke(command, ["connect", "claude-code", "--yes"]).exit_code == 0
    (project := tmp_path / "api").mkdir()
    variables = {name: os.environ[name] for name in ("PATH", "HOME", "ENGRAIN_RUN_DIR")}
    variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ANTHROPIC_API_KEY": "none", "NO_PROXY": "127.0.0.1"}
    with ScriptedServer(model) as server, closed_port() as nowhere:
        variables |= {"ANTHROPIC_BASE_URL": server.url, "HTTPS_PROXY": nowhere, "HTTP_PROXY": nowhere}
        for prompt, *options in ([FACT], [QUESTION], ["And why is that?", "--continue"]):
            server.requests.clear()
            arguments = [PROGRAM, "-p", prompt, *options, "--allowedTools", TOOL]
            subprocess.run(arguments, env=variables, cwd=project, stdin=subprocess.DEVNULL, check=True, timeout=120)
            if prompt == QUESTION:
                sent = json.dumps([request.body for request in server.requests])
                assert f"user: {FACT}" in sent and f"instruction: {RULE}" in sent
    ours = stored.scoped(project_scope("default", str(project)))
    assert stored.scopes() == [ours.scope]
    said = [record.text for record in ours.records(level="message")]
    assert said == [FACT, "Noted.", QUESTION, "Postgres.", "And why is that?", "Postgres."]
    assert CliRunner().invoke(command, ["connect", "claude-code", "--undo", "--yes"]).exit_code == 0
    assert "engrain" not in json.loads((home / ".claude.json").read_text()).get("mcpServers", {})
