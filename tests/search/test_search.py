from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import HashEmbedder
from support.indexing import index_of, matches, micros, row, seqs

from engrain.records import Kind, Level
from engrain.search.intent import wording_to_embed
from engrain.search.search import anything_relevant

COOKING = ["I rest my pizza dough overnight.", "Risotto needs warm stock.", "Use a cast iron pan for steak."]
CHATTER = [
    "The train was late again this morning.",
    "I finally repotted the ferns.",
    "Our printer keeps jamming.",
    "That documentary about glaciers was long.",
    "My brother is learning the cello.",
    "The library closes early on Sundays.",
]


@pytest.fixture(params=["vectors", "words"])
def embedder(request, default_embedder):
    return default_embedder if request.param == "vectors" else None


def notes(texts, embedder, **fields):
    return index_of([row(seq, text, embedder, **fields) for seq, text in enumerate(texts, 1)])


def test_related_words_match(embedder):
    assert seqs(notes([*CHATTER, "We adopted a puppy."], embedder), "dog", embedder)[0] == 7


def test_without_vectors_what_matches_in_no_way_is_no_hit():
    index = notes(CHATTER, None, session=1)
    assert seqs(index, "printer") == [3]
    assert seqs(index, "zxqv") == seqs(index, "the of?!") == []


def test_an_answer_is_found_by_its_question(embedder):
    index = notes([*CHATTER, "What is your locker code?", "It's 4417.", *CHATTER[:3]], embedder, session=1)
    assert 8 in seqs(index, "What is the locker code?", embedder)[:2]


def test_a_named_speaker_is_a_boost_and_no_filter(embedder):
    said = [("Ana", "I play tennis on Fridays."), ("Ben", "I play tennis on Mondays.")]
    index = index_of([row(seq, text, embedder, name=name) for seq, (name, text) in enumerate(said, 1)])
    assert seqs(index, "When does Ana play tennis?", embedder) == [1, 2]
    assert wording_to_embed("Is Ana's racket with Carla?", index.speakers) == "Is racket with Carla?"
    assert wording_to_embed("Who is Ana?", index.speakers) == "Who is Ana?"


def test_the_users_turns_come_first_unless_the_assistants_are_asked_for(embedder):
    turns = [("user", "I need a novel for my trip."), ("assistant", "For your trip, try the novel Piranesi.")]
    index = index_of([row(seq, text, embedder, role=role, session=1) for seq, (role, text) in enumerate(turns, 1)])
    assert seqs(index, "What did I need for my trip?", embedder)[0] == 1
    assert seqs(index, "Which novel did you recommend for my trip?", embedder)[0] == 2


def test_facts_and_messages_compete_on_what_they_say(embedder):
    rows = [
        row(seq, text, embedder, session=1)
        for seq, text in enumerate([*CHATTER, "I left the spare key with Marta."], 1)
    ]
    index = index_of([*rows, row(8, "The spare tyre is under the boot floor", embedder, level="fact", role=None)])
    assert seqs(index, "Who has my spare key?", embedder)[0] == 7
    assert seqs(index, "Where is the spare tyre?", embedder)[0] == 8


@pytest.mark.parametrize("filler", [0, 20])
@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("The wifi password is on the fridge.", "The wifi password is on the fridge.", "wifi password"),
        ("My favourite colour is blue.", "My favourite colour is green.", "What is my favourite colour?"),
        ("I work at Norvik.", "I now work at Halden.", "Where do I work?"),
        ("The standup is at 9.", "The standup is at 10.", "When is the standup?"),
    ],
)
def test_of_two_close_matches_the_newer_wins_in_whatever_order_they_came(embedder, old, new, query, filler):
    rows = [row(seq, text, embedder, session=1) for seq, text in enumerate(CHATTER * filler, 1)]
    for order in (1, -1):
        said = [(old, "2024-01-01"), (new, "2025-04-01")][::order]
        pair = [row(seq, text, embedder, at=micros(day)) for seq, (text, day) in enumerate(said, 500)]
        assert seqs(index_of(rows + pair), query, embedder)[:2] == [501, 500][::order]


