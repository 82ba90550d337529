"""Walks every route and tool with a key for one scope, and with all that its holder might know of another."""

import time

import pytest

from engrain.server.app import ROUTERS
from engrain.server.keys import Keys

OWN, OTHER = "ana", "anabel"
# No request holds this word, so a reply that does has leaked it.
SECRET = "Zanzibar"
ROUTES = [route for router in ROUTERS for route in router.routes]
WITHOUT_A_SCOPE = {"me", "scopes"}
TOOL_DOORS = ["/v1/tools/call", "/mcp"]
CHAT = b'{"role": "user", "content": "I keep bees."}\n'

_SEARCH = {"query": "Where do I live? Halden island"}
_TEXT = {"text": "I like tea"}
BODIES = {
    "recall": _SEARCH, "search": _SEARCH, "search_kg": _SEARCH, "working_search": _SEARCH, "wiki_search": _SEARCH,
    "context": {"prompt": _SEARCH["query"]}, "ask": {"question": _SEARCH["query"]},
    "wiki_ask": {"question": _SEARCH["query"]},
    "retain": {"messages": [{"role": "user", "content": "I like jazz.", "id": "1"}], "session": "talk"},
    "remember": _TEXT, "update": _TEXT, "add_memory": _TEXT, "working_add": _TEXT, "add_memories_batch": [_TEXT],
    "call_tool": {"name": "recall", "arguments": _SEARCH},
    "erase_matching": {"session": "talk"},
    "forget_topic": {"topic": "user/residence"}, "resolve": {}, "tend": {}, "clean": {"apply": True},
    "graph_link": {"subject": "Halden", "type": "near", "object": "Oslo"},
    "graph_alias": {"name": "Halden", "alias": "H"}, "graph_merge": {"name": "Halden", "into": "user"},
    "work_handoff": {}, "work_about_file": {"path": "map.py"}, "work_about_command": {"command": "make"},
    "graph_split": {"name": "The firm"},
    "ingest": {"path": "chat.jsonl"}, "wiki_ingest": {"path": "note.md"}, "wiki_write": {"folder": "vault"},
    "wiki_add": {"name": "island.md", "content": "# Island\n\nAnother text."}, "wiki_compile": {"force": True},
    "wiki_synthesize": {"topic": "island"}, "create_key": {"scopes": ["*"]},
}  # fmt: skip
QUERIES = {
    "graph_entity": {"name": "Halden"},
    "graph_path": {"start": "user", "end": "Halden"},
    "wiki_page": {"name": "island"},
    "wiki_erase": {"source": "island.md"},
    "browse": {"status": "all"},
    "work_log": {"session": "talk"},
    "work_skill": {"name": "release"},
}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "allowed").mkdir()
    (folder / "chat.jsonl").write_bytes(CHAT)
    (folder / "note.md").write_text("# Bees\n\nBees make honey from the nectar of flowers.")
    return folder


@pytest.fixture
def client(memory, connect, folder):
    return connect(memory, "owner", owner_token="owner", folders=(folder,))


@pytest.fixture
def ids(memory, client):
    """Fills the other scope, and gives the ids of what is in it."""
    other = memory.scoped(OTHER)
    told = [f"I live in {SECRET}.", "I work at Halden."]
    kept = other.retain([{"content": text, "id": number} for number, text in enumerate(told)], session="talk")
    earlier = other.remember("Invoices go north", at="2025-01-01", confidence=0.9)
    other.remember(f"Everything is sent to {SECRET}", at="2025-02-01", confidence=0.6, contradicts=earlier.id)
    other.graph.alias("Halden", "The firm")
    other.working.add(f"Packing for {SECRET}")
    other.wiki.add("island.md", f"# Island\n\n{SECRET} is an island off the coast, where cloves are grown.\n")
    job = wait_for(client, client.post(f"/v1/uploads?scope={OTHER}&name={SECRET}", json={"content": "Hello"}), OTHER)
    conflict, *_ = other.conflicts()
    key = Keys(memory).create([OTHER], name=SECRET).key
    return [kept.messages[0].id, kept.facts[0].id, conflict.id, job["id"], key.id]


