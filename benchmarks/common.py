"""What the benchmarks share: their arguments, real text to store, and printing a figure beside its target."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from engrain import Memory
from engrain.evaluate.cache import CachedEmbedder
from engrain.evaluate.gold import History, read_gold
from engrain.models.onnx import OnnxEmbedder
from engrain.text.passages import passages

Message = dict[str, Any]

_CHATS = ("realtalk", "locomo")
_BATCH = 2000


def parser(description: str | None, *, messages: int | None = None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("data", type=Path, help="the folder that make_data.py wrote")
    options.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    if messages:
        options.add_argument("--messages", type=int, default=messages, help="how many to store (%(default)s)")
    return options


def gold(data: Path, name: str) -> Iterator[History]:
    return read_gold(data / "gold" / f"{name}.jsonl.xz")


def cases(data: Path, name: str) -> list[dict[str, Any]]:
    """Returns the cases of that name in the data folder if it has them, and else those in benchmarks/cases."""
    path = data / "cases" / f"{name}.jsonl"
    if not path.exists():
        path = Path(__file__).parent / "cases" / path.name
    lines = path.read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines if line]


def cached_embedder(path: Path | None) -> CachedEmbedder:
    return CachedEmbedder(OnnxEmbedder(), path)


def queries(data: Path) -> list[str]:
    """Real questions about the chats, each once."""
    asked = (question.query for name in _CHATS for history in gold(data, name) for question in history.questions)
    return list(dict.fromkeys(asked))


def messages(data: Path, count: int) -> list[Message]:
    return list(islice(stream(data), count))


def stream(data: Path) -> Iterator[Message]:
    """One endless history of real text: the chats, then LongMemEval, with each passage as a message of its own."""
    histories = chain.from_iterable(gold(data, name) for name in (*_CHATS, "longmemeval"))
    pieces = (
        (f"{number}/{message.session}", message, message.text[start:end])
        for number, history in enumerate(cycle(histories))
        for message in history.messages
        for start, end in passages(message.text)
    )
    first = datetime(2022, 1, 1, tzinfo=UTC)
    return (
        {"id": number, "role": message.role, "name": message.name, "content": text, "session": session}
        | {"at": first + timedelta(minutes=10 * number)}
        for number, (session, message, text) in enumerate(pieces)
    )


@contextmanager
def filled_store(stored: list[Message], cache: Path | None) -> Iterator[Path]:
    """A temporary file that holds the messages, with their vectors."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "memory.db"
        with cached_embedder(cache) as embedder, Memory(path, embedder=embedder) as memory:
            for start in range(0, len(stored), _BATCH):
                retain(memory, stored[start : start + _BATCH])
        yield path


def retain(memory: Memory, batch: Iterable[Message], *, embed: bool = True) -> None:
    if problems := memory.retain(batch, embed=embed).problems:
        raise SystemExit(problems[0])


def seconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def median_ms(times: Iterable[float]) -> float:
    return 1000 * statistics.median(times)


class Times(NamedTuple):
    """In milliseconds: how long a caller waited, and the CPU time of all threads."""

    waited: float
    cpu: float


def clocked(call: Callable[..., object], *arguments: Any) -> Times:
    started = time.process_time()
    waited = seconds(call, *arguments)
    return Times(1000 * waited, 1000 * (time.process_time() - started))


def medians(times: Iterable[Times]) -> Times:
    return Times(*map(statistics.median, zip(*times, strict=True)))


def compare(claim: str, one: Times, other: Times, **target: float) -> None:
    """Reports the ratio of the two by each clock."""
    for clock, above, below in zip(("time", "CPU time"), one, other, strict=True):
        report(f"{claim}, {clock}", above / below, note=f"{above:.2f} ms / {below:.2f} ms", **target)


def report(claim: str, figure: float, *, least: float | None = None, most: float | None = None, note: str = "") -> None:
    met = (least is None or figure >= least) and (most is None or figure <= most)
    target = f"at most {most:g}" if least is None else f"at least {least:g}"
    print(f"{claim:52}{figure:9.3f}  {target:14}{'met' if met else 'MISSED':8}{note}".rstrip(), flush=True)
