import subprocess
import sys

import pytest
from support.scripted_server import ScriptedServer, anthropic_reply, openai_reply


@pytest.fixture
def example(request, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def run(name, *arguments, typed=""):
        command = [sys.executable, request.config.rootpath / "examples" / name, *arguments]
        return subprocess.check_output(command, input=typed, text=True, cwd=tmp_path)

    return run


def test_the_chat_remembers_across_restarts(example):
    example("chat.py", typed="My dog is called Pixel.\n")
    assert "I remember: My dog is called Pixel." in example("chat.py", typed="What is my dog called?\n")
    with ScriptedServer(openai_reply("Pixel!")) as model:
        assert "Pixel!" in example("chat.py", "--model", "m", "--url", model.url, typed="What is my dog's name?\n")
    assert "My dog is called Pixel." in model.requests[0].body["messages"][-1]["content"]


def test_the_tool_loop_runs_the_models_calls(example):
    calls = [
        {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
        for name, arguments in [("remember", '{"text": "Works at Halden"}'), ("recall", '{"query": "work"}')]
    ]
    with ScriptedServer(openai_reply(None, "tool_calls", tool_calls=calls), openai_reply("Saved.")) as model:
        assert example("tool_loop.py", "Remember it", "--model", "m", "--url", model.url) == "Saved.\n"
    assert "Works at Halden" in model.requests[1].body["messages"][-1]["content"]


def test_a_note_of_claudes_is_in_its_next_conversation(example, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    note = {"command": "create", "path": "/memories/team.md", "file_text": "Releases go out on Tuesdays."}
    call = anthropic_reply("", "tool_use") | {
        "content": [{"type": "tool_use", "id": "1", "name": "memory", "input": note}]
    }
    with ScriptedServer(call, anthropic_reply("Saved.")) as model:
        for prompt in "Note it", "When do releases go out?":
            assert example("anthropic_memory_tool.py", "m", prompt, "--url", model.url) == "Saved.\n"
    first, second, third = (request.body for request in model.requests)
    assert first["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert "Created /memories/team.md" in str(second["messages"][-1])
    assert "Tuesdays" in third["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("mcp_client.py", "Tuesdays"),
        ("langgraph_store.py", "pizza"),
        ("pydantic_ai_agent.py", "Pixel"),
        ("openai_agents_agent.py", "Pixel"),
    ],
)
def test_an_example_finds_what_it_stored(example, name, found):
    assert found in example(name)
