import random
import sqlite3

import numpy as np
import pytest
from support.fakes import HashEmbedder
from support.shorthand import bytes_on_disk, facts, messages, texts, turns, user

from engrain import ErasureIncomplete, InvalidInput, Memory, NotFound
from engrain.index.vectors import quantise


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


def test_erasing_a_message_takes_what_stood_only_on_it(memory):
    first = memory.retain([user("I live in Berlin. I work at Norvik.", "2025-01-01", metadata={"from": "first"})])
    memory.retain([user("We live in Berlin.", "2025-02-01")])
    gone = memory.erase(first.messages[0].id)
    assert [record.level for record in gone] == ["message", "fact"]
    (fact,) = memory.records(level="fact", status=None)
    assert (fact.text.rstrip("."), fact.metadata, len(fact.sources)) == ("We live in Berlin", {}, 1)
    assert memory.check() == []


def test_erasing_a_fact_cuts_its_span_and_leaves_the_others_whole(memory):
    said = user("Hello there. I live in Berlin. I work at Norvik. Bye.")
    home, job = memory.retain([said]).facts
    memory.erase(home.id)
    (left,) = messages(memory)
    assert "Berlin" not in left and "I work at Norvik. Bye." in left
    memory.erase(job.id)
    assert messages(memory)[0].replace("[…]", "").replace(".", "").split() == ["Hello", "there", "Bye"]
    assert memory.retain([said]).added == 0
    assert memory.stats().pending_vectors == 0


def test_a_predecessor_does_not_revive(memory):
    old = memory.remember("The code is 1", topic="code", at="2025-01-01")
    new = memory.remember("The code is 2", topic="code", at="2025-02-01")
    memory.erase(new.id)
    (left,) = memory.history(old.id)
    assert (left.status, left.superseded_by) == ("superseded", None)


@pytest.mark.parametrize("session", ["s", None])
@pytest.mark.parametrize("ids", [True, False])
def test_a_replay_does_not_bring_it_back_but_saying_it_anew_does(memory, session, ids):
    transcript = [user(text, **{"id": text[0]} if ids else {}) for text in ("before", "the secret", "after")]
    memory.erase(memory.retain(transcript[:2], session=session).messages[1].id)
    assert memory.retain(transcript, session=session).added == 1
    assert memory.retain(transcript[1:2], session=session).added == 0
    assert messages(memory, status=None) == ["before", "after"]
    assert memory.retain(turns("the secret"), session="another day").added == 1


def test_all_versions_of_a_message_go(memory):
    memory.retain([user("pin 1234", id="m")], session="s")
    (edited,) = memory.retain([user("pin 1234!", id="m")], session="s").messages
    assert sorted(texts(memory.erase(edited.id))) == ["pin 1234", "pin 1234!"]
    assert memory.retain([user("pin 1234?", id="m")], session="s").added == 0


def test_erase_scope_leaves_nothing_and_touches_no_other(memory):
    other = memory.scoped("other")
    other.remember("Kept")
    memory.erase(memory.retain(turns("one", "two"), session="s").messages[0].id)
    assert memory.recall("two")
    assert memory.erase_scope() == 1
    assert (memory.scopes(), memory.recall("two"), facts(other)) == (["other"], [], ["Kept"])
    assert memory.retain(turns("one", "two"), session="s").added == 2


def test_another_process_stops_finding_it(location):
    with Memory(location, embedder="none") as one, Memory(location, embedder="none") as two:
        record = one.remember("The heron nests by the weir")
        assert two.recall("heron")
        one.erase(record.id)
        assert two.recall("heron") == []
        one.erase_scope()
        one.remember("The otter sleeps")
        assert texts(two.recall("otter heron")) == ["The otter sleeps"]


def test_no_byte_of_an_erased_record_stays_on_disk(path):
    rng, embedder = random.Random(7), HashEmbedder()
    with Memory(path, embedder=embedder) as memory:
        markers = {}
        for _ in range(12):
            batch = [[f"zq{rng.getrandbits(64):016x}" for _ in range(4)] for _ in range(25)]
            said = [
                user(f"{text} " + "filler " * rng.choice([0, 9, 900]), name=name, id=ref, metadata={"k": value})
                for text, name, ref, value in batch
            ]
            markers |= zip((record.id for record in memory.retain(said).messages), batch, strict=True)
            id = rng.choice(sorted(markers))
            words = markers.pop(id)
            markers[memory.update(id, importance=0.9).id] = words
        erased = rng.sample(sorted(markers), 100)
        vectors = [quantise(embedder.embed([text])) for id in erased if len(text := memory.get(id).text) < 100]
        assert all(np.ravel(vector).tobytes() in bytes_on_disk(path) for vector in vectors)
        for id in erased:
            memory.erase(id)
        left = bytes_on_disk(path)
    assert not [vector for vector in vectors if np.ravel(vector).tobytes() in left]
    assert {id for id, words in markers.items() for word in words if word.encode() in left} == markers.keys() - set(
        erased
    )