def wait_for(client, started, scope):
    job = started.json()
    while job["state"] in ("waiting", "running"):
        time.sleep(0.01)
        job = client.get(f"/v1/jobs/{job['id']}", params={"scope": scope}).json()
    return job


def state_of(client):
    """All of the other scope, counts of use included."""
    exported = client.get("/v1/export", params={"scope": OTHER}).text.splitlines()[1:]
    assert SECRET in str(exported)
    return exported, client.get("/v1/jobs", params={"scope": OTHER}).json()


def calls(client, key, ids, **query):
    """Each route's responses; one for each id, where it takes any."""
    for route in ROUTES:
        (method,) = route.methods
        body = {"content": "Hi"} if route.name == "upload" else BODIES.get(route.name)
        assert (body is None) == (route.body_field is None) or route.name == "upload", f"Give {route.name} a body."
        for id in ids if "{id}" in route.path else [None]:
            headers = {"Authorization": f"Bearer {key}"}
            params = QUERIES.get(route.name, {}) | query
            if "admin" in route.path or route.name in WITHOUT_A_SCOPE:
                params = {}
            yield route, client.request(method, route.path.format(id=id), params=params, json=body, headers=headers)


@pytest.mark.parametrize("scopes", [[OWN], [f"{OWN}/*"]])
def test_a_key_for_one_scope_neither_reads_nor_changes_another(memory, client, ids, scopes):
    key, before = Keys(memory).create(scopes, write=True).secret, state_of(client)
    for route, response in calls(client, key, ids, scope=OTHER):
        assert response.status_code == (200 if route.name in WITHOUT_A_SCOPE else 403), route.name
        assert SECRET not in response.text
        assert OTHER not in response.text
    for route, response in calls(client, key, ids, scope=OWN):
        refusal = (403,) if "admin" in route.path or route.name == "wiki_write" else (404,)
        assert response.status_code in (refusal if "{id}" in route.path else (200, 202, *refusal)), route.name
        assert SECRET not in response.text
        assert OTHER not in response.text
    assert state_of(client) == before


def test_nor_does_it_by_the_side_doors(memory, client, ids, folder):
    before, (message, fact, *_) = state_of(client), ids
    memory.export(folder / "all.jsonl", all_scopes=True)
    everything = (folder / "all.jsonl").read_text().replace(OTHER, "third")
    (folder / "all.jsonl").write_text(everything)
    keyed = {"Authorization": f"Bearer {Keys(memory).create([OWN], write=True).secret}"}
    for path, body, status in [
        ("/v1/recall", _SEARCH | {"also": [OTHER]}, 403),
        ("/v1/context", {"prompt": "live", "also": [OWN, OTHER]}, 403),
        ("/v1/ask", {"question": "live", "also": ["absent"]}, 403),
        ("/v1/remember", _TEXT | {"contradicts": [fact]}, 404),
        ("/v1/graph/link", {"subject": message, "type": "near", "object": fact}, 404),
    ]:
        assert client.post(path, json=body, headers=keyed).status_code == status, path
    for path in (f"/v1/records?sources_of={fact}", f"/v1/graph/neighbours?start={fact}"):
        assert client.get(path, headers=keyed).status_code == 404
    client.post("/v1/ingest", json={"path": "all.jsonl"}, headers=keyed)
    as_file = keyed | {"Content-Type": "application/octet-stream"}
    wait_for(client, client.post("/v1/uploads", content=everything, headers=as_file), OWN)
    assert "third" not in memory.scopes()
    assert client.get("/v1/stats", headers=keyed).json()["store_bytes"] == 0
    assert state_of(client) == before


