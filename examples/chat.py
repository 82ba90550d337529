"""A chat that remembers across restarts. Tell it something, quit, start it again and ask.

    python examples/chat.py
    python examples/chat.py --model llama3.2 --url http://localhost:11434/v1

Without a model it answers with what it recalls. With one it needs `pip install openai`.
"""

import argparse
import os
import sys
import uuid

from engrain import Memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--db", default="chat.db")
    parser.add_argument("--model")
    parser.add_argument("--url", help="of any server that speaks OpenAI's API")
    options = parser.parse_args()

    session, history = uuid.uuid4().hex, []
    with Memory(options.db) as memory:
        print("Say something. Ctrl+D ends the chat.")
        for prompt in filter(None, map(str.strip, sys.stdin)):
            recalled = memory.context(prompt, recent=history if options.model else ())
            history.append({"role": "user", "content": prompt})
            if options.model:
                system = {"role": "system", "content": f"You are a helpful assistant.\n{memory.profile()}"}
                latest = {"role": "user", "content": f"{recalled}\n{prompt}".strip()}
                reply = complete(options, [system, *history[:-1], latest])
                history.append({"role": "assistant", "content": reply})
            else:
                reply = f"I remember: {recalled.hits[0].record.text}" if recalled else "Noted."
            print(reply)
            # Only what is new of the history is stored.
            memory.retain(history, session=session)


def complete(options: argparse.Namespace, messages: list) -> str:
    from openai import OpenAI

    with OpenAI(base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY", "none")) as client:
        return client.chat.completions.create(model=options.model, messages=messages).choices[0].message.content or ""


if __name__ == "__main__":
    main()
