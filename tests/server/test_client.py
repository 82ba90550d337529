"""`Client` is held to `Memory`: by its declarations, and by making the same calls on both."""

import asyncio
import inspect
import itertools
import re
import socket
from contextlib import ExitStack, closing
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime

import numpy as np
import pytest
from pydantic import BaseModel
from support.fakes import HashEmbedder
from support.listening import running
from support.lives import live_a_little

from engrain import AccessDenied, AsyncClient, Client, Emotion, EngrainError, InvalidInput, Memory, StoreError
from engrain.read.recall.request import Options
from engrain.server.access import Policy
from engrain.server.app import create_app
from engrain.server.keys import Keys

ADMIN = "a token of sixteen characters".replace(" ", "-")
PARTS = {"": lambda memory: memory} | {
    f"{name}_": lambda memory, name=name: getattr(memory, name) for name in ("graph", "work", "working", "wiki")
}
NO_ROUTE = {"on", "reread", "reembed", "copy_to"}
# Arguments that the client deals with itself, or that only make sense beside the store.
NOT_SENT = {
    "records": None, "tools": None, "scoped": None, "close": None, "wiki_pages": None, "backup": None,
    "forget": {"topic"}, "resolve": {"conflict"}, "export": {"path"}, "ingest": {"path", "known_as"},
    "wiki_ingest": {"path"}, "wiki_lint": {"folder"},
}  # fmt: skip
TIDES = "# Tides\n\nThe Moon pulls the sea, and so the tides rise twice a day along every coast.\n"


class Said(BaseModel):
    role: str
    content: str


@pytest.fixture
def serve(tmp_path, clock):
    with ExitStack() as stack:

        def served(**policy):
            memory = stack.enter_context(Memory(tmp_path / "served.db", embedder=HashEmbedder(), clock=clock))
            return memory, stack.enter_context(running(create_app(memory, Policy(admin_token=ADMIN, **policy))))

        yield served


def test_every_call_has_a_route_that_takes_all_its_arguments(serve):
    memory, url = serve()
    lacking = {}
    with Client(url) as client:
        operations = client._connection.operations
        for prefix, part in PARTS.items():
            assert isinstance(part(client), type(part(memory)))
            for name, method in inspect.getmembers(type(part(memory)), inspect.isfunction):
                own = NOT_SENT.get(route := prefix + name, set())
                if name.startswith("_") or own is None or route in NO_ROUTE:
                    continue
                assert name in vars(type(part(client)))
                declared = set(inspect.signature(method).parameters) - {"self", "progress", *own}
                declared = declared - {"options"} | Options.__optional_keys__ if "options" in declared else declared
                taken = operations["upload" if name == "ingest" else route].parameters
                lacking |= {route: missing} if (missing := declared - taken.keys()) else {}
    assert lacking == {}
    assert NO_ROUTE.isdisjoint(operations)


