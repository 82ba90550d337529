import math
import random
import time
from datetime import timedelta

import pytest
from support.fakes import HashEmbedder
from support.shorthand import facts, messages, texts, user

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.manage.decay import archive_the_weak


@pytest.fixture
def opened(location, clock):
    """Opens the store with these settings."""
    return lambda **settings: Memory(location, embedder=HashEmbedder(), clock=clock, settings=settings)


def test_importance_follows_kind_confidence_emotion_and_connections(memory):
    def importance(number, **options):
        return memory.scoped(f"s{number}").remember("The ferry timetable", **options).importance

    plain = importance(0)
    assert importance(1, kind="instruction") > plain > importance(2, kind="observation")
    assert importance(3, confidence=0.3) < plain < importance(4, emotion="fear")
    assert importance(5, entities=["Ferry", "Harbour", "Ana"]) > plain
    assert importance(6, importance=0.01) == 0.01


def test_one_more_of_a_kind_is_less_novel(memory):
    first, second = (memory.remember(f"Uses {tool}", triple=("Ana", "uses", tool)) for tool in ("awk", "sed"))
    assert second.importance < memory.scoped("fresh").remember("Uses sed", triple=("Ana", "uses", "sed")).importance
    assert first.status == "active"


def test_retention_halves_in_a_half_life_and_use_slows_it(opened, clock):
    with opened(half_lives={"fact": 10}) as memory:
        said = ("The heron nests by the weir", "Risotto needs warm stock")
        idle, used = (memory.remember(text, kind="fact", lasting=False) for text in said)
        assert texts(memory.context("Risotto needs warm stock").hits) == [used.text]
        memory.recall("heron")
        clock.advance(days=10)
        idle, used = memory.get(idle.id), memory.get(used.id)
        assert (idle.uses, idle.last_used, used.uses, used.last_used) == (0, None, 1, used.recorded_at)
        assert (idle.retention, used.retention) == pytest.approx((0.5, math.sqrt(0.5)))


def test_uses_are_written_in_a_batch_and_at_the_latest_on_closing(opened):
    with opened() as other:
        with opened() as memory:
            result = memory.retain([user("I live in Berlin.")])
            for _ in range(3):
                assert memory.context("I live in Berlin.")
            assert other.get(result.messages[0].id).uses == 0
        assert [record.uses for record in other.records()] == [3, 3]


def test_uses_are_written_without_being_asked(opened, monkeypatch):
    monkeypatch.setattr("engrain.core.usage._DELAY_SECONDS", 0.01)
    with opened() as other, opened() as memory:
        record = memory.remember("Risotto needs warm stock")
        memory.context(record.text)
        deadline = time.monotonic() + 20
        while not other.get(record.id).uses and time.monotonic() < deadline:
            time.sleep(0.01)
        assert other.get(record.id).uses == 1


@pytest.mark.parametrize(("importance", "tiers"), [(0.5, "short short medium medium long"), (0.29, "short " * 5)])
def test_use_promotes_what_is_important_enough(memory, importance, tiers):
    record = memory.remember("Risotto needs warm stock", importance=importance)
    assert [memory.context(record.text) and memory.get(record.id).tier for _ in range(5)] == tiers.split()


def test_the_weak_are_archived_and_the_protected_never(memory, clock):
    memory.retain([user("Lovely weather for ducks")])
    weak = memory.remember("The meeting room was cold")
    memory.remember("Pinned", pinned=True, importance=0)
    memory.remember("Answer in French", kind="instruction", importance=0)
    memory.remember("I am allergic to cashews")
    assert memory.tend().archived == ()
    clock.advance(days=36_500)
    assert texts(memory.tend(dry_run=True).archived) == [weak.text] and memory.get(weak.id).status == "active"
    assert texts(memory.tend().archived) == facts(memory, "archived") == [weak.text]
    assert messages(memory) == ["Lovely weather for ducks"]
    assert memory.restore(weak.id).retention == 1
    assert memory.tend().archived == ()


def test_a_faded_fact_can_be_restated_or_replaced(memory, clock):
    memory.retain([user("I live in Berlin", "2025-01-01"), user("I work at Norvik", "2025-01-01")])
    clock.advance(days=36_500)
    assert len(memory.tend().archived) == 2
    assert messages(memory) == ["I live in Berlin", "I work at Norvik"]
    memory.retain([user("I live in Lisbon"), user("I work at Norvik")], session="later")
    assert (facts(memory), facts(memory, "superseded")) == (
        ["I work at Norvik", "I live in Lisbon"],
        ["I live in Berlin"],
    )
    assert [hit.outdated for hit in memory.recall("Berlin") if "Berlin" in hit.record.text] == [True]


def test_a_fading_fact_gives_way_to_a_fresh_one(memory, clock):
    memory.remember("Ferry times east", at="2030-01-01", kind="preference")
    old = memory.remember("Ferry times", kind="observation")
    assert memory.recall("ferry times")[0].record.id == old.id
    clock.advance(days=400)
    assert memory.recall("ferry times")[0].record.id != old.id


def test_expiry_is_honoured_even_when_pinned(memory, clock):
    record = memory.remember("The guest password is otter", expires="2025-09-02", pinned=True)
    clock.advance(days=3)
    assert texts(memory.tend().archived) == [record.text]
    assert memory.restore(record.id).expires is None


def test_a_full_tier_archives_its_weakest(opened):
    with opened(short_tier_capacity=2) as memory:
        for word, importance in (("heron", 0.9), ("otter", 0.4), ("stoat", 0.7)):
            memory.remember(word, importance=importance)
        memory.remember("vole", importance=0, pinned=True)
        assert texts(memory.tend().archived) == ["otter"]
        assert memory.stats().tiers == {"long": 1, "short": 2}


def test_messages_are_archived_only_after_a_set_period_and_their_facts_stay(opened, clock):
    with opened(message_days=30) as memory:
        memory.retain([user("Good morning. I live in Berlin.", "2025-07-01"), user("Good evening.", "2025-08-20")])
        assert texts(memory.tend().archived) == ["Good morning. I live in Berlin."]
        assert memory.recall("Berlin")[0].record.level == "fact"


@pytest.mark.parametrize("seed", range(2))
def test_what_earlier_runs_noted_hides_nothing_that_is_due(seed, clock):
    """One scope is always looked at whole, since its note of the settings is spoilt before each run."""
    rng, settings = random.Random(seed), {"half_lives": {"fact": 4}, "message_days": 9, "short_tier_capacity": 6}
    with Memory(":memory:", embedder="none", clock=clock, settings=settings) as memory:
        noting, whole = memory.scoped("noting"), memory.scoped("whole")
        archived = 0
        for number in range(60):
            clock.advance(hours=rng.choice([0, 1, 30, 100]))
            action, importance, days = rng.random(), rng.random(), rng.choice([None, 1, 45])
            for each in (noting, whole):
                if action < 0.4:
                    expires = days and clock.now + timedelta(days)
                    each.remember(f"k{number}", kind="fact", topic=f"t{number}", importance=importance, expires=expires)
                elif action < 0.6:
                    each.retain([{"role": "assistant", "content": f"Reply {number}"}])
            with scope_of(whole).write() as writer:
                writer.add_tallies({"decay_rules": 1})
            found = [[r.text for r in archive_the_weak(scope_of(each), dry_run=False)] for each in (noting, whole)]
            assert found[0] == found[1]
            archived += len(found[0])
        assert archived > 10
