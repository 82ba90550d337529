import inspect
import json
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from engrain import Graph, Memory, StoreBusy, Work, Working
from engrain.api.wiki import Wiki
from engrain.serialise import to_json
from engrain.server import jobs
from engrain.server.app import ROUTERS

ADMIN = "an-admin-token-of-some-length"
BYTES = {"Content-Type": "application/octet-stream"}

WITHOUT_A_ROUTE = {
    "records": "`browse` gives the same, a page at a time",
    "scoped": "every route takes ?scope=",
    "close": "the server's own business",
    "on": "a handler lives in the caller's process",
    "reread": "it is run once after an upgrade, and may take hours; use the command",
    "reembed": "the server would go on with the old model; use the command",
    "copy_to": "a caller must not choose where the server connects to; use the command",
}


def said(*texts):
    return {"messages": [{"role": "user", "content": text} for text in texts]}


def finished(client, job):
    for _ in range(1500):
        if (job := client.get(f"/v1/jobs/{job['id']}").json())["state"] not in ("waiting", "running"):
            return job
        time.sleep(0.02)
    pytest.fail("The job never ended.")


def test_every_public_method_has_a_route_or_a_reason():
    routes = {route.name for router in ROUTERS for route in router.routes}
    methods = {
        f"{prefix}{name}"
        for prefix, kind in (("", Memory), ("graph_", Graph), ("work_", Work), ("working_", Working), ("wiki_", Wiki))
        for name, _ in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    }
    assert methods - routes - WITHOUT_A_ROUTE.keys() == set()
    assert routes & WITHOUT_A_ROUTE.keys() == set()


@pytest.mark.parametrize("name", ["remember", "update", "retain", "recall", "context", "ask"])
def test_a_body_takes_every_option_of_its_method(name):
    from engrain.read.recall.request import Options

    (route,) = [route for router in ROUTERS for route in router.routes if route.name == name]
    options = set(inspect.signature(getattr(Memory, name)).parameters) - {"self", "id"}
    options = options - {"options"} | set(Options.__annotations__) if "options" in options else options
    taken = inspect.signature(route.endpoint).parameters["body"].annotation.model_fields
    assert {field.alias or name for name, field in taken.items()} == options


def test_the_manual_names_every_route(request):
    manual = (request.config.rootpath / "docs/server.md").read_text(encoding="utf-8")
    paths = {route.path for router in ROUTERS for route in router.routes}
    assert [path for path in paths if f"{path}`" not in manual] == []


def test_what_is_retained_is_recalled_in_its_scope_alone(client):
    scope = {"scope": "ana/work & play"}
    assert client.post("/v1/retain", params=scope, json=said("I live in Porto.")).json()["added"] == 1
    (hit,) = client.post("/v1/recall", params=scope, json={"query": "Porto"}).json()
    assert (hit["record"]["text"], hit["record"]["scope"]) == ("I live in Porto.", scope["scope"])
    assert client.post("/v1/recall", json={"query": "Porto"}).json() == []
    assert client.get("/v1/scopes").json() == [scope["scope"]]
    assert client.get("/v1/stats", params=scope).json()["requests"]["recall"]["count"] == 1
    assert "retain" not in client.get("/v1/stats").json()["requests"]


def test_results_have_the_shape_of_every_other_door(client, local):
    local.retain(said("I moved to Porto yesterday. 下周 🙂")["messages"])
    assert client.post("/v1/recall", json={"query": "Porto"}).json() == to_json(local.recall("Porto"))
    assert client.get("/v1/graph/neighbours").json() == to_json(local.graph.neighbours())
    assert client.get("/v1/topics").json() == to_json(local.topics())


def test_a_record_is_edited_forgotten_restored_and_erased(client):
    old = client.post("/v1/remember", json={"text": "Prefers tea", "kind": "preference"}).json()
    new = client.patch(f"/v1/records/{old['id']}", json={"text": "Prefers coffee", "pinned": True}).json()
    address = f"/v1/records/{new['id']}"
    assert [each["text"] for each in client.get(f"{address}/history").json()] == ["Prefers tea", "Prefers coffee"]
    assert client.post(f"{address}/forget").json()[0]["status"] == "archived"
    assert client.get("/v1/records").json() == {"items": [], "next": None}
    assert client.post(f"{address}/restore").json()["status"] == "active"
    assert client.delete(address).is_success
    assert client.get(address).status_code == 404


def test_records_come_in_pages_and_by_metadata(client, local):
    local.retain([{"content": f"line {n}", "metadata": {"odd": bool(n % 2)}} for n in range(5)])
    asked = {"level": "message", "limit": 2, "newest_first": True, "where": '{"odd": false}'}
    first = client.get("/v1/records", params=asked).json()
    last = client.get("/v1/records", params=asked | {"cursor": first["next"]}).json()
    assert [record["text"] for record in first["items"] + last["items"]] == ["line 4", "line 2", "line 0"]
    assert last["next"] is None


