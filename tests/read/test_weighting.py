import pytest
from support.shorthand import texts, user

from engrain import InvalidInput, Memory


@pytest.mark.parametrize("signal", ["recency", "importance", "mood", "belief"])
def test_a_signal_can_outweigh_meaning(memory, signal):
    belief = memory.remember("Boats are best", kind="belief", at="2020-01-01", importance=0, emotion="sadness")
    best = memory.remember("Ferry times", at="2020-01-01", importance=0.1, emotion="sadness")
    other = memory.remember("A ferry once crossed the wide bay", importance=1, emotion="joy", supports=belief.id)
    assert memory.recall("ferry times")[0].record.id == best.id
    first = memory.recall("ferry times", weights={signal: 5}, mood="joy")[0]
    assert (first.record.id, max(first.why, key=first.why.get)) == (other.id, signal)


def test_keyword_vector_or_both(real_memory):
    real_memory.remember("Drives a small automobile")
    real_memory.remember("Ticket QX9921 is open")
    assert texts(real_memory.recall("QX9921", weights={"vector": 0})) == ["Ticket QX9921 is open"]
    first = real_memory.recall("car", weights={"keyword": 0})[0]
    assert (first.record.text, first.why) == ("Drives a small automobile", {"meaning": 1})


@pytest.mark.parametrize(
    "weights", [{"age": 1}, {"mood": -1}, {"mood": "1"}, {"keyword": 0, "vector": 0}, {"keyword": 0}, 3], ids=str
)
def test_bad_weights_are_refused(weights):
    with Memory(":memory:", embedder="none") as memory, pytest.raises(InvalidInput):
        memory.recall("x", weights=weights)


def test_a_latent_record_is_found_by_its_vector(memory):
    north, east = memory.remember(vector=[1, 0, 0]), memory.remember("east", vector=[0.1, 1, 0])
    assert (north.form, north.text, memory.remember(vector=[1, 0, 0]).id) == ("latent", "", north.id)
    assert [hit.record.id for hit in memory.recall(vector=[2, 0.1, 0])] == [north.id, east.id]
    assert memory.recall(vector=[1, 0]) == [] and texts(memory.recall("east"))[0] == "east"
    memory.forget(north.id)
    assert texts(memory.recall(vector=[1, 0, 0])) == ["east"]
    assert (memory.tend().problems, memory.stats().pending_vectors, memory.check()) == ((), 0, [])


def test_a_vector_of_the_embedders_own_finds_text(real_memory, default_embedder):
    real_memory.remember("Drives a small automobile")
    real_memory.remember("Bakes on Sundays")
    assert texts(real_memory.recall(vector=default_embedder.embed(["car"])[0]))[0] == "Drives a small automobile"


@pytest.mark.parametrize(
    "options",
    [{}, {"vector": []}, {"vector": [0, 0]}, {"vector": ["a"]}, {"vector": [[1]]}, {"text": "x", "form": "latent"}],
    ids=str,
)
def test_a_record_needs_text_or_a_usable_vector(memory, options):
    with pytest.raises(InvalidInput):
        memory.remember(**options)


def test_functions_and_forms_are_filters_and_are_counted(memory):
    memory.retain([user("Hello. I work at Norvik.")])
    memory.remember("The tuned model knows Norvik's jargon", form="parametric")
    assert texts(memory.recall("Norvik", forms=["parametric"])) == ["The tuned model knows Norvik's jargon"]
    assert texts(memory.recall("Norvik", functions=["experiential"])) == ["Hello. I work at Norvik."]
    assert [hit.record.level for hit in memory.recall("Norvik", functions=["factual"])] == ["fact", "fact"]
    stats = memory.stats()
    assert (stats.functions, stats.forms) == ({"factual": 2, "experiential": 1}, {"parametric": 1, "token": 2})
