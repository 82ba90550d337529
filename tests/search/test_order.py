"""The rules that follow the ranker: answers, newer versions, standing instructions and even draws."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.indexing import index_of, matches, micros, row, seqs

from engrain import Memory
from engrain.search import order
from engrain.search.ranker import falling
from engrain.text.overviews import subject_of

EXCHANGES = [
    ("Draw a map of Peru and mark Cusco.", "Here is the map, with Cusco marked."),
    ("Draw a map of Peru and colour the coast.", "Here is the map, with the coast in blue."),
    ("How long do lentils take?", "Red ones take a quarter of an hour, green ones twice that."),
    (
        "What packages are there for dates in Node?",
        "Luxon has time zones and durations. Day.js is tiny. For recurring calendar events there is rrule.",
    ),
    ("My laptop fan is loud.", "Dust is the usual cause, so blow out the vents."),
]


def chat(exchanges, embedder):
    turns = [turn for exchange in exchanges for turn in zip(("user", "assistant"), exchange, strict=True)]
    return [row(seq, text, embedder, role=role, session=1) for seq, (role, text) in enumerate(turns, 1)]


@pytest.fixture(params=["vectors", "words"])
def embedder(request, default_embedder):
    return default_embedder if request.param == "vectors" else None


def test_what_only_the_assistant_said_comes_first(embedder):
    index = index_of(chat(EXCHANGES, embedder))
    assert seqs(index, "which library can I use for recurring calendar events?", embedder)[0] == 8


def test_a_matching_question_brings_an_answer_that_shares_no_word(embedder):
    assert set(seqs(index_of(chat(EXCHANGES, embedder)), "how long for lentils", embedder)[:2]) == {5, 6}


def test_the_answer_is_found_past_what_a_tool_said(embedder):
    turns = [("user", "Is the bakery open on Sunday?"), ("tool", '{"hours": null}'), ("assistant", "Until noon.")]
    said = [row(seq, text, embedder, role=role, session=2) for seq, (role, text) in enumerate(turns, 50)]
    found = matches(index_of(chat(EXCHANGES, embedder) + said), "bakery open Sunday", embedder)
    assert [(match.seq, match.cover > 0.9) for match in found[:2]] == [(50, True), (52, True)]
    assert "reply" in found[1].why


def test_the_assistants_echo_does_not_come_before_what_one_said_oneself(default_embedder):
    exchanges = [
        ("My rowing club meets at the old mill.", "The old mill is a fine place for a rowing club to meet."),
        ("In winter my rowing club meets in the school gym.", "That will keep you warm."),
    ]
    found = seqs(index_of(chat(EXCHANGES + exchanges, default_embedder)), "Where does my club meet?", default_embedder)
    assert set(found[:2]) == {11, 13}


def test_a_later_remark_does_not_stand_between_a_value_and_its_change(default_embedder):
    said = [
        ("My budget for the garden is 800 euros.", "2025-01-01"),
        ("I raised my budget for the garden to 1,100 euros.", "2025-02-01"),
        ("The garden looks bare, and the neighbours have planted a hedge.", "2025-03-01"),
    ]
    rows = [row(seq, text, default_embedder, at=micros(day)) for seq, (text, day) in enumerate(said, 50)]
    index = index_of(chat(EXCHANGES, default_embedder) + rows)
    assert seqs(index, "What is my budget for the garden?", default_embedder)[:2] == [51, 50]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        (
            "The test suite takes 40 minutes.",
            "After caching, the suite takes 12 minutes.",
            "How long does the suite take?",
        ),
        ("I have read 5 novels this year.", "That makes 9 novels read this year.", "How many novels have I read?"),
    ],
)
def test_the_newer_value_comes_first_though_the_older_matches_better(default_embedder, old, new, query):
    said = [row(50, old, default_embedder), row(51, new, default_embedder, at=micros("2025-06-01"))]
    assert seqs(index_of(chat(EXCHANGES, default_embedder) + said), query, default_embedder)[:2] == [51, 50]


@pytest.mark.parametrize("query", ["Have I ever read 5 novels?", "How many days lay between my first 5 novels?"])
def test_a_question_about_any_time_takes_nothing_for_a_newer_version(default_embedder, monkeypatch, query):
    monkeypatch.setattr(order, "version_features", lambda *_: pytest.fail("Versions were judged."))
    said = [("I have read 5 novels this year.", "2025-03-05"), ("That makes 9 novels read this year.", "2025-06-01")]
    index = index_of([row(seq, text, default_embedder, at=micros(day)) for seq, (text, day) in enumerate(said, 1)])
    assert set(seqs(index, query, default_embedder)) == {1, 2}


def test_a_query_that_names_a_time_gets_the_value_of_then(default_embedder):
    said = [("The rent is 900 euros.", "2024-03-05"), ("The rent is 950 euros.", "2025-06-01")]
    index = index_of([row(seq, text, default_embedder, at=micros(day)) for seq, (text, day) in enumerate(said, 1)])
    assert seqs(index, "What was the rent in March 2024?", default_embedder) == [1, 2]


@pytest.mark.parametrize(
    "rule",
    [
        "Never suggest wines that cost over 15 euros.",
        "Keep wine tips under 15 euros.",
        "Whenever I ask about wine, name the grape.",
        "I prefer light red wines with dinner.",
    ],
)
def test_a_standing_instruction_is_found_among_many_closer_matches(default_embedder, rule):
    dishes = ("lamb", "salmon", "risotto", "curry", "duck", "paella", "steak", "mussels", "goulash", "tacos", "ramen")
    exchanges = [(f"Which bottle should I serve with {dish}?", f"Serve a dry bottle with {dish}.") for dish in dishes]
    index = index_of([*chat(exchanges, default_embedder), row(90, rule, default_embedder)])
    if rule.startswith("Keep"):
        index.instructions = index.locate([90])
    found = matches(index, "Which bottle should I serve with venison?", default_embedder, limit=5)
    assert [match.seq for match in found if "instruction" in match.why] == [90]
    assert found[0].seq != 90
    assert not any("instruction" in match.why for match in matches(index, "Fix my bicycle chain", default_embedder))


@pytest.mark.parametrize(
    "query", ["Summarise the kitchen renovation.", "In what order did I mention things about the kitchen renovation?"]
)
def test_an_overview_draws_from_the_whole_history(embedder, query):
    early = [f"The kitchen renovation: a kitchen quote, number {number}." for number in range(14)]
    later = [f"Work on the kitchen renovation went on with the {part}, which took days." for part in ("tiles", "sink")]
    texts = [*early, *later * 3]
    rows = [
        row(seq, text, embedder, at=micros("2025-01-01") + seq * 86_400_000_000) for seq, text in enumerate(texts, 1)
    ]
    found = seqs(index_of(rows), query, embedder)
    assert {(seq - 1) // 5 for seq in found} == {0, 1, 2, 3}


def test_a_summary_spends_one_place_on_each_exchange(embedder):
    parts = ("tiles", "sink", "hob", "oven", "lamp", "floor")
    exchanges = [
        (f"The kitchen renovation needs a new {part}.", f"For the kitchen renovation, order the {part} early.")
        for part in parts
    ]
    exchanges.append(("The kitchen renovation is finished.", "Congratulations!"))
    found = seqs(index_of(chat(exchanges, embedder)), "Summarise the kitchen renovation.", embedder, limit=7)
    assert sorted((seq + 1) // 2 for seq in found) == [1, 2, 3, 4, 5, 6, 7]
    assert 13 in found


@pytest.mark.parametrize(
    ("asked", "subject"),
    [
        ("Summarise how my thesis has developed over time, based on our chats.", "my thesis"),
        ("Recap what I learned in my pottery sessions", "I learned in my pottery sessions"),
        ("List all the birds I saw across our conversations", "the birds I saw"),
        ("I keep bees. How many hives have I had so far?", "I keep bees. How many hives have I had?"),
        ("Please give me a recap of the move to Ghent from our chats. Keep it short.", "the move to Ghent"),
        ("In which order did we discuss the three bugs?", "the three bugs"),
        ("Summarise this article on bees", None),
        ("Give me a summary", None),
        ("I ran in order to catch the bus", None),
    ],
)
def test_the_subject_of_an_overview(asked, subject):
    assert subject_of(asked) == (subject or asked)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.floats(0, 1), max_size=12))
def test_falling_chances_keep_their_sum_and_those_in_order_stay(chances):
    fallen = falling(chances)
    assert fallen == sorted(fallen, reverse=True)
    assert sum(fallen) == pytest.approx(sum(chances))
    assert falling(fallen) == fallen


def test_the_newer_statement_comes_first_in_another_language():
    with Memory(":memory:", embedder="multilingual") as memory:
        for text in ("Ich wohne in Köln.", "Der Drucker ist kaputt.", "Ich bin letzte Woche nach Hamburg gezogen."):
            memory.retain([{"role": "user", "content": text}])
        assert "Hamburg" in memory.recall("Wo wohne ich?")[0].record.text
        assert "Hamburg" in memory.context("Wo wohne ich?").text
