"""Cost against size, up to a million messages in one scope, and ten thousand scopes in one file.

`large.py` says how the stores are made.
"""

import json
import multiprocessing
import random
import resource
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import (
    Message,
    cached_embedder,
    clocked,
    median_ms,
    medians,
    messages,
    queries,
    report,
    retain,
    seconds,
    stream,
)
from large import READ, sized_parser, stores

from engrain import Memory
from engrain.models.onnx import OnnxEmbedder
from engrain.models.protocols import Embedder

QUERIES, SMALL, WRITTEN, SCOPES = 100, 1000, 50, 10_000


def reading(path: Path, asked: list[str]) -> dict[str, float]:
    """The times are CPU time, which other work on the machine disturbs least."""
    embedder = OnnxEmbedder()
    with Memory(path, embedder=embedder) as memory:
        embedder.embed(["loading the model"])
        figures = {"load_ms": clocked(memory.recall, asked[0]).cpu, "first_mb": peak_megabytes()}
        pairs = [(clocked(memory.recall, query), clocked(embedder.embed, [query])) for query in asked[1:]]
    recall, embedding = map(medians, zip(*pairs, strict=True))
    figures |= {"recall_ms": recall.cpu, "embedding_ms": embedding.cpu}
    return figures | {"peak_mb": peak_megabytes(), "file_mb": path.stat().st_size / 1e6}


def many_scopes(path: Path, stored: list[Message], asked: list[str], budget: int) -> tuple[float, float]:
    """How far the process grows while every scope is searched, and the time of a first search."""
    with Memory(path, embedder="none", settings={"index_megabytes": budget}) as memory:
        for number in range(SCOPES):
            retain(memory.scoped(f"user/{number}"), stored[number % 500 * 5 :][:5], embed=False)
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
        batch = [next(source) for _ in range(WRITTEN)]
        for memory in (fresh, full) if turn % 2 else (full, fresh):
            spent[memory] += seconds(retain, memory, batch) / (rounds * WRITTEN)
    return spent[fresh], spent[full]


def report_writes(large: Path, source: Iterator[Message], embedder: Embedder) -> None:
    """Writes new messages, and then old history, whose facts are also set against those that were said after them."""
    with Memory(":memory:", embedder=embedder) as loading_the_models:
        retain(loading_the_models, islice(source, WRITTEN))
    with Memory(large, embedder=embedder) as full:
        (last,) = full.browse(level="message", newest_first=True, limit=1).items
        new = (message | {"at": last.at + timedelta(minutes=10 * n)} for n, message in enumerate(source, 1))
        for name, said, least in (("writes", new, 0.7), ("writes of old history", source, 0.5)):
            with TemporaryDirectory() as folder, Memory(Path(folder, "empty.db"), embedder=embedder) as fresh:
                at_start, at_end = write_times(fresh, full, said)
            note = f"{1 / at_end:.0f} a second"
            report(f"rate of {name} / in an empty store", at_start / at_end, least=least, note=note)


def main() -> None:
    arguments = sized_parser(__doc__)
    arguments.add_argument("--figures", type=Path, help="a JSON file for the figures at each size")
    options = arguments.parse_args()
    asked, sample = random.Random(0).sample(queries(options.data), QUERIES), messages(options.data, 2500)
    figures = {}
    with stores(options) as paths, TemporaryDirectory() as folder, cached_embedder(options.cache) as embedder:
        for size, path in paths.items():
            last = figures[size] = in_a_new_process(reading, path, asked)
            print(f"{size:>9,}", *(f"{name} {figure:.1f}" for name, figure in last.items()), sep="  ", flush=True)
        if options.figures:
            options.figures.write_text(json.dumps(figures, indent=1))
        report("warm recall / embedding", last["recall_ms"] / last["embedding_ms"], most=15)
        report("peak of a reading process, MB", last["peak_mb"], most=1200)

        # What follows writes, so it has a copy.
        large, apart = Path(shutil.copy(paths[options.messages], folder)), Path(folder, "alone.db")
        report_writes(large, islice(stream(options.data), READ, None), embedder)
        for path in (large, apart):
            with Memory(path, scope="small", embedder=embedder) as small:
                retain(small, sample[:SMALL])
        with Memory(large, scope="small") as inside, Memory(apart, scope="small") as alone:
            report("a small scope inside it / alone", small_scope_ratio(inside, alone, asked), most=1.3)
        grown, first = in_a_new_process(many_scopes, Path(folder, "many.db"), sample, asked, 16)
        claim = f"MB grown over {SCOPES:,} scopes, with a budget of 16"
        report(claim, grown, most=32, note=f"{first:.1f} ms a first search")


if __name__ == "__main__":
    main()
