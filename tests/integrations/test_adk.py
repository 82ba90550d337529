"""Run by .ci/adk, since ADK is not in the dev extra."""

import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("google.adk")

from google.adk import Agent, Runner
from google.adk.apps import App
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.tools import load_memory, preload_memory
from google.genai.types import Content, Part
from promises import members

from engrain import InvalidInput, NotFound
from engrain.integrations import adk
from engrain.integrations.adk import EngrainMemoryService, EngrainPlugin

pytestmark = pytest.mark.filterwarnings(r"ignore:\[EXPERIMENTAL\]")


class Scripted(BaseLlm):
    """Gives the replies and then "Noted.", and keeps what it is sent."""

    replies: list
    sent: list

    async def generate_content_async(self, llm_request, stream=False):
        self.sent.append(llm_request.contents)
        parts = [self.replies.pop(0)] if self.replies else [Part(text="Hmm.", thought=True), Part(text="Noted.")]
        yield LlmResponse(content=Content(role="model", parts=parts))


class Bot:
    def __init__(self, memory, *, plugin, tools=(), **options):
        self.service, self.model = EngrainMemoryService(memory, **options), Scripted(model="m", replies=[], sent=[])
        agent = Agent(name="bot", model=self.model, tools=list(tools))
        app = App(name="pets", root_agent=agent, plugins=[EngrainPlugin(self.service)] if plugin else [])
        self.runner = Runner(app=app, session_service=InMemorySessionService(), memory_service=self.service)

    async def hear(self, user, session, prompt):
        """Returns the last request's contents."""
        await self.runner.run_debug(prompt, user_id=user, session_id=session, quiet=True)
        return self.model.sent[-1]

    async def session(self, user, session):
        return await self.runner.session_service.get_session(app_name="pets", user_id=user, session_id=session)

    def stored(self, user):
        return [record.text for record in self.service.memory_of("pets", user).records(level="message")]


async def test_the_plugin_remembers_each_user_and_repeats_nothing(real_memory):
    bot = Bot(real_memory, plugin=True)
    await bot.hear("ana", "monday", "My dog is called Pixel.")
    assert bot.stored("ana") == ["My dog is called Pixel.", "Noted."]
    block, prompt = (await bot.hear("ana", "friday", "What is my dog called?"))[-1].parts
    assert ("Pixel" in block.text, prompt.text) == (True, "What is my dog called?")
    assert "Pixel" not in str((await bot.session("ana", "friday")).events)
    assert "Pixel" not in str(await bot.hear("ana/x", "friday", "What is my dog called?"))
    assert "Pixel" not in str((await bot.hear("ana", "monday", "What is my dog's name?"))[-1])
    assert real_memory.scopes() == ["default/.adk/pets/ana", "default/.adk/pets/ana%2Fx"]


@pytest.mark.parametrize("tool", [preload_memory, load_memory], ids=["preload", "load"])
async def test_adks_own_tools_find_a_session_that_was_added_twice(real_memory, tool):
    bot = Bot(real_memory, plugin=False, tools=[tool])
    await bot.hear("ana", "monday", "My dog is called Pixel.")
    for _ in range(2):
        await bot.service.add_session_to_memory(await bot.session("ana", "monday"))
    assert bot.stored("ana") == ["My dog is called Pixel.", "Noted."]
    if tool is load_memory:
        bot.model.replies.append(Part.from_function_call(name="load_memory", args={"query": "What is my dog called?"}))
    contents = await bot.hear("ana", "friday", "What is my dog called?")
    assert "Pixel" in "".join(content.model_dump_json() for content in contents)


async def test_entries_are_added_found_within_the_budget_and_deleted_by_their_user_alone(real_memory):
    service, ana = EngrainMemoryService(real_memory, max_tokens=150), {"app_name": "pets", "user_id": "ana"}
    text = "The fence needs paint. " * 60 + "The spare key is under the blue pot. " + "The gate squeaks. " * 60
    entry = MemoryEntry(content=Content(parts=[Part(text=text)]), timestamp="2024-03-01", custom_metadata={"n": 1})
    await service.add_memory(**ana, memories=[entry])
    (found,) = (await service.search_memory(**ana, query="Where is the spare key?")).memories
    assert "blue pot" in found.content.parts[0].text and len(found.content.parts[0].text) < 700
    assert (found.timestamp[:10], found.custom_metadata) == ("2024-03-01", {"n": 1})
    with pytest.raises(NotFound):
        await service.delete_memory(app_name="pets", user_id="ben", memory_id=found.id)
    for wrong in {"memory_id": None}, {"memory_id": found.id, "user_id": ""}:
        with pytest.raises(InvalidInput):
            await service.delete_memory(**ana | wrong)
    await service.delete_memory(**ana, memory_id=found.id)
    assert (await service.search_memory(**ana, query="Where is the spare key?")).memories == []


def test_the_example_remembers(request):
    printed = subprocess.check_output([sys.executable, request.config.rootpath / "examples/adk_agent.py"], text=True)
    assert "Pixel" in printed


def test_its_public_surface_is_pinned():
    pinned = Path(members.__file__).with_name("surface_adk.txt").read_text(encoding="utf-8").splitlines()
    present = (item for name in adk.__all__ for item in members.of_class(f"{adk.__name__}.{name}", getattr(adk, name)))
    assert sorted(present) == pinned
