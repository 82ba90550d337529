"""A search in one large scope beside LanceDB's hybrid search, with the query's vector already made.

Run it in an environment that has peers.txt installed.
"""

import random
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from common import median_ms, messages, parser, queries, report, retain, seconds
from peers import K, Vectors
from scale import BATCH, QUERIES, Perturbed

from engrain import Memory


def main() -> None:
    import lancedb
    from lancedb.index import FTS

    options = parser(__doc__, messages=100_000).parse_args()
    stored = messages(options.data, options.messages)
    asked = random.Random(0).sample(queries(options.data), QUERIES)
    vectors = Vectors(Perturbed(stored[:20_000], options.cache))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        memory = stack.enter_context(Memory(folder / "memory.db", embedder=vectors))
        for start in range(0, len(stored), BATCH):
            retain(memory, stored[start : start + BATCH])
        texts = [message["content"] for message in stored]
        rows = [{"text": text, "vector": vector} for text, vector in zip(texts, vectors.embed(texts), strict=True)]
        table = lancedb.connect(folder).create_table("messages", rows)
        table.create_index("text", config=FTS())

        def hybrid(query: str) -> object:
            return table.search(query_type="hybrid").vector(vectors.embed([query])[0]).text(query).limit(K).to_arrow()

        for query in asked:
            hybrid(query)
            memory.recall(query)
        vectors.freeze()
        figures = []
        for search in (hybrid, memory.recall):
            started = time.process_time()
            waited = median_ms([seconds(search, query) for query in asked])
            figures.append((waited, 1000 * (time.process_time() - started) / len(asked)))
    for clock, theirs, ours in zip(("time", "CPU time"), *figures, strict=True):
        report(f"{clock} of LanceDB / Engrain", theirs / ours, least=5, note=f"{theirs:.1f} ms / {ours:.1f} ms")


if __name__ == "__main__":
    main()
