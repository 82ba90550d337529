"""Long work that a caller starts and then polls. Jobs belong to one server, and end with it."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engrain.errors import NotFound
from engrain.reports import Ingested, Progress
from engrain.server.replies import Problem, Refused, explained
from engrain.wiki.results import Compiled

MAX_UNFINISHED = 20
"""For each scope."""

_WORKERS = 2
_FINISHED_KEPT = 200

Work = Callable[[Progress], Ingested | Compiled]


@dataclass(frozen=True, kw_only=True, slots=True)
class Job:
    id: str
    name: str
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    stage: str = ""
    done: int = 0
    total: int | None = None
    """`done` and `total` are those of the stage, in a unit of its own."""
    result: Ingested | Compiled | None = None
    error: Problem | None = None


class _Cancelled(BaseException):
    """Leaves the work between two of its commits. No step takes it for a failure of its own."""


@dataclass(slots=True)
class _Entry:
    scope: str
    job: Job
    future: Future[None] = field(init=False)
    cancelled: bool = False

    def note(self, **changes: Any) -> None:
        self.job = replace(self.job, **changes)

    def run(self, work: Work) -> None:
        try:
            self.progress("", 0, None)
            self.note(result=work(self.progress), state="done")
        except _Cancelled:
            self.note(state="cancelled")
        except Exception as error:  # noqa: BLE001 (the job reports it)
            self.note(state="failed", error=explained(error)[1])

    def progress(self, stage: str, done: int, total: int | None) -> None:
        if self.cancelled:
            raise _Cancelled
        self.note(state="running", stage=stage, done=done, total=total)

    def cancel(self) -> None:
        self.cancelled = True
        if self.future.cancel():
            self.note(state="cancelled")


class Jobs:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()
        self._workers = ThreadPoolExecutor(_WORKERS, "engrain-job")

    def check_room(self, scope: str) -> None:
        if sum(not entry.future.done() for entry in self._of(scope)) >= MAX_UNFINISHED:
            message = f"This scope has {MAX_UNFINISHED} unfinished jobs, which is the limit. Wait for one to end."
            raise Refused(429, "rate_limited", message, {"Retry-After": "5"})

    def start(self, scope: str, name: str, work: Work, *, afterwards: Callable[[], object]) -> Job:
        entry = _Entry(scope, Job(id=secrets.token_hex(11), name=name))
        entry.future = self._workers.submit(entry.run, work)
        entry.future.add_done_callback(lambda _: afterwards())
        with self._lock:
            for id in [id for id, old in self._entries.items() if old.future.done()][:-_FINISHED_KEPT]:
                del self._entries[id]
            self._entries[entry.job.id] = entry
        return entry.job

    def all(self, scope: str) -> list[Job]:
        return [entry.job for entry in reversed(self._of(scope))]

    def get(self, scope: str, id: str) -> Job:
        return self._existing(scope, id).job

    def cancel(self, scope: str, id: str) -> Job:
        entry = self._existing(scope, id)
        entry.cancel()
        return entry.job

    def drop(self, scope: str, *, recursive: bool = False) -> None:
        """Ends the scope's jobs and forgets them, so that none writes to it after it is erased."""
        entries = self._of(scope)
        if recursive:
            with self._lock:
                entries += [entry for entry in self._entries.values() if entry.scope.startswith(f"{scope}/")]
        for entry in entries:
            entry.cancel()
        wait([entry.future for entry in entries if not entry.future.cancelled()])
        with self._lock:
            for entry in entries:
                self._entries.pop(entry.job.id, None)

    def close(self) -> None:
        for entry in list(self._entries.values()):
            entry.cancel()
        self._workers.shutdown()

    def _of(self, scope: str) -> list[_Entry]:
        with self._lock:
            return [entry for entry in self._entries.values() if entry.scope == scope]

    def _existing(self, scope: str, id: str) -> _Entry:
        if (entry := self._entries.get(id)) and entry.scope == scope:
            return entry
        raise NotFound("This scope has no such job. A job is known only to the server that took it, until it stops.")
