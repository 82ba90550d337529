"""Lets Claude keep notes with its memory tool, and gives it what is relevant of them before it has to look.

In a clone, it needs `pip install '.[anthropic]'`, and a key in ANTHROPIC_API_KEY.

python examples/anthropic_memory_tool.py MODEL "Note that our releases go out on Tuesdays" "When do we release?"
"""

import argparse

from anthropic import Anthropic

from engrain import Memory
from engrain.integrations.anthropic import EngrainMemoryTool

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("prompts", nargs="+", help="the turns of one conversation")
parser.add_argument("--url", help="of any server that speaks Anthropic's API")
options = parser.parse_args()

history = []
with Anthropic(base_url=options.url) as client, Memory("chat.db") as memory:
    for prompt in options.prompts:
        block = memory.context(prompt, recent=history)
        messages = [*history, {"role": "user", "content": f"{block}\n\n{prompt}".strip()}]
        reply = client.beta.messages.tool_runner(
            model=options.model, max_tokens=1024, messages=messages, tools=[EngrainMemoryTool(memory)]
        ).until_done()
        print(answer := "".join(part.text for part in reply.content if part.type == "text"))
        history += [{"role": "user", "content": prompt}, {"role": "assistant", "content": answer}]
