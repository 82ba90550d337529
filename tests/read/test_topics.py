import subprocess
import sys

import pytest

from engrain import Memory


def say(memory, *texts, **more):
    memory.retain([{"role": "user", "content": text, **more} for text in texts])


@pytest.fixture
def plain():
    with Memory(":memory:", embedder="none") as memory:
        say(memory, *(f"The band we saw live in hall {n} did a fine job of the work" for n in range(20)))
        yield memory


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("We relocated to Porto", "Where do I live?"),
        ("We relocated to Porto", "Which cafes are near my home?"),
        ("I just joined Halden", "Where do I work?"),
        ("My cousin Jorunn is a line cook", "what's Jorunn's job"),
        ("Mum has moved to Tenby", "Where does my mum live?"),
        ("I'm 34", "How old am I?"),
    ],
)
def test_a_question_finds_a_fact_that_shares_no_word_with_it(plain, said, query):
    say(plain, said)
    best = plain.recall(query)[0]
    assert (best.record.text, best.record.level) == (said, "message")
    assert best.why["topic"] > 0
    assert said in plain.context(query).text


def test_another_persons_fact_is_not_mine(plain):
    say(plain, "We relocated to Porto", "My sister moved to Graz")
    for query, town in (("Where does my sister live?", "Graz"), ("Where do I live?", "Porto")):
        assert [hit.record.text[-len(town) :] for hit in plain.recall(query) if "topic" in hit.why] == [town]


def test_a_callers_topic_finds_its_latest_value(memory):
    memory.remember("Berlin", topic="home")
    memory.remember("Lisbon", topic="home")
    memory.remember("Fridays", topic="project/release_day")
    assert [hit.record.text for hit in memory.recall("home") if "topic" in hit.why] == ["Lisbon"]
    assert memory.recall("project release day")[0].record.text == "Fridays"


def test_filters_hold(plain):
    say(plain, "We relocated to Porto", at="2024-03-01", metadata={"app": "a"})

    def reached(**filters):
        return [hit.record.level for hit in plain.recall("Where do I live?", **filters) if "topic" in hit.why]

    assert reached(where={"app": "a"}) == ["message"]
    assert reached(levels=["fact"]) == ["fact"]
    assert reached(where={"app": "b"}) == reached(since="2024-04-01") == reached(as_of="2024-01-01") == []
    plain.forget(topic="user/residence")
    assert reached() == []


@pytest.mark.parametrize(
    "failure", ["Upgrading the driver broke the build", "The build broke after I upgraded the driver"]
)
@pytest.mark.parametrize(
    "prompt",
    ["Let's upgrade the driver", "should we bump the drivers before the release?", "I'm going to upgrade everything"],
)
def test_a_failure_is_in_the_context_of_a_proposal(plain, failure, prompt):
    say(plain, failure)
    say(plain, *(f"Release note {n}: drivers and upgrades for everything" for n in range(200)), role="assistant")
    assert failure in plain.context(prompt, max_tokens=200).text


def test_a_recall_does_not_load_the_reader(tmp_path):
    with Memory(tmp_path / "m.db", embedder="none") as memory:
        say(memory, "We relocated to Porto")
    script = f"""
from engrain import Memory
import sys
assert Memory({str(tmp_path / "m.db")!r}, embedder="none").recall("Where do I live?")
assert "engrain.claims.network" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
