import asyncio

import pytest
from support.fakes import HashEmbedder
from support.hobbies import TOPICS, live, messages_under, organised, talk

from engrain import AsyncMemory, InvalidInput, Memory, Profile, Reflection
from engrain.api.memory import scope_of
from engrain.text.token_count import estimate_tokens

BROAD = [
    "what have I been working on?",
    "What do you know about me?",
    "Give me an overview of my projects",
    "who am I?",
    "Summarise our conversations so far",
    "catch me up",
    "What matters to me?",
]


def levels(hits):
    return {hit.record.level for hit in hits}


def test_a_broad_prompt_gets_every_theme_within_the_budget(memory):
    live(memory)
    organised(memory)
    for prompt in BROAD:
        context = memory.context(prompt)
        themes = " ".join(hit.record.text for hit in context.hits if hit.record.level == "theme")
        assert all(topic in themes for topic in TOPICS), prompt
        assert 0 < context.density <= 1
    for budget in (0, 40, 120, 300):
        context = memory.context(BROAD[0], max_tokens=budget)
        assert context.tokens == estimate_tokens(context.text) <= budget


def test_it_is_opened_only_while_that_adds_something(memory):
    live(memory, days=6)
    organised(memory)
    context = memory.context(BROAD[0], max_tokens=20_000)
    assert context.tokens < 1500
    assert sum(hit.record.level == "message" for hit in context.hits) < 10


def test_other_prompts_are_not_taken_for_broad(memory):
    live(memory)
    organised(memory)
    for prompt in (
        "thanks!",
        "I like it",
        "what is love",
        "Tell me about quantum chromodynamics",
        "Summarise this",
        "who is Euler?",
    ):
        assert not levels(memory.context(prompt).hits) & {"theme", "episode"}, prompt
    assert levels(memory.recall("Which suite did I practise on the cello?")) == {"message"}


def test_broad_recall_has_summaries_among_its_hits(memory):
    live(memory)
    organised(memory)
    assert "theme" in levels(memory.recall(BROAD[0]))
    about = [hit.record for hit in memory.recall("Tell me about the cello") if hit.record.level != "message"]
    assert about
    assert all("cello" in record.text.lower() for record in about)
    assert levels(memory.recall("cello", levels=["message", "episode"], limit=50)) == {"message", "episode"}


def test_facts_come_before_any_tending_and_by_the_kind_asked_for(memory):
    liked = memory.remember("Window seats, always", kind="preference")
    goal = memory.remember("Finish the thesis", kind="goal")
    assert {hit.record.id for hit in memory.context("What do you know about me?").hits} == {liked.id, goal.id}
    assert [hit.record.id for hit in memory.context("user preferences").hits] == [liked.id]


def test_a_prompt_about_a_speaker_gets_that_speaker(memory):
    for day in range(2):
        memory.retain(talk("cello", day=day, name="Ines") + talk("marathon", day=day, minute=6, name="Rui"))
    organised(memory)
    text = memory.context("tell me about Ines").text
    assert "cello" in text
    assert "marathon" not in text


@pytest.mark.parametrize(
    ("filters", "days"),
    [({"since": "2025-03-03"}, {3}), ({"until": "2025-03-01"}, {1}), ({"as_of": "2025-03-02"}, {1, 2})],
)
def test_no_summary_reaches_past_the_filters(memory, filters, days):
    live(memory)
    organised(memory)
    hits = memory.context(BROAD[0], **filters).hits
    assert hits
    assert {message.at.day for hit in hits for message in messages_under(memory, hit.record)} <= days


def test_a_metadata_filter_holds_for_summaries(memory):
    memory.retain(talk("cello", metadata={"app": "a"}), session="a")
    memory.retain(talk("marathon", metadata={"app": "b"}), session="b")
    organised(memory)
    text = memory.context(BROAD[0], where={"app": "a"}).text
    assert "episode: " in text or "theme: " in text
    assert "marathon" not in text


def test_how_many_themes_and_facts_are_settings(location):
    with Memory(location, embedder=HashEmbedder(), settings={"context_themes": 1, "context_facts": 0}) as memory:
        live(memory)
        organised(memory)
        assert sum(topic in memory.context(BROAD[0]).text for topic in TOPICS) == 1


