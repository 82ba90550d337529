from datetime import UTC, datetime
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.shorthand import facts, texts, user

from engrain import Memory


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def timeline(memory):
    every = sorted(memory.records(level="fact", status=None), key=lambda record: record.at)
    return [(record.value, record.valid_from.month, record.valid_to and record.valid_to.month) for record in every]


def test_a_fact_has_its_structure_and_its_source(memory):
    result = memory.retain([user("Morning! I work at Norvik.", "2025-01-10", name="Ana", metadata={"app": "x"})])
    (fact,) = result.facts
    assert (fact.text.rstrip("."), fact.subject, fact.value) == ("I work at Norvik", "Ana", "Norvik")
    assert fact.topic and 0 < fact.confidence <= 1
    assert (fact.sources, fact.metadata, fact.at) == ((result.messages[0].id,), {"app": "x"}, day("2025-01-10"))
    assert memory.get(fact.id) == fact


def test_an_assistants_claim_is_no_fact(memory):
    assert memory.retain([{"role": "assistant", "content": "I live in Berlin."}]).facts == ()


def test_a_changed_fact_is_only_history(memory):
    (old,) = memory.retain([user("I work at Norvik", "2025-01-10")]).facts
    (new,) = memory.retain([user("I now work at Halden", "2025-04-10")]).facts
    before, after = memory.history(new.id)
    assert (before.id, before.status, before.valid_to, before.superseded_by) == (old.id, "superseded", new.at, new.id)
    assert after.status == "active"
    hits = memory.recall("Norvik")
    assert [(hit.record.text, hit.outdated) for hit in hits] == [
        ("I now work at Halden", False),
        ("I work at Norvik", True),
    ]
    assert texts(memory.recall("work", levels=["fact"])) == [new.text]
    assert texts(memory.recall("work", levels=["fact"], as_of="2025-04-09")) == [old.text]
    assert [(hit.record.text, hit.outdated) for hit in memory.recall("work", as_of="2025-04-09")] == [(old.text, False)]
    assert texts(memory.recall("Norvik", until="2025-02-01")) == ["I work at Norvik"]


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_the_order_of_arrival_makes_no_difference(order):
    said = [("Berlin", 1), ("Berlin", 3), ("Lisbon", 6), ("Berlin", 9)]
    with Memory(":memory:", embedder="none") as memory:
        for town, month in (said[index] for index in order):
            memory.retain([user(f"I live in {town}", f"2025-{month:02}-01")])
        assert timeline(memory) == [("Berlin", 1, 6), ("Lisbon", 6, 9), ("Berlin", 9, None)]
        outdated = {hit.record.at.month: hit.outdated for hit in memory.recall("live")}
        assert outdated == {1: True, 3: True, 6: True, 9: False}
        assert len(memory.history(next(memory.records(level="fact")).id)) == 3


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from("ABC"), min_size=1, max_size=6).flatmap(
        lambda said: st.permutations(list(enumerate(said, 1)))
    )
)
def test_a_topic_holds_what_was_last_said_at_every_moment(arrivals):
    with Memory(":memory:", embedder="none") as memory:
        for month, plan in arrivals:
            memory.remember(f"plan {plan}", topic="plan", at=f"2025-{month:02}-01")
        assert facts(memory) == [f"plan {max(arrivals)[1]}"]
        for month, plan in arrivals:
            assert texts(memory.recall("plan", as_of=f"2025-{month:02}-15")) == [f"plan {plan}"]


def test_a_long_history_in_one_call_leaves_one_current_fact(memory):
    towns = ["Berlin", "Lisbon", "Oslo", "Porto"] * 10
    memory.retain([user(f"I live in {town}", f"{1980 + year}-01-01") for year, town in enumerate(towns)])
    memory.retain([user("I live in Tartu", "1981-06-01")])
    assert facts(memory) == ["I live in Porto"]
    assert texts(memory.recall("live", levels=["fact"], as_of="1981-07-01")) == ["I live in Tartu"]
    assert texts(memory.recall("live", levels=["fact"], as_of="1981-05-01")) == ["I live in Lisbon"]


def test_restating_reinforces(memory):
    (first,) = memory.retain([user("I live in Berlin", "2025-01-01")]).facts
    (again,) = memory.retain([user("I live in Berlin", "2025-02-01")]).facts
    assert (again.id, len(again.sources)) == (first.id, 2)
    assert again.confidence > first.confidence


