"""The prompt hook against a cold command: with the MCP server running, `engrain recall`; alone, `engrain context`."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from common import Message, cached_embedder, median_ms, messages, parser, queries, report, retain

from engrain import Memory
from engrain.integrations.hooks.health import log_file
from engrain.integrations.project import project_scope

RUNS = 11
# Where a scope has a work log, as a coding agent's does, the reader is asked about fewer standing facts.
WORK: list[Message] = [
    {"role": "user", "content": "Fix the rounding."},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "edit", "input": {"path": "a.py"}}]},
]


class Run(NamedTuple):
    clock: float
    cpu: float
    printed: bytes


def timed(*arguments: str, event: object = None) -> Run:
    started, before = time.perf_counter(), os.times()
    command = [sys.executable, "-P", "-m", "engrain", *arguments]
    printed = subprocess.check_output(command, input=json.dumps(event).encode())
    return Run(time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4]), printed)


@contextmanager
def mcp_server(folder: str) -> Iterator[None]:
    """Keeps a server running, from when it answers hooks."""
    with subprocess.Popen([sys.executable, "-P", "-m", "engrain", "mcp", "--project"], stdin=subprocess.PIPE) as server:
        while server.poll() is None and not any(Path(folder).glob("hosts/live/*.json")):
            time.sleep(0.1)
        yield


def compare(claim: str, prompts: list[str], scope: str, most: float, *, served: bool) -> None:
    hooks, recalls = [], []
    for number, prompt in enumerate(prompts):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"{claim} {number}", "prompt": prompt}
        hooks.append(timed("hook", event=event))
        recalls.append(timed("recall" if served else "context", "--scope", scope, prompt))
    # A hook that fails is quick, and says so only in its log.
    if (failures := log_file().read_text()) or not any(run.printed for run in hooks):
        raise SystemExit(failures or "The hook recalled nothing.")
    # A hook's own processor time would leave out the server's.
    for measure in ("clock",) if served else ("clock", "cpu"):
        hook, recall = (median_ms(getattr(run, measure) for run in runs) for runs in (hooks, recalls))
        report(f"{claim}, {measure}", hook / recall, most=most, note=f"{hook:.0f} ms / {recall:.0f} ms")


def main() -> None:
    arguments = parser(__doc__, messages=10_000)
    arguments.add_argument("--no-work-log", action="store_true", help="store chats alone, with no tool call")
    options = arguments.parse_args()
    with TemporaryDirectory() as folder:
        db = str(Path(folder) / "memory.db")
        os.environ.update(ENGRAIN_DB=db, ENGRAIN_RUN_DIR=folder, CLAUDE_PROJECT_DIR=folder, ENGRAIN_SCOPE="default")
        scope = project_scope("default")
        with cached_embedder(options.cache) as embedder, Memory(db, scope=scope, embedder=embedder) as memory:
            retain(memory, messages(options.data, options.messages))
            retain(memory, [] if options.no_work_log else WORK)
        prompts, claim = queries(options.data)[:RUNS], f"prompt hook, {options.messages:,} messages"
        with mcp_server(folder):
            compare(f"{claim}, served / cold recall", prompts, scope, 0.3, served=True)
        compare(f"{claim}, alone / cold context", prompts, scope, 1.2, served=False)


if __name__ == "__main__":
    main()
