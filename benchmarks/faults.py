"""Kills processes as they write, import, read, erase, tend, save the index, back up and export.

Nothing acknowledged may be lost or undone.
Each worker is forked from a parent that has the store open, repeats one kind of call, and is killed at a random moment.
Every third of a kind first gets to finish a call, however slow.
For a while the disk is full, or the database is restarted.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from ctypes import Structure, c_bool, c_double, c_long
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import report

from engrain import Memory, StoreError
from engrain.api.memory import scope_of
from engrain.claims.reader import ClaimReader
from engrain.core import keys
from engrain.index import blocks, manifest, upkeep
from engrain.sources import ingest
from engrain.text.analysis import term_hash
from engrain.text.terms import terms

SCOPE = "faults"
AT_ONCE = 3
SPARED = 3
MOST_FURTHER_KILLS = 300
RETAINERS = ("writer", "cowriter", "forked")
WRITERS = (*RETAINERS, "importer")
KEPT = "keptmarker"
processes = multiprocessing.get_context("fork")

# So small that the index is saved all the time, erased rows included, and that an import takes several transactions.
manifest.BLOCK_SEQS, upkeep.SLACK, upkeep.FRESH, upkeep.BACKLOG, ingest.BATCH_MESSAGES = 128, 1, 0, 16, 1


class Tally(Structure):
    """What the workers of one role have done. It is in shared memory, so it outlives each."""

    _fields_ = (
        ("pid", c_long),
        ("in_call", c_bool),
        ("acknowledged", c_long),
        ("seconds", c_double),
        ("refused", c_long),
        ("lives", c_long),
        ("spared_until", c_long),
        ("killed_in_call", c_long),
    )

    @property
    def ended(self) -> int:
        """How many calls have returned or were refused."""
        return int(self.acknowledged + self.refused)

    def begin_life(self) -> None:
        self.pid, self.in_call = 0, False
        self.spared_until = self.ended + (self.lives % SPARED == 0)
        self.lives += 1


class Trial:
    def __init__(self, folder: Path, postgres: str | None, kills: int) -> None:
        self.folder, self.on_disk = folder, not postgres
        self.location = postgres or str(folder / "memory.db")
        self.calls: dict[str, Callable[[Memory, str], None]] = dict.fromkeys(RETAINERS, self.write) | {
            "importer": self.ingest,
            "indexer": self.save_index,
            "reader": self.read,
            "eraser": self.erase,
            "tender": self.tend,
            "backup": lambda memory, _: memory.backup(folder / "backup.db", overwrite=True),
            "export": lambda memory, _: memory.export(folder / "export.jsonl", all_scopes=True),
        }
        self.tallies = {role: processes.RawValue(Tally) for role in self.calls}
        self.outage = processes.RawValue(c_bool)
        self.markers = processes.RawValue(c_long)
        self.erased = processes.RawArray(c_bool, 1000 * (kills + MOST_FURTHER_KILLS))
        self.tended = processes.RawValue(c_long)
        """The last seq that was stored before an acknowledged `tend` began."""

    def open(self) -> Memory:
        return Memory(self.location, scope=SCOPE, embedder="none")

    def write(self, memory: Memory, role: str) -> None:
        """A successor repeats the call that a writer was killed in."""
        memory.retain([f"{role}{self.tallies[role].acknowledged}{half}" for half in "ab"], session=role)

    def ingest(self, memory: Memory, role: str) -> None:
        name = f"{role}{self.tallies[role].acknowledged}"
        lines = (json.dumps({"role": "user", "content": name + half, "session": name}) for half in "ab")
        (path := self.folder / "chat.jsonl").write_text("\n".join(lines))
        if problems := memory.ingest(path).problems:
            raise StoreError(problems[0])

    def save_index(self, memory: Memory, _: str) -> None:
        """Drops a block of the snapshot, and makes it again with any others that are due."""
        with scope_of(memory).store.read(SCOPE) as reader:
            stored = reader.blocks(derived=False)
        scope_of(memory).snapshots.prepare(SCOPE, derived=False, without=random.sample(stored, min(len(stored), 1)))

    def read(self, memory: Memory, _: str) -> None:
        for role in WRITERS:
            if calls := self.tallies[role].acknowledged:
                latest = f"{role}{calls - 1}b"
                if latest not in [hit.record.text for hit in memory.recall(latest)]:
                    sys.exit(f"{latest} was acknowledged, but a reader did not find it.")

    def erase(self, memory: Memory, _: str) -> None:
        number = self.markers.value = self.markers.value + 1
        text = f"My bicycle is called gone{number}marker."
        if number % 4:
            (message,) = memory.retain(text, session=f"secret {number}").messages
            scope_of(memory).snapshots.catch_up(SCOPE, patience=1)
            memory.erase(message.id)
        else:
            (scope := memory.scoped(f"guest {number}")).retain(text)
            scope.erase_scope()
        self.erased[number] = True

    def tend(self, memory: Memory, _: str) -> None:
        with scope_of(memory).read() as reader:
            last_seq = reader.last_seq()
        if problems := memory.tend().problems:
            raise StoreError(problems[0])
        self.tended.value = last_seq

    def untended(self, memory: Memory) -> int:
        """Returns how many messages are unread that an acknowledged `tend` should have read."""
        with scope_of(memory).read() as reader:
            return sum(seq <= self.tended.value for seq in reader.find(keys.unread(scope_of(memory).store)))

    def untried(self) -> int:
        """Returns how many kinds of call have not been both acknowledged and killed midway."""
        return sum(not (tally.acknowledged and tally.killed_in_call) for tally in self.tallies.values())

    def work(self, role: str, inherited: Memory | None) -> None:
        """Repeats the role's call until it is killed. Only an outage excuses an error."""
        tally, memory = self.tallies[role], inherited
        if role == "forked":
            self._leave_to_a_child(inherited)
        # Loading the reader takes longer than most lives, so a life begins after it.
        if role in (*WRITERS, "eraser", "tender"):
            ClaimReader().version()
        tally.pid = os.getpid()
        while True:
            # To a process that may not grow a file, the disk is full.
            size = 2**16 if (excused := self.outage.value) and self.on_disk else resource.RLIM_INFINITY
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            started, tally.in_call = time.monotonic(), True
            try:
                memory = memory or self.open()
                self.calls[role](memory, role)
                tally.seconds = max(time.monotonic() - started, 0.02)
                tally.acknowledged += 1
            except StoreError:
                if not (excused or self.outage.value):
                    raise
                tally.refused += 1
            tally.in_call = False
            time.sleep(0.05 if excused else 0.002)

    def _leave_to_a_child(self, memory: Memory | None) -> None:
        """Returns in a child. Its parent closes the store under it, and then ends as the child does."""
        with suppress(StoreError):
            (memory := memory or self.open()).stats()
        if child := os.fork():
            if memory:
                memory.close()
            if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL:
                signal.raise_signal(signal.SIGKILL)
            os._exit(1)

    def erased_in(self, data: bytes) -> int:
        return sum(self.erased[int(number)] for number in set(re.findall(rb"gone(\d+)marker", data)))

    def erased_in_snapshot(self, memory: Memory) -> int:
        erased = [number for number in range(1, self.markers.value + 1) if self.erased[number]]
        held = terms_in_snapshot(memory)
        return sum(term_of(f"gone{number}marker") in held for number in erased)

    def files_hold_erased(self) -> bool:
        """Looks in the store's file and its log, from a child: to close either would drop this process's locks."""

        def look() -> None:
            for ending in ("-wal", ""):
                with suppress(FileNotFoundError):
                    if self.erased_in(Path(self.location + ending).read_bytes()):
                        sys.exit(1)

        (child := processes.Process(target=look)).start()
        child.join()
        return bool(child.exitcode)