def test_a_better_old_match_beats_a_newer_one(embedder):
    index = notes(["The boiler's serial number is KX-2291.", "The boiler is noisy."], embedder)
    assert seqs(index, "boiler serial number", embedder) == [1, 2]


def test_a_long_message_is_searched_to_its_end_and_crowds_nothing_out(embedder):
    long = "The kayak drifted past reeds and herons. " * 60 + "The vault code is 7731."
    index = notes([long, "I sold my kayak.", *CHATTER], embedder)
    best = matches(index, "vault code", embedder)[0]
    assert (best.seq, best.passages[0]) == (1, index.records.parts[1] - 1)
    assert set(seqs(index, "kayak", embedder)[:2]) == {1, 2}


def test_every_record_can_be_returned_however_many_passages_others_have():
    index = notes(["kayak " * 40_000, *(f"A kayak among many other things, number {n}" for n in range(300))], None)
    assert sorted(seqs(index, "kayak", limit=500)) == list(range(1, 302))


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("预算", 1),
        ("预算方案什么时候讨论？", 1),
        ("猫", 2),
        ("iPhone手机", 3),
        ("ข้าวผัด", 4),
        ("हिन्दी", 5),
        ("Москва", 6),
        ("C#", 8),
        ("ERR_4012", 9),
    ],
)
def test_exact_matches_win_in_every_script(embedder, query, wanted):
    texts = [
        "下周讨论预算方案",
        "我的猫很可爱",
        "我买了iPhone手机",
        "ฉันชอบกินข้าวผัด",
        "मुझे हिन्दी पसंद है",
        "Москва далеко",
        "I write C++",
        "I write C#",
        "It fails with ERR_4012",
        "It fails with ERR_4013",
    ]
    found = matches(notes(texts, embedder), query, embedder)
    assert found[0].seq == wanted
    assert anything_relevant(found)


def test_a_query_that_is_only_a_time_finds_what_was_said_or_happened_then(embedder):
    yesterday = date(2025, 8, 31).toordinal()
    index = index_of(
        [
            row(1, "What happened to the ferns?", embedder, at=micros("2023-05-10")),
            row(2, "Fixed the gate.", embedder, at=micros("2025-08-30T23:00"), at_offset=7200),
            row(3, "We saw whales.", embedder, at=micros("2025-09-01"), occurred_from=yesterday, occurred_to=yesterday),
            row(4, "Bought stamps.", embedder, at=micros("2025-09-01")),
        ]
    )
    found = matches(index, "what happened yesterday", embedder)
    assert {match.seq for match in found} == {2, 3}
    assert anything_relevant(found)
    assert anything_relevant(matches(index, "What did we accomplish yesterday?", embedder))
    assert seqs(index, "in May 2023", embedder) == [1]
    assert not anything_relevant(matches(index, "what happened in 2019", embedder))
    assert not anything_relevant(matches(index, "Hi, how are you today?", embedder))


@pytest.mark.parametrize(
    "prompt",
    [
        "hi",
        "thanks!",
        "?!",
        "What tyre pressure should I use?",
        "Which tyres are best for snow?",
        "How do I change my car's tyres?",
        "下周天气怎么样",
    ],
)
def test_the_gate_is_shut_when_nothing_is_relevant(embedder, prompt):
    assert not anything_relevant(matches(notes(COOKING, embedder), prompt, embedder))


@pytest.mark.parametrize("prompt", ["Which cafes are near my home?", "Where do I live?"])
def test_the_gate_opens_for_what_bears_on_the_prompt(default_embedder, prompt):
    index = notes(["I live in Berlin.", "We moved to Lisbon last week!"], default_embedder)
    found = matches(index, prompt, default_embedder)
    assert anything_relevant(found)
    assert len(found) == 2
    assert min(match.score for match in found) > 0.02 * max(match.score for match in found)


