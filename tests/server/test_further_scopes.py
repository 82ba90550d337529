import pytest

from engrain.server.keys import Keys


@pytest.mark.parametrize(("scopes", "status"), [(["default/api"], 403), (["default/api", "default"], 200)])
def test_a_further_scope_is_read_only_with_a_key_for_it(local, connect, scopes, status):
    local.remember("Keeps a ferret")
    client = connect(local, Keys(local).create(scopes).secret)
    client.params = {"scope": "default/api", "also": "default"}
    call = {"name": "recall", "arguments": {"query": "ferret"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    for answer in (
        client.get("/v1/profile"),
        client.post("/v1/tools/call", json=call),
        client.post("/mcp", json=message, headers={"Accept": "application/json"}),
    ):
        assert (answer.status_code, "Keeps a ferret" in answer.text) == (status, status == 200)


@pytest.mark.parametrize(("scopes", "status"), [(["bot", "ana", "ana/work"], 403), (["bot", "ana/*"], 200)])
def test_a_tree_is_searched_and_forgotten_in_only_with_a_key_for_all_of_it(local, connect, scopes, status):
    work = local.scoped("ana/work")
    wanted, _ = (work.remember(f"Ticket {name} is open", metadata={"n": n}) for n, name in enumerate(("kiwi", "plum")))
    client = connect(local, Keys(local).create(scopes, write=True).secret)
    recalled = client.post("/v1/recall", json={"query": "ticket", "also": ["ana/*"], "where": {"n": {"$lt": 1}}})
    assert (recalled.status_code, "kiwi" in recalled.text, "plum" in recalled.text) == (status, status == 200, False)
    assert client.post(f"/v1/records/{wanted.id}/forget", params={"also": "ana/*"}).status_code == status
    assert (work.get(wanted.id).status == "archived") == (status == 200)


def test_a_tree_is_erased_only_with_a_key_for_all_of_it(local, connect):
    for name in ("ana", "ana/work", "ana/private"):
        local.scoped(name).retain([{"role": "assistant", "content": "Hello"}], session="mon")
    narrow, wide = (Keys(local).create(scopes, write=True).secret for scopes in (["ana", "ana/work"], ["ana/*"]))
    client = connect(local, narrow)
    assert len(client.post("/v1/erase?scope=ana", json={"session": "mon", "dry_run": True}).json()) == 1
    assert client.delete("/v1/scope?scope=ana&recursive=true").status_code == 403
    assert client.delete("/v1/scope?scope=ana").json() == {"erased": 1, "left": ["ana/work"]}
    erased = client.delete("/v1/scope?scope=ana&recursive=true", headers={"Authorization": f"Bearer {wide}"})
    assert (erased.json(), local.scopes()) == ({"erased": 2}, [])
