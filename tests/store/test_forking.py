"""A process forks with a store open, as multiprocessing and preloading web servers do."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from support.fakes import HashEmbedder
from support.shorthand import facts

from engrain import Memory, StoreError
from engrain.api.memory import scope_of
from engrain.forking import Lock

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

processes = multiprocessing.get_context("fork")


@contextmanager
def forked(work):
    """Runs `work` in a child, which must have succeeded by the end of the block."""
    child = processes.Process(target=work)
    child.start()
    try:
        yield
        child.join(60)
        assert child.exitcode == 0
    finally:
        child.kill()
        child.join()


@contextmanager
def meanwhile(*steps):
    """Repeats each step on a thread of its own."""
    stop = threading.Event()

    def repeat(step):
        while not stop.is_set():
            step()

    threads = [threading.Thread(target=repeat, args=(step,)) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def stored(location):
    with Memory(location, embedder="none") as memory:
        assert memory.check() == []
        return facts(memory)


@pytest.mark.parametrize("inherits", [False, True])
def test_a_child_loses_nothing_when_its_parent_closes(location, inherits):
    step = processes.Barrier(2, timeout=60)
    parent = Memory(location, embedder="none")
    secret = parent.remember("The code is zebra42")
    parent.remember("Parent")

    def work():
        memory = parent if inherits else Memory(location, embedder="none")
        memory.remember("marker0")
        step.wait()
        step.wait()
        for number in range(1, 5):
            memory.remember(f"marker{number}")
        memory.erase(secret.id)

    with forked(work):
        step.wait()
        parent.close()
        step.wait()
    assert stored(location) == ["Parent", *(f"marker{number}" for number in range(5))]


def test_a_child_that_closes_leaves_its_parent_open(location):
    with Memory(location, embedder="none") as memory:
        memory.remember("Parent")
        with forked(lambda: (memory.remember("Child"), memory.close())):
            pass
        memory.remember("Parent again")
    assert stored(location) == ["Parent", "Child", "Parent again"]


def test_a_closed_store_stays_closed_in_a_child(location):
    (memory := Memory(location, embedder="none")).close()

    def work():
        with pytest.raises(StoreError, match="closed"):
            memory.stats()

    with forked(work):
        pass


def test_a_fork_that_python_is_not_told_of_loses_nothing(location):
    step = processes.Barrier(2, timeout=60)
    memory = Memory(location, embedder="none")
    memory.remember("Parent")
    if (child := ctypes.PyDLL(None).fork()) == 0:
        try:
            memory.remember("Child")
            step.wait()
            step.wait()
            memory.remember("Child again")
        finally:
            os._exit(0)
    step.wait()
    memory.close()
    step.wait()
    os.waitpid(child, 0)
    assert stored(location) == ["Parent", "Child", "Child again"]


@pytest.mark.parametrize("in_memory", [False, True])
def test_children_forked_while_threads_write_read_and_tend(location, in_memory):
    with Memory(":memory:" if in_memory else location, embedder=HashEmbedder()) as memory:
        said = iter(range(10**6))

        def work():
            record = memory.remember(f"child{number}")
            assert memory.recall(f"child{number}")[0].record.id == record.id
            assert memory.context(f"child{number}").text
            memory.graph.entities()
            memory.close()

        steps = (
            lambda: memory.retain(f"Lea rowed lap {next(said)}"),
            lambda: memory.context("Who rowed?"),
            memory.graph.entities,
            memory.tend,
        )
        for step in steps:
            step()
        with meanwhile(*steps):
            for number in range(3):  # noqa: B007
                with forked(work):
                    pass
        children = [text for text in facts(memory) if text.startswith("child")]
        assert children == ([] if in_memory else [f"child{number}" for number in range(3)])


def test_a_fork_waits_for_a_write_that_needs_a_lock_held_by_a_thread_it_keeps_out(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="none") as memory:
        store, lock, writing = scope_of(memory).store, threading.Lock(), threading.Barrier(3)

        def write():
            with store.write("default"):
                writing.wait()
                with lock:
                    pass

        def read():
            with lock:
                writing.wait()
                time.sleep(0.2)
                store.scopes()

        threads = [threading.Thread(target=work) for work in (write, read)]
        for thread in threads:
            thread.start()
        writing.wait()
        with forked(lambda: memory.remember("Child")):
            for thread in threads:
                thread.join()
        assert facts(memory) == ["Child"]


def test_a_child_forked_inside_a_transaction_is_refused_that_file_alone(tmp_path):
    def work():
        for call in (lambda: memory.remember("Child"), lambda: Memory(tmp_path / "memory.db", embedder="none")):
            with pytest.raises(StoreError, match=r"forked in the middle.*spawn"):
                call()
        other.remember("Elsewhere")

    with Memory(tmp_path / "memory.db", embedder="none") as memory, Memory(tmp_path / "b.db", embedder="none") as other:
        with scope_of(memory).store.write("default"), forked(work):
            pass
        memory.remember("Parent")
        assert (facts(memory), facts(other)) == (["Parent"], ["Elsewhere"])


def test_a_child_that_leaves_its_parents_transaction_does_not_commit_it(location):
    with Memory(location, embedder="none") as memory:
        store, child = scope_of(memory).store, None
        try:
            with pytest.raises(KeyError), store.statements(write=True) as execute:
                execute("INSERT INTO api_keys VALUES ('a', '{}', 0)", ())
                if child := os.fork():
                    os.waitpid(child, 0)
                    raise KeyError
        finally:
            if child == 0:
                os._exit(0)
        assert store.api_keys() == []


HOLDER = """
import os, sys
from engrain.store import open_store
store = open_store(sys.argv[1], busy_timeout=5)
with store.exclusive("default", wait=False) as had:
    if os.fork() == 0:
        with store.exclusive("default", wait=False) as child_had:
            print(had, child_had, flush=True)
    sys.stdin.read()
