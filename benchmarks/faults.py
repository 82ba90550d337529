"""Writers and readers under kills, a full disk, and a restart of the database. Nothing acknowledged may be lost.

Each worker is a process that retries a failed call, and whose successor repeats the call it was killed in.
"""

import argparse
import multiprocessing
import random
import resource
import shlex
import subprocess
import sys
import time
from collections import Counter
from ctypes import c_long
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import report

from engrain import Memory, StoreError

WRITERS = READERS = 8
SCOPE = "faults"
processes = multiprocessing.get_context("fork")


def work(location: str, number: int, acknowledged: Any, failures: Any, size_limit: Any) -> None:
    memory = None
    while True:
        # To a process that may not grow a file, the disk is full.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit.value, resource.RLIM_INFINITY))
        try:
            memory = memory or Memory(location, scope=SCOPE, embedder="none")
            if number < WRITERS:
                call = acknowledged[number]
                memory.retain([f"w{number}c{call}a", f"w{number}c{call}b"], session=f"w{number}")
                acknowledged[number] = call + 1
            elif call := acknowledged[number % WRITERS]:
                latest = f"w{number % WRITERS}c{call - 1}b"
                if latest not in [hit.record.text for hit in memory.recall(latest)]:
                    sys.exit(f"{latest} was acknowledged, but a reader did not find it.")
        except StoreError:
            failures.value += 1
            time.sleep(0.05)
        time.sleep(0.01)


def run(location: str, kills: int, restart: str | None) -> None:
    acknowledged = processes.RawArray(c_long, WRITERS)
    failures, size_limit = processes.RawValue(c_long), processes.RawValue(c_long, resource.RLIM_INFINITY)

    def start(number: int) -> Any:
        process = processes.Process(target=work, args=(location, number, acknowledged, failures, size_limit))
        process.start()
        return process

    # Loads the write path once, for all the workers to inherit.
    with Memory(":memory:", embedder="none") as warm:
        warm.retain("I live in Berlin.")
        warm.recall("Berlin")
    workers = [start(number) for number in range(WRITERS + READERS)]
    rng, crashed = random.Random(0), 0
    try:
        for kill in range(kills):
            time.sleep(rng.uniform(0, 0.2))
            if kill == kills // 3 and restart:
                subprocess.run(shlex.split(restart), check=True, stdout=subprocess.DEVNULL)
            if "://" not in location:
                size_limit.value = 2**16 if kills // 3 <= kill < kills // 3 + 20 else resource.RLIM_INFINITY
            victim = rng.randrange(WRITERS if rng.random() < 0.75 else len(workers))
            crashed += not workers[victim].is_alive()
            workers[victim].kill()
            workers[victim].join()
            workers[victim] = start(victim)
        crashed += sum(not worker.is_alive() for worker in workers)
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
    verify(location, list(acknowledged), crashed, f"{kills} kills; {failures.value} calls refused and retried")


def verify(location: str, acknowledged: list[int], crashed: int, note: str) -> None:
    with Memory(location, scope=SCOPE, embedder="none") as memory:
        stored = Counter(record.text for record in memory.records(level="message"))
    due = [
        f"w{number}c{call}{half}" for number, calls in enumerate(acknowledged) for call in range(calls) for half in "ab"
    ]
    doctor = subprocess.run(
        [sys.executable, "-m", "engrain", "--db", location, "--embedder", "none", "doctor"], capture_output=True
    )
    faults = {
        "acknowledged messages lost": sum(text not in stored for text in due),
        "messages stored twice": sum(times > 1 for times in stored.values()),
        "calls stored in part": sum(f"{text[:-1]}a" not in stored or f"{text[:-1]}b" not in stored for text in stored),
        "workers that failed by themselves": crashed,
        "exit status of engrain doctor": doctor.returncode,
    }
    print(f"{len(due):,} messages acknowledged; {note}")
    for claim, figure in faults.items():
        report(claim, figure, most=0)
    sys.exit(any(faults.values()))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--kills", type=int, default=200)
    arguments.add_argument("--postgres", metavar="URL", help="an empty database; by default, a temporary SQLite file")
    arguments.add_argument("--restart", metavar="COMMAND", help="a command that restarts that server")
    options = arguments.parse_args()
    with TemporaryDirectory() as folder:
        run(options.postgres or str(Path(folder, "memory.db")), options.kills, options.restart)


if __name__ == "__main__":
    main()