def test_the_profile_has_instructions_first_and_only_what_holds(memory):
    assert memory.profile() == Profile()
    memory.remember("Lives in Berlin", topic="home", at="2025-01-01")
    memory.remember("Lives in Lisbon", topic="home", at="2025-06-01")
    rule = memory.remember("Always answer in Portuguese", kind="instruction")
    memory.forget(memory.remember("Keeps a ferret").id)
    memory.remember("Staying at the Ritz", expires="2025-08-01")
    profile = memory.profile()
    assert [record.text for record in profile.records] == [rule.text, "Lives in Lisbon"]
    assert profile.text.index("Portuguese") < profile.text.index("Lisbon")
    assert memory.retain([{"role": "user", "content": profile.text}]).added == 0


def test_the_profile_keeps_its_budget_and_its_bytes(memory, clock):
    for n in range(40):
        memory.remember(f"Owns painting number {n}", importance=(n + 1) / 50)
    profile = memory.profile(max_tokens=150)
    assert profile.tokens == estimate_tokens(profile.text) <= 150
    assert profile.records[0].text == "Owns painting number 39"
    for _ in range(6):
        assert memory.context("painting number 3")
        clock.advance(days=30)
    scope_of(memory).runtime.usage.flush()
    assert memory.profile(max_tokens=150).text == profile.text
    assert not memory.profile(max_tokens=5)
    with pytest.raises(InvalidInput):
        memory.profile(max_tokens=-1)


def test_the_profile_groups_by_person(memory):
    said = [("Rui", "I live in Porto."), ("Ines", "I live in Faro."), ("Rui", "I work at Norvik.")]
    memory.retain([{"role": "user", "name": name, "content": text} for name, text in said])
    assert [line.split()[1] for line in memory.profile().text.splitlines()[2:-1]] == ["Ines:", "Rui:", "Rui:"]


def test_reflection_counts_what_recurs_and_lists_what_is_open(memory):
    assert memory.reflect() == Reflection()
    asked = []
    for day in range(1, 5):
        said = [f"Please deploy the billing service to staging, build {day}", "thanks!", TOPICS["cello"][day]]
        messages = [{"role": "user", "content": text, "at": f"2025-08-0{day}"} for text in said[: 2 + (day < 3)]]
        asked.append(memory.retain(messages, session=str(day)).messages[0].id)
    goal = memory.remember("Finish the thesis", kind="goal")
    memory.forget(memory.remember("Paint the shed", kind="task").id)
    reflection = memory.reflect()
    (pattern,) = reflection.patterns
    assert (pattern.count, list(pattern.sources), pattern.first.day, pattern.last.day) == (4, asked, 1, 4)
    assert "billing service" in pattern.name.lower()
    assert reflection.skills == (pattern,)
    assert goal.id in [record.id for record in reflection.goals]
    assert "shed" not in str(reflection)
    memory.erase(asked[0])
    assert memory.reflect().patterns[0].count == 3


def test_reflection_lists_conflicts(memory):
    first = memory.remember("Invoices go north", at="2025-01-01", confidence=0.9)
    memory.remember("Everything is sent south", at="2025-03-01", confidence=0.6, contradicts=first.id)
    assert list(memory.reflect().conflicts) == memory.conflicts() != []


def test_both_work_under_asyncio():
    async def main():
        async with AsyncMemory(":memory:", embedder="none") as memory:
            await memory.remember("Finish the thesis", kind="goal")
            return await memory.profile(), await memory.reflect()

    profile, reflection = asyncio.run(main())
    assert [record.text for record in (*profile.records, *reflection.goals)] == ["Finish the thesis"] * 2


def test_the_profile_leaves_out_the_task_in_hand(memory):
    passing = ["remove the labels", "ok write markdown, including code, tables", "green diff is #b5bd68", "got a crash"]
    standing = ["Always answer in Portuguese.", "I live in Porto.", "I prefer dark themes."]
    memory.retain([{"role": "user", "content": text} for text in passing + standing])
    assert {record.text for record in memory.profile().records} == set(standing)


def test_the_profile_reads_further_scopes_and_says_each_thing_once(memory):
    for scope, own in ((memory, "Lives in Porto"), (memory.scoped("other"), "Keeps a ferret")):
        scope.remember(own)
        scope.remember("Always be brief", kind="instruction")
    texts = sorted(record.text for record in memory.profile(also="other").records)
    assert texts == ["Always be brief", "Keeps a ferret", "Lives in Porto"]
