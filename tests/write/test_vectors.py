from contextlib import ExitStack

import pytest
from support.fakes import HashEmbedder
from support.scripted_server import Response, ScriptedServer
from support.shorthand import texts, turns, user

from engrain import EmbedderMismatch, Memory, ModelError
from engrain.api.memory import scope_of
from engrain.index.calibration import QUESTIONS, STATEMENTS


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
        assert memory.retain([{"role": "assistant", "content": str(n)} for n in range(2000)]).added == 2000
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


@pytest.fixture
def served(monkeypatch):
    """Gives a memory whose embedder's server answers with the status that a function picks for the texts."""
    monkeypatch.setattr("engrain.models.service._FIRST_DELAY", 0)

    def opening(status_for, model="m"):
        def answer(request):
            texts = request.body["input"]
            return Response({"embeddings": HashEmbedder().embed(texts).tolist(), "error": "no"}, status_for(texts))

        server = stack.enter_context(ScriptedServer(answer))
        return stack.enter_context(Memory(":memory:", embedder=f"ollama:{model}@{server.url}")), server

    with ExitStack() as stack:
        yield opening


@pytest.mark.parametrize("poisoned", [[117], range(10)])
def test_texts_that_make_the_server_fail_cost_no_others_their_vectors(served, poisoned):
    memory, _ = served(lambda texts: 500 if "poison" in str(texts) else 200)
    memory.retain(turns(*(f"{'poison' if n in poisoned else 'line'} {n}" for n in range(200))), embed=False)
    report = memory.tend()
    assert (report.embedded, report.pending_vectors) == (200 - len(poisoned), len(poisoned))
    assert "500" in report.problems[0]


def test_a_batch_over_a_rate_limit_is_sent_in_smaller_ones(served):
    memory, server = served(lambda texts: 429 if len("".join(texts)) > 2000 else 200)
    result = memory.retain(turns("A long story. " * 900, *(f"line {number}" for number in range(100))))
    assert (result.problems, memory.stats().pending_vectors) == ((), 0)
    assert len(server.requests) < 100


@pytest.mark.parametrize(("status", "most_requests"), [(401, 1), (429, 21), (503, 6)])
def test_a_server_that_refuses_everything_is_soon_left_alone(served, status, most_requests):
    memory, server = served(lambda _: status)
    assert str(status) in memory.retain(turns(*map(str, range(600)))).problems[0]
    assert len(server.requests) <= most_requests


def test_of_a_huge_text_only_the_ends_are_embedded_and_the_middle_is_found_by_its_words(location):
    half = "The worker was restarted after a timeout.\n" * 2500
    with Memory(location, embedder=(embedder := HashEmbedder())) as memory:
        memory.retain([{"role": "assistant", "content": f"{half}The zeppelin has landed.\n{half}Out of memory."}])
        assert (len(embedder.embedded), embedder.embedded[-1][-14:]) == (256, "Out of memory.")
        assert (memory.stats().pending_vectors, memory.check()) == (0, [])
        assert "The zeppelin has landed." in memory.context("Has the zeppelin landed?").text


def test_models_that_were_trained_with_prefixes_get_them(served):
    memory, server = served(lambda _: 200, "nomic-embed-text:v1.5")
    memory.remember("The heron nests by the weir")
    memory.recall("heron")
    sent = {text for request in server.requests for text in request.body["input"]}
    assert {"search_document: The heron nests by the weir", "search_query: heron"} <= sent
    assert memory.stats().embedder == "ollama:nomic-embed-text:v1.5"


def test_a_store_that_was_made_without_prefixes_stays_so_until_it_is_embedded_again(location):
    with Memory(location, embedder=HashEmbedder(64, "ollama:e5-small")) as memory:
        memory.remember("The heron nests by the weir")
    with ScriptedServer(lambda request: {"embeddings": HashEmbedder().embed(request.body["input"]).tolist()}) as server:
        spec = f"ollama:e5-small@{server.url}"
        with Memory(location, embedder=spec) as memory:
            assert "meaning" in memory.recall("heron")[0].why
            sent = [request.body["input"] for request in server.requests]
            assert sent == [["heron"], [*QUESTIONS, *STATEMENTS]]
            assert memory.reembed(spec).embedded == 1
        with Memory(location, embedder=spec) as memory:
            memory.recall("heron")
        assert server.requests[-2].body["input"] == ["query: heron"]
        assert server.requests[-1].body["input"][-1] == f"passage: {STATEMENTS[-1]}"
