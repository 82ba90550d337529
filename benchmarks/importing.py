"""Imports: the cost of scanning unchanged files again, and how time and memory grow with an export. No vectors."""

import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from common import messages, parser, report

from engrain import Memory

MOST_MEGABYTES = 500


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


def rescan(folder: Path, texts: list[str], count: int, write: Callable[[int, list[str]], tuple[str, str]]) -> None:
    endless = cycle(texts)
    for number in range(count):
        name, content = write(number, list(islice(endless, 6)))
        (path := folder / str(number % 50) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    with Memory(folder.with_suffix(".db"), embedder="none") as memory:
        first, again = cpu_seconds(memory, folder), cpu_seconds(memory, folder)
    note = f"{again:.2f} / {first:.1f} s"
    report(f"second / first scan of {count:,} {folder.name}, %", 100 * again / first, most=2, note=note)


def write_export(path: Path, texts: list[str], megabytes: float, tool_kilobytes: int) -> Path:
    """As ChatGPT writes it, with long answers. Each chat may end with a tool's output, which is read and skipped."""
    endless = cycle(texts)
    output = {"content_type": "execution_output", "text": " ".join(texts)[:1000] * tool_kilobytes}
    with path.open("w", encoding="utf-8") as out:
        while out.tell() < megabytes * 1e6:
            name, mapping = f"c{out.tell()}", {}
            for turn in range(10):
                role, text = ("assistant", " ".join(islice(endless, 12))) if turn % 2 else ("user", next(endless))
                said = {"id": str(turn), "author": {"role": role}, "content": {"content_type": "text", "parts": [text]}}
                mapping[str(turn)] = {"id": str(turn), "parent": str(turn - 1) if turn else None, "message": said}
            if tool_kilobytes:
                mapping["tool"] = {"parent": "9", "message": {"author": {"role": "tool"}, "content": output}}
            chat = {"id": name, "current_node": list(mapping)[-1], "mapping": mapping}
            out.write(("," if out.tell() else "[") + json.dumps(chat))
        out.write("]")
    return path


def cost(path: Path) -> tuple[float, float, int]:
    """Seconds, the peak of the process in MB, and the records stored. Linux fails any allocation past the cap."""
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEGABYTES * 10**6,) * 2)
    with Memory(path.with_suffix(".db"), embedder="none") as memory:
        spent, records = cpu_seconds(memory, path), memory.stats().records
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return spent, peak, records


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--files", type=int, default=5000, help="how many to scan (%(default)s)")
    options.add_argument("--megabytes", type=float, default=20, help="the size of the larger export (%(default)s)")
    options.add_argument("--tool-kilobytes", type=int, default=0, help="of tool output in each chat (%(default)s)")
    given = options.parse_args()
    texts = [message["content"] for message in messages(given.data, 5000)]
    with TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        folder = Path(name)
        exports = [
            write_export(folder / f"{share}.json", texts, given.megabytes / share, given.tool_kilobytes)
            for share in (10, 1)
        ]
        (short, small_peak, _), (long, peak, records) = apart.map(cost, exports)
        report("time of ten times the input / time", long / short, most=12, note=f"{long:.1f} / {short:.1f} s")
        report(
            f"peak memory for {given.megabytes:g} MB of export, MB",
            peak,
            most=MOST_MEGABYTES,
            note=f"{records:,} records; {small_peak:.0f} MB for a tenth of it",
        )
        if given.files:
            rescan(folder / "notes", texts, given.files, as_note)
            rescan(folder / "chats", texts, given.files, as_chat)


if __name__ == "__main__":
    main()
