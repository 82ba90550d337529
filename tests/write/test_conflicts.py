import pytest
from support.shorthand import facts, texts, user

from engrain import InvalidInput, NotFound


@pytest.fixture
def conflict(memory):
    first = memory.remember("Invoices go north", at="2025-01-01", confidence=0.9)
    memory.remember("Everything is sent south", at="2025-03-01", confidence=0.6, contradicts=first.id)
    (found,) = memory.conflicts()
    return found


def test_both_stay_and_are_recalled(memory, conflict):
    assert (conflict.kind, texts(conflict.records)) == ("factual", facts(memory, "disputed"))
    assert memory.recall("invoices")[0].record.status == "disputed"


@pytest.mark.parametrize(
    ("strategy", "now", "in_february"),
    [
        ("newest", [1], [0]),
        (None, [1], [0]),
        ("most_confident", [0], [0]),
        ("keep_both", [0, 1], [0]),
        ("split", [1], [0]),
    ],
)
def test_strategies(memory, conflict, strategy, now, in_february):
    said = texts(conflict.records)
    assert texts(memory.resolve(conflict, strategy)) == facts(memory) == [said[index] for index in now]
    assert texts(memory.recall("north south", as_of="2025-02-01")) == [said[index] for index in in_february]
    assert memory.conflicts() == []
    with pytest.raises(NotFound):
        memory.resolve(conflict)


def test_the_users_pick(memory, conflict):
    older, newer = conflict.records
    assert texts(memory.resolve(conflict.id, keep=older.id)) == facts(memory) == [older.text]
    assert memory.get(newer.id).valid_to == newer.valid_from


def test_split_at_a_moment(memory, conflict):
    memory.resolve(conflict, "split", at="2025-01-20")
    assert texts(memory.recall("north south", as_of="2025-01-19")) == ["Invoices go north"]
    assert texts(memory.recall("north south", as_of="2025-01-20")) == ["Everything is sent south"]


def test_a_merge_covers_both_periods_and_is_erased_with_either(memory, conflict):
    (merged,) = memory.resolve(conflict, "merge")
    assert facts(memory) == ["Invoices go north; Everything is sent south"]
    assert merged.valid_from == conflict.records[0].valid_from
    memory.erase(conflict.records[0].id)
    assert not [text for text in facts(memory, None) if "north" in text]


@pytest.mark.parametrize(
    "options",
    [{"strategy": "coin"}, {"keep": "other"}, {"strategy": "newest", "keep": "x"}, {"at": "2025-02-01"}],
    ids=str,
)
def test_a_bad_resolution_changes_nothing(memory, conflict, options):
    with pytest.raises(InvalidInput):
        memory.resolve(conflict, **options)
    assert memory.conflicts() == [conflict]


@pytest.mark.parametrize("removal", ["forget", "erase"])
def test_a_dispute_ends_with_either_side(memory, conflict, removal):
    getattr(memory, removal)(conflict.records[1].id)
    assert (memory.conflicts(), facts(memory)) == ([], ["Invoices go north"])


def test_a_dispute_survives_a_new_version_and_a_restore(memory, conflict):
    pinned = memory.update(conflict.records[0].id, pinned=True)
    memory.forget(pinned.id)
    memory.restore(pinned.id)
    assert [record.id for record in memory.conflicts()[0].records] == [pinned.id, conflict.records[1].id]


def test_kinds_of_conflict(memory):
    tea = memory.remember("Tea, always", kind="preference")
    memory.remember("Nothing but coffee", contradicts=tea.id)
    memory.remember("Alpha on 5 June 2024", triple=("Alpha", "launched", "publicly"))
    memory.remember("Alpha on 9 July 2024", triple=("Alpha", "launched", "publicly"))
    assert [conflict.kind for conflict in memory.conflicts()] == ["preference", "temporal"]


def test_a_belief_gives_way_only_to_independent_evidence(memory):
    belief = memory.remember("I work at Norvik", kind="belief", at="2025-01-01")
    result = memory.retain([user("I work at Halden", "2025-02-01T10:00")], session="one")
    assert -1 <= result.facts[0].compatibility == memory.get(result.messages[0].id).compatibility < 0
    doubted = memory.get(belief.id)
    assert (doubted.status, doubted.contradicting) == ("active", (result.facts[0].id,))
    assert doubted.confidence < belief.confidence

    memory.retain([user("I work at Halden", "2025-02-01T10:30")], session="one")
    assert memory.get(belief.id) == doubted
    memory.retain([user("I work at Halden", "2025-03-01")], session="two")
    revised = memory.get(belief.id)
    assert (revised.status, revised.superseded_by, revised.contradicting) == (
        "superseded",
        *doubted.contradicting,
        doubted.contradicting,
    )


@pytest.mark.parametrize(("resistance", "backers", "witnesses"), [(0.1, 0, 1), (0.6, 0, 2), (0.9, 0, 4), (0.6, 1, 3)])
def test_resistance_and_support_set_how_much_evidence_it_takes(memory, resistance, backers, witnesses):
    belief = memory.remember("Small teams ship faster", resistance=resistance)
    for number in range(backers):
        assert memory.remember(f"Success {number}", supports=belief.id).compatibility > 0
    for number in range(witnesses):
        assert memory.get(belief.id).status == "active"
        memory.remember(f"Counterexample {number}", contradicts=[belief.id], confidence=1)
    assert memory.get(belief.id).status == "superseded"
    assert len(facts(memory)) == witnesses + backers


def test_an_unrelated_record_is_neutral(memory):
    memory.remember("I work at Norvik", kind="belief")
    assert memory.remember("I live in Porto").compatibility == 0
    assert memory.retain([user("I still work at Norvik")]).messages[0].compatibility > 0


def test_erasing_one_part_of_a_merge_leaves_the_other(memory):
    first = memory.retain([user("I live in Berlin.")])
    other = memory.remember("Home is by the sea", contradicts=first.facts[0].id)
    assert "[disputed]: Home is by the sea" in memory.context("Home is by the sea").text
    memory.resolve(memory.conflicts()[0], "merge")
    memory.erase(other.id)
    assert texts(memory.records(status=None)) == ["I live in Berlin.", first.facts[0].text]
