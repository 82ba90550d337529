import os
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from engrain.server.keys import Keys

READING = ["recall", "reflect", "status", "graph_lookup", "wiki_search", "work_log"]


async def text_of(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error == result.content[0].text.startswith("Error: ")
    return result.content[0].text


@asynccontextmanager
async def over_http(url, key, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_over_stdio(stored, mode):
    server = StdioServerParameters(command=sys.executable, args=["-m", "engrain", "mcp"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert [tool.input_schema for tool in tools] == [tool.parameters for tool in stored.tools()]
        assert [tool.name for tool in tools if tool.annotations.read_only_hint] == READING
        assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["forget"]
        await text_of(client, "remember", text="Prefers short answers", kind="preference")
        assert "short answers" in await text_of(client, "recall", query="answers")
        assert "query is missing" in await text_of(client, "recall")
        (profile,) = (await client.list_resources()).resources
        assert (await client.read_resource(profile.uri)).contents[0].text == stored.profile().text != ""
        with pytest.raises(MCPError, match="no such resource"):
            await client.read_resource("engrain://other")


async def test_over_http_a_key_has_only_its_own_rights(stored, serve, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "bees.md").write_text("# Bees\n\nBees make honey from the nectar of flowers.")
    (tmp_path / "private.md").write_text("# Diary\n\nThe spare key is under the mat.")
    other = stored.scoped("bo")
    secret = other.remember("Bo lives in Zanzibar", topic="home", triple=("Bo", "lives_in", "Zanzibar"), kind="goal")
    other.wiki.add("home.md", "# Home\n\nBo lives in Zanzibar, where cloves are grown.")
    before = list(other.records(status=None))
    writer, reader = (Keys(stored).create(["ana"], write=write) for write in (True, False))
    url = serve("--allow-folder", folder) + "/mcp"
    calls = {
        "remember": {"text": "Ana lives in Porto", "topic": "home"},
        "recall": {"query": "Where does Bo live?"},
        "forget": {"id": secret.id},
        "reflect": {},
        "status": {},
        "graph_lookup": {"name": "Bo"},
        "wiki_search": {"query": "Where does Bo live?"},
        "wiki_ingest": {"path": "bees.md"},
        "work_log": {},
    }
    async with over_http(url, writer.secret) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == list(calls)
        answers = {name: await text_of(client, name, **arguments) for name, arguments in calls.items()}
        assert [name for name, answer in answers.items() if answer.startswith("Error")] == ["forget"]
        assert "Zanzibar" not in str(answers)
        assert "read only under" in await text_of(client, "wiki_ingest", path=str(tmp_path / "private.md"))
    async with over_http(f"{url}?scope=ana", reader.secret, mode="legacy") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == READING
        assert "only be read" in await text_of(client, "forget", topic="home")
        assert "Porto" in (await client.read_resource("engrain://profile")).contents[0].text
    assert list(other.records(status=None)) == before

    def post(path, key, body, **headers):
        headers["Authorization"] = f"Bearer {key.secret}"
        return httpx2.post(url.replace("/mcp", path), json=body, headers=headers, timeout=60, trust_env=False)

    forget, ping = {"name": "forget", "arguments": '{"topic": "home"}'}, {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert post("/v1/tools/call", reader, forget).status_code == 403
    assert post("/v1/tools/call?scope=bo", writer, forget).status_code == 403
    assert post("/v1/tools/call", writer, forget).json()["text"].startswith("Forgot 1")
    assert post("/mcp", writer, ping).status_code == 200
    assert post("/mcp?scope=bo", writer, ping).status_code == 403
    assert post("/mcp", writer, ping, Origin="https://example.com").status_code == 403
    Keys(stored).revoke(writer.key.id)
    assert post("/mcp", writer, ping).status_code == 401