def test_context_and_ask_take_the_conversation(client, local):
    fact = local.remember("Odile keeps bees")
    local.remember("Priya keeps goats")
    body = {"recent": [{"role": "user", "content": "I rang Odile."}]}
    assert "bees" in client.post("/v1/ask", json=body | {"question": "what does she keep?"}).json()["text"]
    body["prompt"] = "what does she keep?"
    assert client.post("/v1/context", json=body).json()["hits"][0]["record"]["id"] == fact.id
    assert "bees" not in client.post("/v1/context", json=body | {"given": [fact.id]}).json()["text"]


def test_a_preview_does_not_count_as_use(client, local):
    fact = local.remember("The gate code is kept in the blue folder")
    for preview, uses in ((True, 0), (False, 1)):
        assert client.post("/v1/context", json={"prompt": fact.text, "preview": preview}).json()["text"]
        assert local.get(fact.id).uses == uses


def test_a_scope_is_erased_only_by_name(client, local):
    local.remember("Prefers tea")
    assert client.delete("/v1/scope").status_code == 400
    assert client.delete("/v1/scope?scope=default").json() == {"erased": 1}


@pytest.mark.parametrize(
    ("method", "path", "content", "status", "words"),
    [
        ("POST", "/v1/recall", '{"query": "x", "scope": "ana"}', 400, "body.scope"),
        ("POST", "/v1/recall", '{"query": "x", "as_of": "soon"}', 400, "as_of is not a time"),
        ("POST", "/v1/recall", '{"query": "x", "limit": 1001}', 400, "1000"),
        ("POST", "/v1/recall", '{"query": ', 400, "JSON"),
        ("POST", "/v1/recall", "[" * 100_000, 400, "body"),
        ("POST", "/v1/recall?scope=", "{}", 400, "scope is empty"),
        ("POST", "/v1/remember", '{"text": "x", "importance": NaN}', 400, "importance"),
        ("POST", "/v1/retain", json.dumps({"messages": [{}] * 10_001}), 400, "10000"),
        ("GET", "/v1/records?scop=ana", None, 400, "scop"),
        ("GET", "/v1/records/nothing", None, 404, "no record"),
        ("GET", "/v1/nothing", None, 404, "openapi.json"),
        ("PUT", "/v1/recall", None, 405, "Not Allowed"),
    ],
    ids=range(12),
)
def test_errors_have_one_shape(client, method, path, content, status, words):
    response = client.request(method, path, content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert response.json()["error"].keys() == {"code", "message"}
    assert words in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("error", "status", "code"), [(StoreBusy("Busy."), 503, "store_busy"), (KeyError("private"), 500, "internal_error")]
)
def test_failures_have_that_shape_too(client, monkeypatch, error, status, code):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(Memory, "recall", fail)
    response = client.post("/v1/recall", json={})
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert "private" not in response.text
    assert client.get("/v1/stats").json()["requests"]["recall"]["errors"] == 1


def test_no_browser_keeps_what_it_was_shown(client):
    for path in ("/v1/records", "/v1/export", "/v1/graph/export"):
        assert client.get(path).headers["cache-control"] == "no-store"


def test_no_page_loads_from_another_site(client):
    assert "/v1/records" in client.get("/openapi.json").json()["paths"]
    assert [path for path in ("/docs", "/redoc") if "https://" in client.get(path).text] == []


def test_an_upload_is_imported_and_leaves_no_file(client, tmp_path, monkeypatch):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(spool))
    lines = b'{"role": "user", "content": "I live in Porto."}\n{"role": "user", "content": "Hi"}\n{"role": "us'
    started = client.post("/v1/uploads", params={"name": "../chat.jsonl"}, content=lines, headers=BYTES)
    assert started.status_code == 202
    job = finished(client, started.json())
    assert (job["state"], job["result"]["added"], job["result"]["unreadable"]) == ("done", 2, 1)
    assert job["done"] == job["total"] > 0
    failed = finished(client, client.post("/v1/uploads?name=a.bin", content=b"\0\1\2", headers=BYTES).json())
    assert (failed["state"], failed["error"]["code"]) == ("failed", "invalid_input")
    assert str(spool) not in client.get("/v1/jobs").text
    client.app.state.jobs.close()
    assert list(spool.iterdir()) == []


def test_jobs_are_limited_and_end_with_their_scope(client, monkeypatch):
    begun = threading.Event()

    def endless(self, path, *, progress, **_):
        begun.set()
        while True:
            progress("Reading", 1, 2)
            time.sleep(0.01)

    monkeypatch.setattr(Memory, "ingest", endless)
    monkeypatch.setattr(jobs, "MAX_UNFINISHED", 3)
    started = [client.post("/v1/uploads", content=b"x", headers=BYTES) for _ in range(4)]
    assert [response.status_code for response in started] == [202, 202, 202, 429]
    assert begun.wait(30)
    assert finished(client, client.delete(f"/v1/jobs/{started[0].json()['id']}").json())["state"] == "cancelled"
    assert client.delete("/v1/scope?scope=default").is_success
    assert client.get("/v1/jobs").json() == []


