"""Claude Code's prompt hook, with no server running, against a cold `engrain recall` of the same prompt."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from common import cached_embedder, median_ms, messages, parser, queries, report, retain

from engrain import Memory
from engrain.integrations.project import project_scope

RUNS = 11


class Run(NamedTuple):
    clock: float
    cpu: float
    printed: bytes


def timed(*arguments: str, event: object = None) -> Run:
    started, before = time.perf_counter(), os.times()
    command = [sys.executable, "-P", "-m", "engrain", *arguments]
    printed = subprocess.check_output(command, input=json.dumps(event).encode())
    return Run(time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4]), printed)


def main() -> None:
    options = parser(__doc__, messages=10_000).parse_args()
    with TemporaryDirectory() as folder:
        db = str(Path(folder) / "memory.db")
        os.environ.update(ENGRAIN_DB=db, ENGRAIN_RUN_DIR=folder, CLAUDE_PROJECT_DIR=folder, ENGRAIN_SCOPE="default")
        scope = project_scope("default")
        with cached_embedder(options.cache) as embedder, Memory(db, scope=scope, embedder=embedder) as memory:
            retain(memory, messages(options.data, options.messages))
        hooks, recalls = [], []
        for query in queries(options.data)[:RUNS]:
            hooks.append(timed("hook", event={"hook_event_name": "UserPromptSubmit", "prompt": query}))
            recalls.append(timed("recall", "--scope", scope, query))
        # A hook that fails is quick, and says so only in its log.
        if (failures := (Path(folder) / "hosts/hooks.log").read_text()) or not any(run.printed for run in hooks):
            raise SystemExit(failures or "The hook recalled nothing.")
    for measure in ("clock", "cpu"):
        hook, recall = (median_ms(getattr(run, measure) for run in runs) for runs in (hooks, recalls))
        claim = f"prompt hook / cold recall, {options.messages:,} messages, {measure}"
        report(claim, hook / recall, most=1.2, note=f"{hook:.0f} ms / {recall:.0f} ms")


if __name__ == "__main__":
    main()
