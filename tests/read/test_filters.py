"""`where`, `session`, `role` and `also`, through the library and the tools."""

import random

import pytest
from support.fakes import HashEmbedder

from engrain import InvalidInput, Memory, NotFound
from engrain.api.memory import scope_of
from engrain.store.reading import SqlReader

TICKETS = {
    "a": {"n": 1, "tags": ["red", "Blue"], "due": "2025-03-01T23:00:00-05:00", "note": "Late parcel"},
    "b": {"n": 2.0, "tags": [], "due": "2025-03-02", "paid": True},
    "c": {"n": 10, "tags": ["red"], "note": None, "shape": {"gte": 4}},
    "d": {"n": "3", "paid": 1, "shape": {"$ref": "x"}},
    "e": {},
}


def store(memory, tickets):
    memory.retain(
        [{"role": "assistant", "content": f"Ticket {id} is open", "id": id, "metadata": tickets[id]} for id in tickets],
        session="desk",
    )


def found(memory, query="ticket", **options):
    return "".join(sorted(hit.record.ref for hit in memory.recall(query, limit=100, **options)))


def browsed(memory, where):
    return "".join(record.ref for record in memory.browse(level="message", where=where).items)


def test_each_operator(memory):
    store(memory, TICKETS)
    for where, expected in [
        ({"n": 2}, "b"),
        ({"paid": {"$eq": True}}, "b"),
        ({"n": {"$ne": 1}}, "bcde"),
        ({"n": {"$in": [1, "3"]}}, "ad"),
        ({"n": {"$in": []}}, ""),
        ({"tags": {"$nin": ["red"]}}, "bde"),
        ({"n": {"$gt": 1, "$lte": 10}}, "bc"),
        ({"n": {"$lt": "4"}}, "d"),
        ({"paid": {"$gte": 1}}, "d"),
        ({"due": {"$gt": "2025-03-02T01:00:00Z"}}, "a"),
        ({"note": {"$contains": "parcel"}}, "a"),
        ({"tags": {"$contains": "blue"}}, ""),
        ({"tags": {"$icontains": "blue"}, "note": {"$icontains": "LATE"}}, "a"),
        ({"note": {"$exists": True}}, "ac"),
        ({"note": {"$exists": False}}, "bde"),
        ({"n": {"$not": {"$gt": 1}}}, "ade"),
        ({"$or": [{"n": 10}, {"paid": True}], "$not": {"tags": "red"}}, "b"),
        ({"$and": [{"n": {"$gte": 1}}, {"tags": "red"}]}, "ac"),
        ({"shape": {"$eq": {"$ref": "x"}}}, "d"),
        ({}, "abcde"),
    ]:
        assert (found(memory, where=where), browsed(memory, where)) == (expected, expected), where


def test_nested_filters_agree_with_set_algebra(memory):
    dice = random.Random(7)
    tickets = {id: {name: dice.randrange(4) for name in "xy" if dice.random() < 0.8} for id in "abcdefghijklmnop"}
    store(memory, tickets)

    def generated(depth):
        field, n, kind = dice.choice("xy"), dice.randrange(4), dice.randrange(7 if depth else 4)
        if kind < 4:
            name, holds = [("$eq", n.__eq__), ("$ne", n.__ne__), ("$gt", n.__lt__), ("$lte", n.__ge__)][kind]
            ids = {id for id, held in tickets.items() if (holds(held[field]) if field in held else name == "$ne")}
            return {field: {name: n}}, ids
        (one, its), (other, others) = generated(depth - 1), generated(depth - 1)
        both = [one, other]
        return [({"$and": both}, its & others), ({"$or": both}, its | others), ({"$not": one}, tickets.keys() - its)][
            kind - 4
        ]

    for _ in range(150):
        where, expected = generated(3)
        assert set(browsed(memory, where)) == expected, where


