"""`context` and `ask` in a conversation: follow-ups, and what the model already has."""

import pytest

from engrain import InvalidInput, Memory
from engrain.api.memory import scope_of
from engrain.read.context.conversation import Turn
from engrain.read.context.follow_up import standalone

NOTES = [
    "My sister Lea works at Halden Shipyard.",
    "My friend Tomas works at a bakery in Brno.",
    "I work at the city library.",
    "Sourdough takes about eighteen hours in my cold kitchen.",
    "The commute takes forty minutes.",
    "The kayak is kept in the shed.",
]


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


@pytest.fixture(scope="module")
def notes(default_embedder):
    with Memory(":memory:", embedder=default_embedder) as memory:
        for number, note in enumerate(NOTES):
            memory.retain([user(note)], session=str(number))
        yield memory


@pytest.mark.parametrize(
    ("said", "prompt", "searched"),
    [
        (["My sister Lea is in Porto.", "Porto is lovely!"], "where does she work?", "where does My sister Lea work?"),
        (["I saw my brother Emil and my aunt."], "what is her job?", "what is my aunt's job?"),
        (["I saw my son Emil and my aunt."], "what is the name of his dog?", "what is the name of my son Emil's dog?"),
        (["I had lunch with Priya in Leeds."], "where does she live?", "where does Priya live?"),
        (["I met Priya.", "Nice.", "Then I rang Odile."], "is she vegan?", "is Odile vegan?"),
        (["Who is coming tonight?", "You invited Odile."], "is she vegan?", "is Odile vegan?"),
        (["I am baking sourdough."], "how long does it take?", "how long does it take? (Sourdough)"),
        (["When does the pool open?"], "what about Sunday?", "what about Sunday? (Pool open)"),
    ],
)  # fmt: skip
def test_a_follow_up_gets_what_it_points_at(notes, said, prompt, searched):
    turns = [Turn(("user", "assistant")[number % 2], text) for number, text in enumerate(said)]
    assert standalone(scope_of(notes), prompt, turns) == searched


@pytest.mark.parametrize(
    "prompt",
    ["Where is the kayak?", "thanks, that's great", "yes do it", "Does my aunt like her job?", "Is Tomas well, is he?"],
)
def test_any_other_prompt_is_left_alone(notes, prompt):
    assert standalone(scope_of(notes), prompt, [Turn("user", "My sister Lea has moved to Porto.")]) == prompt


def test_no_piece_of_a_secret_joins_the_query(notes):
    turns = [Turn("user", "I set DB_PASSWORD=Zebra-Quokka99x for Postgres")]
    assert "okka" not in standalone(scope_of(notes), "why does it fail?", turns)


@pytest.mark.parametrize(("said", "place"), [("Lea called me today.", "Halden"), ("I ran into Tomas.", "Brno")])
def test_a_pronoun_finds_the_person_just_discussed(notes, said, place):
    recent = [user(said), reply("How nice! What was the news?")]
    assert place in notes.context("where do they work?", recent=recent).hits[0].record.text
    assert place in notes.ask("where do they work?", recent=recent).sources[0].record.text


def test_what_the_model_has_is_not_given_again(notes):
    prompt = "Where is the kayak kept?"
    first = notes.context(prompt, recent=[])
    assert "shed" in first.text
    assert not notes.context(prompt, given=[hit.record.id for hit in first.hits])
    assert "shed" not in notes.context(prompt, recent=[user(NOTES[-1])]).text
    assert not notes.context(prompt, recent=[user("Hello.  the kayak is kept\nin the shed. Bye.")])
    assert not notes.context(prompt, recent=[{"role": "system", "content": first.text}])


def test_a_stored_conversation_does_not_hide_what_is_older(memory):
    memory.retain([user("My kayak is red.")], session="old")
    recent = [user(f"Is my kayak red, or is my kayak number {number} red?") for number in range(45)]
    memory.retain(recent, session="new")
    assert [hit.record.text for hit in memory.context("Is my kayak red?", recent=recent).hits] == ["My kayak is red."]


def test_tool_calls_and_huge_messages_are_taken(notes):
    recent = [user("x " * 600_000), {"role": "assistant", "content": None, "tool_calls": [{}]}, "Hello"]
    assert "shed" in notes.context("Where is the kayak kept?", recent=recent).text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recent": 3}, "recent must be a list"),
        ({"recent": ["Hi", 3]}, "Message 2 of recent"),
        ({"given": [3]}, "given"),
    ],
)
def test_bad_arguments_are_named(notes, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        notes.context("Where is the kayak?", **options)
