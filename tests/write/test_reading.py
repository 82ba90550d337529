"""From stored messages to facts, with the real reader."""

import re
import threading
from pathlib import Path

import pytest
from support.shorthand import facts, user

from engrain import Memory, ModelUnavailable, Settings
from engrain.claims.network import Network
from engrain.claims.reader import ClaimReader
from engrain.claims.wording import same_but_for_articles


@pytest.fixture
def plain():
    with Memory(":memory:", embedder="none") as memory:
        yield memory


def tell(memory, *said):
    """A month passes between any two."""
    for month, text in enumerate(said, 1):
        memory.retain([user(text, f"2025-{month:02}-01")])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Berlin.", "We moved to Lisbon last week!"),
        ("im on 50mg sertraline atm", "doc bumped me up to 100mg on the sertraline"),
        ("I need to renew my passport", "I renewed my passport today"),
        ("My sister lives in Bern", "My sister moved to Turin"),
        ("We use Postgres for billing", "we migrated billing over to MySQL"),
        ("Always answer in French", "answer in English from now on"),
    ],
)
def test_a_change_retires_the_earlier_fact(plain, earlier, later):
    tell(plain, earlier, later)
    (retired,) = facts(plain, "superseded")
    assert retired in earlier


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work at Halden.", "now I'm at Walmart buying water"),
        ("I work at Halden.", "I joined Strava"),
        ("I work at Halden.", "Got this from a recruiter, how should I reply?\n\nMy name is Theo. I work at Argos."),
        ("I live in Perth", "Back in 2015 I lived in Osaka"),
        ("I live in Perth", "I moved to Osaka in 2009"),
        ("I live in Perth", "My sister moved to Osaka"),
        ("I live in Perth", "I might move to Osaka"),
        ("I need to renew my passport", "I renewed my library card today"),
    ],
)
def test_what_only_looks_like_a_change_retires_nothing(plain, earlier, later):
    tell(plain, earlier, later)
    assert facts(plain)[0] == earlier
    assert facts(plain, "superseded") == []


def test_two_speakers_do_not_retire_each_other(plain):
    plain.retain([user("I live in Berlin", name="Ana"), user("I moved to Lisbon", name="Bo")])
    assert len(facts(plain)) == 2


def test_two_people_of_one_name_are_two_entities(memory):
    tell(memory, "My sister Anna lives in Bern", "My colleague Anna lives in Turin")
    assert len(facts(memory)) == 2
    homes = {
        edge.subject: edge.object
        for edge in memory.graph.neighbours("user", depth=2).edges
        if edge.type == "located_in"
    }
    assert homes == {"Anna": "Bern", "Anna (colleague)": "Turin"}


def test_a_pasted_list_of_memories_adds_no_confidence(plain):
    (fact,) = plain.retain([user("I live in Berlin")]).facts
    plain.retain([user("Relevant memories:\n- I live in Berlin\n- I work at Norvik\n\nwhat should I cook?")])
    assert list(plain.records(level="fact", status=None)) == [fact]


def test_a_bare_correction_reaches_only_what_was_just_said(plain):
    plain.retain([user("My flight is on Tuesday", "2025-03-01T10:00"), user("no wait, Thursday", "2025-03-01T10:01")])
    wrong, right = plain.records(level="fact", status=None)
    assert (wrong.status, right.status, right.topic) == ("superseded", "active", wrong.topic)
    late = plain.scoped("late")
    tell(late, "My flight is on Tuesday", "no wait, Thursday")
    assert facts(late, None) == ["My flight is on Tuesday"]


def in_one_sitting(memory, *said):
    return [memory.retain([user(text)], session="one") for text in said]


def test_a_bare_correction_keeps_its_owner_and_leaves_other_facts_alone(plain):
    in_one_sitting(plain, "I live in Leeds", "My sister lives in Bern", "sorry, I meant Basel")
    own, wrong, right = plain.records(level="fact", status=None)
    assert (own.status, wrong.status, right.status) == ("active", "superseded", "active")
    assert (right.text, right.topic) == ("Basel [about: My sister lives in]", "user's sister/residence")