def term_of(word: str) -> int:
    return term_hash(terms(word)[0])


def terms_in_snapshot(memory: Memory) -> set[int]:
    """Returns the terms of the saved index. They are hashed and compressed, so no search of the file finds them."""
    with scope_of(memory).store.read(SCOPE) as reader:
        stored = [
            list(reader.block(seqs, blocks.WITHOUT_MATRIX, derived=derived))
            for derived in (False, True)
            for seqs in reader.blocks(derived=derived)
        ]
    return {term for parts in stored for term in blocks.decode(parts)[0]["terms"].tolist()}


def kill_workers(trial: Trial, kills: int, rng: random.Random, restart: str | None) -> Counter[str]:
    """Returns how many kills were made, and how many faults showed meanwhile. It goes on while a kind is untried."""
    found = Counter[str]()
    running: dict[str, Any] = {}
    due: dict[str, float] = {}
    parent = trial.open()
    parent.retain(f"My dog is called {KEPT}.")
    try:
        for kill in range(kills + MOST_FURTHER_KILLS):
            if kill >= kills and not trial.untried():
                break
            trial.outage.value = kills // 3 <= kill < kills // 3 + kills // 25
            if kill == kills // 3 and restart:
                subprocess.run(shlex.split(restart), check=True, stdout=subprocess.DEVNULL)
            if rng.random() < 0.1:
                parent.close()
                parent = trial.open()
            while len(running) < AT_ONCE:
                role = rng.choice([role for role in trial.calls if role not in running])
                trial.tallies[role].begin_life()
                parent.scopes()
                running[role] = processes.Process(target=trial.work, args=(role, rng.choice([parent, None])))
                running[role].start()
            role = next_victim(trial, running, due, rng)
            tally, victim = trial.tallies[role], running.pop(role)
            end(victim, tally)
            found["kills"] += 1
            tally.killed_in_call += tally.in_call
            found["failed"] += victim.exitcode != -signal.SIGKILL
            found["leaks"] += role == "eraser" and trial.on_disk and trial.files_hold_erased()
            found["indexed"] += trial.erased_in_snapshot(parent) if role == "eraser" else 0
    finally:
        for role, worker in running.items():
            end(worker, trial.tallies[role])
            found["failed"] += worker.exitcode != -signal.SIGKILL
        parent.close()
    return found


