"""A Pydantic AI agent that remembers each user from one conversation to the next.

In a clone, it needs `pip install '.[pydantic-ai]'`. Give a model's name as the argument. Without one, a stand-in
answers with the prompt that it was sent.
"""

import sys

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from engrain import Memory
from engrain.integrations.pydantic_ai import EngrainMemory

stand_in = FunctionModel(lambda messages, _: ModelResponse([TextPart(messages[-1].parts[-1].content)]))

with Memory(":memory:") as memory:
    of_the_user = EngrainMemory(lambda ctx: memory.scoped(f"users/{ctx.deps}"))
    agent = Agent(sys.argv[1] if sys.argv[1:] else stand_in, deps_type=str, capabilities=[of_the_user])
    agent.run_sync("My dog is called Pixel.", deps="ana")
    print(agent.run_sync("What is my dog called?", deps="ana").output)
