"""What `engrain proxy` adds to the time to first byte, against one warm `context` call."""

import random
import time

import openai
from common import filled_store, median_ms, messages, parser, queries, report, seconds
from served import running

from engrain import Memory

QUERIES = 40
PAUSE = 0.2


def first_chunk(client: openai.OpenAI, content: str) -> float:
    started = time.perf_counter()
    asked = [{"role": "user", "content": content}]
    with client.chat.completions.create(model="any", messages=asked, max_tokens=1, stream=True) as stream:
        next(stream)
        waited = time.perf_counter() - started
        list(stream)
    return waited


def main() -> None:
    options = parser(__doc__, messages=10_000)
    options.add_argument("upstream", help="the base URL of a running llama-server")
    options.add_argument("--max-tokens", type=int, default=1000)
    options = options.parse_args()
    times = []
    with (
        filled_store(messages(options.data, options.messages), options.cache) as path,
        Memory(path) as memory,
        running(path, "proxy", "--upstream", options.upstream, "--max-tokens", str(options.max_tokens)) as url,
    ):
        direct, proxied = (openai.OpenAI(base_url=base, api_key="unused") for base in (options.upstream, url))
        for query in random.Random(0).sample(queries(options.data), 1 + QUERIES):
            # A longer prompt takes the model longer, proxy or no proxy. So both sides send the same one, and the
            # model has it in its cache.
            block = memory.context(query, max_tokens=options.max_tokens, related=1, preview=True).text
            prompt = f"{block}\n\n{query}" if block else query
            first_chunk(direct, prompt)
            warm = seconds(memory.context, query, max_tokens=options.max_tokens, preview=True)
            without = first_chunk(direct, prompt)
            times.append((first_chunk(proxied, query) - without, warm))
            time.sleep(PAUSE)
    added, warm = map(median_ms, zip(*times[1:], strict=True))
    report("added time to first byte / warm context", added / warm, most=3, note=f"{added:.1f} ms / {warm:.1f} ms")


if __name__ == "__main__":
    main()