def next_victim(trial: Trial, running: dict[str, Any], due: dict[str, float], rng: random.Random) -> str:
    """Waits until a worker has lived its time, which is about one call, or a few for a writer."""
    while True:
        for role, worker in running.items():
            tally = trial.tallies[role]
            if tally.pid and tally.ended >= tally.spared_until and role not in due:
                due[role] = time.monotonic() + rng.uniform(0, 6 if role in WRITERS else 2) * tally.seconds
            if not worker.is_alive() or due.get(role, float("inf")) <= time.monotonic():
                due.pop(role, None)
                return role
        time.sleep(0.002)


def end(worker: Any, tally: Any) -> None:
    while worker.is_alive():
        if tally.pid:
            with suppress(ProcessLookupError):
                os.kill(tally.pid, signal.SIGKILL)
            break
        time.sleep(0.002)
    worker.join()


def verify(trial: Trial, found: Counter[str]) -> dict[str, int]:
    """Returns each kind of fault with how often it was found."""
    faults = {"workers that failed by themselves": found["failed"], "kinds of call left untried": trial.untried()}
    due = [
        f"{role}{call}{half}" for role in WRITERS for call in range(trial.tallies[role].acknowledged) for half in "ab"
    ]
    with trial.open() as memory:
        indexed = found["indexed"] + trial.erased_in_snapshot(memory)
        faults["messages that an acknowledged tend left unread"] = trial.untended(memory)
        stored = Counter(record.text for record in memory.records(level="message"))
        texts = [record.text for name in memory.scopes() for record in memory.scoped(name).records(status=None)]
        missed = sum(text not in [hit.record.text for hit in memory.recall(text)] for text in due)
    halves = Counter(text[:-1] for text in stored if text.startswith(RETAINERS))
    faults |= {
        "acknowledged messages lost": sum(text not in stored for text in due),
        "acknowledged messages that a search misses": missed,
        "messages stored twice": sum(times > 1 for times in stored.values()),
        "calls stored in part": sum(times != 2 for times in halves.values()),
        "erased markers in a record": trial.erased_in(" ".join(texts).encode()),
        "erased markers in the saved index": indexed,
        "backups and exports that are not whole": broken_copies(trial.folder),
    }
    if trial.on_disk:
        data = b"".join(path.read_bytes() for path in trial.folder.rglob("*") if path.is_file())
        faults["erased markers on disk"] = trial.erased_in(data) + found["leaks"]
        faults["kept markers that the same search misses"] = KEPT.encode() not in data
    # It finishes an erasure that was killed before it returned, and a backup removes a killed one's draft.
    with trial.open() as memory:
        memory.tend()
        memory.backup(trial.folder / "backup.db")
        faults["kept markers that the saved index lacks"] = term_of(KEPT) not in terms_in_snapshot(memory)
        faults["messages left unread"] = memory.stats().unread_messages
    faults["drafts left"] = sum(path.is_dir() for path in trial.folder.iterdir())
    doctor = [sys.executable, "-m", "engrain", "--db", trial.location, "--embedder", "none", "doctor"]
    faults["exit status of engrain doctor"] = subprocess.run(doctor, stdout=subprocess.DEVNULL).returncode
    return faults


def broken_copies(folder: Path) -> int:
    """Checks the last backup and export, and removes them: they are the user's, and hold what was erased later."""
    broken = 0
    if (backup := folder / "backup.db").exists():
        with Memory(backup, scope=SCOPE, embedder="none") as copy:
            broken += bool(copy.check() or not copy.recall(KEPT))
        backup.unlink()
    if (export := folder / "export.jsonl").exists():
        broken += not export.read_bytes().endswith(b'{"end": true}\n')
        export.unlink()
    return broken


def warm_up(folder: Path) -> None:
    """Loads every path once, for all the workers to inherit."""
    trial = Trial(folder, None, 1)
    with trial.open() as memory:
        for role, call in trial.calls.items():
            call(memory, role)
            trial.tallies[role].acknowledged += 1


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--kills", type=int, default=1000)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--postgres", metavar="URL", help="an empty database; by default, a temporary SQLite file")
    arguments.add_argument("--restart", metavar="COMMAND", help="a command that restarts that server")
    options = arguments.parse_args()
    with TemporaryDirectory() as scratch, TemporaryDirectory() as folder:
        warm_up(Path(scratch))
        trial = Trial(Path(folder), options.postgres, options.kills)
        found = kill_workers(trial, options.kills, random.Random(options.seed), options.restart)
        faults = verify(trial, found)
    refused = sum(tally.refused for tally in trial.tallies.values())
    midway = sum(tally.killed_in_call for tally in trial.tallies.values())
    print(f"{found['kills']:,} kills, {midway:,} in mid-call; {refused:,} calls refused in the outage")
    print("Calls acknowledged:", ", ".join(f"{role} {tally.acknowledged:,}" for role, tally in trial.tallies.items()))
    print("Killed in mid-call:", ", ".join(f"{role} {tally.killed_in_call:,}" for role, tally in trial.tallies.items()))
    for claim, figure in faults.items():
        report(claim, figure, most=0)
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
