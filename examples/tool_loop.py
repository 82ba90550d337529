"""Lets a model decide what to remember and recall. Needs `pip install openai`, and a model that calls tools.

python examples/tool_loop.py "Remember that I work at Halden" --model llama3.2 --url http://localhost:11434/v1
"""

import argparse
import os

from openai import OpenAI

from engrain import Memory

MOST_ROUNDS = 8

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("prompt")
parser.add_argument("--model", required=True)
parser.add_argument("--url", help="of any server that speaks OpenAI's API")
options = parser.parse_args()

client = OpenAI(base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
messages = [{"role": "user", "content": options.prompt}]
with Memory("chat.db") as memory:
    tools = memory.tools()
    for _ in range(MOST_ROUNDS):
        answer = client.chat.completions.create(model=options.model, messages=messages, tools=tools.openai())
        messages.append(reply := answer.choices[0].message)
        if not reply.tool_calls:
            print(reply.content)
            break
        for call in reply.tool_calls:
            result = tools.call(call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})
    else:
        raise SystemExit(f"The model gave no answer in {MOST_ROUNDS} rounds.")
