"""A warm recall against the floor, and a recall straight after a write against a warm one.

The floor is a bare ONNX Runtime session of the default model, run on the query's token ids. It runs with its default
threads and with one, and the quicker counts.
"""

import random
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import Times, clocked, compare, filled_store, medians, messages, parser, queries, retain

from engrain import Memory
from engrain.models.hub import DEFAULT_EMBEDDER, TOKENIZER, model_files
from engrain.models.inference import onnx_runtime, open_session, open_tokenizer

QUERIES, TURN, WRITES = 300, 50, 50


def bare_times(asked: Sequence[str], threads: int) -> list[Times]:
    """Times the model on each query's tokens. The session ends here, as its threads would spin during the recalls."""
    folder, weights = model_files(DEFAULT_EMBEDDER, 60)
    tokenizer, feeds = open_tokenizer(folder / TOKENIZER), []
    for query in asked:
        ids = np.array([tokenizer.encode(query).ids], np.int64)
        feeds.append({"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)})
    options = onnx_runtime().SessionOptions()
    options.intra_op_num_threads = threads
    session = open_session(str(weights), options)
    session.run(None, feeds[0])
    return [clocked(session.run, None, feed) for feed in feeds]


def in_turns(memory: Memory, asked: Sequence[str]) -> tuple[Times, Times]:
    """Times the recalls and the floor in turns, so that a busy moment of the machine falls on both."""
    recalls, threaded, alone = [], [], []
    for start in range(0, len(asked), TURN):
        turn = asked[start : start + TURN]
        recalls += [clocked(memory.recall, query) for query in turn]
        threaded += bare_times(turn, 0)
        alone += bare_times(turn, 1)
    return medians(recalls), Times(*map(min, medians(threaded), medians(alone)))


def main() -> None:
    arguments = parser(__doc__, messages=10_000)
    arguments.add_argument("--store", type=Path, help="a store of that many messages, such as scale.py --stores keeps")
    options = arguments.parse_args()
    stored = messages(options.data, options.messages + WRITES)
    first, *asked = random.Random(0).sample(queries(options.data), 1 + QUERIES + WRITES)
    with (
        nullcontext(options.store) if options.store else filled_store(stored[:-WRITES], options.cache) as path,
        TemporaryDirectory() as folder,
        Memory(shutil.copy(path, folder)) as memory,
    ):
        memory.recall(first)
        warm, bare = in_turns(memory, asked[:QUERIES])
        after_writes = []
        for message, query in zip(stored[-WRITES:], asked[QUERIES:], strict=True):
            retain(memory, [message])
            after_writes.append(clocked(memory.recall, query))
    compare(f"warm recall / floor, {options.messages:,} messages", warm, bare, most=2.2)
    compare("recall after a write / warm recall", medians(after_writes), warm, most=2)


if __name__ == "__main__":
    main()
