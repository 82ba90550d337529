from contextlib import ExitStack, closing

import pytest
from agents import Agent, RunConfig, Runner, Session, SQLiteSession
from agents.testing import ScriptedModel, assistant_message, function_call

from engrain import InvalidInput
from engrain.integrations.openai_agents import EngrainSession, memory_tools, recall_filter


@pytest.fixture
def session(real_memory):
    with ExitStack() as stack:
        yield lambda name: EngrainSession(stack.enter_context(closing(SQLiteSession(name))), real_memory)


async def run(memory, session, prompt, *replies, streamed=False):
    """Returns the input of each call to the model."""
    model = ScriptedModel([[reply] for reply in (*replies, assistant_message("Noted."))])
    agent = Agent(name="Assistant", model=model, tools=memory_tools(memory))
    config = RunConfig(call_model_input_filter=recall_filter(memory), tracing_disabled=True)
    if streamed:
        async for _ in Runner.run_streamed(agent, prompt, session=session, run_config=config).stream_events():
            pass
    else:
        await Runner.run(agent, prompt, session=session, run_config=config)
    return [call.input for call in model.calls]


def stored(memory):
    return [record.text for record in memory.records(level="message")]


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_later_session_is_given_what_the_first_heard_and_no_transcript_keeps_it(real_memory, session, streamed):
    monday, friday = session("monday"), session("friday")
    assert isinstance(monday, Session)
    ((first,),) = await run(real_memory, monday, "My dog is called Pixel.", streamed=streamed)
    assert first["content"] == "My dog is called Pixel."
    ((asked,),) = await run(real_memory, friday, "What is my dog called?", streamed=streamed)
    assert "Pixel" in asked["content"] and asked["content"].endswith("\n\nWhat is my dog called?")
    assert (await friday.get_items())[0]["content"] == "What is my dog called?"
    ((*_, again),) = await run(real_memory, monday, "What is my dog's name?", streamed=streamed)
    assert "Pixel" not in again["content"]
    assert [record.session for record in real_memory.records(level="message")][::2] == ["monday", "friday", "monday"]


async def test_the_block_stays_through_tool_calls_and_counts_as_one_use(real_memory, session):
    fact = real_memory.remember("My dog is called Pixel")
    calls = [function_call("recall", "{", call_id="1"), function_call("remember", {"text": "Has a cat"}, call_id="2")]
    prompt = [{"role": "user", "content": [{"type": "input_text", "text": "What is my dog called?"}]}]
    inputs = await run(real_memory, session("a"), prompt, *calls)
    assert ["Pixel" in each[0]["content"][0]["text"] for each in inputs] == [True] * 3
    assert real_memory.get(fact.id).uses == fact.uses + 1
    assert "Has a cat" in [record.text for record in real_memory.records(level="fact")]
    assert stored(real_memory) == ["What is my dog called?", "Noted."]


async def test_a_word_said_again_is_new_but_a_rewritten_transcript_is_not(real_memory, session, clock):
    chat = session("a")
    for prompt in "Book the ferry to Harris", "yes", "yes":
        clock.advance(seconds=5)
        await run(real_memory, chat, prompt)
    said = stored(real_memory)
    assert said[::2] == ["Book the ferry to Harris", "yes", "yes"]
    items = await chat.get_items()
    clock.advance(seconds=5)
    await chat.clear_session()
    await chat.add_items(items)
    await chat.add_items([await chat.pop_item()])
    assert (stored(real_memory), await chat.get_items()) == (said, items)
    with pytest.raises(InvalidInput, match="SQLiteSession"):
        EngrainSession("a", real_memory)
