"""`reread`, on a store that the first release filled by its rules. Its scope "kept" holds what a user had a hand in."""

import lzma

import pytest
from promises.first_format import FOLDER
from support.shorthand import facts, user

from engrain import Memory, Reread
from engrain.write.messages import reading


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old.db").write_bytes(lzma.decompress((FOLDER / "misread.db.xz").read_bytes()))
    with Memory(path, embedder="none") as memory:
        yield memory


def every_fact(memory):
    return {fact.id: (fact.text, fact.status, fact.topic) for fact in memory.records(level="fact", status=None)}


def test_nothing_is_reread_unasked(old):
    before = every_fact(old)
    old.retain([user("thanks!")])
    old.tend()
    assert {id: fact for id, fact in every_fact(old).items() if fact[1] != "archived"}.items() <= before.items()
    assert every_fact(old).keys() == before.keys()


def test_an_old_fact_is_superseded_without_a_reread(old):
    old.retain([user("We moved to Lisbon last week")])
    assert "I live in Berlin." in facts(old, "superseded")


def test_misreadings_are_mended_and_true_facts_keep_their_ids(old):
    ids = {fact.text: fact.id for fact in old.records(level="fact", status=None)}
    assert facts(old, "superseded") == ["I work at Halden."]
    report = old.reread()
    assert sorted(facts(old)) == [
        "I live in Berlin.",
        "I work at Halden.",
        "doc bumped me up to 100mg on the sertraline",
        "im allergic to peanuts",
    ]
    assert [text[:21] for text in facts(old, "superseded")] == ["im on 50mg sertraline"]
    assert all(old.get(ids[text]).status == "active" for text in ("I work at Halden.", "I live in Berlin."))
    assert (report.messages, report.reopened, report.problems) == (7, 1, ())
    assert not old.recall("Halden")[0].outdated
    assert old.check() == []
    assert old.reread() == Reread()


def test_what_the_user_had_a_hand_in_stays(old):
    kept = old.scoped("kept")
    before = every_fact(kept)
    assert kept.reread().messages == 8
    assert every_fact(kept) == before
    assert "shellfish" not in kept.context("Am I allergic to shellfish?").text


def test_an_interrupted_reread_resumes(old, monkeypatch):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(reading, "_BATCH", 3)
    with pytest.raises(KeyboardInterrupt):
        old.reread(progress=interrupt)
    assert old.reread().messages == 4
    assert len(facts(old)) == 4
