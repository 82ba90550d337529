from pathlib import Path

import pytest
from starlette.testclient import TestClient

from engrain import InvalidInput, Memory
from engrain.server.keys import Keys, covers

ADMIN = "an-admin-token-of-some-length"


def code(response):
    return response.status_code if response.is_success else response.json()["error"]["code"]


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("ana", ["ana"], ["ana/work", "anabel", "Ana", "ana "]),
        ("ana/*", ["ana", "ana/work", "ana/work/x"], ["anabel", "bo/ana", "an"]),
        ("*", ["ana", "bo/work"], []),
    ],
)
def test_a_key_is_for_exact_scopes_or_whole_segments(pattern, inside, outside):
    assert [scope for scope in inside + outside if covers(pattern, scope)] == inside


@pytest.mark.parametrize("scopes", [[], [""], ["ana*"], ["*/work"], ["/*"]])
def test_a_pattern_that_would_mislead_is_refused(local, scopes):
    with pytest.raises(InvalidInput):
        Keys(local).create(scopes)


def test_a_key_made_or_revoked_elsewhere_counts_from_the_next_request(memory, location, connect):
    client = connect(memory)
    assert code(client.get("/v1/stats")) == 200
    with Memory(location, embedder="none") as elsewhere:
        made = Keys(elsewhere).create(["default"])
        keyed = {"Authorization": f"Bearer {made.secret}"}
        assert [code(client.get("/v1/stats", headers=each)) for each in ({}, keyed)] == ["unauthorized", 200]
        Keys(elsewhere).revoke(made.key.id)
        assert {code(client.get("/v1/stats", headers=each)) for each in ({}, keyed)} == {"unauthorized"}
        assert code(client.get("/health")) == 200
        Keys(elsewhere).clear()
    assert code(client.get("/v1/stats")) == 200


def test_a_secret_is_not_in_the_store(local, tmp_path):
    made = Keys(local).create(["ana"], name="laptop")
    stored = b"".join(path.read_bytes() for path in Path(tmp_path).glob("served.db*"))
    assert b"laptop" in stored
    assert made.secret.encode() not in stored


def test_only_a_caller_on_this_machine_goes_without_a_key(local, connect, client):
    assert code(connect(local, host="0.0.0.0").get("/v1/stats")) == "unauthorized"
    assert code(connect(local, hosts=("memory.example",)).get("/v1/stats")) == "unauthorized"
    assert code(client.get("/v1/stats", headers={"X-Forwarded-For": "192.0.2.1"})) == "unauthorized"
    remote = TestClient(client.app, base_url="http://localhost", client=("192.0.2.1", 5000))
    assert code(remote.get("/v1/stats")) == "unauthorized"


def test_no_key_is_an_admin(local, connect):
    assert code(connect(local, admin_token=ADMIN).post("/admin/force_save")) == "forbidden"
    widest = Keys(local).create(["*"], write=True).secret
    assert code(connect(local, widest, admin_token=ADMIN).post("/admin/force_save")) == "forbidden"
    assert code(connect(local, ADMIN, admin_token=ADMIN).post("/admin/force_save")) == 200


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "localhost:19191", "Origin": "http://localhost:19191"}, 200),
        ({"Host": "[::1]:19191"}, 200),
        ({"Host": "pages.example:19191"}, "foreign_host"),
        ({"Host": "localhost.pages.example"}, "foreign_host"),
        ({"Host": "pages.example@localhost"}, "foreign_host"),
        ({"Origin": "https://pages.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:3000"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site"}, "foreign_origin"),
        ({"Content-Type": "text/plain"}, "unsupported_media_type"),
        ({"Content-Type": "application/x-www-form-urlencoded"}, "unsupported_media_type"),
    ],
)
def test_another_sites_page_cannot_use_an_open_server(client, local, headers, expected):
    assert code(client.post("/v1/remember", json={"text": "Prefers tea"}, headers=headers)) == expected
    assert len(list(local.records())) == (expected == 200)


def test_the_owner_can_allow_a_site_and_a_name(local, connect):
    key, site = Keys(local).create(["*"]).secret, {"Origin": "https://app.example"}
    client = connect(local, key, origins=("https://app.example",), hosts=("memory.example",))
    asked = client.options("/v1/recall", headers=site | {"Access-Control-Request-Method": "POST"})
    answered = client.get("/v1/stats", headers=site | {"Host": "memory.example"})
    for response in (asked, answered):
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, site["Origin"])


def test_a_body_is_limited_whether_or_not_its_length_is_given(local, connect):
    client, body = connect(local, body_bytes=100, upload_bytes=200), b'{"text": "%s"}' % (b"tea " * 100)
    for path in ("/v1/remember", "/v1/uploads"):
        for content in (body, iter([body[:50], body[50:]])):
            assert code(client.post(path, content=content, headers={"Content-Type": "application/json"})) == "too_large"
    assert list(local.records()) == []


def test_one_keys_haste_does_not_slow_another(local, connect, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("engrain.server.guard.monotonic", lambda: now[0])
    hasty, other = (Keys(local).create(["*"]).secret for _ in range(2))
    client = connect(local, hasty, requests_a_second=2)
    assert [code(client.get("/v1/me")) for _ in range(3)] == [200, 200, "rate_limited"]
    assert code(client.get("/v1/me", headers={"Authorization": f"Bearer {other}"})) == 200
    now[0] += 0.5
    assert [code(client.get("/v1/me")) for _ in range(2)] == [200, "rate_limited"]


@pytest.mark.parametrize("route", ["/v1/ingest", "/v1/wiki/ingest"])
def test_files_are_read_only_under_allowed_folders(local, connect, client, tmp_path, route):
    allowed, private = tmp_path / "in", tmp_path / "in-private"
    for folder in (allowed, private):
        folder.mkdir()
        (folder / "chat.txt").write_text(f"Ana: This is from {folder.name}.\nBo: Good.\nAna: Yes.\nBo: Bye.\n")
    (allowed / "link.txt").symlink_to(private / "chat.txt")
    assert code(client.post(route, json={"path": str(allowed / "chat.txt")})) == "forbidden"
    client = connect(local, folders=(allowed,))
    for path in (private / "chat.txt", private / "absent", "../in-private/chat.txt", "link.txt", allowed):
        assert code(client.post(route, json={"path": str(path)})) == "forbidden"
    assert code(client.post(route, json={"path": "-"})) == "invalid_input"
    assert list(local.records()) == []
    assert code(client.post(route, json={"path": "chat.txt"})) == 200