def test_an_export_can_be_uploaded_elsewhere(client, local):
    local.retain(said("I live in Porto.")["messages"])
    exported = client.get("/v1/export").content
    client.params = {"scope": "copy"}
    assert finished(client, client.post("/v1/uploads", content=exported, headers=BYTES).json())["state"] == "done"
    assert [record.text for record in local.scoped("copy").records()] == [record.text for record in local.records()]


def test_a_document_becomes_pages(client):
    text = b"# Tides\n\nThe Moon pulls the sea, and so the tides rise twice a day along every coast.\n" * 3
    job = finished(client, client.post("/v1/uploads?name=tides.md&into=wiki", content=text, headers=BYTES).json())
    assert job["result"]["sources"] == ["tides.md"]
    assert "Moon" in client.post("/v1/wiki/search", json={"query": "tides"}).json()[0]["record"]["text"]
    for entry in client.get("/v1/wiki/pages").json()["items"]:
        assert client.get("/v1/wiki/page", params={"name": entry["name"]}).json()["title"] == entry["title"]
    assert client.delete("/v1/wiki/sources?source=tides.md").is_success
    assert client.get("/v1/wiki/sources").json() == []


def test_the_short_routes_add_and_search(client):
    first = client.post("/add_memory", json={"text": "I work at Halden", "metadata": {"n": 1}}).json()["id"]
    assert len(client.post("/add_memories_batch", json={"memories": [{"text": "I like tea"}]}).json()["ids"]) == 1
    (own,) = client.post("/add_memories_batch", json=[{"text": "Own vector", "vector": [1, 0, 0]}]).json()["ids"]
    (found,) = client.post("/search", json={"query": "work at Halden", "top_k": 1}).json()["results"]
    assert (found["id"], found["metadata"]) == (first, {"n": 1})
    assert client.post("/search", json={"query_vector": [1, 0.1, 0]}).json()["results"][0]["id"] == own
    assert "Halden" in [edge["object"] for edge in client.post("/search-kg", json={"query": "Halden"}).json()["edges"]]
    assert client.get("/stats").json()["records"] == 3
    assert client.get("/kg-stats").json()["entities"] == len(client.get("/v1/graph/entities").json()) > 0


def test_a_batch_says_where_it_stopped_and_can_be_sent_again(client):
    failed = client.post("/add_memories_batch", json=[{"text": "I like tea"}, {"text": " "}])
    assert failed.status_code == 400
    assert "Memory 2" in failed.text
    assert client.post("/add_memories_batch", json=[{"text": "I like tea"}, {"text": "I like jazz"}]).is_success
    assert client.get("/stats").json()["records"] == 2


def test_the_admin_gets_a_backup_and_makes_keys(local, connect, tmp_path):
    admin = connect(local, ADMIN, admin_token=ADMIN)
    local.remember("Prefers tea")
    made = admin.post("/v1/admin/keys", json={"scopes": ["ana"]}).json()
    assert connect(local, made["secret"]).get("/v1/me").json()["scope"] == "ana"
    assert admin.delete(f"/v1/admin/keys/{made['key']['id']}").json()["revoked"]
    assert admin.get("/v1/admin/check").json() == []
    assert admin.post("/admin/force_save").json() == {"status": "saved"}
    (tmp_path / "copy.db").write_bytes(admin.get("/v1/admin/backup").content)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("SELECT (SELECT COUNT(*) FROM records), COUNT(*) FROM api_keys").fetchall() == [(1, 1)]


def test_an_uploaded_note_is_known_by_its_name(client, local):
    for text in (b"The ferry leaves at nine.", b"The ferry leaves at ten."):
        finished(client, client.post("/v1/uploads?name=MEMORY.md", content=text, headers=BYTES).json())
    passages = [(record.text, record.metadata["path"]) for record in local.records(level="passage")]
    assert passages == [("The ferry leaves at ten.", "MEMORY.md")]


def test_a_link_that_leads_out_is_named(local, connect, tmp_path):
    (folder := tmp_path / "allowed").mkdir()
    (tmp_path / "outside.md").write_text("Private.")
    (folder / "out.md").symlink_to(tmp_path / "outside.md")
    answer = connect(local, folders=(folder,)).post("/v1/ingest", json={"path": str(folder)})
    assert (answer.status_code, "out.md" in answer.text) == (403, True)


def test_an_import_takes_an_encoding_and_says_what_it_left_out(local, connect, tmp_path):
    (folder := tmp_path / "allowed").mkdir()
    (folder / "chat.txt").write_bytes("01/02/24, 19:00 - Лея: да\n01/02/24, 19:01 - Лея ушла\n".encode("koi8-r"))
    body = {"path": str(folder), "encoding": "koi8-r", "day_first": True}
    report = connect(local, folders=(folder,)).post("/v1/ingest", json=body).json()
    assert (report["added"], report["skip_reasons"], report["encodings"]) == (1, {"notices": 1}, {"koi8-r": 1})
