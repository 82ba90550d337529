def test_what_is_retained_is_recalled_in_its_scope_alone(client):
    scope = {"scope": "ana/work & play"}
    kept = client.post("/v1/retain", params=scope, json={"messages": [{"role": "user", "content": "I live in Porto."}]})
    assert kept.json()["added"] == 1
    (hit,) = client.post("/v1/recall", params=scope, json={"query": "Porto"}).json()
    assert (hit["record"]["text"], hit["record"]["scope"]) == ("I live in Porto.", scope["scope"])
    assert client.post("/v1/recall", json={"query": "Porto"}).json() == []
    assert client.get("/v1/scopes").json() == [scope["scope"]]
    assert client.get("/v1/stats", params=scope).json()["requests"]["recall"]["count"] == 1
    assert len(client.get("/v1/records", params=scope | {"status": "all"}).json()["items"]) == 2
    assert "/v1/records" in client.get("/openapi.json").json()["paths"]
