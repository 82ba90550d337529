"""Imports: the cost of scanning unchanged files again, and how time and memory grow with an export."""

import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle, groupby, islice, takewhile
from multiprocessing import get_context
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

from common import gold, messages, parser, report

from engrain import Memory
from engrain.sources.ingest import READING
from engrain.write.messages.parse import Message

MOST_MEGABYTES = 500
# The cap also counts what is reserved and never used, as ONNX Runtime does.
MOST_WITH_MODELS = 600


def cpu_seconds(memory: Memory, path: Path) -> float:
    started = time.process_time()
    if problems := memory.ingest(path).problems:
        raise SystemExit(problems[0])
    return time.process_time() - started


def as_note(number: int, texts: list[str]) -> tuple[str, str]:
    return f"{number}.md", f"# Note {number}\n\n{' '.join(texts[:3])}\n\n## More\n\n{' '.join(texts[3:])}\n"


def as_chat(number: int, texts: list[str]) -> tuple[str, str]:
    turns = zip(cycle(("user", "assistant")), texts)
    lines = (json.dumps({"role": role, "content": text, "session": str(number)}) for role, text in turns)
    return f"{number}.jsonl", "\n".join(lines)


def rescan(folder: Path, texts: list[str], files: int, write: Callable[[int, list[str]], tuple[str, str]]) -> None:
    endless = cycle(texts)
    for number in range(files):
        name, content = write(number, list(islice(endless, 6)))
        (path := folder / str(number % 50) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    with Memory(folder.with_suffix(".db"), embedder="none") as memory:
        first, again = cpu_seconds(memory, folder), cpu_seconds(memory, folder)
    note = f"{again:.2f} / {first:.1f} s"
    report(f"second / first scan of {files:,} {folder.name}, %", 100 * again / first, most=2, note=note)


def as_exported(number: int, said: Sequence[Message], tool_output: str) -> dict[str, Any]:
    """Returns a chat with the fields that ChatGPT writes. A tool's output, which is read and skipped, may end it."""
    turns = [(message.role, message.text) for message in said] + [("tool", tool_output)] * bool(tool_output)
    ids = [None, *(str(uuid4()) for _ in turns), None]
    at, mapping = 1.7e9 + 1000 * number, {}
    for turn, (role, text) in enumerate(turns):
        parent, id, child = ids[turn : turn + 3]
        message = {
            "id": id,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": at + 9.876543 * turn,
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": role == "assistant",
            "weight": 1.0,
            "metadata": {"message_type": None, "model_slug": "gpt-4o", "timestamp_": "absolute"},
            "recipient": "all",
            "channel": None,
        }
        mapping[id] = {"id": id, "message": message, "parent": parent, "children": [child] if child else []}
    return {"title": said[0].text[:40], "create_time": at, "mapping": mapping, "current_node": id, "id": str(uuid4())}


def write_export(path: Path, megabytes: float, data: Path, tool_kilobytes: int) -> Path:
    """Writes LongMemEval's chats with an assistant, over again if need be."""
    histories = islice(gold(data, "longmemeval"), 60)
    chats = (list(chat) for history in histories for _, chat in groupby(history.messages, attrgetter("session")))
    with path.open("w", encoding="utf-8") as out:
        for number, chat in enumerate(takewhile(lambda _: out.tell() < megabytes * 1e6, cycle(chats))):
            out.write(
                ("," if number else "[") + json.dumps(as_exported(number, chat, "row 1 ok. " * 100 * tool_kilobytes))
            )
        out.write("]")
    return path


class Enough(Exception):
    """Interrupts an import."""


class Cost(NamedTuple):
    seconds: float
    """Of CPU time, until all the text is stored."""
    storing_megabytes: float
    """The peak of the process until then."""
    megabytes: float
    messages: int


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def cost(path: Path, sample: int) -> Cost:
    """Returns what importing the export takes.

    Linux fails any allocation past the cap. The embedder and then the reader are interrupted after `sample` messages.
    """
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEGABYTES * 10**6, MOST_WITH_MODELS * 10**6))
    stored = []

    def progress(stage: str, done: int, total: int) -> None:
        if stage == READING and done == total:
            stored.append((time.process_time() - started, peak_megabytes()))
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_WITH_MODELS * 10**6,) * 2)
        elif stage != READING and done >= sample:
            raise Enough

    with Memory(path.with_suffix(".db")) as memory:
        started = time.process_time()
        for embed in (True, False):
            with suppress(Enough):
                if problems := memory.ingest(path, embed=embed, progress=progress).problems:
                    raise SystemExit(problems[0])
        count = memory.stats().levels["message"]
    return Cost(*stored[0], peak_megabytes(), count)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--files", type=int, default=5000, help="how many to scan (%(default)s)")
    options.add_argument("--megabytes", type=float, default=20, help="the size of the larger export (%(default)s)")
    options.add_argument("--tool-kilobytes", type=int, default=0, help="of tool output in each chat (%(default)s)")
    options.add_argument("--sample", type=int, default=1000, help="messages to embed and to read (%(default)s)")
    given = options.parse_args()
    with TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        folder = Path(name)
        # They are written apart too, since a child starts with its parent's peak.
        write = partial(write_export, data=given.data, tool_kilobytes=given.tool_kilobytes)
        exports = apart.map(write, (folder / "1.json", folder / "10.json"), (given.megabytes / 10, given.megabytes))
        small, large = apart.map(partial(cost, sample=given.sample), exports)
        note = f"{large.seconds:.1f} / {small.seconds:.1f} s; {large.messages:,} messages"
        report("time of ten times the input / time", large.seconds / small.seconds, most=12, note=note)
        for claim, peak, of_a_tenth in (
            (
                f"peak memory to store {given.megabytes:g} MB",
                large.storing_megabytes,
                small.storing_megabytes,
            ),
            ("the same with the embedder and the reader", large.megabytes, small.megabytes),
        ):
            report(f"{claim}, MB", peak, most=MOST_MEGABYTES, note=f"{of_a_tenth:.0f} MB for a tenth of it")
        if given.files:
            texts = [message["content"] for message in messages(given.data, 5000)]
            rescan(folder / "notes", texts, given.files, as_note)
            rescan(folder / "chats", texts, given.files, as_chat)


if __name__ == "__main__":
    main()
