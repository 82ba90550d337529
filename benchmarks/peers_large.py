"""A search in one large scope beside LanceDB's hybrid search with its approximate index, with cached query vectors.

LanceDB gets the store's messages and their vectors. Run it in an environment that has peers.txt installed.
"""

import random
import shutil
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import cached_embedder, compare, parser, queries
from peers import K, Vectors, timed

from engrain import Level, Memory
from engrain.store.sqlite import SqliteStore

QUERIES = 200


def messages_of(path: Path) -> Any:
    """Returns the text and the vector of each message. large.py stores a passage to a message."""
    import pyarrow as pa

    with closing(SqliteStore(str(path))) as store, store.read("default") as reader:
        seqs, dimensions = reader.seqs(level=Level.MESSAGE), store.space().dimensions
        texts, stored = [row.record.text for row in reader.rows(seqs)], reader.vectors(seqs)
    vectors = np.array([np.frombuffer(stored[seq], np.int8, dimensions) for seq in seqs], np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return pa.table({"text": texts, "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), dimensions)})


def main() -> None:
    import lancedb
    from lancedb.index import FTS, IvfPq

    arguments = parser(__doc__)
    arguments.add_argument("store", type=Path, help="a store that scale.py --stores kept")
    options = arguments.parse_args()
    asked = random.Random(0).sample(queries(options.data), QUERIES)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        path = Path(shutil.copy(options.store, folder))
        vectors = Vectors(stack.enter_context(cached_embedder(options.cache)))
        memory = stack.enter_context(Memory(path, embedder=vectors))
        table = lancedb.connect(folder).create_table("messages", messages_of(path))
        table.create_index("text", config=FTS())
        table.create_index("vector", config=IvfPq())

        def hybrid(query: str) -> object:
            return table.search(query_type="hybrid").vector(vectors.embed([query])[0]).text(query).limit(K).to_arrow()

        for query in asked:
            hybrid(query)
            memory.recall(query)
        vectors.freeze()
        times = timed({"lancedb": hybrid, "engrain": memory.recall}, [(query,) for query in asked])
        compare(f"lancedb / Engrain, {table.count_rows():,} messages", times["lancedb"], times["engrain"], least=5)


if __name__ == "__main__":
    main()
