import subprocess
import sys
import threading

import pytest
from support.shorthand import facts, texts, user

from engrain import Memory


def test_near_duplicates_merge_and_keep_their_sources(real_memory):
    memory = real_memory
    first = memory.remember("The staging database runs on port 5544", metadata={"a": 1})
    second = memory.remember("Staging database runs on port 5544!", pinned=True)
    assert texts(memory.tend(dry_run=True).merged) and len(facts(memory)) == 2
    (gone,) = memory.tend().merged
    (kept,) = memory.records(level="fact")
    assert {gone.id, kept.id} == {first.id, second.id} == {record.id for record in memory.history(kept.id)}
    assert (kept.sources, kept.pinned, kept.metadata) == ((gone.id,), True, {"a": 1})


@pytest.mark.parametrize(
    "pair",
    [("Shelf 14 holds the flour", "Shelf 15 holds the flour"), ("Ana owes Bo money", "Bo owes Ana money"),
     ("Flights to Oslo", "Flights from Oslo"), ("Knows C++", "Knows C#"), ("Tea with milk", "Tea without milk")],
    ids=str,
)  # fmt: skip
def test_facts_that_differ_in_a_little_are_not_merged(real_memory, pair):
    for text in pair:
        real_memory.remember(text)
    assert real_memory.tend().merged == ()


def test_repeated_events_become_one_lasting_fact(memory, clock):
    def swim(day):
        return memory.remember("Swam in the lake today", kind="event", at=f"2025-08-{day:02}")

    events = [swim(day) for day in (1, 8)]
    assert memory.tend().habits == 0
    events.append(swim(15))
    assert memory.tend().habits == 1
    events.append(swim(22))
    memory.tend()
    clock.advance(days=3000)
    memory.tend()
    (habit,) = memory.records(level="fact")
    assert "4 times" in habit.text and habit.sources == tuple(event.id for event in events)
    assert habit.id in [hit.record.id for hit in memory.recall("lake")]
    assert habit.id in [record.id for record in memory.erase(events[-1].id)]


def test_related_facts_are_linked(real_memory):
    one, other = map(
        real_memory.remember,
        ("The bakery on Mill Lane sells rye bread", "The Mill Lane bakery bakes its bread at dawn"),
    )
    real_memory.remember("Winter tyres are in the garage")
    assert real_memory.tend().linked == 1
    (edge,) = real_memory.graph.neighbours(one.id, types=["similar_to"], records=True).edges
    assert {edge.subject, edge.object} == {one.id, other.id}


def test_a_second_run_changes_nothing(memory):
    memory.retain(
        [user(f"I went swimming today. I live in Berlin. Lap {day}", f"2025-08-{day:02}") for day in range(1, 9)],
        embed=False,
    )
    memory.remember("Port 5544 is staging")
    memory.remember("Port 5544 is the staging")
    before = list(memory.records(status=None))
    assert memory.tend(dry_run=True).embedded and list(memory.records(status=None)) == before
    assert memory.tend().merged
    after = list(memory.records(status=None))
    assert memory.tend() == type(memory.tend())()
    assert list(memory.records(status=None)) == after


def test_two_processes_never_tend_one_scope_at_once_and_a_killed_one_frees_it(location):
    script = f"""
from engrain import Memory
Memory({location!r}, embedder="none").tend(progress=lambda *_: print("tending", flush=True) or input())
"""
    with Memory(location, embedder="none", settings={"busy_timeout": 0.2}) as memory:
        memory.remember("A fact")
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
            assert other.stdout.readline() == b"tending\n"
            assert "Another process" in memory.tend().problems[0]
            assert memory.scoped("other").tend().problems == ()
            memory.remember("Writers are not kept out")
            other.kill()
        assert memory.tend().problems == ()


def test_tending_in_the_background(location):
    tended = threading.Event()
    with Memory(location, embedder="none", settings={"tend_seconds": 0.02}) as memory:
        memory.scoped("other").on("tended", lambda event: tended.set())
        memory.scoped("other").remember("A fact")
        assert tended.wait(20)
    assert not [thread for thread in threading.enumerate() if thread.name == "engrain-tend"]