def test_a_restored_fact_disputes_its_successor_until_both_are_kept_for_good(memory):
    (old,) = memory.retain([user("I work at Norvik", "2025-01-10")]).facts
    memory.retain([user("I work at Halden", "2025-04-10")])
    restored = memory.restore(old.id)
    assert (restored.status, restored.valid_to, restored.superseded_by) == ("disputed", None, None)
    memory.resolve(memory.conflicts()[0], "keep_both")
    memory.retain([user("I work at Halden", "2025-05-10"), user("I work at Norvik", "2025-06-10")])
    memory.tend()
    assert facts(memory) == ["I work at Norvik", "I work at Halden"]
    assert not any(hit.outdated for hit in memory.recall("work"))


def test_forgetting_the_successor_does_not_revive_the_predecessor(memory):
    memory.retain([user("I work at Norvik", "2025-01-10")])
    (new,) = memory.retain([user("I work at Halden", "2025-04-10")]).facts
    memory.forget(new.id)
    assert facts(memory) == []
    assert [(hit.record.text, hit.outdated) for hit in memory.recall("work")] == [("I work at Norvik", True)]


def test_the_callers_topics_are_exact(memory):
    memory.remember("I live in Berlin", topic="home")
    memory.remember("I live in Faro", topic="summer home")
    assert len(facts(memory)) == 2


def test_a_triple_is_exact(memory):
    memory.remember("First job", triple=("Ana", "works_at", "Norvik"), at="2025-01-01")
    memory.remember("His job", triple=("Bo", "works_at", "Norvik"), at="2025-01-01")
    new = memory.remember("Second job", triple=("Ana", "works_at", "Halden"), at="2025-02-01")
    assert facts(memory) == ["His job", "Second job"]
    assert (new.subject, new.value, new.entities) == ("Ana", "Halden", ("Ana", "Halden"))


def test_a_pinned_fact_is_disputed_rather_than_retired(memory):
    memory.remember("I live in Berlin", pinned=True, at="2025-01-01")
    memory.retain([user("I live in Lisbon", "2025-02-01")])
    assert facts(memory, "disputed") == ["I live in Berlin", "I live in Lisbon"]


@pytest.mark.parametrize("door", ["retain", "remember"])
@pytest.mark.parametrize(
    ("said", "current"),
    [
        (["I love olives", "I hate olives"], [1]),
        (["I am CFO at Norvik", "I administer Norvik's git organisation"], [0, 1]),
        (["I own a kayak", "I sold the kayak"], [1]),
        (["I drink coffee", "I stopped drinking coffee"], [1]),
        (["Server 14 runs Debian", "Server 15 runs Fedora"], [0, 1]),
    ],
    ids=str,
)
@pytest.mark.parametrize("backwards", [False, True])
def test_faults_that_other_libraries_have(door, said, current, backwards):
    with Memory(":memory:", embedder="none") as memory:
        for text, at in sorted(
            zip(said, ("2025-01-01", "2025-06-01"), strict=True), key=lambda pair: pair[1], reverse=backwards
        ):
            memory.remember(text, at=at) if door == "remember" else memory.retain([user(text, at)])
        assert sorted(facts(memory)) == sorted(said[index] for index in current)
        assert texts(memory.recall(said[0], levels=["fact"], as_of="2025-03-01")) == [said[0]]


def test_a_corrected_fact_was_never_valid(memory):
    (wrong,) = memory.retain([user("I live in Berlin.", "2025-01-01T10:00")]).facts
    memory.retain([user("Sorry, I misspoke: I live in Bern.", "2025-01-01T10:02")])
    assert memory.get(wrong.id).valid_to == wrong.valid_from
    (hit,) = memory.recall("live", levels=["fact"], as_of="2025-01-01T10:01")
    assert hit.record.value == "Bern"


def test_returning_to_a_fact_that_was_never_retired_begins_a_new_period(memory):
    memory.remember("Plan A", at="2025-01-01")
    memory.remember("Plan B", topic="plan", at="2025-02-01")
    memory.remember("Plan A", topic="plan", at="2025-03-01")
    assert texts(memory.recall("plan B", as_of="2025-02-15"))[0] == "Plan B"
    assert "Plan B" not in facts(memory)


def test_what_was_told_as_past_is_not_replaced(memory):
    memory.retain("I used to live in Rome.")
    memory.retain("I live in Oslo now.")
    assert [fact.status for fact in memory.records(level="fact", status=None)] == ["active", "active"]
