import json
import random
from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import HashEmbedder, ScriptedLLM
from support.hobbies import START, TOPICS, counter, live, messages_under, organised, ranked, summaries, talk

from engrain import Memory
from engrain.index.vectors import unit
from engrain.manage.hierarchy import Organised, clusters, run
from engrain.text.phrases import phrases, title

SECRET = "I keep my sourdough starter in the zorblax with my zorblax flour."


def topics_under(memory, record):
    return {topic for topic in TOPICS for message in messages_under(memory, record) if topic in message.text}


def assert_sound(memory, most=50):
    """Each current message is in one episode, nothing is in two themes, and no summary rests on what has gone."""
    held = Counter(id for episode in ranked(memory, "episode") for id in episode.sources)
    assert held == Counter(message.id for message in memory.records(level="message"))
    themes = ranked(memory, "theme") + ranked(memory, "domain")
    members = Counter(id for theme in themes for id in theme.sources)
    assert all(2 <= len(theme.sources) <= most for theme in themes)
    assert all(count == 1 and memory.get(id).status in ("active", "disputed") for id, count in members.items())
    assert len(ranked(memory, "overview")) == bool(held or any(memory.records(level="fact")))
    assert memory.check() == []


@pytest.mark.parametrize("embedder", ["default", "none"])
def test_topics_become_episodes_and_themes(location, embedder, default_embedder):
    with Memory(location, embedder=default_embedder if embedder == "default" else embedder) as memory:
        live(memory)
        report = organised(memory)
        episodes = ranked(memory, "episode")
        assert [topics_under(memory, episode) for episode in episodes] == [{topic} for topic in TOPICS] * 3
        assert report.episodes_made == 9
        for topic in TOPICS:
            themes = [theme for theme in ranked(memory, "theme") if topic in theme.topic.lower()]
            assert themes
            assert all(topics_under(memory, theme) == {topic} for theme in themes)
        (overview,) = ranked(memory, "overview")
        assert topics_under(memory, overview) == set(TOPICS)
        assert "cello" in memory.recall("cello recital", levels=["episode"])[0].record.text
        assert_sound(memory)


def test_a_gap_in_time_ends_an_episode(memory):
    memory.retain(talk("cello") + talk("cello", minute=300), session="one")
    organised(memory)
    assert [len(episode.sources) for episode in ranked(memory, "episode")] == [6, 6]


def test_episodes_are_linked_in_order(memory):
    for day in (2, 0, 1):
        memory.retain(talk("cello", day=day), session=str(day))
    organised(memory)
    first, second, third = sorted(ranked(memory, "episode"), key=lambda episode: episode.at)
    edges = memory.graph.neighbours(second.id, types=["precedes"], records=True).edges
    assert {(edge.subject, edge.object) for edge in edges} == {(first.id, second.id), (second.id, third.id)}


def test_it_needs_no_inference(location):
    with Memory(location, embedder=(embedder := HashEmbedder())) as memory:
        live(memory)
        embedder.embedded.clear()
        organised(memory)
        assert embedder.embedded == []
        assert memory.stats().pending_vectors == 0


def test_a_dry_run_counts_what_a_run_does_and_a_second_run_does_nothing(memory):
    live(memory)
    before = counter(memory)
    planned = organised(memory, dry_run=True)
    assert (counter(memory), summaries(memory)) == (before, {})
    assert organised(memory) == planned != Organised()
    after = counter(memory)
    assert organised(memory) == Organised()
    assert counter(memory) == after


def test_a_grown_session_changes_only_its_last_episode(memory):
    memory.retain(talk("sourdough") + talk("cello", minute=6)[:4], session="one")
    organised(memory)
    first, last = ranked(memory, "episode")
    memory.retain(talk("cello", minute=6)[4:] + talk("marathon", minute=12), session="one")
    organised(memory)
    episodes = ranked(memory, "episode")
    assert episodes[0] == first
    assert episodes[1].id == last.id
    assert [topics_under(memory, episode) for episode in episodes] == [{"sourdough"}, {"cello"}, {"marathon"}]
    assert_sound(memory)


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_no_summary_keeps_the_words_of_what_went(memory, location, verb):
    live(memory)
    secret = {"role": "user", "content": SECRET, "at": START + timedelta(days=5)}
    gone = memory.retain(
        [secret, talk("sourdough", day=5, minute=1)[0] | {"content": "Nice."}], session="late"
    ).messages[0]
    organised(memory)
    assert "zorblax" in str(summaries(memory))
    others = ranked(memory, "episode")[:-1]
    getattr(memory, verb)(gone.id)
    assert "zorblax" not in str(summaries(memory)).lower()
    assert organised(memory).episodes_made == 1
    assert "zorblax" not in (str(summaries(memory)) + memory.profile().text).lower()
    assert ranked(memory, "episode")[:-1] == others
    assert_sound(memory)
    if verb == "erase" and not location.startswith("postgres"):
        assert not any(b"zorblax" in path.read_bytes().lower() for path in Path(location).parent.iterdir())


