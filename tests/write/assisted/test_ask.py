import asyncio
import json

import pytest
from click.testing import CliRunner
from support.fakes import HashEmbedder, ScriptedLLM
from support.reviewer import said

from engrain import AsyncMemory, InvalidInput, Memory, ModelUnavailable, Reply
from engrain.api.memory import scope_of
from engrain.cli import command
from engrain.read.recall.hyde import hypothetical_answer

MOVE = [said("I live in Berlin.", "2025-01-10"), said("We moved to Lisbon.", "2025-06-12", name=None)]
QUESTION = "Do I live in Berlin?"


@pytest.fixture
def asking(default_embedder, clock):
    """Gives a memory of the move, whose model has these replies."""
    with Memory(":memory:", embedder=default_embedder, llm=(model := ScriptedLLM()), clock=clock) as memory:
        memory.retain(MOVE, embed=False)

        def script(*replies):
            model.replies = list(replies)
            return memory, model

        yield script


def test_without_a_model_the_evidence_is_quoted_current_first(real_memory):
    real_memory.retain(MOVE)
    answer = real_memory.ask("Where do I live?")
    assert answer.known
    assert answer.text.splitlines() == [
        "[1] 2025-06-12 user: We moved to Lisbon.",
        "[2] 2025-01-10 user [since changed]: I live in Berlin.",
    ]
    assert [hit.outdated for hit in answer.sources] == [False, True]
    assert "Lisbon" not in real_memory.ask("Where do I live?", as_of="2025-03-01").text


@pytest.mark.parametrize("question", ["Which tyres fit a tractor?", "thanks!", ""])
def test_with_nothing_relevant_it_does_not_know_and_asks_no_model(asking, question):
    memory, model = asking()
    answer = memory.ask(question)
    assert (answer.known, answer.sources, model.calls) == (False, (), [])


def test_citations_count_through_the_sources(asking):
    memory, model = asking("You did [2], see `homes[1]`.")
    answer = memory.ask(QUESTION)
    assert "[2] 2025-01-10 user [since changed]: I live in Berlin." in model.calls[0].prompt
    assert (answer.text, answer.problems) == ("You did [1], see `homes[1]`.", ())
    assert [hit.record.text for hit in answer.sources] == ["I live in Berlin."]
    assert memory.stats().llm_calls == 1


def test_an_invented_citation_is_dropped_and_reported(asking):
    answer = asking("Lisbon [1, 7] by the sea [9].")[0].ask(QUESTION)
    assert (answer.text, len(answer.sources), len(answer.problems)) == ("Lisbon [1] by the sea.", 1, 1)


@pytest.mark.parametrize(
    "reply", ["Paris.", "Paris [0][7].", "[1]", Reply("Paris [1]", truncated=True), ModelUnavailable("It is down.")]
)
def test_a_bad_answer_falls_back_to_the_quotes(asking, reply):
    answer = asking(reply)[0].ask(QUESTION)
    assert answer.text.startswith("[1] 2025-06-12 user: We moved to Lisbon.")
    assert "quoted instead" in answer.problems[0]


def test_the_model_may_say_that_it_does_not_know(asking):
    answer = asking("UNKNOWN.")[0].ask(QUESTION)
    assert (answer.known, answer.sources, answer.problems) == (False, (), ())


def test_a_busy_store_loses_the_count_and_not_the_answer(location, caplog):
    model, settings = ScriptedLLM(["Lisbon [1]"]), {"busy_timeout": 0.05}
    with Memory(location, embedder=HashEmbedder(), llm=model, settings=settings) as memory:
        memory.retain(MOVE, embed=False)
        with Memory(location, embedder="none") as other, scope_of(other).write():
            assert memory.ask(QUESTION).text == "Lisbon [1]"
    assert "could not be counted" in caplog.text


def test_async_and_bad_options():
    async def run():
        async with AsyncMemory(":memory:", embedder="none") as memory:
            await memory.retain(MOVE)
            with pytest.raises(InvalidInput, match="Unknown option"):
                await memory.ask(QUESTION, colour="red")
            return await memory.ask(QUESTION)

    assert "Berlin" in str(asyncio.run(run()))


def test_the_verb_prints_the_answer_and_its_sources(tmp_path):
    with Memory(tmp_path / "m.db", embedder="none") as memory:
        (message,) = memory.retain([said("The safe's code is \x1b[31m4711")]).messages
    arguments = ["--db", str(tmp_path / "m.db"), "--embedder", "none", "ask", "safe code"]
    printed = CliRunner().invoke(command, arguments, color=True).stdout
    assert "4711" in printed
    assert message.id in printed
    assert "\x1b[31m" not in printed
    assert json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)["known"] is True


def test_a_hypothetical_answer_needs_a_model_that_works(asking, real_memory, caplog):
    memory, _ = asking(Reply("I live\nin Oslo and", truncated=True), ModelUnavailable("It is down."))
    assert hypothetical_answer(scope_of(real_memory), QUESTION) is None
    assert hypothetical_answer(scope_of(memory), QUESTION) == "I live in Oslo and"
    assert hypothetical_answer(scope_of(memory), QUESTION) is None
    assert "It is down." in caplog.text
    assert (memory.stats().llm_calls, memory.stats().llm_failures) == (2, 1)
