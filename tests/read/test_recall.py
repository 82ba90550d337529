import pytest
from support.shorthand import texts, turns, user

from engrain import InvalidInput, Memory


@pytest.fixture
def garden(memory):
    memory.retain([user("garden roses", "2025-01-10T15:00", metadata={"bed": 1, "tags": ["red", "tall"]})])
    memory.retain([user("garden beans", "2025-03-10T15:00", metadata={"bed": 2})])
    memory.remember("garden gnome", kind="goal", importance=0.95, at="2025-05-01", metadata={"bed": 1})
    return memory


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "beans gnome roses"),
        ({"levels": ["fact"]}, "gnome"),
        ({"levels": "message"}, "beans roses"),
        ({"kinds": ["goal"]}, "gnome"),
        ({"since": "2025-03-10"}, "beans gnome"),
        ({"until": "2025-03-10"}, "beans roses"),
        ({"as_of": "2025-03-09"}, "roses"),
        ({"as_of": "2025-03-10"}, "beans roses"),
        ({"where": {"bed": 1.0}}, "gnome roses"),
        ({"where": {"bed": 1, "tags": "red"}}, "roses"),
        ({"where": {"bed": "1"}}, ""),
        ({"min_importance": 0.9}, "gnome"),
        ({"min_score": 1}, ""),
        ({"limit": 0}, ""),
    ],
    ids=str,
)
def test_filters(garden, options, expected):
    assert sorted(text.split()[1] for text in texts(garden.recall("garden", **options))) == expected.split()


@pytest.mark.parametrize(
    "options", [{"limit": -1}, {"levels": ["note"]}, {"as_of": "then"}, {"top_k": 3}, {"where": 1}], ids=str
)
def test_bad_options_are_refused(memory, options):
    with pytest.raises(InvalidInput):
        memory.recall("garden", **options)


def test_punctuation_is_no_syntax(memory):
    team = memory.scoped("team-a")
    team.retain(turns('the in/out (v2) "x" adapter', "lunch"))
    assert "adapter" in team.recall('in/out (v2) "x')[0].record.text
    assert team.recall("") == []
    for query in ("'; DROP TABLE records; --", "%s ? {0}", "*", "the of"):
        assert isinstance(team.recall(query), list)


@pytest.mark.parametrize("embedder", ["default", "none"])
def test_chinese_is_found(embedder):
    with Memory(":memory:", embedder=embedder) as memory:
        memory.retain(turns("今天天气很好", "下周讨论预算方案", "我想吃面条", "See you next week"))
        assert texts(memory.recall("预算"))[0] == "下周讨论预算方案"
        assert "下周讨论预算方案" in memory.context("预算").text


def test_a_long_message_is_searched_to_its_end(real_memory):
    filler = "The committee went over the minutes once more and found little to add. " * 400
    real_memory.retain(turns(f"{filler}The spare key is under the blue flowerpot.", "What a day."))
    assert real_memory.recall("Where is the spare key?")[0].record.text.endswith("flowerpot.")
    assert "blue flowerpot" in real_memory.context("Where is the spare key?", max_tokens=200).text


def test_a_query_is_resolved_against_now(real_memory):
    for day, text in (
        ("2023-05-07", "Fixed the gate."),
        ("2023-06-01", "Baked a loaf."),
        ("2023-06-09", "Sold a chair."),
    ):
        real_memory.retain([user(text, f"{day}T10:00")])
    assert texts(real_memory.recall("what happened yesterday", now="2023-06-02"))[0] == "Baked a loaf."
    assert texts(real_memory.recall("What did I do in May 2023?"))[0] == "Fixed the gate."


def test_the_opening_example(real_memory):
    memory = real_memory
    memory.retain([user("I live in Berlin.", "2025-01-10")])
    memory.retain([user("We moved to Lisbon last week!", "2025-06-12")])
    memory.remember("Prefers short answers", kind="preference")
    current, outdated = memory.recall("Where do I live?")[:2]
    assert ("Lisbon" in current.record.text, current.outdated, outdated.outdated) == (True, False, True)
    assert texts(memory.recall("Where do I live?", as_of="2025-03-01")) == ["I live in Berlin."]
    assert "Lisbon" in memory.recall("Where do I live?", as_of="2025-06-10")[0].record.text
    assert "Lisbon" in memory.context("Which cafes are near my home?").text
    assert "[since changed]: I live in Berlin." in memory.context("Where do I live?").text
    assert memory.context("thanks!").text == ""


@pytest.mark.parametrize("prompt", ["hi", "What pressure should my tyres have?"])
def test_the_budget_does_not_fill_with_noise(real_memory, prompt):
    for note in ("Salt the pasta water well", "Risotto needs warm stock", "Rest the dough overnight"):
        real_memory.remember(note)
    assert real_memory.context(prompt).text == ""
    assert "warm stock" in real_memory.context("How do I make risotto?").text


def test_a_fact_and_its_message_make_one_hit(memory):
    result = memory.retain([user("Good morning. I work at Norvik.", id="m1")])
    assert [hit.record.id for hit in memory.recall("Norvik")] == [result.messages[0].id]
    (hit,) = memory.recall("Norvik", levels=["fact"])
    assert (hit.record.id, hit.refs) == (result.facts[0].id, ("m1",))
    memory.remember("I work at Norvik")
    assert len(memory.recall("Norvik")) == len(list(memory.records(level="fact"))) == 1