def a_day(memory, clock, folder):
    """Yields the result, or the error, of each of many calls."""

    def failure(call, *args, **options):
        with pytest.raises(EngrainError) as caught:
            call(*args, **options)
        return type(caught.value)

    folder.mkdir()
    live_a_little(memory, clock)
    yield list(memory.records(status=None))
    yield memory.retain(iter(["I keep bees.", Said(role="assistant", content="How many?")]), session="bees")
    yield memory.retain(
        {"content": "Three hives \ud800", "at": datetime(2025, 8, 1, tzinfo=UTC), "id": 7}, session="bees"
    )
    yield (tea := memory.remember("Likes tea", at=date(2025, 3, 1), metadata={"stars": 5}, emotion=Emotion(valence=1)))
    yield memory.remember(triple=("Ana", "works_at", "Halden"), entities={"Halden": "organisation"}, supports=tea.id)
    yield memory.scoped("default/work").remember("The office has tea", entities="office")
    yield memory.recall("tea", limit=3, levels="fact", where={"stars": {"$gte": 4}}, also="default/*", min_score=0)
    yield memory.recall("Where do I live?", as_of=date(2025, 3, 1), kinds={"fact"}, role="user", session=["chat"])
    yield memory.recall(vector=np.array([1, 0.5, 0], np.float32))
    yield memory.context("Where do I live?", max_tokens=200, recent=["Hello"], given=[tea.id], preview=True)
    yield memory.ask("Where do I live?"), memory.profile(also="default/work"), memory.reflect()
    yield memory.get(tea.id), memory.get("absent"), memory.get("../a"), memory.history(tea.id)
    yield (page := memory.browse(level="fact", status=None, limit=2)), memory.browse(cursor=page.next, kind=[])
    yield memory.browse(where={"stars": 5}), memory.browse(topic="", newest_first=True), memory.topics("door")
    yield memory.around(next(memory.records(level="message")).id, after=1), memory.growth(by="month")
    yield memory.resolve(memory.conflicts()[0], "keep_both")
    yield memory.forget(tea.id), memory.restore(tea.id), memory.forget(topic="door", along=tea.id)
    graph = memory.graph
    yield graph.entity("PG"), graph.entity("Nobody"), graph.entities("a", limit=3), graph.path("Ana", "Postgres")
    yield graph.link(memory.restore(tea.id), "related_to", "Ana"), graph.neighbours("Ana", types="uses")
    yield graph.merge("Halden", into="Postgres"), graph.split("Halden"), graph.export(format="csv")
    yield memory.working.add("Packing"), memory.working.recent(), memory.working.search("pack"), memory.working.clear()
    yield memory.work.sessions(), memory.work.log("bees"), memory.work.handoff(), memory.work.about_file("a.py")
    wiki = memory.wiki
    yield wiki.add("tides.md", TIDES), wiki.add("sea.md", TIDES.replace("Tides", "Sea").encode(), force=True)
    yield wiki.sources(), wiki.pages(), wiki.page("tides"), wiki.page("absent"), wiki.search("Moon"), wiki.lint()
    yield wiki.ask("What pulls the sea?"), wiki.erase("sea.md"), wiki.compile()
    tools = memory.tools()
    yield (
        tools.openai(),
        tools.call("recall", {"query": "tea"}),
        tools.call("wiki_ingest", {"name": "a", "text": TIDES}),
    )
    (chat := folder / "chat.jsonl").write_text('{"role": "user", "content": "I play the oboe.", "at": "2025-05-01"}')
    yield memory.ingest(chat, since=date(2025, 1, 1), dry_run=True).added, memory.ingest(chat, session="oboe").facts
    yield (imports := memory.imports()), memory.undo_import(imports.items[0].id), memory.speakers()
    yield memory.recall("tea", explain=True)
    yield memory.export(folder / "out.csv"), memory.export(folder / "all.jsonl", all_scopes=True)
    yield (folder / "out.csv").read_bytes()[:40], memory.ingest(folder / "all.jsonl").skipped
    memory.backup(folder / "backup.db")
    with Memory(folder / "backup.db", embedder="none") as backup:
        yield backup.stats().records, memory.stats().levels, memory.scopes(), memory.check(), memory.scope
    yield memory.tend(dry_run=True), memory.clean().findings
    yield memory.erase_matching(session="bees", dry_run=True), memory.preview_erase(tea.id), memory.erase(tea.id)
    yield [
        failure(memory.erase, tea.id), failure(memory.history, ""), failure(memory.get, None), failure(memory.forget),
        failure(memory.recall, "tea", limit=-1), failure(memory.recall, "tea", levls=["fact"]),
        failure(memory.remember, "x", importance=float("nan")), failure(memory.remember, "x", metadata={"a": object()}),
        failure(memory.retain, [{"role": "user"}]), failure(memory.records, level="note"), failure(graph.split, "Ana"),
        failure(memory.ingest, folder / "absent"), failure(memory.ingest, folder / "backup.db"),
        failure(memory.backup, folder / "backup.db"), failure(memory.export, folder / "backup.db"),
        failure(memory.scoped, ""),
    ]  # fmt: skip
    yield memory.erase_scope(recursive=True), memory.scopes("default")


