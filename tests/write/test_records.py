from dataclasses import FrozenInstanceError

import pytest
from support.shorthand import facts, messages, texts, user

from engrain import InvalidInput, NotFound


def test_a_fact_remembered_twice_is_stored_once(memory):
    first = memory.remember("Prefers short answers", kind="preference", metadata={"a": 1})
    again = memory.remember("  prefers  SHORT answers. ", pinned=True, metadata={"b": 2})
    assert (again.id, again.text, again.kind) == (first.id, "Prefers short answers", "preference")
    assert (again.pinned, again.metadata) == (True, {"a": 1, "b": 2})
    assert again.confidence > first.confidence
    assert list(memory.records(status=None)) == [again]


@pytest.mark.parametrize(
    ("one", "other"),
    [("Knows C++", "Knows C#"), ("Gate 14", "Gate 15"), ("Budget €5", "Budget $5"), ("x²", "x2"), ("-3 °C", "3 °C")],
)
def test_symbols_and_digits_make_a_difference(memory, one, other):
    assert memory.remember(one).id != memory.remember(other).id


def test_the_same_words_on_another_day_tell_of_another_event(memory):
    assert (
        memory.remember("I ran 5k today", at="2025-01-01").id != memory.remember("I ran 5k today", at="2025-01-02").id
    )


@pytest.mark.parametrize(
    "options",
    [{"kind": "opinion"}, {"importance": 2}, {"confidence": "high"}, {"at": "soon"}, {"pinned": "yes"}, {"topic": " "},
     {"triple": ("a", "b")}, {"entities": [3]}, {"kind": "fact", "resistance": 0.5}],
    ids=str,
)  # fmt: skip
def test_bad_options_are_refused(memory, options):
    with pytest.raises(InvalidInput):
        memory.remember("A fact", **options)
    assert memory.stats().records == 0


def test_records_are_frozen(memory):
    with pytest.raises(FrozenInstanceError):
        memory.remember("A fact").text = "Another"


def test_update_makes_a_new_version(memory, clock):
    old = memory.remember("The door code is 1234", importance=0.9, metadata={"site": "north"})
    clock.advance(days=1)
    new = memory.update(old.id, "The door code is 9876")
    assert (new.importance, new.metadata, new.valid_from) == (0.9, {"site": "north"}, clock.now)
    before, after = memory.history(new.id)
    assert (before.status, before.valid_to, before.superseded_by, after) == ("superseded", clock.now, new.id, new)
    assert memory.history(old.id) == [before, after]
    assert texts(memory.recall("door code")) == [new.text]
    assert texts(memory.recall("door code", as_of=old.at)) == [old.text]
    with pytest.raises(InvalidInput, match=new.id):
        memory.update(old.id, "The door code is 0000")


def test_a_version_with_the_same_words_takes_over_what_stood_on_the_old(memory):
    result = memory.retain([user("I live in Berlin.", "2025-01-10", id="m1")], session="s")
    message = memory.update(result.messages[0].id, metadata={"checked": True})
    fact = memory.update(result.facts[0].id, pinned=True)
    assert fact.sources == (message.id,)
    (hit,) = memory.recall("Berlin", as_of="2025-02-01")
    assert (hit.record.id, hit.outdated) == (message.id, False)
    memory.erase(fact.id)
    assert list(memory.records(status=None)) == []


def test_forget_and_restore(memory):
    record = memory.remember("The spare key is under the fern")
    (gone,) = memory.forget(record.id)
    assert (gone.id, gone.status) == (record.id, "archived")
    assert memory.recall("spare key") == memory.recall("spare key", as_of=record.at) == memory.forget(record.id) == []
    assert memory.restore(record.id) == record
    assert texts(memory.recall("spare key")) == [record.text]


def test_forget_a_topic(memory):
    memory.remember("Sees Dr Lee", topic="Health", at="2024-01-01")
    memory.remember("Sees Dr Kim", topic="health")
    memory.remember("Plays chess")
    assert texts(memory.forget(topic="HEALTH")) == ["Sees Dr Lee", "Sees Dr Kim"]
    assert facts(memory) == ["Plays chess"]
    with pytest.raises(InvalidInput, match="either"):
        memory.forget()


