import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engrain import Memory

ITEMS = [
    {"id": "m1", "memory": "Keeps bees", "user_id": "ana", "created_at": "2024-03-01T09:00:00-08:00",
     "metadata": {"a": 1}},
    {"id": "m2", "memory": "Has a dog named Rex", "user_id": "ana", "created_at": "2024-04-01", "updated_at": None},
]  # fmt: skip
GRAPH = [
    {"type": "relation", "from": "Ana", "to": "Halden", "relationType": "works_at"},
    {"type": "relation", "from": "Ana", "to": "Norvik", "relationType": "works_at"},
    {"type": "entity", "name": "Ana", "entityType": "Person", "observations": ["Speaks Tagalog", "Keeps bees"]},
    {"type": "entity", "name": "Ben", "entityType": "person", "observations": ["Keeps bees"]},
    {"type": "entity", "name": "Halden", "entityType": "shipyard", "observations": []},
]


def facts(memory):
    return list(memory.records(level="fact"))


@pytest.mark.parametrize("whole", [ITEMS, {"results": ITEMS}, {"count": 2, "next": None, "results": ITEMS}])
def test_mem0_in_each_of_its_shapes(store, save, whole):
    report = store.ingest(save(json.dumps(whole, indent=1)))
    assert (report.added, report.facts, report.formats) == (2, 2, {"mem0": 1})
    bees = facts(store)[0]
    assert (bees.text, bees.at.isoformat()) == ("Keeps bees", ITEMS[0]["created_at"])
    assert bees.metadata == {"a": 1, "source": "mem0", "user_id": "ana"}


def test_mem0_again_adds_only_changes_and_nothing_erased(memory, save):
    assert memory.ingest(save(ITEMS), dry_run=True).added == 2
    assert memory.ingest(save(ITEMS), since="2024-03-15").added == 1
    assert memory.ingest(save(ITEMS)).added == 1
    dog, bees = facts(memory)
    memory.erase(bees.id)
    changed = [item | {"memory": f"{item['memory']} on the roof", "updated_at": "2024-05-01"} for item in ITEMS]
    assert memory.ingest(save(changed, "other")).added == 1
    assert memory.ingest(save(ITEMS)).added == 0
    assert [fact.text for fact in memory.history(dog.id)] == [dog.text, *(fact.text for fact in facts(memory))]


def test_the_users_of_one_export_are_kept_apart(store, save):
    homes = {"ana": "Lives in Berlin", "ben": "Lives in Lisbon"}
    store.ingest(save([{"id": user, "user_id": user, "memory": home} for user, home in homes.items()]))
    assert [fact.text for fact in facts(store)] == ["ana: Lives in Berlin", "ben: Lives in Lisbon"]


def test_the_mcp_file_gives_facts_and_a_graph(memory, save):
    assert memory.ingest(save(GRAPH)).added == len(facts(memory)) == 6
    edges = {(edge.subject, edge.type, edge.object) for edge in memory.graph.neighbours("Ana").edges}
    assert edges >= {("Ana", "works_at", "Halden"), ("Ana", "works_at", "Norvik")}
    assert {entity.name: entity.type for entity in memory.graph.entities()}["Halden"] == "shipyard"
    memory.erase(memory.recall("Who speaks Tagalog?")[0].record.id)
    assert memory.ingest(save(GRAPH[::-1], "memory.json")).added == 0
    assert "Tagalog" not in str(facts(memory))


def test_a_bad_entry_costs_no_other(store, save):
    report = store.ingest(save([GRAPH[0], {"type": "relation", "relationType": "x"}, GRAPH[3]]))
    assert (report.added, report.unreadable) == (2, 1)
    assert "line 2" in report.problems[0]
    report = store.ingest(save([{"results": [{"id": "m0", "memory": None}, *ITEMS]}]))
    assert (report.added, report.unreadable) == (2, 1)


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=80, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), st.sampled_from([ITEMS, GRAPH]), VALUES)
def test_any_value_in_any_field_is_stored_once_or_reported(save, data, entries, value):
    entry = data.draw(st.sampled_from(entries[1:]))
    lines = [entries[0], entry | {data.draw(st.sampled_from(sorted(entry))): value}]
    with Memory(":memory:", embedder="none") as memory:
        report = memory.ingest(save(lines))
        assert report.added >= 1
        assert report.added + report.skipped + report.unreadable >= 2
        assert memory.ingest(save(lines)).added == 0
