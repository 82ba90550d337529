"""Many writers, sudden deaths and a disk that says no."""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.fakes import HashEmbedder
from support.postgres import run
from support.shorthand import facts, messages, turns

from engrain import Memory, StoreBusy, StoreError
from engrain.api.memory import scope_of

WRITER = """
import sys
from engrain import Memory
location, name, count = sys.argv[1:]
print("ready", flush=True)
sys.stdin.readline()
with Memory(location, embedder="none") as memory:
    for number in range(int(count)):
        memory.retain([f"{name} {number} a", f"{name} {number} b"], session=name)
        print(number, flush=True)
"""


def writer(location, name, count):
    command = [sys.executable, "-c", WRITER, str(location), name, str(count)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def start_together(writers):
    assert [process.stdout.readline() for process in writers] == ["ready\n"] * len(writers)
    for process in writers:
        process.stdin.write("\n")
        process.stdin.flush()


def test_four_processes_create_and_fill_one_store(location):
    writers = [writer(location, f"w{number}", 100) for number in range(4)]
    start_together(writers)
    for process in writers:
        process.communicate()
    assert [process.returncode for process in writers] == [0] * 4
    with Memory(location, embedder="none") as memory:
        assert len(set(messages(memory))) == len(messages(memory)) == 800
        assert memory.check() == []


def test_killed_workers_lose_nothing_acknowledged_and_undo_no_erasure(location, request):
    """The fault run, in small."""
    command = [sys.executable, request.config.rootpath / "benchmarks/faults.py", "--kills", "50", "--seed", "1"]
    done = subprocess.run(command + ["--postgres", location] * ("://" in location), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("in_memory", [False, True])
def test_one_memory_serves_many_threads(location, in_memory):
    with Memory(":memory:" if in_memory else location, embedder=HashEmbedder()) as memory:

        def work(number):
            memory.remember("Said by all")
            record = memory.remember(f"marker{number}")
            found = memory.recall(f"marker{number}")[0].record.id == record.id
            if number % 2:
                memory.erase(record.id)
            return found

        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(work, range(40)))
        assert sorted(facts(memory)) == sorted(["Said by all", *(f"marker{number}" for number in range(0, 40, 2))])


def test_a_writer_that_waits_too_long_is_told_the_cure(location):
    with Memory(location, embedder="none") as holder, Memory(location, settings={"busy_timeout": 0.1}) as memory:
        with scope_of(holder).write(), pytest.raises(StoreBusy, match="busy_timeout"):
            memory.retain(turns("hello"), embed=False)
        assert memory.retain(turns("hello"), embed=False).added == 1


def test_a_full_disk_refuses_the_write_and_harms_nothing(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="none") as memory:
        memory.remember("Before")
        with scope_of(memory).store._connections.writer() as connection:
            connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="disk is full"):
            memory.retain(turns("long " * 50_000))
        assert (facts(memory), messages(memory), memory.check()) == (["Before"], [], [])


def test_a_disk_that_refuses_a_write_harms_nothing(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Memory(tmp_path / "memory.db", embedder="none") as memory:
        memory.remember("Before")
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
        try:
            with pytest.raises(StoreError, match="free space"):
                memory.retain(turns("long " * 150_000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        memory.remember("After")
        assert (facts(memory), messages(memory), memory.check()) == (["Before", "After"], [], [])


@pytest.mark.parametrize("name", ["memory.db", "new.db"])
def test_a_read_only_folder_is_named_as_the_cause(name):
    with tempfile.TemporaryDirectory() as folder:
        with Memory(Path(folder, "memory.db"), embedder="none") as memory:
            memory.remember("A fact")
        Path(folder, "memory.db").chmod(0o444)
        Path(folder).chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Permissions do not bind root.
        try:
            with (
                pytest.raises(StoreError, match=r"may write|read-only"),
                Memory(Path(folder, name), embedder="none") as memory,
            ):
                memory.remember("Another")
        finally:
            os.seteuid(user)
            Path(folder).chmod(0o700)


def test_a_damaged_file_is_named_as_such(tmp_path):
    path = tmp_path / "memory.db"
    with Memory(path, embedder="none") as memory:
        memory.retain(turns(*(f"line {number}" for number in range(500))))
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(StoreError, match="damaged"), Memory(path, embedder="none") as memory:
        memory.recall("line")


def test_dropped_connections_are_replaced(postgres_url):
    with Memory(postgres_url, embedder="none") as memory:
        memory.remember("Before")
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        run(postgres_url, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        memory.remember("After")
        assert facts(memory) == ["Before", "After"]