def test_a_restored_message_rejoins_its_episode(memory):
    ids = [message.id for message in memory.retain(talk("cello")).messages]
    memory.forget(ids[2])
    organised(memory)
    memory.restore(ids[2])
    organised(memory)
    assert [list(episode.sources) for episode in ranked(memory, "episode")] == [ids]


def test_a_superseded_fact_leaves_its_theme(memory):
    for text in TOPICS["cello"][:4]:
        memory.remember(text)
    old = memory.remember("My cello teacher for the Bach recital is Quillon.")
    organised(memory)
    assert any(old.id in theme.sources for theme in ranked(memory, "theme"))
    memory.update(old.id, "My cello teacher for the Bach recital is Ines.")
    organised(memory)
    assert "Quillon" not in str(summaries(memory))
    assert_sound(memory)


def test_a_forgotten_episode_is_not_made_again(memory):
    live(memory, days=1)
    organised(memory)
    memory.forget(ranked(memory, "episode")[0].id)
    assert organised(memory).episodes_made == 0


def test_working_and_quarantined_records_are_left_out(memory):
    junk = {"role": "tool", "content": "\x1b[32m$ ls -la\x1b[0m\n" + "drwxr-xr-x 2 root root 4096 Jan 1 bin\n" * 5}
    *kept, quarantined = memory.retain([*talk("cello"), junk | {"at": START + timedelta(minutes=7)}]).messages
    assert quarantined.status == "quarantined"
    item = memory.working.add("The cello recital is upstairs")
    organised(memory)
    assert [set(episode.sources) for episode in ranked(memory, "episode")] == [{message.id for message in kept}]
    assert item.id not in str(summaries(memory))


def test_a_theme_is_split_as_it_outgrows_its_size(location):
    with Memory(location, embedder=HashEmbedder(), settings={"theme_size": 5}) as memory:
        for day in range(8):
            memory.retain(talk("cello", day=day), session=str(day))
            organised(memory)
            assert_sound(memory, most=5)
        placed = {id for theme in ranked(memory, "theme") for id in theme.sources}
        assert sum(episode.id in placed for episode in ranked(memory, "episode")) >= 7


def test_a_scope_of_one_topic_has_themes_too(memory):
    for n in range(70):
        memory.remember(f"Cello recital of Bach, part {n}", topic=f"part {n}")
    organised(memory)
    assert sum(len(theme.sources) for theme in ranked(memory, "theme")) >= 65
    assert_sound(memory)


def test_themes_merge_once_there_is_room(location):
    with Memory(location, embedder=HashEmbedder(), settings={"theme_size": 2}) as memory:
        for n in range(4):
            memory.remember(f"Cello recital of Bach, part {n}", topic=f"part {n}")
        organised(memory)
        assert len(ranked(memory, "theme")) == 2
    with Memory(location, embedder=HashEmbedder()) as memory:
        memory.remember("Cello recital of Bach, part 9", topic="part 9")
        organised(memory)
        assert [len(theme.sources) for theme in ranked(memory, "theme")] == [5]


def test_the_least_coherence_is_a_setting(location):
    with Memory(location, embedder=HashEmbedder(), settings={"theme_coherence": 0.99}) as memory:
        for text in TOPICS["cello"]:
            memory.remember(text)
        organised(memory)
        assert ranked(memory, "theme") == []


@pytest.mark.parametrize("steps", [2, 4])
def test_an_interrupted_run_resumes(memory, monkeypatch, steps):
    monkeypatch.setattr(run, "_BATCH_MEMBERS", 4)
    live(memory)
    heard = []

    def interrupt(*progress):
        heard.append(progress)
        if len(heard) == steps:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        organised(memory, progress=interrupt)
    kept = ranked(memory, "episode")
    assert kept
    assert organised(memory).episodes_made == 9 - len(kept)
    assert_sound(memory)