@pytest.mark.parametrize("level", ["messages", "facts"])
def test_a_bare_correction_loses_what_it_borrowed_when_that_is_erased(memory, location, level):
    first, _ = in_one_sitting(memory, "the zqxmarker db is on port 5432", "sorry, 5433")
    assert "zqxmarker" in facts(memory)[0]
    memory.erase(getattr(first, level)[0].id)
    assert facts(memory) == ["5433"]
    assert "zqxmarker" not in repr(list(memory.records(status=None)))
    if location.endswith(".db"):
        assert not any(b"zqxmarker" in file.read_bytes() for file in Path(location).parent.iterdir())


def test_a_name_that_fits_two_people_retires_the_facts_of_neither(plain):
    tell(plain, "My sister Anna lives in Bern", "My colleague Anna lives in Turin", "Anna moved to Oslo")
    assert len(facts(plain, "disputed")) == 3


def test_another_word_for_a_tie_makes_no_third_namesake(plain):
    tell(plain, "My sister Anna lives in Bern", "My colleague Anna lives in Turin", "my coworker Anna has a dog")
    assert {entity.name for entity in plain.graph.entities("Anna")} == {"Anna", "Anna (colleague)"}


def test_a_new_reader_keeps_namesakes_apart_and_corrections_whole(plain, monkeypatch):
    tell(plain, "My sister Anna lives in Bern", "My colleague Anna lives in Turin")
    in_one_sitting(plain, "My flight is on Tuesday", "no wait, Thursday")

    def known():
        return [(fact.id, fact.status, fact.topic, fact.text) for fact in plain.records(level="fact", status=None)]

    before = known()
    monkeypatch.setattr(ClaimReader, "version", lambda _: "newer")
    assert plain.reread().renewed == 4
    assert known() == before


def test_a_conflict_is_not_told_again_when_one_side_is_restated(plain):
    heard = []
    plain.on("conflict", heard.append)
    plain.remember("I live in Berlin", pinned=True, at="2024-01-01")
    tell(plain, "I live in Lisbon", "I live in Lisbon")
    assert len(heard) == len(plain.conflicts()) == 1


def test_a_much_less_confident_fact_only_disputes_and_a_conflict_is_told(plain):
    heard = []
    plain.on("conflict", heard.append)
    plain.remember("I live in Berlin", confidence=0.95, at="2025-01-01")
    plain.remember("I live in Lisbon", confidence=0.3, at="2025-02-01")
    assert facts(plain, "disputed") == ["I live in Berlin", "I live in Lisbon"]
    assert [{record.text for record in event.records} for event in heard] == [set(facts(plain, "disputed"))]


@pytest.mark.parametrize(
    ("evidence", "sign"),
    [("Our output dropped after going remote", -1), ("We shipped twice as much since everyone works from home", 1)],
)
def test_a_belief_weighs_paraphrased_evidence(plain, evidence, sign):
    plain.remember("Remote work is more productive", kind="belief")
    assert plain.remember(evidence).compatibility * sign > 0


def test_case_counts_in_identifiers_and_not_in_prose(plain):
    for text in ("Set the header to x-id", "Set the header to X-ID", "I like tea", "i like TEA"):
        plain.remember(text)
    plain.tend()
    assert facts(plain) == ["Set the header to x-id", "Set the header to X-ID", "I like tea"]


def test_an_article_makes_no_new_fact_and_a_label_does(plain):
    tell(plain, "I take vitamin A daily", "I have the red kayak", "I have a red kayak")
    assert facts(plain, None) == ["I take vitamin A daily", "I have the red kayak"]
    assert not same_but_for_articles("I take vitamin A daily", "I take a vitamin daily")


def test_the_profile_leads_with_health_and_instructions(plain):
    tell(plain, "I live in Leeds", "im allergic to peanuts can u suggest a snack?", "Always answer in French")
    tell(plain, "I went to the cinema last night", "I need to renew my passport")
    lines = [line for line in plain.profile().text.splitlines() if ": " in line]
    assert [line.rpartition(": ")[2] for line in lines[-3:]] == [
        "Always answer in French",
        "im allergic to peanuts",
        "I live in Leeds",
    ]


@pytest.mark.parametrize("removal", ["forget", "erase"])
def test_a_removed_turn_leaves_the_fact_that_was_shown_with_it(memory, location, removal):
    asked = {"role": "assistant", "content": "Where do you live, zqxmarker?"}
    retained = memory.retain([asked, user("Leeds")])
    assert "zqxmarker" in retained.facts[0].text
    getattr(memory, removal)(retained.messages[0].id)
    assert facts(memory) == ["Leeds"]
    if removal == "erase" and location.endswith(".db"):
        assert not any(b"zqxmarker" in file.read_bytes() for file in Path(location).parent.iterdir())