"""


def test_the_tend_lock_stays_with_the_parent_and_dies_with_it(location):
    command = [sys.executable, "-c", HOLDER, location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "True False\n"
        with Memory(location, embedder="none", settings={"busy_timeout": 0.1}) as memory:
            assert "Another process is tending" in memory.tend().problems[0]
        holder.send_signal(signal.SIGKILL)
        holder.wait()
        with Memory(location, embedder="none") as memory:
            assert memory.tend().problems == ()


def test_tending_leaves_no_lock_file(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="none") as memory:
        memory.tend()
    assert [file.name for file in tmp_path.iterdir()] == ["memory.db"]


def test_uses_that_are_pending_at_a_fork_count_once(location):
    with Memory(location, embedder="none") as memory:
        record = memory.remember("Lea rows on Sundays")
        assert "rows" in memory.context("When does Lea row?").text
        with forked(memory.close):
            pass
    with Memory(location, embedder="none") as memory:
        assert memory.get(record.id).uses == 1


def test_a_lock_that_another_thread_holds_is_free_in_a_child():
    lock, held = Lock(), threading.Barrier(2)

    def hold():
        with lock:
            held.wait()
            held.wait()

    (thread := threading.Thread(target=hold)).start()
    held.wait()
    with forked(lock.__enter__):
        held.wait()
    thread.join()


PRELOADED = """
import os, sys
from engrain import Memory
from engrain.api.memory import scope_of
memory = Memory(sys.argv[1], settings={"tend_seconds": 60})
memory.remember("My dog is called Rex")
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
memory.remember("I commute by bicycle")
print(memory.recall("cycling to work")[0].record.text)
memory.close()
"""


def test_a_child_runs_the_model_that_its_parent_loaded_and_exits_cleanly(tmp_path):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELOADED, tmp_path / "memory.db"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "I commute by bicycle\n", "")