def test_scores_compare_between_queries(embedder):
    index = notes(COOKING + CHATTER, embedder)
    exact, loose = (
        matches(index, query, embedder)[0] for query in ("pizza dough", "history of pizza in medieval trading law")
    )
    assert exact.score > 0.5
    assert exact.score > loose.score + 0.15
    assert sum(exact.why.values()) == pytest.approx(1)
    assert "context" not in exact.why


def test_a_message_without_a_vector_yet_competes(default_embedder):
    rows = [row(seq, text, default_embedder) for seq, text in enumerate([*CHATTER, "I like boats."], 1)]
    index = index_of([*rows, row(8, "The kayak is in the shed."), row(9, "Stamps are dear.")])
    found = seqs(index, "Where is the kayak?", default_embedder)
    assert found[0] == 8
    assert 9 not in found


def test_an_embedder_whose_cosines_are_all_high_ranks_alike(default_embedder):
    class Narrow:
        def embed(self, texts):
            return np.hstack([default_embedder.embed(texts), np.full((len(texts), 100), 0.2)])

    assert seqs(notes([*CHATTER, *COOKING], Narrow()), "Which instrument does my sibling play?", Narrow())[0] == 5


@pytest.mark.parametrize("status", ["archived", "quarantined"])
def test_hidden_records_lend_nothing_to_their_neighbours(status):
    embedder = HashEmbedder()

    def scores(hidden):
        texts = [hidden, "The code is 4417.", *CHATTER]
        rows = [row(seq, text, embedder, session=1) for seq, text in enumerate(texts, 1)]
        found = matches(index_of([rows[0]._replace(status=status), *rows[1:]]), "locker code", embedder)
        return {match.seq: match.score for match in found}

    assert 1 not in scores("Which locker?")
    assert scores("Which locker?") == pytest.approx(scores("Plain zxqv."))


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({}, {1, 2, 7}),
        ({"levels": frozenset({Level.PAGE})}, {6}),
        ({"kinds": frozenset({Kind.GOAL})}, {2}),
        ({"min_importance": 0.9}, {2}),
        ({"seqs": [1, 4, 99]}, {1}),
        ({"seqs": []}, set()),
        ({"since": datetime(2025, 3, 1, tzinfo=UTC), "until": datetime(2025, 3, 1, tzinfo=UTC)}, {7}),
        ({"as_of": datetime(2025, 2, 1, tzinfo=UTC)}, {1, 2, 3, 5}),
        ({"as_of": datetime(2025, 3, 1, tzinfo=UTC)}, {1, 2, 7}),
    ],
)
def test_filters(filters, wanted):
    march = micros("2025-03-01")
    fields = [
        {},
        {"status": "disputed", "kind": "goal", "importance": 0.9},
        {"status": "superseded", "valid_to": march},
        {"status": "archived"},
        {"expires": march},
        {"level": "page"},
        {"at": march},
    ]
    index = index_of([row(seq, "kayak", session=1, **own) for seq, own in enumerate(fields, 1)])
    assert set(seqs(index, "kayak", **filters)) == wanted


def test_a_needle_is_found_among_thousands_even_by_a_long_prompt():
    embedder = HashEmbedder()
    texts = [f"{CHATTER[number % 6]} Entry {number}." for number in range(4000)]
    texts[1234] = "The vault opens with zxqv."
    index = notes(texts, embedder, session=1)
    assert seqs(index, "What opens the vault?", embedder)[0] == 1235
    assert seqs(index, " ".join(f"word{'x' * n}" for n in range(60)) + " zxqv vault")[0] == 1235


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text(min_size=1, max_size=20), max_size=5), st.text(max_size=30), st.booleans())
def test_any_query_over_any_texts_gives_sound_matches(texts, query, embedded):
    embedder = HashEmbedder() if embedded else None
    found = matches(notes(texts, embedder, session=1), query, embedder, limit=3)
    assert len({match.seq for match in found}) == len(found) <= 3
    assert all(0 <= match.score <= 1 for match in found)
