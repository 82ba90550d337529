"""The memory that a process keeps for each short message, as the allocator counts it, spare capacity included."""

import gc
import statistics
import tracemalloc

from common import filled_store, messages, parser, queries, report, retain

from engrain import Memory


def kept_bytes() -> int:
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def main() -> None:
    options = parser(__doc__, messages=10_000).parse_args()
    *stored, spare = messages(options.data, options.messages + 1)
    asked = queries(options.data)[::50]
    with filled_store(stored, options.cache) as path, Memory(path) as memory:
        # The model and the tables are loaded once, whatever is stored.
        other = memory.scoped("warming up")
        retain(other, stored[:20])
        for query in asked:
            other.recall(query)
        tracemalloc.start()
        for query in asked:
            memory.recall(query)
        loaded = kept_bytes()
        retain(memory, [spare])
        memory.recall(asked[0])
        grown = kept_bytes()
    length = statistics.fmean(len(message["content"]) for message in stored)
    report("bytes a message", loaded / len(stored), most=1024, note=f"messages of {length:.0f} characters")
    report("bytes a message, after a write", grown / len(stored), most=1024)


if __name__ == "__main__":
    main()
