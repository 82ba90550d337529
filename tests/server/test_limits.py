"""Each limit that the manual states, at its value and one past it."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from support.scripted_server import ScriptedServer

from engrain.server.access import Policy
from engrain.server.app import create_app
from engrain.server.proxy import create_proxy

JSON = {"Content-Type": "application/json"}


def scopes(count):
    return [f"scope {number}" for number in range(count)]


def padded(size):
    return {"content": json.dumps({"text": "Tea is served at four"}).ljust(size), "headers": JSON}


@pytest.mark.parametrize(
    ("route", "limit", "request_of", "status"),
    [
        ("POST /v1/remember", 16 * 2**20, padded, 413),
        ("POST /v1/retain", 10_000, lambda n: {"json": {"messages": [{"role": "system", "content": "Hi"}] * n}}, 400),
        ("POST /add_memories_batch", 1000, lambda n: {"json": [{"text": "Tea"}] * n}, 400),
        ("POST /v1/recall", 1000, lambda n: {"json": {"query": "tea", "limit": n}}, 400),
        ("POST /search", 1000, lambda n: {"json": {"query": "tea", "top_k": n}}, 400),
        ("GET /v1/records", 1000, lambda n: {"params": {"limit": n}}, 400),
        ("POST /v1/context", 1000, lambda n: {"json": {"prompt": "tea", "also": scopes(n)}}, 400),
        ("GET /v1/profile", 1000, lambda n: {"params": {"also": scopes(n)}}, 400),
        ("POST /v1/tools/call", 1000, lambda n: {"params": {"also": scopes(n)}, "json": {"name": "status"}}, 400),
    ],
)
def test_a_request_at_a_limit_is_served_and_one_past_it_is_told_the_limit(
    local, client, route, limit, request_of, status
):
    refused = client.request(*route.split(), **request_of(limit + 1))
    assert (refused.status_code, list(local.records())) == (status, [])
    assert str(limit) in refused.json()["error"]["message"].replace(",", "")
    served = client.request(*route.split(), **request_of(limit))
    assert served.is_success, served.text


def first_answer(url, path, size):
    """The status that a request gets for its headers alone: 100 if the server asks for the body."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: application/octet-stream\r\n"
        connection.sendall(f"{head}Content-Length: {size}\r\nExpect: 100-continue\r\n\r\n".encode())
        return int(connection.recv(4096).split()[1])


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(local, listening):
    with listening(create_app(local, Policy())) as url:
        assert [first_answer(url, "/v1/uploads", 2 * 2**30 + more) for more in (0, 1)] == [100, 413]


def test_so_is_a_body_for_the_proxy(local, listening):
    with ScriptedServer({}) as upstream, listening(create_proxy(local, upstream.url, Policy(body_bytes=2**26))) as url:
        assert [first_answer(url, "/v1/responses", 2**26 + more) for more in (0, 1)] == [100, 413]
    assert upstream.requests == []
