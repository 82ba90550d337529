"""Several servers on one store."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import psycopg
import pytest
from support import chats
from support.fakes import HashEmbedder
from support.listening import running

from engrain import Memory
from engrain.server import jobs
from engrain.server.app import create_app
from engrain.sources import ingest
from engrain.store import uploads

BYTES = {"Content-Type": "application/octet-stream"}


def chat(count, word="line"):
    said = ({"role": "assistant", "content": f"This is {word} {n}.", "id": n, "session": word} for n in range(count))
    return "\n".join(map(json.dumps, said)).encode()


@contextmanager
def server(location):
    with (
        Memory(location, embedder=HashEmbedder()) as memory,
        running(create_app(memory)) as url,
        httpx2.Client(base_url=url, timeout=60) as client,
    ):
        yield client


def upload(client, data, **query):
    return client.post("/v1/uploads", params=query, content=data, headers=BYTES).raise_for_status().json()


def settled(client, job, **query):
    deadline = time.monotonic() + 120
    while (job := client.get(f"/v1/jobs/{job['id']}", params=query).json())["state"] in ("waiting", "running"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return job


def kept_anywhere(location, word):
    if location.startswith("postgres"):
        with psycopg.connect(location) as connection:
            return any(word in data for (data,) in connection.execute("SELECT data FROM engrain.contents"))
    # In another process: closing a handle on the store's file here would drop this one's locks.
    return subprocess.run(["grep", "-rq", word, Path(location).parent]).returncode == 0


@pytest.fixture
def stalling(monkeypatch):
    """Holds each import after its first batch of ten, until the event `go` is set. It can still be stopped."""
    report, stalled = ingest._Import.report, threading.Event()
    stalled.go = threading.Event()

    def stall(self, done):
        report(self, done)
        while not stalled.go.wait(0.01):
            stalled.set()
            report(self, done)

    monkeypatch.setattr(ingest, "BATCH_MESSAGES", 10)
    monkeypatch.setattr(ingest._Import, "report", stall)
    return stalled


def test_fifty_files_queue(tmp_path, stalling):
    with server(tmp_path / "memory.db") as client:
        started = [upload(client, chat(1, f"file{n}"), name=f"{n}.jsonl") for n in range(50)]
        listed = client.get("/v1/jobs").json()
        assert [job["name"] for job in listed] == [f"{n}.jsonl" for n in reversed(range(50))]
        assert [job["state"] for job in listed[:48]] == ["waiting"] * 48
        stalling.go.set()
        assert [settled(client, job)["result"]["added"] for job in started] == [1] * 50
        assert "jsonl" not in client.get("/v1/export").text
    assert list((tmp_path / ".memory.db-uploads").iterdir()) == []


def test_another_server_reports_a_job_and_resumes_it_once_its_own_has_stopped(location, stalling):
    with server(location) as second:
        with server(location) as first:
            jobs = [upload(first, chat(35, word), name="chat.jsonl") for word in ("line", "verse", "row")]
            assert stalling.wait(30)
            assert second.get(f"/v1/jobs/{jobs[2]['id']}").json()["state"] == "waiting"
            assert second.post(f"/v1/jobs/{jobs[0]['id']}/resume").json()["error"]["code"] == "not_resumable"
        assert [job["state"] for job in second.get("/v1/jobs").json()] == ["interrupted"] * 3
        assert 10 <= second.get("/v1/stats").json()["records"] <= 20
        stalling.go.set()
        assert second.delete(f"/v1/jobs/{jobs.pop()['id']}").json()["state"] == "cancelled"
        for job in jobs:
            assert second.post(f"/v1/jobs/{job['id']}/resume").status_code == 202
            assert settled(second, job)["state"] == "done"
        assert second.get("/v1/stats").json()["records"] == 70
        assert not kept_anywhere(location, b"This is row")


KILLED = """
import os, signal, sys
from engrain.cli import main
from engrain.sources import ingest
from engrain.store import uploads
ingest.BATCH_MESSAGES = 10
ingest._Import.report = lambda *_: sys.stdin.readline() and os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def test_the_job_of_a_killed_server_is_interrupted(location):
    command = [sys.executable, "-c", KILLED, "serve", "--port", "0", "--json"]
    variables = os.environ | {"ENGRAIN_DB": location, "ENGRAIN_EMBEDDER": "none"}
    variables["ENGRAIN_RUN_DIR"] = os.environ["ENGRAIN_CONFIG"] + ".run"
    with (
        server(location) as second,
        subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        try:
            announced = b""
            while not announced.rstrip().endswith(b"}"):
                announced += process.stdout.readline() or pytest.fail("The server did not start.")
            with httpx2.Client(base_url=json.loads(announced)["url"]) as first:
                job = upload(first, chat(35), name="chat.jsonl")
            assert second.get(f"/v1/jobs/{job['id']}").json()["state"] in ("waiting", "running")
            process.communicate(b"now\n", 60)
            assert process.returncode == -signal.SIGKILL
        finally:
            process.kill()
        assert settled(second, job)["state"] == "interrupted"
        second.post(f"/v1/jobs/{job['id']}/resume").raise_for_status()
        result = settled(second, job)["result"]
        assert (result["added"], result["skipped"]) == (25, 10)


def test_erasing_a_scope_stops_its_job_on_another_server(location, stalling):
    with server(location) as first, server(location) as second:
        for word in ("Zanzibar", "verse", "row"):
            upload(first, chat(35, word), scope="ana/work")
        assert stalling.wait(30)
        second.delete("/v1/scope?scope=ana&recursive=true").raise_for_status()
        stalling.go.set()
    with Memory(location, embedder="none") as memory:
        assert memory.scopes() == []
    assert not kept_anywhere(location, b"Zanzibar")


@pytest.mark.parametrize("whole_scope", [False, True])
def test_erasure_reaches_the_file_of_an_interrupted_job(location, stalling, whole_scope):
    with server(location) as client:
        job = upload(client, chat(35))
        assert stalling.wait(30)
    assert kept_anywhere(location, b"This is line 34.")
    with Memory(location, embedder="none") as memory:
        memory.erase_scope() if whole_scope else memory.erase(next(memory.records()).id)
    assert not kept_anywhere(location, b"This is line 0.")
    with server(location) as client:
        found = client.get(f"/v1/jobs/{job['id']}").json()
        assert found["error"]["code"] == ("not_found" if whole_scope else "file_gone")


def test_an_interrupted_job_outlives_the_erasure_of_other_words(location, stalling):
    with server(location) as client:
        job = upload(client, chats.zipped({"chat.jsonl": chat(35).decode()}), name="all.zip")
        assert stalling.wait(30)
    stalling.go.set()
    with server(location) as client, Memory(location, embedder="none") as memory:
        memory.erase(memory.remember("The door code is 4711").id)
        client.post(f"/v1/jobs/{job['id']}/resume").raise_for_status()
        assert settled(client, job)["result"]["added"] == 25


@pytest.mark.parametrize("sweeper", ["server", "tend"])
def test_the_file_of_an_interrupted_job_does_not_linger(location, stalling, monkeypatch, sweeper):
    with server(location) as client:
        job = upload(client, chat(35))
        assert stalling.wait(30)

    def sweep():
        with server(location) if sweeper == "server" else Memory(location, scope="bo", embedder="none") as opened:
            assert sweeper == "server" or not opened.tend().problems

    sweep()
    assert kept_anywhere(location, b"This is line 34.")
    for module in (uploads, jobs):
        monkeypatch.setattr(module, "KEPT_DAYS", 0)
    sweep()
    assert not kept_anywhere(location, b"This is line 34.")
    with server(location) as client:
        assert "Upload it again" in client.get(f"/v1/jobs/{job['id']}").json()["error"]["message"]
        assert client.delete("/v1/scope?scope=default").status_code == 200


def test_an_erased_document_is_named_by_no_job_and_the_others_stay_listed(tmp_path):
    with server(tmp_path / "memory.db") as client:
        texts = {
            "island.md": b"# Zanzibar\n\nZanzibar is an island off the coast, where cloves are grown for the world.\n",
            "tides.md": b"# Tides\n\nA tide is the rise and fall of the sea. The Moon causes most of it.\n",
        }
        gone, kept = (settled(client, upload(client, text, name=name, into="wiki")) for name, text in texts.items())
        assert "Zanzibar" in str(gone["result"]["created"])
        client.delete("/v1/wiki/sources?source=island.md").raise_for_status()
        assert not any(kept_anywhere(str(tmp_path / "memory.db"), word) for word in (b"Zanzibar", b"island.md"))
        assert client.get("/v1/jobs").json() == [kept | {"result": kept["result"] | {"created": ["[…]"]}}]


def partition(url):
    """Runs the manual's statement."""
    manual = (Path(__file__).parents[2] / "docs" / "storage.md").read_text("utf-8")
    with psycopg.connect(url) as connection:
        connection.execute(manual.partition("```sql\n")[2].partition("```")[0])


def test_two_servers_share_tables_that_are_partitioned_by_scope(postgres_url):
    with Memory(postgres_url, scope="early", embedder=HashEmbedder()) as memory:
        memory.remember("Stored before the tables were partitioned")
    partition(postgres_url)
    people = [f"user{n}" for n in range(7)]
    with ExitStack() as stack:
        servers = [stack.enter_context(server(postgres_url)) for _ in range(2)]

        def post(n, path, scope, **body):
            return servers[n % 2].post(path, params={"scope": scope}, json=body).raise_for_status().json()

        def found(n, scope, query="locker"):
            return sorted(hit["record"]["text"] for hit in post(n, "/v1/recall", scope, query=query))

        def write(n):
            for scope in people:
                said = [{"role": "assistant", "content": f"The locker of {scope} at site {n}", "id": n}]
                post(n, "/v1/retain", scope, messages=said, session="s")

        writers = [threading.Thread(target=write, args=(n,)) for n in range(2)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, writers))
        for n, scope in enumerate(people):
            assert found(n, scope) == [f"The locker of {scope} at site {site}" for site in (0, 1)]
        assert found(1, "early", "partitioned") == ["Stored before the tables were partitioned"]
        job = upload(servers[0], chat(5), scope="user0")
        assert settled(servers[1], job, scope="user0")["result"]["added"] == 5
        assert post(1, "/v1/tend", "user0")["problems"] == []
        gone = post(0, "/v1/recall", "user1", query="locker")[0]["record"]["id"]
        servers[0].delete(f"/v1/records/{gone}?scope=user1").raise_for_status()
        servers[1].delete("/v1/scope?scope=user2").raise_for_status()
        assert (len(found(1, "user1")), found(0, "user2")) == (1, [])
        assert servers[0].get("/v1/stats").json()["store_bytes"] > 0
    with Memory(postgres_url, embedder="none") as memory, psycopg.connect(postgres_url) as connection:
        assert memory.check() == []
        # Each scope lies in one partition, and they do not all lie in the same.
        places = connection.execute("SELECT DISTINCT scope, tableoid FROM engrain.records").fetchall()
        assert len(places) == len(memory.scopes()) == len(people)
        assert len({table for _, table in places}) > 1
