"""What the `work_log` tool does."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from engrain.errors import InvalidInput
from engrain.read.work.lines import code, listings, opening
from engrain.read.work.results import LogEntry
from engrain.text import block
from engrain.text.shell import read_command

if TYPE_CHECKING:
    from engrain.api.memory import Memory

_REQUESTS = 8
_SAID, _LISTED = 300, 8


def work_log(
    memory: "Memory", session: str = "", before: int = 0, file: str = "", command: str = "", error: str = ""
) -> str:
    if sum(map(bool, (session, file, command))) > 1 or (before and not session) or (error and not command):
        raise InvalidInput("Give one of session, file and command. before goes with a session, error with a command.")
    if file:
        return memory.work.about_file(file).text or "Nothing is known about that file."
    if command:
        return memory.work.about_command(command, error).text or "No fix is known for that command."
    if not session:
        return memory.work.handoff().text or "There are no sessions yet."
    entries = memory.work.log(session)
    end = min(before - 1, len(entries)) if before else len(entries)
    start = max(0, end - _REQUESTS)
    shown = [line for number in range(start, end) for line in _lines(number + 1, entries[number])]
    more = f"\nThere are {start} earlier requests. Give before={start + 1} for them." if start else ""
    return block.wrap(shown) + more if shown else "There is nothing more in that session."


def _lines(number: int, entry: LogEntry) -> Iterator[str]:
    if not (dated := entry.request or entry.conclusion):
        return
    runs = [run for run in entry.commands if read_command(run.text).invocations]
    commands = {read_command(run.text).core: run for run in runs}
    parts = {
        f"request {number}": [opening(entry.request.text, _SAID)] if entry.request else [],
        "edited": listings(entry.files, _LISTED),
        "ran": listings([code(core) + " (failed)" * bool(run.failed) for core, run in commands.items()], _LISTED),
        "last error": [run.error for run in reversed(runs) if run.error and not run.fix],
        "committed": listings([run.commit for run in runs if run.commit], _LISTED),
        "left to do": listings(entry.open_items, _LISTED, "; "),
        "assistant": [opening(entry.conclusion.text, _SAID)] if entry.conclusion else [],
    }
    for label, wordings in parts.items():
        if text := next(iter(wordings), ""):
            yield block.inert(f"{dated.at.date()} {label}: {text}")
