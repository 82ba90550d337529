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
