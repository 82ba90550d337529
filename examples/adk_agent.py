"""A Google ADK agent that remembers each user from one session to the next.

In a clone, it needs `pip install '.[adk]'`. Give a model's name as the argument. Without one, a stand-in answers with
the prompt that it was sent.
"""

import asyncio
import sys

from google.adk import Agent, Runner
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content

from engrain import AsyncMemory
from engrain.integrations.adk import EngrainMemoryService, EngrainPlugin


class StandIn(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=Content(role="model", parts=llm_request.contents[-1].parts))


async def main() -> None:
    agent = Agent(name="assistant", model=sys.argv[1] if sys.argv[1:] else StandIn(model="stand-in"))
    async with AsyncMemory(":memory:") as memory:
        service = EngrainMemoryService(memory)
        app = App(name="pets", root_agent=agent, plugins=[EngrainPlugin(service)])
        runner = Runner(app=app, session_service=InMemorySessionService(), memory_service=service)
        for day, prompt in ("monday", "My dog is called Pixel."), ("friday", "What is my dog called?"):
            events = await runner.run_debug(prompt, user_id="ana", session_id=day, quiet=True)
    print(*(part.text for part in events[-1].content.parts), sep="\n")


asyncio.run(main())
