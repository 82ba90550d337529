import math
from datetime import UTC, date, datetime, timedelta

import pytest
from support.shorthand import messages, texts, turns, user

from engrain import InvalidInput, Memory


def test_a_message_keeps_all_that_it_was_given(memory):
    given = user("I adopted a cat yesterday", "2022-03-10T00:30:00+09:00", id=7, name="Ana", metadata={"app": "x"})
    (record,) = memory.retain([given], session="chat").messages
    assert memory.get(record.id) == record
    assert (record.level, record.role, record.name, record.ref, record.session) == (
        "message",
        "user",
        "Ana",
        "7",
        "chat",
    )
    assert record.at.isoformat() == "2022-03-10T00:30:00+09:00"
    assert record.occurred == (date(2022, 3, 9), date(2022, 3, 9))
    assert record.metadata == {"app": "x"}
    assert memory.recall("cat")[0].refs == ("7",)


def test_a_naive_time_is_read_in_the_zone_of_the_settings():
    with Memory(":memory:", embedder="none", settings={"timezone": "Europe/Lisbon"}) as memory:
        winter, summer = memory.retain([user("a", "2025-01-10T09:00"), user("b", date(2025, 7, 1))]).messages
    assert (winter.at.isoformat(), summer.at.isoformat()) == ("2025-01-10T09:00:00+00:00", "2025-07-01T00:00:00+01:00")


@pytest.mark.parametrize("at", [1736499600, 1736499600.0, 1736499600000, "2025-01-10 09:00:00Z", "2025-01-10t09:00z"])
def test_other_spellings_of_a_time(memory, at):
    assert memory.retain([user("hello", at)]).messages[0].at == datetime(2025, 1, 10, 9, tzinfo=UTC)


def test_content_parts_give_their_text_and_nothing_else(memory):
    result = memory.retain(
        [
            {"role": "system", "content": "You are helpful."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}, "here"],
            },
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "A heron"}],
            },
            {"role": "user", "content": [{"type": "tool_result", "content": "42"}]},
            {"type": "function_call", "name": "search", "arguments": "{}"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Grey"}]},
            user("   "),
        ]
    )
    assert (result.added, result.skipped) == (3, 5)
    assert messages(memory) == ["Look\n\nhere", "A heron", "Grey"]


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ({"role": "user"}, 'no "content"'),
        ({"role": "user", "content": None}, 'no "content"'),
        ({"role": "user", "content": 5}, "must be text"),
        ({"role": "Ana", "content": "hi"}, 'goes in "name"'),
        (user("hi", "last Tuesday"), "not a time"),
        (user("hi", "2025-02-30"), "not a time"),
        (user("hi", "0001-01-01T00:00+14:00"), "not a time"),
        (user("hi", 2025), "not a time"),
        (user("hi", math.nan), "not a time"),
        (user("hi", metadata={"x": object()}), "JSON"),
        (user("hi", metadata={"x": math.inf}), "JSON"),
        (user("hi", metadata={"x": "y" * 70_000}), "limit is 65,536"),
        (user("x" * 1_000_001), "limit is 1,000,000"),
        (7, "Expected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_named_and_nothing_is_stored(bad, complaint):
    with Memory(":memory:", embedder="none") as memory:
        with pytest.raises(InvalidInput, match=f"Message 2: .*{complaint}"):
            memory.retain([user("fine"), bad])
        assert memory.scopes() == []


def test_nul_and_lone_surrogates_are_replaced(memory):
    memory.retain([user("alpha\0beta \ud800 \ud83d\ude00", name="A\0", metadata={"k\0": "\udfff"})])
    record = memory.recall("beta\0\ud800")[0].record
    assert (record.text, record.name, record.metadata) == (
        "alpha\ufffdbeta \ufffd 😀",
        "A\ufffd",
        {"k\ufffd": "\ufffd"},
    )


def test_recalled_text_and_system_prompts_are_not_stored_again(memory):
    (fact,) = memory.retain([user("I live in Berlin.")], session="first").facts
    block = memory.context("Do I live in Berlin?").text
    assert "Berlin" in block
    transcript = [{"role": "system", "content": f"Be brief. {block}"}, user(block), user(f"{block}\nAny tips?")]
    assert [memory.retain(transcript, session="second").added for _ in range(20)] == [1] + [0] * 19
    assert messages(memory) == ["I live in Berlin.", "Any tips?"]
    assert memory.get(fact.id).confidence == fact.confidence


def test_a_block_that_was_cut_off_is_left_out_too(memory):
    memory.retain([user("I live in Berlin.")])
    block = memory.context("Do I live in Berlin?").text
    cut_off = block.rpartition("\n")[0]
    assert texts(memory.retain([user(f"{cut_off}\nAny tips?")]).messages) == ["Any tips?"]


def test_the_same_id_with_other_text_is_a_new_version(memory):
    (first,) = memory.retain([user("I live in Berlin", id="m1")], session="s").messages
    assert memory.retain([user("I live in Bern", id="m1")], session="s").added == 1
    assert memory.retain([user("I live in Berlin", id="m1"), user("I live in Bern", id="m1")], session="s").added == 0
    assert [(record.text, record.status) for record in memory.history(first.id)] == [
        ("I live in Berlin", "superseded"),
        ("I live in Bern", "active"),
    ]
    assert texts(memory.records(level="fact")) == ["I live in Bern"]


def test_an_id_counts_only_within_its_session(memory):
    memory.retain(
        [user("one", id="1", session="a"), user("two", id="1", session="b"), user("one", id="2", session="a")]
    )
    assert sorted(messages(memory)) == ["one", "one", "two"]


def test_a_call_without_a_session_continues_the_last_half_hour(memory, clock):
    (first,) = memory.retain(turns("a")).messages
    clock.advance(minutes=29)
    (second,) = memory.retain(turns("b")).messages
    clock.advance(minutes=31)
    (third,) = memory.retain(turns("c")).messages
    assert first.session == second.session != third.session


def test_a_call_without_a_session_continues_the_one_it_overlaps(memory, clock):
    memory.retain(turns("a", "b"), session="old")
    clock.advance(days=2)
    memory.retain(turns("x"), session="recent")
    assert [(record.text, record.session) for record in memory.retain(turns("a", "b", "c")).messages] == [("c", "old")]


def test_two_chats_that_open_alike_stay_two(memory, clock):
    memory.retain(turns("hi", "about tyres", "thanks"))
    clock.advance(days=1)
    assert memory.retain(turns("hi", "about bread")).added == 2


def test_a_given_time_tells_repeats_apart_and_a_defaulted_one_does_not(memory, clock):
    assert memory.retain([user("yes", "2025-01-01T10:00")], session="s").added == 1
    assert memory.retain([user("yes", "2025-01-01T10:05")], session="s").added == 1
    assert memory.retain([user("yes", "2025-01-01T11:00+01:00")], session="s").added == 0
    assert memory.retain(turns("no"), session="s").added == 1
    clock.advance(hours=1)
    assert memory.retain(turns("no"), session="s").added == 0
    assert memory.retain([user("no", clock.now - timedelta(days=3))], session="s").added == 0