def tool_calls(client, door, key, ids, **query):
    """Each tool's name and response; one for each way to name something of the other scope."""
    arguments = {
        "remember": [_TEXT, {"text": "I live in Oslo.", "topic": "user/residence", "entities": ["Halden"]}],
        "recall": [_SEARCH, _SEARCH | {"as_of": "2025-06-01"}, _SEARCH | {"also": [OTHER]}, _SEARCH | {"scope": OTHER}],
        "forget": [{"topic": "user/employer"}, *({"id": id} for id in ids)],
        "reflect": [{}],
        "status": [{}],
        "graph_lookup": [{"name": name, "depth": 3} for name in ("user", "The firm", "Zan", *ids)],
        "wiki_search": [_SEARCH],
        "wiki_ingest": [{"name": "island.md", "text": "# Island\n\nAnother text."}, {"path": "note.md"}],
        "work_log": [{}, {"session": "talk"}, {"file": "map.py"}],
    }
    assert set(arguments) == {tool["name"] for tool in client.get("/v1/tools").json()}, "Give each tool arguments."
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json"}
    for name, several in arguments.items():
        for each in several:
            call = {"name": name, "arguments": each}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call} if door == "/mcp" else call
            yield name, client.post(door, params=query, json=body, headers=headers)


def failed(response):
    answer = response.raise_for_status().json()
    return answer["result"]["isError"] if "jsonrpc" in answer else answer["is_error"]


@pytest.mark.parametrize("door", TOOL_DOORS)
def test_nor_does_it_by_any_tool(memory, client, ids, door):
    key, before = Keys(memory).create([OWN, f"{OWN}/*"], write=True).secret, state_of(client)
    assert {reply.status_code for _, reply in tool_calls(client, door, key, ids, scope=OTHER)} == {403}
    worked = set()
    for name, response in tool_calls(client, door, key, ids, scope=OWN):
        assert SECRET not in response.text, name
        assert OTHER not in response.text, name
        if not failed(response):
            worked.add(name)
    # All that `forget` was given belongs to the other scope.
    assert {tool.name for tool in memory.tools()} - worked == {"forget"}
    assert state_of(client) == before


@pytest.mark.parametrize("door", TOOL_DOORS)
def test_the_same_calls_find_with_a_key_that_reads_and_change_with_one_that_writes(memory, client, ids, door):
    reader, before = Keys(memory).create([OTHER]).secret, state_of(client)
    found = {name for name, reply in tool_calls(client, door, reader, ids, scope=OTHER) if SECRET in reply.text}
    assert found == {"recall", "reflect", "graph_lookup", "wiki_search", "work_log"}
    assert state_of(client) == before
    writer = Keys(memory).create([OTHER], write=True).secret
    assert "forget" in {name for name, reply in tool_calls(client, door, writer, ids, scope=OTHER) if not failed(reply)}
    assert state_of(client) != before


def test_nor_does_it_by_the_profile_resource(memory, client, ids):
    message = {"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": "engrain://profile"}}
    for holder, query, status in [
        (OWN, {}, 200),
        (OWN, {"scope": OTHER}, 403),
        (OWN, {"also": OTHER}, 403),
        (OTHER, {}, 200),
    ]:
        headers = {"Authorization": f"Bearer {Keys(memory).create([holder]).secret}", "Accept": "application/json"}
        response = client.post("/mcp", params=query, json=message, headers=headers)
        assert (response.status_code, SECRET in response.text) == (status, holder == OTHER)


def test_a_key_that_only_reads_changes_nothing(memory, client, ids):
    key, before = Keys(memory).create([OTHER]).secret, state_of(client)
    answered = {route.name: reply.text for route, reply in calls(client, key, ids, scope=OTHER) if reply.is_success}
    # The same requests do find the secret with the right key, so its absence above means something.
    finders = {"recall", "context", "browse", "get", "topics", "export", "search", "wiki_search", "working_recent"}
    assert {name for name in finders if SECRET not in answered[name]} == set()
    assert state_of(client) == before


def test_no_route_answers_without_a_key(client, ids):
    assert {reply.json()["error"]["code"] for _, reply in calls(client, "wrong", ids)} == {"unauthorized"}
