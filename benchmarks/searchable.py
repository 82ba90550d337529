"""How soon `ingest` makes text searchable, against the embedder's own rate on the same messages."""

import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from common import messages, parser, report

from engrain import Memory
from engrain.models.onnx import OnnxEmbedder
from engrain.sources.ingest import READING

ROUNDS = 3
EMBEDDED = 500


class Searchable(Exception):
    pass


def timed(call: Callable[[], object]) -> tuple[float, float]:
    """Returns the seconds that pass, and the CPU's."""
    started = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - started[0], time.process_time() - started[1]


def until_searchable(path: Path, store: Path, last: str) -> tuple[float, float]:
    """Times an import into a new file until all its text is stored. A new process runs it, with empty caches."""

    def stop(stage: str, done: int, total: int | None) -> None:
        if (stage, done) == (READING, total):
            raise Searchable

    def ingest() -> None:
        with suppress(Searchable):
            memory.ingest(path, progress=stop)

    with Memory(store) as memory, Memory(store, embedder="none") as other:
        seconds = timed(ingest)
        if not any(hit.record.text == last for hit in other.recall(last)):
            raise SystemExit("The last message was not found by its words.")
    return seconds


def main() -> None:
    options = parser(__doc__, messages=20_000).parse_args()
    given = messages(options.data, options.messages)
    texts = [message["content"] for message in given]
    step = max(len(texts) // EMBEDDED, 1)
    (embedder := OnnxEmbedder()).embed(["warming up"])
    rounds = []
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        path = Path(folder) / "messages.jsonl"
        path.write_text("".join(f"{json.dumps(message, default=str)}\n" for message in given), encoding="utf-8")
        for number in range(ROUNDS):
            sample = texts[number::step]
            alone = timed(lambda: embedder.embed(sample))  # noqa: B023
            stored = apart.submit(until_searchable, path, path.with_name(f"{number}.db"), texts[-1].strip()).result()
            rounds.append([(len(texts) / ours, len(sample) / its) for ours, its in zip(stored, alone, strict=True)])
    for clock, rates in zip(("", ", in CPU time"), zip(*rounds, strict=True), strict=True):
        ours, its = statistics.median_low(sorted((one / other, (one, other)) for one, other in rates))[1]
        report(f"text made searchable / embedder{clock}", ours / its, least=10, note=f"{ours:.0f} / {its:.0f} a second")


if __name__ == "__main__":
    main()
