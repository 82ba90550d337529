import asyncio
import inspect
import subprocess
import sys
import threading

import pytest
from support.shorthand import texts, turns, user

import engrain
import engrain.errors
from engrain import AsyncMemory, EngrainError, InvalidInput, Memory, Settings


def test_every_error_has_one_root():
    errors = [value for value in vars(engrain.errors).values() if isinstance(value, type)]
    assert len(errors) > 5
    assert all(issubclass(error, EngrainError) and error.__name__ in engrain.__all__ for error in errors)


def test_importing_loads_no_model_or_extra_and_writes_nothing(tmp_path):
    heavy = "{'onnxruntime', 'huggingface_hub', 'psycopg', 'rich', 'asyncio', 'openai', 'fastapi', 'sklearn'}"
    code = f"import sys; from engrain import *; print(sorted({heavy} & set(sys.modules)))"
    run = subprocess.run(
        [sys.executable, "-B", "-c", code], capture_output=True, text=True, env={"HOME": str(tmp_path)}
    )
    assert (run.stdout, list(tmp_path.iterdir())) == ("[]\n", [])


def test_each_scope_sees_only_its_own(memory):
    work, home = memory.scoped("work/api"), memory.scoped("home/api")
    work.retain([user("I live in Porto.")])
    home.retain([user("I live in Tartu.")])
    assert texts(work.recall("live")) == ["I live in Porto."]
    assert texts(home.recall("live")) == ["I live in Tartu."]
    assert memory.recall("live") == memory.scoped("Work/api").recall("live") == []
    assert {hit.record.scope for hit in memory.recall("live", also=["work/api", "home/api"])} == {
        "work/api",
        "home/api",
    }


def test_a_prefix_matches_whole_segments(memory):
    for name in ("ana", "ana/work", "anabel", "a%a", "a_a/x"):
        memory.scoped(name).remember("A fact")
    memory.scoped("only read").recall("fact")
    assert memory.scopes("ana") == memory.scopes("ana/") == ["ana", "ana/work"]
    assert memory.scopes("a_a") == ["a_a/x"]
    assert len(memory.scopes()) == 5


@pytest.mark.parametrize("scope", ["", "  ", None, "a\0b", "x" * 1001], ids=lambda scope: repr(scope)[:9])
def test_a_bad_scope_is_refused(scope):
    with pytest.raises(InvalidInput, match="scope"):
        Memory(":memory:", scope=scope)


def test_stats(memory):
    memory.retain(turns("hello", "goodbye"), embed=False)
    memory.forget(memory.remember("Likes tea", kind="preference").id)
    stats = memory.stats()
    assert (stats.records, stats.statuses, stats.levels) == (3, {"active": 2, "archived": 1}, {"message": 2})
    assert (stats.pending_vectors, stats.embedder, stats.dimensions) == (2, "hash:64", 64)
    assert stats.store_bytes > 0


def test_events_come_after_the_commit(location):
    heard = []
    with Memory(location, embedder="none") as memory, Memory(location, embedder="none") as other:

        def listen(event):
            stored = [other.get(record.id) for record in event.records]
            heard.append((event.name, [record and record.status for record in stored]))

        for name in ("added", "superseded", "archived", "erased", "recalled", "tended"):
            memory.on(name, listen)
        memory.scoped("other").remember("Unheard")
        new = memory.update(memory.remember("The code is 1").id, "The code is 2")
        memory.recall("code")
        memory.forget(new.id)
        memory.erase(new.id)
        memory.tend()
    assert heard == [
        ("added", ["active"]),
        ("added", ["active"]),
        ("superseded", ["superseded"]),
        ("recalled", ["active"]),
        ("archived", ["archived"]),
        ("erased", [None]),
        ("tended", []),
    ]


def test_a_failing_handler_is_logged_and_can_be_removed(memory, caplog):
    stop = memory.on("added", lambda event: 1 / 0)
    memory.remember("One")
    stop()
    memory.remember("Two")
    assert caplog.text.count("A handler of 'added' failed") == 1
    with pytest.raises(InvalidInput, match="added, superseded"):
        memory.on("deleted", print)


def test_async_memory_has_every_call_with_the_same_signature():
    for name, method in inspect.getmembers(Memory, inspect.isfunction):
        if not name.startswith("_") and name != "on":
            assert list(inspect.signature(getattr(AsyncMemory, name)).parameters) == list(
                inspect.signature(method).parameters
            )


def test_async_memory_works_off_the_loop(location):
    async def main():
        threads, heard = set(), asyncio.Queue()
        async with AsyncMemory(location, embedder="none") as memory:
            memory.on("added", lambda event: threads.add(threading.current_thread()))
            memory.on("added", heard.put)
            await asyncio.gather(*(memory.remember(f"note {number}") for number in range(5)))
            await memory.scoped("other").retain(turns("elsewhere"))
            assert len([record async for record in memory.records()]) == len(await memory.recall("note")) == 5
            assert (await asyncio.wait_for(heard.get(), 5)).name == "added"
        assert threads and threading.current_thread() not in threads

    asyncio.run(main())


def test_settings_come_from_the_file_and_the_environment(tmp_path, monkeypatch):
    (file := tmp_path / "config.toml").write_text('timezone = "Asia/Tokyo"\nbusy_timeout = 5\nscope = "x"', "utf-8-sig")
    monkeypatch.setenv("ENGRAIN_CONFIG", str(file))
    monkeypatch.setenv("ENGRAIN_BUSY_TIMEOUT", "0.5")
    assert Settings.load() == Settings(timezone="Asia/Tokyo", busy_timeout=0.5)
    monkeypatch.setenv("ENGRAIN_BUSY_TIMEOUT", "long")
    with pytest.raises(InvalidInput, match="ENGRAIN_BUSY_TIMEOUT must be a number"):
        Settings.load()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-32"])
def test_the_settings_file_may_be_any_kind_of_unicode(tmp_path, monkeypatch, encoding):
    (file := tmp_path / "config.toml").write_bytes('wiki_folder = "José"\r\n'.encode(encoding))
    monkeypatch.setenv("ENGRAIN_CONFIG", str(file))
    assert Settings.load() == Settings(wiki_folder="José")


@pytest.mark.parametrize("data", ['wiki_folder = "José"\n'.encode("cp1252"), bytes(range(256))])
def test_the_settings_file_is_never_guessed_at(tmp_path, monkeypatch, data):
    (file := tmp_path / "config.toml").write_bytes(data)
    monkeypatch.setenv("ENGRAIN_CONFIG", str(file))
    with pytest.raises(InvalidInput, match=r"config.toml: .*Save it as UTF-8"):
        Settings.load()


@pytest.mark.parametrize(
    "settings", [{"timezone": "Mars/Olympus"}, {"busy_timeout": -1}, {"colour": 1}, {"count_tokens": 4}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InvalidInput):
        Memory(":memory:", settings=settings)