def typed(value):
    """The value with the type of each of its parts, so that a list does not pass for a tuple, nor text for a time."""
    if is_dataclass(value):
        return type(value), {field.name: typed(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {str(name): typed(item) for name, item in value.items()}
    return type(value), list(map(typed, value)) if isinstance(value, list | tuple) else value


def test_the_same_calls_give_the_same_results(serve, tmp_path, clock, monkeypatch):
    _, url = serve()
    local = Memory(tmp_path / "local.db", embedder=HashEmbedder(), clock=clock)
    results, began = [], clock.now
    for memory in (local, Client(url, key=ADMIN)):
        clock.now, names = began, {}
        with memory:
            day = [repr(typed(result)) for result in a_day(memory, clock, tmp_path / type(memory).__name__)]

        def numbered(id, names=names):
            return f"id{names.setdefault(id[0], len(names))}"

        results.append([re.sub(r"\b[0-9a-f]{22}\b", numbered, result) for result in day])
    for number, (expected, found) in enumerate(zip(*results, strict=True)):
        at = len(list(itertools.takewhile(bool, map(str.__eq__, expected, found))))
        assert (number, found[max(0, at - 200) : at + 200]) == (number, expected[max(0, at - 200) : at + 200])


def test_a_key_decides_the_scope_and_what_is_refused(serve, tmp_path, caplog):
    memory, url = serve()
    key = Keys(memory).create(["ana/*"], write=True).secret
    with Client(url, key=key) as client, Client(url) as stranger:
        assert client.remember("Plays chess").scope == client.scope == "ana"
        with client.scoped("ana/work") as work:
            work.remember("Ships on Tuesdays")
        for refused in (stranger.stats, client.scoped("bo").stats, client.check):
            with pytest.raises(AccessDenied):
                refused()
        with pytest.raises(AccessDenied):
            client.export(tmp_path / "all.jsonl", all_scopes=True)
        assert client.erase_scope() == 1 and "'ana/work'" in caplog.text
        assert key not in repr(client)
        with pytest.raises(InvalidInput, match="no route for on"):
            client.on("added", print)
        with pytest.raises(InvalidInput, match="is a folder"):
            client.ingest(tmp_path)
    with pytest.raises(StoreError, match="closed"):
        client.stats()


def test_it_waits_out_the_rate_limit_and_can_be_awaited(serve):
    memory, url = serve(requests_a_second=2)

    async def remember():
        async with AsyncClient(url, scope="ana") as client:
            await asyncio.gather(*(client.working.add(f"Note {number}") for number in range(4)))
            return [record.scope async for record in client.records()]

    assert asyncio.run(remember()) == ["ana"] * 4 == [record.scope for record in memory.scoped("ana").records()]


def test_adapters_take_it_for_a_memory_or_say_why_not(serve):
    from agents import SQLiteSession

    from engrain.integrations.anthropic import EngrainMemoryTool
    from engrain.integrations.langchain import EngrainRetriever
    from engrain.integrations.langgraph import EngrainStore
    from engrain.integrations.openai_agents import EngrainSession

    with Client(serve()[1], scope="ana") as client, closing(SQLiteSession("chat")) as session:
        asyncio.run(EngrainSession(session, client).add_items([{"role": "user", "content": "I keep bees."}]))
        assert EngrainRetriever(memory=client).invoke("bees")[0].page_content == "I keep bees."
        for adapter in (EngrainStore, EngrainMemoryTool):
            with pytest.raises(InvalidInput, match=r"needs the store itself.*Give it a Memory"):
                adapter(client)


def test_the_mem0_class_gives_the_same_over_a_client(serve):
    from engrain.integrations import mem0

    def used(memory):
        (added,) = memory.add("I live in Berlin.", user_id="bo")["results"]
        memory.add("Likes tea", agent_id="bot", metadata={"stars": 4}, infer=False)
        memory.update(added["id"], "Lives in Oslo")
        found = [
            memory.search("Oslo", filters={"user_id": "bo"}),
            memory.get_all(filters={"agent_id": "bot", "stars": {"gte": 4}}),
        ]
        texts = [each["memory"] for results in found for each in results["results"]]
        events = [each["event"] for each in memory.history(added["id"])]
        memory.delete_all(user_id="bo")
        gone = memory.get(added["id"])
        memory.reset()
        return texts, events, gone, memory.get_all(agent_id="bot")

    with Client(serve()[1], scope="ana") as client:
        assert used(mem0.Memory(client)) == (["Lives in Oslo", "Likes tea"], ["ADD", "UPDATE"], None, {"results": []})


@pytest.mark.parametrize("url", ["localhost:19191", "http://ana:secret@127.0.0.1", "http://", "http://a:b", None])
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(InvalidInput, match="url must be like") as caught:
        Client(url)
    assert "secret" not in str(caught.value)


def test_what_is_no_engrain_server_is_named(serve):
    with Client(f"{serve()[1]}/v1") as client, pytest.raises(StoreError, match="Check the url"):
        client.stats()
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with Client(f"http://127.0.0.1:{ours.getsockname()[1]}", timeout=0.2) as client:
            with pytest.raises(StoreError, match="Cannot reach"):
                client.stats()
            ours.listen()
            with pytest.raises(StoreError, match="raise timeout"):
                client.stats()


def test_an_operator_without_its_sign_warns_the_caller_at_every_door(serve, caplog):
    where, hint = {"stars": {"gte": 4}}, "write '$gte'"
    with Client(serve()[1]) as client:
        for call in (
            lambda: client.recall("printer", where=where),
            lambda: client.context("printer", where=where),
            lambda: client.browse(where=where),
            lambda: client.erase_matching(where=where, dry_run=True),
        ):
            caplog.clear()
            call()
            assert [hint in each.getMessage() for each in caplog.records if each.threadName == "MainThread"] == [True]
        assert hint in client.tools().call("recall", {"query": "printer", "where": where}).text
        assert hint not in client.tools().call("recall", {"query": "printer", "where": {"stars": 4}}).text