def test_a_bad_filter_is_refused(memory):
    for options, words in [
        ({"where": {"n": {"$regex": "a"}}}, "Unknown operator '.regex'"),
        ({"where": {"$nor": [{"n": 1}]}}, "Unknown operator '.nor'"),
        ({"where": {"n": {"$gt": 1, "lt": 5}}}, "Unknown operator 'lt'"),
        ({"where": {"n": {"$in": 1}}}, "takes a list"),
        ({"where": {"n": {"$gt": None}}}, "a number"),
        ({"where": {"n": {"$exists": "no"}}}, "True or False"),
        ({"where": {"n": {"$not": 1}}}, "use .ne"),
        ({"where": {"$or": []}}, "one filter or more"),
        ({"where": {"$and": [{}]}}, "at least one condition"),
        ({"role": "system"}, "user, assistant, tool"),
        ({"session": " "}, "session is empty"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            memory.recall("ticket", **options)


def test_an_operator_without_its_sign_is_data_and_warns(memory, caplog):
    store(memory, TICKETS)
    assert (found(memory, where={"tags": ["red"]}), caplog.text) == ("c", "")
    assert found(memory, where={"shape": {"gte": 4}}) == "c"
    assert found(memory, where={"OR": [{"n": 1}]}) == ""
    assert "write '$gte'" in caplog.text
    assert "write '$or'" in caplog.text


def test_a_negation_takes_no_summary_of_what_it_leaves_out(memory, clock):
    lines = [f"The {thing} in the garden needs water and compost every week" for thing in ("rose", "fern", "plum")]
    memory.retain([{"content": line, "metadata": {"private": "rose" in line}} for line in lines], session="garden")
    clock.advance(days=2)
    memory.tend()
    assert memory.recall("garden", levels=["episode"])
    assert memory.recall("garden", levels=["episode", "theme"], where={"private": {"$ne": True}}) == []


def test_session_and_role(memory):
    for session, asked, answered in ("mon", "a", "b"), ("tue", "c", "d"), ("wed", "e", "f"):
        turns = [("user", asked, "Where is my parcel"), ("assistant", answered, "Your parcel ships")]
        memory.retain([{"role": r, "id": id, "content": f"{text} {session}"} for r, id, text in turns], session=session)
    memory.working.add("A parcel is at the door")
    assert found(memory, "parcel", session="tue") == "cd"
    assert found(memory, "parcel", session=["mon", "wed"], role="assistant") == "bf"
    assert found(memory, "parcel", session=[]) == ""
    assert {hit.record.ref for hit in memory.context("Where is my parcel?", session="tue", role="user").hits} == {"c"}
    text = memory.tools().call("recall", {"query": "parcel", "role": "assistant", "session": "wed"}).text
    assert (text.count("id="), "ships wed" in text) == (1, True)


def test_the_recall_tool_takes_a_filter(memory):
    store(memory, TICKETS)
    text = memory.tools().call("recall", {"query": "ticket", "where": '{"n": {"$gt": 5}}'}).text
    assert (text.count("id="), "Ticket c" in text) == (1, True)


def test_also_takes_a_tree_of_scopes_up_to_the_limit(memory, monkeypatch):
    for name in ("ana", "ana/work", "ana/work/api", "anabel"):
        memory.scoped(name).remember("Keeps a ferret")
    scopes = [hit.record.scope for hit in memory.recall("ferret", also=["ana/*", "ana/work"])]
    assert sorted(scopes) == ["ana", "ana/work", "ana/work/api"]
    monkeypatch.setattr("engrain.inputs.MAX_ALSO", 2)
    with pytest.raises(InvalidInput, match="covers 3 scopes; the limit is 2"):
        memory.profile(also="ana/*")


def test_forget_reaches_what_also_found_and_no_further(memory):
    near, far = (memory.scoped(name).remember("Keeps a ferret", topic="pets") for name in ("ana/work", "ben"))
    with pytest.raises(NotFound):
        memory.forget(far.id, also="ana/*")
    assert memory.forget(topic="pets", also="ana/*") == []
    assert not memory.tools(also="ana/*").call("forget", {"id": near.id}).is_error
    assert [hit.record.id for hit in memory.recall("ferret", also=["ana/*", "ben"])] == [far.id]


def test_filters_follow_the_writes_of_another_memory_on_the_store(memory, location, monkeypatch):
    monkeypatch.setattr("engrain.index.fields._QUICKLY_FOUND", 0)
    dice, held, big = random.Random(3), {}, 2**60
    tests = [
        ({"n": {"$gt": big + 1}}, lambda each: each["n"] > big + 1),
        ({"n": {"$ne": big}}, lambda each: each["n"] != big),
        ({"tags": {"$in": ["x", "y"]}}, lambda each: {"x", "y"} & set(each["tags"])),
        ({"tags": {"$contains": "z"}}, lambda each: "z" in each["tags"]),
    ]
    with Memory(location, embedder=HashEmbedder()) as other:
        for step in range(40):
            metadata = {"n": big + dice.randrange(4), "tags": dice.sample("wxyz", 2)}
            if step == 25:
                other.erase_scope()
                held.clear()
            if held and dice.random() < 0.5:
                del held[id := dice.choice(list(held))]
                if dice.random() < 0.5:
                    other.erase(id)
                else:
                    held[other.update(id, metadata=metadata).id] = metadata
            else:
                said = {"role": "assistant", "content": f"Ticket {step} is open", "metadata": metadata}
                held[other.retain([said]).messages[0].id] = metadata
            for where, passes in tests:
                hits = memory.recall("ticket", limit=99, where=where, role="assistant")
                assert {hit.record.id for hit in hits} == {id for id in held if passes(held[id])}, (step, where)


def test_a_filter_reads_the_metadata_once_and_an_erasure_takes_it_out_of_memory(memory, monkeypatch):
    store(memory, TICKETS)
    read, metadata = [], SqlReader.metadata
    monkeypatch.setattr(SqlReader, "metadata", lambda reader, seqs: read.extend(seqs) or metadata(reader, seqs))
    assert [found(memory, where={"note": {"$gt": bound}}) for bound in "AZ"] == ["a", ""]
    store(memory, {"f": {"note": "Wet box"}})
    assert (found(memory, where={"note": {"$gt": "A"}}), len(read)) == ("af", 6)
    memory.erase_matching(where={"n": 1})
    (index,) = scope_of(memory).runtime.indexes._entries["default", False].fields._kept.values()
    assert index._values.tolist() == ["Wet box"]
