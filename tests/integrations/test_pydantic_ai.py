import pytest
from pydantic_ai import Agent, BinaryContent, ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturn
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as CannedModel

from engrain import AsyncMemory, Memory
from engrain.integrations.pydantic_ai import EngrainMemory


def scripted(*replies):
    """Returns a model that gives the replies and then "Noted.", and the list of what it is sent."""
    sent, replies = [], list(replies)

    def reply(messages, _):
        sent.append(messages)
        return ModelResponse([replies.pop(0) if replies else TextPart("Noted.")])

    return FunctionModel(reply), sent


def prompt_in(messages):
    return [part.content for each in messages for part in each.parts if part.part_kind == "user-prompt"][-1]


def stored(memory):
    return [(record.role, record.text) for record in memory.records(level="message")]


async def test_each_user_is_remembered_in_a_new_conversation_and_the_history_stays_clean(real_memory):
    model, sent = scripted()
    agent = Agent(model, deps_type=str, capabilities=[EngrainMemory(lambda ctx: real_memory.scoped(ctx.deps))])
    first = await agent.run("My dog is called Pixel.", deps="ana")
    later = await agent.run("What is my dog called?", deps="ana")
    assert "Pixel" in prompt_in(sent[-1]) and prompt_in(sent[-1]).endswith("\n\nWhat is my dog called?")
    assert prompt_in(later.all_messages()) == "What is my dog called?"
    await agent.run("What is my dog called?", deps="ben")
    assert prompt_in(sent[-1]) == "What is my dog called?"
    await agent.run("What is my dog's name?", deps="ana", message_history=first.all_messages())
    assert "Pixel" not in prompt_in(sent[-1])
    records = list(real_memory.scoped("ana").records(level="message"))
    assert [record.session == first.conversation_id for record in records] == [True, True, False, False, True, True]


async def test_the_floor_and_the_options_are_honoured_and_files_are_kept(default_embedder):
    picture = BinaryContent(b"\x89PNG", media_type="image/png")
    for floor, options, given in (0.02, {}, True), (1, {}, False), (0.02, {"kinds": ["goal"]}, False):
        async with AsyncMemory(":memory:", embedder=default_embedder, settings={"context_floor": floor}) as memory:
            await memory.retain([{"role": "assistant", "content": "The boiler was serviced by Halden in May."}])
            model, sent = scripted()
            agent = Agent(model, capabilities=[EngrainMemory(memory, context_options=options, read_only=True)])
            await agent.run(["Who serviced the boiler?", picture])
            assert ("Halden" in prompt_in(sent[0])[0], prompt_in(sent[0])[-1]) == (given, picture)
            assert len(stored(memory.sync)) == 1


@pytest.fixture
def by_words():
    with Memory(":memory:", embedder="none") as memory:
        yield memory


async def test_tools_run_and_what_a_tool_returns_is_not_taken_for_the_user(by_words):
    calls = [("remember", {"text": "Keeps a ferret"}), ("recall", {"limit": "many"}), ("fetch", {})]
    model, sent = scripted(*(ToolCallPart(name, arguments) for name, arguments in calls))
    agent = Agent(model, capabilities=[EngrainMemory(by_words, tools=True)])

    @agent.tool_plain
    def fetch():
        return ToolReturn("A page", content="I live in Oslo.")

    await agent.run("Please look it up")
    assert "Error:" in sent[2][-1].parts[0].content
    assert [record.text for record in by_words.records(level="fact") if not record.sources] == ["Keeps a ferret"]
    assert stored(by_words) == [("user", "Please look it up"), ("assistant", "Noted.")]


async def test_a_streamed_run_whose_prompt_ends_the_history_is_stored(by_words):
    agent = Agent(CannedModel(custom_output_text="Noted."), capabilities=[EngrainMemory(by_words)])
    async with agent.run_stream(message_history=[ModelRequest.user_text_prompt("I keep a ferret.")]) as run:
        await run.get_output()
    assert stored(by_words) == [("user", "I keep a ferret."), ("assistant", "Noted.")]