def test_no_model_runs_under_the_write_lock(tmp_path, monkeypatch):
    run, calls = Network.run, []
    path = tmp_path / "memory.db"
    with (
        Memory(path, embedder="none") as memory,
        Memory(path, embedder="none", settings=Settings(busy_timeout=1)) as other,
    ):

        def run_and_write(*arguments):
            calls.append(other.scoped("other").retain([{"role": "assistant", "content": str(len(calls))}]).added)
            return run(*arguments)

        monkeypatch.setattr(Network, "run", run_and_write)
        tell(memory, "I live in Berlin", "I moved to Lisbon")
        memory.update(memory.remember("I live in Porto").id, "I live in Faro")
        memory.working.add("I work at Norvik")
        (tmp_path / "MEMORY.md").write_text("- I live in Braga\n")
        memory.ingest(tmp_path / "MEMORY.md")
        assert facts(memory) == ["I live in Braga"]
    assert len(calls) > 5 and all(calls)


def test_writers_that_race_leave_one_current_fact(memory):
    towns = ["Berlin", "Lisbon", "Oslo", "Porto", "Leeds", "Turin"]
    said = [user(f"I live in {town}", f"2025-0{month}-01") for month, town in enumerate(towns, 1)]
    threads = [threading.Thread(target=memory.retain, args=([message],)) for message in said]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert facts(memory) == ["I live in Turin"]


def test_without_its_reader_a_message_is_stored_and_waits(tmp_path):
    path = tmp_path / "memory.db"
    with Memory(path, embedder="none", settings=Settings(reader=tmp_path / "missing")) as memory:
        retained = memory.retain([user("I live in Berlin")])
        assert (retained.added, retained.facts) == (1, ())
        assert "`reader` setting" in retained.problems[0]
        assert memory.recall("Berlin")
        with pytest.raises(ModelUnavailable, match="missing"):
            memory.remember("I work at Norvik")
    with Memory(path, embedder="none") as memory:
        assert memory.tend().problems == ()
        assert facts(memory) == ["I live in Berlin"]


def test_the_next_retain_finishes_an_interrupted_one(memory, clock, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ClaimReader, "read", interrupted)
        memory.retain([user("I live in Berlin")])
    clock.advance(minutes=5)
    assert memory.retain([user("thanks!")]).facts == ()
    assert facts(memory) == ["I live in Berlin"]


def test_ingest_makes_text_searchable_before_it_finds_facts(plain, tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "I live in Berlin"}\n')
    seen = {}

    def progress(stage, done, total):
        seen[stage] = (bool(plain.recall("Berlin")), facts(plain))

    assert plain.ingest(tmp_path / "chat.jsonl", progress=progress).facts == 1
    assert (seen["Reading"], seen["Finding facts"]) == ((True, []), (True, ["I live in Berlin"]))


def test_a_name_inside_another_word_does_not_outlive_its_sentence(plain):
    first, second = plain.retain([user("I have a sister called Ann. She is planning a wedding in Leeds.")]).facts
    assert second.text.endswith("[about: Ann]")
    plain.erase(first.id)
    (left,) = plain.records(level="fact")
    assert not re.search(r"\bann\b", repr(left), re.IGNORECASE)


def test_a_merge_and_an_import_do_not_keep_a_question_that_is_erased(plain, tmp_path):
    chat = [
        {"role": "assistant", "content": "Where do you live, zqxmarker?", "at": "2025-01-01"},
        user("Leeds", "2025-01-01"),
    ]
    retained = plain.retain(chat, session="one")
    plain.export(tmp_path / "export.jsonl")
    plain.remember("Home is by the sea", contradicts=iter([retained.facts[0].id]))
    plain.resolve(plain.conflicts()[0], "merge")
    plain.erase(retained.messages[0].id)
    assert "zqxmarker" not in repr(list(plain.records(status=None)))
    with Memory(":memory:", embedder="none") as other:
        (question,) = other.retain(chat[:1], session="one").messages
        other.ingest(tmp_path / "export.jsonl")
        assert "zqxmarker" in facts(other)[0]
        other.erase(question.id)
        assert facts(other) == ["Leeds"]