def test_no_byte_of_an_erased_fact_or_scope_stays_on_disk(path):
    with Memory(path, embedder="none") as memory:
        (fact,) = memory.retain([user("Nice weather. I live in Zqxville.")]).facts
        memory.erase(memory.update(fact.id, pinned=True).id)
        memory.erase(memory.remember("A note", topic="zqtopic", entities=["Zqname"]).id)
        memory.scoped("zqscope").retain([user("zqtext")], session="zqsession")
        memory.scoped("zqscope").erase_scope()
        assert b"Nice weather" in bytes_on_disk(path)
        assert not [
            word
            for word in (b"zqxville", b"zqtopic", b"zqname", b"zqscope", b"zqtext", b"zqsession")
            if word in bytes_on_disk(path).lower()
        ]


def test_an_erasure_that_cannot_finish_says_so_and_is_finished_later(path):
    with Memory(path, embedder="none", settings={"busy_timeout": 0.1}) as memory:
        record = memory.remember("zqmarker")
        reader = sqlite3.connect(path, isolation_level=None)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        for _ in range(2):
            with pytest.raises(ErasureIncomplete, match="engrain tend"):
                memory.erase(record.id)
        assert memory.recall("zqmarker") == []
        assert memory.check() == ["an erasure is unfinished: run `engrain tend`"]
        reader.close()
        memory.tend()
        assert memory.check() == []
        assert b"zqmarker" not in bytes_on_disk(path)
        with pytest.raises(NotFound):
            memory.erase(record.id)


def test_a_vector_made_while_its_text_was_erased_is_not_stored(location):
    class Meddling(HashEmbedder):
        def embed(self, texts):
            other.erase(next(other.records()).id)
            return super().embed(texts)

    with Memory(location, embedder="none") as other, Memory(location, embedder=Meddling()) as memory:
        memory.retain(turns("a secret"), embed=False)
        assert memory.tend().embedded == 0
        assert memory.check() == []


@pytest.mark.parametrize("removal", ["erase", "forget"])
def test_a_name_does_not_survive_in_the_next_sentences_fact(path, removal):
    with Memory(path, embedder=HashEmbedder()) as memory:
        dog, carrots = memory.retain([user("I have a dog named Zeldaquux. He loves carrots.")]).facts
        assert "Zeldaquux" in repr(carrots)
        (vector,) = quantise(HashEmbedder().embed(["I have a dog named Zeldaquux. He loves carrots."]))
        getattr(memory, removal)(dog.id)
        assert "zeldaquux" not in repr(list(memory.records())).lower()
        if removal == "erase":
            assert vector.tobytes() not in bytes_on_disk(path) and b"zeldaquux" not in bytes_on_disk(path).lower()


@pytest.mark.parametrize("removal", ["erase", "forget"])
def test_a_merged_conflict_goes_with_either_message(memory, removal):
    result = memory.retain([user("I live in Zqxville.")])
    memory.remember("Home is by the sea", contradicts=result.facts[0].id)
    memory.resolve(memory.conflicts()[0], "merge")
    getattr(memory, removal)(result.messages[0].id)
    assert not [record for record in memory.records() if "Zqxville" in record.text]


def test_a_duplicate_that_upkeep_merged_goes_too(memory):
    memory.remember("Port 5544 is staging")
    memory.remember("Port 5544 is the staging")
    assert memory.tend().merged
    memory.erase(next(memory.records(level="fact")).id)
    assert facts(memory, None) == []


def test_housekeeping_is_no_erasure_and_a_summary_cannot_be_erased(memory):
    heard = []
    memory.on("erased", heard.append)
    said = memory.retain(turns("The heron nests by the weir", "It fishes there at dawn")).messages
    memory.tend()
    with pytest.raises(InvalidInput, match="sources"):
        memory.erase(next(memory.records(level="episode")).id)
    memory.forget(said[0].id)
    assert heard == []
