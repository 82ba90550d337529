"""`related` and `deep`."""

import logging

import pytest
from support.fakes import HashEmbedder

from engrain import InvalidInput, Memory
from engrain.text.names import proper_names

QUESTION = "Which instrument does the founder of Tessel Labs play?"
ARTICLES = {
    "start": "Tessel Labs is a maker of kites. Its founder is Oriel Vance.",
    "second": "Oriel Vance was raised in Port Marlow and took up the cello there.",
    "third": "The school of Port Marlow lends each pupil an instrument.",
    "apart": "Vance Street has an oriel window.",
    **{f"noise {number}": f"Children play one instrument or another, says survey {number}." for number in range(60)},
}


@pytest.fixture
def memory(location, clock):
    """By words alone, so that no likeness finds what a hop should."""
    with Memory(location, embedder="none", clock=clock) as opened:
        yield opened


def store(memory, articles):
    memory.retain(
        {"role": "user", "content": text, "id": id, "session": id, "at": "2025-01-01", "metadata": {"id": id}}
        for id, text in articles.items()
    )


def refs(hits):
    return [hit.refs[0] for hit in hits]


def texts(hits):
    return [hit.record.text for hit in hits]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("She joined the Bank of England in 1999.", ["Bank of England"]),
        ("Average rainfall is low. The Hague is wetter than Gate 14.", ["Hague", "Gate 14"]),
        ("Zarvex hired him, and I met Åsa Öberg's team.", ["Zarvex", "Åsa Öberg"]),
        ("Ask Priya about it", ["Ask Priya", "Priya"]),
        ("下周讨论预算方案", []),
    ],
)
def test_names_are_told_by_their_capitals(text, names):
    assert proper_names(text) == names


def test_deep_follows_names_for_two_more_hops(memory):
    store(memory, ARTICLES)
    assert "second" not in refs(memory.recall(QUESTION))
    hits = memory.recall(QUESTION, deep=True, limit=100)
    why = dict(zip(refs(hits), (hit.why for hit in hits), strict=True))
    assert refs(hits)[:2] == ["start", "second"]
    assert why["second"]["via: Oriel Vance"] > 0.5
    assert "via: Oriel Vance > Port Marlow" in why["third"]
    assert not any(reason.startswith("via") for reason in why.get("apart", ()))
    assert len(memory.recall(QUESTION, deep=True, limit=3)) == 3
    assert all(0 <= hit.score <= 1 and sum(hit.why.values()) == pytest.approx(1, abs=0.02) for hit in hits)
    assert "cello" in memory.context(QUESTION, deep=True, max_tokens=200).text


def test_deep_keeps_to_the_filters_and_to_what_is_remembered(memory):
    store(memory, ARTICLES)
    assert refs(memory.recall(QUESTION, deep=True, where={"id": "start"})) == ["start"]
    assert all(hit.score >= 0.2 for hit in memory.recall(QUESTION, deep=True, min_score=0.2))
    memory.forget(memory.recall(QUESTION, deep=True)[1].record.id)
    hits = memory.recall(QUESTION, deep=True, limit=100)
    assert "second" not in refs(hits)
    assert not any("Marlow" in reason for hit in hits for reason in hit.why)


def test_the_reranker_adds_its_verdict_only_under_deep():
    asked = []

    def reranker(query, texts):
        asked.append(len(texts))
        return [9.0 * (text == last.record.text) for text in texts]

    with Memory(":memory:", embedder=HashEmbedder(), reranker=reranker) as memory:
        store(memory, ARTICLES)
        last = memory.recall("children survey", limit=40)[-1]
        best = memory.recall("children survey", deep=True)[0]
    assert (best.refs, asked) == (last.refs, [40])
    assert best.why["reranker"] > 0


def test_failing_models_leave_a_warning_and_the_hits(caplog):
    def broken(first, second):
        raise RuntimeError("out of order")

    with Memory(":memory:", embedder="none", reranker=broken, llm=broken) as memory:
        store(memory, dict(list(ARTICLES.items())[:6]))
        with caplog.at_level(logging.WARNING, "engrain"):
            assert refs(memory.recall(QUESTION, deep=True))[:2] == ["start", "second"]
    assert "without reranking" in caplog.text
    assert "without a hypothetical answer" in caplog.text


