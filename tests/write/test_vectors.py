from contextlib import ExitStack

import pytest
from support.fakes import HashEmbedder
from support.shorthand import texts, turns, user

from engrain import EmbedderMismatch, Memory, ModelError
from engrain.api.memory import scope_of


class Failing(HashEmbedder):
    refused = "poison"

    def embed(self, texts):
        if self.refused is not None and any(self.refused in text for text in texts):
            raise RuntimeError("cannot read that")
        return super().embed(texts)


def test_vectors_can_wait_for_tend(memory):
    memory.retain(turns("the heron", "the otter"), embed=False)
    assert texts(memory.recall("otter"))[0] == "the otter"
    assert memory.stats().pending_vectors == 2
    assert (memory.tend().embedded, memory.tend().embedded, memory.stats().pending_vectors) == (2, 0, 0)


def test_an_extracted_fact_costs_no_inference():
    with Memory(":memory:", embedder=(embedder := HashEmbedder())) as memory:
        assert len(memory.retain([user("I live in Berlin. I work at Norvik.")]).facts) == 2
        assert (len(embedder.embedded), memory.stats().pending_vectors) == (1, 0)


def test_a_failed_embedding_loses_nothing(location, caplog):
    with Memory(location, embedder=(embedder := Failing())) as memory:
        result = memory.retain(turns("first apple", "poison apple", "third apple"))
        assert result.added == 3
        assert "cannot read that" in result.problems[0] and "cannot read that" in caplog.text
        assert memory.stats().pending_vectors == memory.tend().pending_vectors == 1
        assert texts(memory.recall("poison"))[0] == "poison apple"
        embedder.refused = None
        report = memory.tend()
        assert (report.embedded, report.pending_vectors, report.problems) == (1, 0, ())


def test_an_embedder_that_always_fails_is_soon_given_up_on():
    calls = []

    def embed(texts):
        calls.append(texts)
        raise RuntimeError("down")

    with Memory(":memory:", embedder=embed) as memory:
        assert memory.retain(turns(*map(str, range(2000)))).added == 2000
    assert len(calls) < 40


def test_another_embedder_is_refused_by_name_until_the_store_is_moved(location):
    with Memory(location, embedder=HashEmbedder(768, "big")) as memory:
        memory.remember("The heron nests by the weir")
        memory.scoped("other").remember("The otter sleeps")
    with pytest.raises(EmbedderMismatch, match=r"big \(768 dimensions\).*small.*384.*engrain reembed"):
        Memory(location, embedder=HashEmbedder(384, "small"))
    with Memory(location, embedder="none") as memory:
        assert memory.reembed(HashEmbedder(384, "small")).embedded == 2
    with Memory(location, embedder=HashEmbedder(384, "small")) as memory:
        assert (memory.stats().embedder, memory.stats().dimensions, memory.check()) == ("small", 384, [])
        assert "meaning" in memory.recall("heron")[0].why


def test_one_name_with_other_dimensions_is_refused_too(location):
    with Memory(location, embedder=HashEmbedder(768, "model")) as memory:
        memory.remember("A fact")
    with (
        pytest.raises(EmbedderMismatch, match=r"768.*384"),
        Memory(location, embedder=HashEmbedder(384, "model")) as memory,
    ):
        memory.recall("fact")


def test_a_process_that_was_open_during_a_move_is_told(location):
    with Memory(location, embedder=HashEmbedder(64, "old")) as stale, Memory(location, embedder="none") as mover:
        stale.remember("A fact")
        mover.reembed(HashEmbedder(64, "new"))
        with pytest.raises(EmbedderMismatch):
            stale.recall("fact")


def test_an_interrupted_move_resumes(memory):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    memory.retain(turns(*(f"line {number}" for number in range(600))))
    target = HashEmbedder(32, "new")
    with pytest.raises(KeyboardInterrupt):
        memory.reembed(target, progress=interrupt)
    left = memory.stats().pending_vectors
    assert 0 < left < 600
    assert texts(memory.recall("599"))[0] == "line 599"
    assert memory.reembed(target).embedded == left


def test_the_store_is_not_moved_to_an_embedder_that_does_not_work(memory):
    memory.remember("A fact")
    broken = Failing(32, "broken")
    broken.refused = ""
    with pytest.raises(ModelError):
        memory.reembed(broken)
    assert (memory.stats().embedder, memory.stats().pending_vectors) == ("hash:64", 0)


def test_a_store_that_is_busy_after_the_text_is_in_is_reported_not_raised(location):
    class Blocking(HashEmbedder):
        def embed(self, texts):
            held.enter_context(scope_of(other).write())
            return super().embed(texts)

    with (
        Memory(location, embedder="none") as other,
        Memory(location, embedder=Blocking(), settings={"busy_timeout": 0.1}) as memory,
    ):
        with ExitStack() as held:
            assert "another writer" in memory.retain(turns("hello")).problems[0]
        assert memory.stats().pending_vectors == 1
