"""A warm recall against embedding its query alone, and a recall straight after a write against a warm one."""

import random

from common import filled_store, median_ms, messages, parser, queries, report, retain, seconds

from engrain import Memory
from engrain.models.onnx import OnnxEmbedder

QUERIES, WRITES = 300, 100


def main() -> None:
    options = parser(__doc__, messages=10_000).parse_args()
    stored = messages(options.data, options.messages + WRITES)
    first, *asked = random.Random(0).sample(queries(options.data), 1 + QUERIES + WRITES)
    embedder = OnnxEmbedder()
    with filled_store(stored[:-WRITES], options.cache) as path, Memory(path, embedder=embedder) as memory:
        memory.recall(first)
        # Turn by turn, so that a busy moment of the machine falls on both sides.
        pairs = [(seconds(memory.recall, query), seconds(embedder.embed, [query])) for query in asked[:QUERIES]]
        after_writes = []
        for message, query in zip(stored[-WRITES:], asked[QUERIES:], strict=True):
            retain(memory, [message])
            after_writes.append(seconds(memory.recall, query))
    warm, embedding = map(median_ms, zip(*pairs, strict=True))
    after_write = median_ms(after_writes)
    report(
        f"warm recall / embedding, {options.messages:,} messages",
        warm / embedding,
        most=2 if options.messages <= 10_000 else 5,
        note=f"{warm:.2f} ms / {embedding:.2f} ms",
    )
    report("recall after a write / warm recall", after_write / warm, most=2, note=f"{after_write:.2f} ms")


if __name__ == "__main__":
    main()
