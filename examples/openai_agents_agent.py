"""An agent of the OpenAI Agents SDK that remembers from one session to the next.

In a clone, it needs `pip install '.[openai-agents]'`. Give a model's name as the argument. Without one, a scripted
model stands in, and what it was sent is printed.
"""

import asyncio
import sys
from contextlib import closing

from agents import Agent, RunConfig, Runner, SQLiteSession
from agents.testing import ScriptedModel, assistant_message

from engrain import AsyncMemory
from engrain.integrations.openai_agents import EngrainSession, recall_filter


async def main() -> None:
    stand_in = ScriptedModel([[assistant_message("Noted.")], [assistant_message("Pixel.")]])
    agent = Agent(name="Assistant", model=sys.argv[1] if sys.argv[1:] else stand_in)
    async with AsyncMemory(":memory:") as memory:
        config = RunConfig(call_model_input_filter=recall_filter(memory), tracing_disabled=True)
        for day, prompt in ("monday", "My dog is called Pixel."), ("friday", "What is my dog called?"):
            with closing(SQLiteSession(day)) as transcript:
                result = await Runner.run(agent, prompt, session=EngrainSession(transcript, memory), run_config=config)
    print(stand_in.last_call.input[-1]["content"] if stand_in.last_call else result.final_output)


asyncio.run(main())