def test_forgetting_a_fact_hides_its_words_in_the_message(memory):
    said = "I live in Berlin. I work at Norvik."
    home, job = memory.retain([user(said)]).facts
    memory.forget(home.id)
    memory.tend()
    assert not [record for record in memory.records() if "Berlin" in record.text]
    assert not [hit for hit in memory.recall("Berlin") if "Berlin" in hit.record.text]
    assert "Norvik" in memory.recall("Norvik")[0].record.text
    assert memory.retain([user(said)]).added == 0
    assert facts(memory) == [job.text]
    memory.restore(home.id)
    assert messages(memory) == [said]
    assert memory.stats().pending_vectors == 0


@pytest.mark.parametrize("forgotten", [0, 1])
@pytest.mark.parametrize("restored", [0, 1])
def test_a_message_and_its_only_fact_go_and_return_together(memory, forgotten, restored):
    result = memory.retain([user("I live in Berlin.")])
    pair = [*result.messages, *result.facts]
    assert {record.id for record in memory.forget(pair[forgotten].id)} == {record.id for record in pair}
    assert list(memory.records()) == []
    memory.restore(pair[restored].id)
    assert list(memory.records()) == pair


def test_a_fact_outlives_one_of_its_sources_in_the_words_of_the_other(memory):
    first = memory.retain([user("I live in Berlin.", "2025-01-01")])
    memory.retain([user("We live in Berlin.", "2025-02-01")])
    assert texts(memory.forget(first.messages[0].id)) == ["I live in Berlin."]
    assert [text.rstrip(".") for text in facts(memory)] == ["We live in Berlin"]


def test_an_expired_fact_is_not_recalled(memory, clock):
    memory.remember("The guest password is otter", expires="2025-09-02")
    clock.advance(days=1)
    assert len(memory.recall("guest password")) == 1
    clock.advance(days=1)
    assert memory.recall("guest password") == []
    memory.remember("The guest password is otter")
    assert len(memory.recall("guest password")) == 1


def test_records_is_uncapped_and_allows_writing_meanwhile(memory):
    memory.retain([{"role": "assistant", "content": f"line {number}"} for number in range(1203)], embed=False)
    seen = []
    for record in memory.records(level="message"):
        seen.append(record.text)
        if len(seen) == 3:
            memory.forget(record.id)
    assert seen == [f"line {number}" for number in range(1203)]


@pytest.mark.parametrize("call", ["history", "forget", "restore", "erase"])
def test_another_scopes_id_is_not_found(memory, call):
    record = memory.scoped("other").remember("A fact")
    with pytest.raises(NotFound, match=record.id):
        getattr(memory, call)(record.id)
    assert memory.get(record.id) is None
    assert memory.scoped("other").get(record.id) == record


def test_one_word_under_the_callers_topic_is_a_value_not_junk(memory):
    assert (memory.remember("Green", topic="colour").status, memory.remember("Done!").status) == (
        "active",
        "quarantined",
    )


def test_a_new_version_of_a_message_keeps_its_place(memory):
    first, second = memory.retain([user("one"), user("two")]).messages
    memory.update(first.id, "won")
    assert texts(memory.around(memory.update(second.id, pinned=True).id)) == ["won", "two"]


def test_restoring_one_fact_leaves_another_forgotten(memory):
    result = memory.retain([user("I live in Berlin. I work at Norvik.")])
    home, job = result.facts
    memory.forget(home.id)
    memory.forget(result.messages[0].id)
    memory.restore(job.id)
    assert facts(memory) == [job.text] and "Berlin" not in messages(memory)[0]


def test_as_of_sees_what_was_still_to_come_or_has_since_expired(memory, clock):
    memory.remember("The audit is due on 15 October 2035", at="2025-06-20")
    memory.remember("The guest code is 9999", at="2025-06-20", expires="2025-07-03")
    assert len(memory.recall("audit, guest code", as_of="2025-07-01")) == 2
    clock.advance(days=3000)
    assert texts(memory.tend().archived) == ["The guest code is 9999"]


def test_a_fact_reworded_as_a_bare_value_keeps_its_topic(memory, clock):
    (fact,) = memory.retain([{"role": "user", "content": "I live in Lisbon.", "at": "2024-01-01"}]).facts
    edited = memory.update(fact.id, text="Porto, near the river.")
    assert (edited.topic, edited.value) == (fact.topic, "Porto")
    clock.advance(days=1)
    memory.retain("I moved to Braga.")
    assert memory.get(edited.id).status == "superseded"


def test_a_topic_is_found_as_it_is_shown(memory):
    memory.remember("Hates it", topic="user/dark_winter")
    assert [topic.name for topic in memory.topics(search="user \u203a dark winter").items] == ["user/dark_winter"]
