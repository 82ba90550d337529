"""The mem0 classes: against mem0 itself, and where they differ from it."""

import itertools
import os
import random
import re
import subprocess
import sys
from datetime import date
from importlib.metadata import metadata

import pytest
from support.scripted_server import ScriptedServer, openai_reply

import engrain
from engrain.integrations.mem0 import AsyncMemory, Memory

USERS = ["ana", "ana/x", " ben ", 7]
WORDS = ["green tea", "black coffee", "a late parcel", "the red bicycle"]


@pytest.fixture
def ours(memory):
    return Memory(memory)


@pytest.fixture
def theirs(tmp_path, monkeypatch):
    """mem0 with its default store in this process, without telemetry, and with models that call nothing."""
    monkeypatch.setenv("MEM0_TELEMETRY", "False")
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    if not os.environ.get("CI"):
        pytest.importorskip("mem0")
    from mem0.embeddings.mock import MockEmbeddings
    from mem0.memory import main

    assert not main.MEM0_TELEMETRY
    monkeypatch.setattr(main.EmbedderFactory, "create", lambda *_: MockEmbeddings())
    monkeypatch.setattr(main.LlmFactory, "create", lambda *_: None)
    store = {"provider": "qdrant", "config": {"path": ":memory:", "embedding_model_dims": 10}}
    with main.Memory.from_config({"vector_store": store, "history_db_path": ":memory:"}) as opened:
        yield opened
        opened.vector_store.client.close()


class Calls:
    """Generates calls, some of them wrong. A memory is named by its number, in order of adding."""

    def __init__(self, seed):
        self.dice, self.serial = random.Random(seed), itertools.count()

    def some(self, chance, **choices):
        return {name: self.dice.choice(values) for name, values in choices.items() if self.dice.random() < chance}

    def ids(self):
        return self.some(0.75, user_id=USERS) | self.some(0.4, agent_id=["bot", "help"], run_id=["r1", "r2", "r 3"])

    def text(self):
        return f"Note {next(self.serial)} is about {self.dice.choice(WORDS)}"

    def metadata(self):
        days = ["2024-01-05T10:00:00+00:00", "2024-03-05T10:00:00+02:00"]
        return self.some(0.6, n=[0, 1, 2, 3], tag=["red", "green", "dark red"], day=days) | self.some(0.1, user_id="z")

    def condition(self, depth=1):
        pick, n = self.dice.choice, self.dice.randrange(4)
        if depth and self.dice.random() < 0.4:
            return {pick(["OR", "NOT"]): [self.condition(0), self.condition(0)]}
        return pick(
            [
                {"n": pick([n, [n, 0], "*", {pick(["eq", "ne", "gt", "gte", "lt", "lte"]): n}, {"gte": 1, "lt": n}])},
                {"n": {pick(["in", "nin"]): [n, 2]}},
                {"tag": pick(["red", {"contains": "red"}, {"icontains": "green"}, {"ne": "red"}, {"like": "r"}])},
                {"day": {pick(["gt", "lt"]): "2024-02-01T00:00:00Z"}},
                {"AND": [{"role": "user"}, {"n": {"gte": n}}]} if depth else {"role": "assistant"},
            ]
        )

    def next(self, added):
        """Returns a call's name, its positional arguments and its keywords."""
        pick, expiry = self.dice.choice, self.some(0.2, expiration_date=["2020-01-01", date(2999, 1, 1), None, "soon"])
        name = pick(
            ["add"] * 6 + ["get_all", "search"] * 4 + ["get", "update", "history"] * 2 + ["delete", "delete_all"]
        )
        if name == "add":
            roles = self.dice.sample(["user", "assistant", "system"], 2)
            said = [{"role": role, "content": self.text()} | self.some(0.3, name=["Ana"]) for role in roles]
            messages = pick([self.text(), said[0], said, said, said, 5])
            return name, [messages], self.ids() | expiry | {"metadata": self.metadata(), "infer": False}
        if name in ("get_all", "search"):
            filters = self.some(0.9, user_id=USERS) or self.ids()
            filters |= self.condition() if self.dice.random() < 0.7 else {}
            options = {"filters": filters, "top_k": pick([500] * 9 + [-1]), "show_expired": pick([True, False])}
            return name, ["note"] if name == "search" else [], options
        if name == "delete_all":
            return name, [], self.ids()
        changes = self.some(0.5, text=[self.text()], metadata=[self.metadata()]) | expiry if name == "update" else {}
        return name, [self.dice.randrange(added + 1)], changes


def outcome(memory, ids, name, given, options):
    """What the call returns, less ids, times and scores; or the kind of its error."""
    if name in ("get", "update", "history", "delete"):
        given = [[*ids, "00000000-0000-4000-8000-000000000000"][given[0]]]
    try:
        result = getattr(memory, name)(*given, **options)
    except Exception as error:  # noqa: BLE001 (compared by the caller)
        return getattr(error, "error_code", ValueError if isinstance(error, ValueError) else error)
    if name == "add":
        ids += [item["id"] for item in result["results"]]

    def plain(item):
        varying = {key: type(item[key]) for key in ("id", "created_at", "updated_at", "score") if key in item}
        return item | varying | {key: ids.index(item[key]) for key in ("id", "memory_id") if item.get(key) in ids}

    if name in ("add", "get_all", "search"):
        return sorted(map(plain, result["results"]), key=lambda item: item["id"])
    if name == "history":
        # Here a deletion erases the history too.
        return [] if result and result[-1]["event"] == "DELETE" else list(map(plain, result))
    return result and plain(result)


@pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
def test_generated_calls_give_what_mem0_gives(ours, theirs, location, clock):
    calls, our_ids, their_ids, answered = Calls(location.startswith("postgres")), [], [], set()
    for _ in range(300):
        call = calls.next(len(our_ids))
        clock.advance(seconds=1)
        expected = outcome(theirs, their_ids, *call)
        assert outcome(ours, our_ids, *call) == expected, call
        answered |= {call[0]} if expected and isinstance(expected, list | dict) else set()
    assert answered == {"add", "get", "get_all", "search", "update", "history", "delete", "delete_all"}


@pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
def test_an_export_keeps_its_users_ids_and_fields(ours, theirs, memory):
    for user in ("ana", "ben"):
        options = {"metadata": {"n": 1}, "expiration_date": "2999-01-01", "infer": False}
        theirs.add(
            [{"role": "user", "content": "Keeps a ferret", "name": user}], user_id=user, agent_id="bot", **options
        )
    export = theirs.get_all(filters={"agent_id": "bot"})
    with pytest.raises(ValueError, match="Memory 3: It has none of"):
        ours.import_memories([*export["results"], {"id": "x", "memory": "Whose?"}])
    assert (ours.import_memories(export), ours.import_memories(export)) == (2, 0)
    assert memory.scopes() == ["default/.mem0/ana", "default/.mem0/ben"]
    assert ours.get_all(user_id="ana") == theirs.get_all(filters={"user_id": "ana"})
    gone = export["results"][0]["id"]
    Memory(memory).delete(gone)
    assert (ours.import_memories(export), ours.get(gone)) == (0, None)


def test_the_chat_loop_of_mem0s_readme_runs_with_only_its_import_changed(monkeypatch):
    (loop,) = (
        code
        for code in re.findall(r"```python\n(.*?)```", metadata("mem0ai").json["description"], re.S)
        if "input(" in code
    )
    changed = loop.replace("from mem0 import", "from engrain.integrations.mem0 import")
    assert changed != loop
    with ScriptedServer(openai_reply("Noted.")) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        typed = "I live in Porto.\nWhere do I live?\nexit\n"
        printed = subprocess.check_output([sys.executable, "-c", changed], input=typed, text=True)
    assert printed.count("AI: Noted.") == 2
    assert ["Porto" in request.body["messages"][0]["content"] for request in model.requests] == [False, True]


def test_inferring_keeps_the_facts_once_and_nothing_else(ours, memory):
    chat = [{"role": "user", "content": "I live in Porto."}, {"role": "assistant", "content": "How lovely!"}]
    (added,) = ours.add(chat, user_id="ana")["results"]
    assert (added.keys(), "Porto" in added["memory"]) == ({"id", "memory", "event"}, True)
    assert ours.add(chat, user_id="ana") == {"results": []}
    assert [item["id"] for item in ours.search("Porto", user_id="ana", limit=3)["results"]] == [added["id"]]
    assert ours.search("Porto", user_id="ben") == ours.search("Porto", user_id="*") == {"results": []}
    ours.delete(added["id"])
    assert list(memory.scoped("default/.mem0/ana").records(status=None)) == []


def test_what_is_reported_as_added_is_found_though_engrain_would_quarantine_it(ours, memory):
    junk = {"role": "assistant", "content": "Traceback (most recent call last):\n  File 'a.py', line 1\nKeyError: 1"}
    assert memory.retain([junk]).messages[0].status == "quarantined"
    (added,) = ours.add(junk, user_id="ana", infer=False)["results"]
    assert ours.get(added["id"])["memory"] == junk["content"]


def test_reset_and_a_star_reach_no_further_than_they_say(ours, memory):
    memory.scoped("default/work").remember("Keeps a ferret")
    ours.add("Keeps a ferret", user_id="ana", infer=False)
    ours.delete_all(user_id="*")
    assert len(ours.get_all(user_id="ana")["results"]) == 1
    for wrong in {"user": "ben"}, {"filters": {"user_id": "ben"}}, {"filters": {"a.b": 1}}:
        with pytest.raises(engrain.InvalidInput):
            ours.get_all(user_id="ana", **wrong)
    ours.reset()
    assert memory.scopes() == ["default/work"]


async def test_the_async_class_opens_from_a_configuration_and_names_what_it_ignores(tmp_path, caplog):
    config = {"llm": {"config": {"api_key": "hidden"}}, "engrain": {"path": tmp_path / "m.db", "embedder": "none"}}
    async with AsyncMemory.from_config(config) as memory:
        await memory.add("Keeps a ferret", agent_id="bot", infer=False)
        assert (await memory.search("ferret", agent_id="bot"))["results"][0]["memory"] == "Keeps a ferret"
    assert ("configuration: llm." in caplog.text, "hidden" in caplog.text) == (True, False)
    assert {name for name in dir(Memory) if name[0] != "_"} <= set(dir(AsyncMemory))


@pytest.mark.parametrize("given", ["bot.db", {"pth": "bot.db"}], ids=str)
def test_a_bad_engrain_section_names_what_it_takes(given):
    with pytest.raises(engrain.InvalidInput, match="any of: path, scope"):
        Memory.from_config({"engrain": given})
