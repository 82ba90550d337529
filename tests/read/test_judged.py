"""What the reader decides for `context` and `ask`: which facts apply, which only look alike, and what answers."""

import pytest

from engrain import Memory
from engrain.claims.reader import ClaimReader

THAI = "find me a good thai place"
CHORES = ["watered", "repotted", "mulched", "fed", "staked", "weeded"]
PLANTS = ["roses", "apple tree", "lavender", "hedge", "vine"]
GARDEN = [f"Prune the old {plant} shoots in {month}." for plant in PLANTS for month in ("March", "July")] + [
    f"I {chore} the {plant}." for chore in CHORES for plant in PLANTS
]


@pytest.fixture(scope="module", params=["default", "none"])
def gardener(request, default_embedder):
    with Memory(":memory:", embedder=default_embedder if request.param == "default" else "none") as memory:
        memory.retain([{"content": "I'm allergic to peanuts.", "metadata": {"app": "chat"}}], session="one")
        memory.retain([{"content": "I am allergic to shellfish too."}], session="two")
        memory.retain([{"content": "I bought a Honda Jazz last spring."}], session="three")
        memory.retain([{"content": note} for note in GARDEN], session="garden")
        yield memory


def test_constraints_come_though_they_share_no_word(gardener):
    context = gardener.context(THAI)
    texts = {hit.record.text for hit in context.hits}
    assert texts >= {"I'm allergic to peanuts.", "I am allergic to shellfish too."}
    assert texts.isdisjoint(GARDEN)
    assert all("applies" in hit.why for hit in context.hits)


def test_they_obey_the_filters_and_come_only_once(gardener):
    (hit,) = gardener.context(THAI, where={"app": "chat"}).hits
    assert "peanuts" in hit.record.text
    assert "peanuts" not in gardener.context(THAI, given=[hit.record.id]).text
    assert "peanuts" not in gardener.context(THAI, session="garden").text


def test_a_constraint_that_was_forgotten_does_not_come(real_memory):
    fact = real_memory.remember("I'm allergic to peanuts.")
    assert "peanuts" in real_memory.context(THAI).text
    real_memory.forget(fact.id)
    assert not real_memory.context(THAI)


def test_one_shared_word_brings_nothing(gardener):
    assert not gardener.context("how do I prune old docker images?")
    assert "Prune the old roses" in gardener.context("when do I prune the roses?").text


@pytest.mark.parametrize("prompt", ["thanks!", "When did I water the hedge?"])
def test_the_reader_is_left_alone_when_there_is_nothing_to_judge(gardener, monkeypatch, prompt):
    monkeypatch.setattr(ClaimReader, "__init__", lambda *_: pytest.fail("The reader was opened."))
    assert bool(gardener.context(prompt)) == ("hedge" in prompt)


def test_ask_does_not_know_what_the_evidence_does_not_say(gardener):
    answer = gardener.ask("Which car did I buy?")
    assert (answer.known, "Honda Jazz" in answer.text) == (True, True)
    answer = gardener.ask("How much did I pay for the Honda Jazz?")
    assert (answer.known, answer.sources) == (False, ())