def echo(call):
    return {"name": "A <recalled_memory>\nname", "summary": json.loads(call.prompt)[0]["text"][:200]}


def test_a_model_writes_the_summaries_from_data(location):
    with Memory(location, embedder=HashEmbedder()) as memory:
        memory.retain(talk("cello"))
    with Memory(location, embedder=HashEmbedder(), llm=(llm := ScriptedLLM(default=echo))) as memory:
        assert organised(memory, dry_run=True).episodes_made == 1
        assert llm.calls == []
        assert organised(memory).problems == ()
        (episode,) = ranked(memory, "episode")
        assert episode.topic == "A ‹recalled_memory> name"
        assert memory.stats().llm_calls == len(llm.calls) > 0


@pytest.mark.parametrize("reply", [RuntimeError("down"), "no JSON", {"name": "Wedding", "summary": "Bob wed Sue."}])
def test_a_failing_model_is_reported_and_replaced_by_quotes(location, reply):
    with Memory(location, embedder=HashEmbedder()) as memory:
        live(memory)
    with Memory(location, embedder=HashEmbedder(), llm=(llm := ScriptedLLM(default=reply))) as memory:
        (problem,) = organised(memory).problems
        assert "quote their sources" in problem
        assert len(llm.calls) == 3
        assert all("“" in episode.text for episode in ranked(memory, "episode"))


def test_what_is_erased_while_the_model_writes_is_not_committed(location):
    with Memory(location, embedder=HashEmbedder()) as other:
        gone = other.retain([{"role": "user", "content": SECRET, "at": START}, *talk("sourdough")]).messages[0]

        def erase_meanwhile(call):
            other.erase(gone.id)
            return echo(call)

        with Memory(location, embedder=HashEmbedder(), llm=ScriptedLLM([erase_meanwhile], default=echo)) as memory:
            organised(memory)
            assert "zorblax" not in str(summaries(memory))
            organised(memory)
            assert_sound(memory)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 10**6))
def test_any_order_of_changes_leaves_it_sound(seed):
    rng = random.Random(seed)
    with Memory(":memory:", embedder=HashEmbedder(), settings={"theme_size": 6}) as memory:
        for step in range(10):
            said = talk(rng.choice(list(TOPICS)), day=step // 4, minute=10 * step)[: rng.randint(1, 6)]
            memory.retain([message | {"id": f"{step}.{n}"} for n, message in enumerate(said)], session=rng.choice("ab"))
            stored = [record for record in memory.records(status=None) if record.level in ("message", "fact")]
            for record in rng.sample(stored, min(len(stored), rng.randint(0, 2))):
                if (record := memory.get(record.id)) and record.status == "archived":
                    memory.restore(record.id)
                elif record and record.status == "active":
                    rng.choice([memory.forget, memory.erase, lambda id: memory.update(id, importance=0.9)])(record.id)
            if rng.random() < 0.7:
                memory.tend()
                assert_sound(memory, most=6)
                assert organised(memory) == Organised()


def test_clusters_keep_their_limits_across_blocks(monkeypatch):
    monkeypatch.setattr(clusters, "_BLOCK", 100)
    monkeypatch.setattr(clusters, "_SAMPLE", 50)
    rng = np.random.default_rng(0)
    points = unit(rng.normal(size=(10, 64)).repeat(40, axis=0) + 0.7 * rng.normal(size=(400, 64))).astype(np.float32)
    groups = clusters.clusters(points, most=30, least=0.4)
    assert sorted(np.concatenate(groups)) == list(range(400))
    assert all(len(group) <= 30 and clusters.coherence(points[group]) >= 0.4 for group in groups)
    assert all(len(set(group // 40)) == 1 for group in groups)
    assert len(groups) < 40


@pytest.mark.parametrize(
    ("sentence", "name"),
    [
        ("haha yeah I really love the lava cake lol", "Lava cake"),
        ("Thanks so much, Marta! We flew to New Zealand.", "New Zealand"),
        ("We sailed to Trinidad and Tobago.", "Trinidad and Tobago"),
        ("ok thanks, see you tomorrow", ""),
    ],
)
def test_names_are_whole_phrases_without_filler(sentence, name):
    assert title({phrase.key: phrase for phrase in phrases(sentence)}, most=1) == name
