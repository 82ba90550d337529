import re

import pytest
from support.fakes import ScriptedLLM

from engrain import InvalidInput, Memory, ModelError


def test_search_gives_passages_with_their_pages(wiki):
    best = wiki.search("When do the Sun and the Moon stand in one line?")[0]
    assert (best.source, best.heading, best.page) == ("notes/tides.md", "Tides > Spring tides", "summaries/Tides")
    assert wiki.search("Port Halden")[0].page == "entities/Port Halden"
    assert {hit.page for hit in wiki.search("tide", page_types=["concept"])} == {"concepts/Tides"}
    assert {hit.record.level for hit in wiki.search("tide", page_types="passage")} == {"passage"}
    assert len(wiki.search("tide", limit=2)) == 2
    assert wiki.search("") == wiki.search("tide", page_types=[]) == []


@pytest.mark.parametrize("options", [{"page_types": ["x"]}, {"rerank": "x"}, {"rerank": "llm"}, {"limit": -1}])
def test_bad_options_are_refused(wiki, options):
    with pytest.raises(InvalidInput):
        wiki.search("tide", **options)


def test_reranking_changes_the_order(notes):
    def by_pilots(query, texts):
        return [30.0 * ("pilots" in text) for text in texts]

    def choosing(call):
        return {"lines": [99, int(re.search(r"\[(\d+)\].*pilots", call.prompt)[1])]}

    with Memory(":memory:", embedder="none", reranker=by_pilots, llm=ScriptedLLM(default="no")) as memory:
        memory.wiki.ingest(notes)

        def best(**options):
            return memory.wiki.search("spring tides", page_types=["passage"], **options)[0]

        assert best().source == "notes/tides.md"
        assert best(rerank=True).source == "notes/harbours.md"
        assert best(rerank=True).why["reranker"] > 0
        with pytest.raises(ModelError):
            best(rerank="llm")
    with Memory(
        ":memory:",
        embedder="none",
        llm=ScriptedLLM(default=lambda call: choosing(call) if "Query" in call.prompt else "no"),
    ) as memory:
        memory.wiki.ingest(notes)
        assert best(rerank="llm").source == "notes/harbours.md"


def test_ask_answers_with_sources_or_declines(real_memory, notes):
    real_memory.wiki.ingest(notes)
    answer = real_memory.wiki.ask("Why does sourdough rise slowly?")
    assert answer.known
    assert "wild yeast" in answer.text
    assert (answer.sources[0].source, answer.sources[0].page) == ("notes/deep/bread.txt", "summaries/bread")
    real_memory.wiki.add("Alien.md", "---\nkind: film\nyear: 1979\nrating: 9\ndirector: Ridley Scott\n---\n")
    assert "Ridley Scott" in real_memory.wiki.ask("Who directed Alien?").text
    unknown = real_memory.wiki.ask("How do I renew my passport?")
    assert (unknown.known, unknown.sources, unknown.text) == (False, (), "The wiki does not cover that.")


def test_a_model_answers_from_passages(wiki, location):
    llm = ScriptedLLM(["A zorblatt lantern. [1]"])
    with Memory(location, embedder="none", llm=llm) as memory:
        answer = memory.wiki.ask("What lantern do pilots carry?")
    assert "zorblatt" in llm.calls[0].prompt
    assert (answer.text, answer.sources[0].page) == ("A zorblatt lantern. [1]", "summaries/Harbours")


def test_context_takes_the_wiki_for_questions(memory, wiki):
    assert "zorblatt" in memory.context("Which pilots carry a lantern?").text
    assert not memory.context("Which pilots carry a lantern?", wiki="never")
    assert not memory.context("Which pilots carry a lantern?", kinds=["preference"])
    assert not memory.context("pilots carry a lantern, however")
    assert "zorblatt" in memory.context("pilots carry a lantern", wiki="always").text
    assert not memory.context("thanks!", wiki="always")
    with pytest.raises(InvalidInput):
        memory.context("Why?", wiki="sometimes")


@pytest.mark.parametrize("message_days", [0, 30])
def test_context_shares_its_budget(message_days):
    settings = {"wiki_tokens": 400, "wiki_triggers": "beacon, lighthouse", "message_days": message_days}
    with Memory(":memory:", embedder="none", settings=settings) as memory:
        sections = (f"## Part {n}\n\nThe lighthouse lamp number {n} burns {n} litres of oil." for n in range(40))
        memory.wiki.add("lamps.md", "\n\n".join(sections))
        assert 300 < memory.context("the lighthouse lamp", max_tokens=5000).tokens <= 400
        memory.retain([{"role": "user", "content": f"I polished lighthouse lamp {n}."} for n in range(40)])
        for budget in (0, 30, 90, 200, 600):
            assert memory.context("the lighthouse lamp", max_tokens=budget).tokens <= budget
        both = memory.context("the lighthouse lamp", max_tokens=300)
        assert "passage" in {hit.record.level for hit in both.hits}
        assert "I polished" in both.text
        assert "litres" not in memory.context("Which lamp burns oil?").text
