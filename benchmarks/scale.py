"""Cost against size, up to a million messages of real text in one scope, and ten thousand scopes in one file.

Vectors are those of a sample of the text, perturbed, since embedding a million messages takes hours. The first
50,000 messages go through `retain`. The rest repeat them in new sessions, and are put straight into the store, without
their facts.
"""

import io
import json
import multiprocessing
import random
import resource
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import Message, cached_embedder, median_ms, messages, parser, queries, report, retain, seconds, stream

from engrain import Memory
from engrain.index.vectors import quantise
from engrain.models.onnx import OnnxEmbedder
from engrain.records import revised
from engrain.store.protocol import Turn
from engrain.store.sqlite import SqliteStore
from engrain.write.transaction import new_id

BATCH, QUERIES, SMALL, SCOPES = 5000, 100, 1000, 10_000
RETAINED = 50_000


class Perturbed:
    """Stands in for the default embedder while a store is filled."""

    def __init__(self, sample: Sequence[Message], cache: Path | None) -> None:
        with cached_embedder(cache) as embedder:
            self.name = embedder.name
            self._vectors = np.asarray(embedder.embed([message["content"] for message in sample]))
        self._noise = np.random.default_rng(0).normal(0, 0.02, (1009, self._vectors.shape[1])).astype(np.float32)

    def embed(self, texts: Sequence[str]) -> Any:
        numbers = np.array([zlib.crc32(text.encode()) for text in texts])
        return self._vectors[numbers % len(self._vectors)] + self._noise[numbers // 7 % len(self._noise)]


def message_seqs(path: Path) -> list[int]:
    with closing(SqliteStore(str(path))) as store, store.read("default") as reader:
        return reader.seqs(level="message")


def repeat(path: Path, originals: list[int], stored: int, count: int) -> None:
    turn, start = divmod(stored, RETAINED)
    rng = np.random.default_rng(stored)
    with closing(SqliteStore(str(path))) as store, store.write("default") as writer:
        seqs = originals[start : start + count]
        rows, indexed, space = writer.rows(seqs), writer.indexed(seqs), store.space()
        for row, entry in zip(rows, indexed, strict=True):
            at = row.record.at + turn * timedelta(days=400)
            row.record = revised(row.record, id=new_id(), at=at, valid_from=at, session=f"{turn}/{row.record.session}")
            row.lineage, row.terms = row.record.id, entry.terms
            row.session_key = store.key("session", row.record.session)
        writer.insert(rows)
        writer.put_turns([Turn(row.session_key, row.seq, store.key(row.record.id), None, row.seq) for row in rows])
        vectors = np.frombuffer(b"".join(entry.vectors for entry in indexed), np.int8).reshape(-1, space.dimensions)
        moved = io.BytesIO(quantise(vectors + rng.integers(-12, 13, vectors.shape)).tobytes())
        writer.put_vectors(
            space, {row.seq: moved.read(len(entry.vectors)) for row, entry in zip(rows, indexed, strict=True)}
        )


def reading(path: Path, asked: list[str]) -> dict[str, float]:
    embedder = OnnxEmbedder()
    with Memory(path, embedder=embedder) as memory:
        embedder.embed(["loading the model"])
        load = seconds(memory.recall, asked[0])
        pairs = [(seconds(memory.recall, query), seconds(embedder.embed, [query])) for query in asked[1:]]
    recall, embedding = map(median_ms, zip(*pairs, strict=True))
    return {"load_s": load, "recall_ms": recall, "embedding_ms": embedding, "peak_mb": peak_megabytes()}


def many_scopes(path: Path, stored: list[Message], asked: list[str], budget: int) -> tuple[float, float]:
    """How far the process grows while every scope is searched, and the time of a first search."""
    with Memory(path, embedder="none", settings={"index_megabytes": budget}) as memory:
        for number in range(SCOPES):
            retain(memory.scoped(f"user/{number}"), stored[number % 500 * 5 :][:5])
        memory.scoped("user/0").recall(asked[0])
        before = peak_megabytes()
        times = [seconds(memory.scoped(f"user/{number}").recall, asked[number % QUERIES]) for number in range(SCOPES)]
    return peak_megabytes() - before, median_ms(times)


def peak_megabytes() -> float:
    """Linux hands a parent's `ru_maxrss` down to its child, so its own account of this process is read first."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_a_new_process(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def small_scope_ratio(large: Memory, alone: Memory, asked: list[str]) -> float:
    pairs = [(seconds(large.recall, query), seconds(alone.recall, query)) for query in asked]
    inside, apart = map(median_ms, zip(*pairs, strict=True))
    return inside / apart


def write_times(fresh: Memory, full: Memory, source: Iterator[Message]) -> tuple[float, float]:
    """Seconds a message. Both take the same text, going first in turn, so that only their size tells them apart."""
    spent, rounds = {fresh: 0.0, full: 0.0}, 10
    for turn in range(rounds):
        batch = [next(source) for _ in range(SMALL)]
        for memory in (fresh, full) if turn % 2 else (full, fresh):
            spent[memory] += seconds(retain, memory, batch) / (rounds * SMALL)
    return spent[fresh], spent[full]


def main() -> None:
    arguments = parser(__doc__, messages=1_000_000)
    arguments.add_argument("--figures", type=Path, help="a JSON file for the figures at each size")
    options = arguments.parse_args()
    asked = random.Random(0).sample(queries(options.data), QUERIES)
    sample = messages(options.data, 20_000)
    embedder, source = Perturbed(sample, options.cache), stream(options.data)
    sizes = [size for size in (1000, 10_000, 100_000, 300_000) if size < options.messages] + [options.messages]
    figures, stored, originals = {}, 0, []
    with TemporaryDirectory() as folder, Memory(path := Path(folder, "memory.db"), embedder=embedder) as memory:
        for size in sizes:
            while stored < size:
                count = min(BATCH - stored % BATCH, size - stored)
                if stored < RETAINED:
                    retain(memory, [next(source) for _ in range(count)])
                else:
                    originals = originals or message_seqs(path)
                    repeat(path, originals, stored, count)
                stored += count
            figures[size] = in_a_new_process(reading, path, asked) | {"file_mb": memory.stats().store_bytes / 1e6}
            print(
                f"{size:>9,}", *(f"{name} {figure:.1f}" for name, figure in figures[size].items()), sep="  ", flush=True
            )
        last = figures[sizes[-1]]
        report("warm recall / embedding", last["recall_ms"] / last["embedding_ms"], most=15)
        report("peak of a reading process, MB", last["peak_mb"], most=1200)

        with Memory(Path(folder, "empty.db"), embedder=embedder) as fresh:
            at_start, at_end = write_times(fresh, memory, source)
        report(
            "rate of writes at the end / in an empty store",
            at_start / at_end,
            least=0.7,
            note=f"{1 / at_end:.0f} a second",
        )
        retain(memory.scoped("small"), sample[:SMALL])
        with Memory(empty := Path(folder, "alone.db"), scope="small", embedder=embedder) as alone:
            retain(alone, sample[:SMALL])
        with Memory(path, scope="small") as inside, Memory(empty, scope="small") as alone:
            report("a small scope inside it / alone", small_scope_ratio(inside, alone, asked), most=1.3)
        grown, first = in_a_new_process(many_scopes, Path(folder, "many.db"), sample[:2500], asked, 16)
        report(
            f"MB grown over {SCOPES:,} scopes, with a budget of 16",
            grown,
            most=32,
            note=f"{first:.1f} ms a first search",
        )
    if options.figures:
        options.figures.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