def test_a_hypothetical_answer_finds_other_wording(tmp_path):
    with Memory(tmp_path / "m.db", embedder="none") as memory:
        store(memory, {"pet": "The beagle chewed a slipper.", "other": "Rain is due."})
    with Memory(tmp_path / "m.db", embedder="none", llm=lambda system, prompt: "Our beagle is lively.") as memory:
        assert memory.recall("zzz?") == []
        (hit,) = memory.recall("zzz?", deep=True)
    assert (hit.refs, hit.why) == (("pet",), {"hypothesis": 1.0})


@pytest.mark.parametrize("further", [{"deep": True}, {"related": 2}])
def test_what_is_outdated_stays_below_what_holds(location, further):
    def fond_of_the_past(query, texts):
        return [20.0 * ("Berlin" in text) for text in texts]

    with Memory(location, embedder=HashEmbedder(), reranker=fond_of_the_past) as memory:
        memory.retain([{"role": "user", "content": "I live in Berlin.", "at": "2025-01-10"}], session="a")
        memory.retain([{"role": "user", "content": "I moved to Lisbon.", "at": "2025-06-10"}], session="b")
        assert [hit.outdated for hit in memory.recall("Do I live in Berlin?", **further)] == [False, True]
        assert texts(memory.recall("Where do I live?", as_of="2025-03-01", **further)) == ["I live in Berlin."]


@pytest.fixture
def linked(memory):
    memory.graph.link("Ana", "works_at", "Halden", at="2025-01-01")
    memory.graph.link("Halden", "uses", "Kestrel", at="2025-02-01")
    memory.graph.link("Kestrel", "depends_on", "Zookeeper", at="2025-03-01")
    return memory


def test_related_goes_as_many_steps_as_asked(linked):
    assert [len(linked.recall("Ana", related=depth)) for depth in range(4)] == [1, 2, 3, 3]
    hits = linked.recall("Ana", related=2)
    assert texts(hits) == ["Ana works at Halden", "Halden uses Kestrel", "Kestrel depends on Zookeeper"]
    assert [hit.why for hit in hits[1:]] == [{"via: Halden": 1.0}, {"via: Halden > Kestrel": 1.0}]
    assert linked.recall("Ana", related=2, limit=2) == hits[:2]
    assert len(linked.recall("Ana", related=2, until="2025-02-15")) == 2
    linked.forget(hits[1].record.id)
    assert len(linked.recall("Ana", related=2)) == 1


def test_related_knows_an_alias_in_the_query(linked):
    linked.graph.alias("Ana", "The Captain")
    assert linked.recall("the captain's?") == []
    (hit,) = linked.recall("the captain's?", related=1)
    assert (hit.record.text, hit.why) == ("Ana works at Halden", {"via: Ana": 1.0})
    assert "Halden" in linked.context("the captain's?", related=1).text


def test_related_follows_links_and_gives_messages_for_their_facts(linked):
    store(linked, {"said": "I work at Halden.", "outage": "The backup stopped.", "cause": "A disk filled up."})
    assert "I work at Halden." in texts(linked.recall("Ana", related=1))
    assert "I work at Halden." not in texts(linked.recall("Ana"))
    outage, cause = linked.recall("backup")[0].record, linked.recall("disk")[0].record
    linked.graph.link(outage, "caused_by", cause)
    hits = linked.recall("backup", related=1)
    assert refs(hits) == ["outage", "cause"]
    assert "via: caused_by" in hits[1].why


@pytest.mark.parametrize("options", [{"deep": "yes"}, {"related": True}, {"related": -1}, {"related": 11}])
def test_bad_options_are_refused(options):
    with Memory(":memory:", embedder="none") as memory, pytest.raises(InvalidInput, match=next(iter(options))):
        memory.recall("anything", **options)
