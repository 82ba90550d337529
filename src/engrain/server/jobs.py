"""Imports uploads in the background. Jobs and their files are in the store, so any server can report or resume one."""

import os
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import gettempdir
from typing import Any, Literal

from engrain.api.memory import Memory, scope_of
from engrain.drafts import draft_folder
from engrain.errors import EngrainError, InvalidInput, NotFound, StoreBusy
from engrain.inputs import Progress
from engrain.reports import Ingested
from engrain.serialise import from_json, to_json
from engrain.server.replies import Problem, Refused, explained, logger
from engrain.store.uploads import KEPT_DAYS, InFolder, Uploads, drop_old_uploads, uploads_of
from engrain.wiki.results import Compiled
from engrain.write import jobs as ledger
from engrain.write.jobs import UNDER_WAY, Note
from engrain.write.screen.redaction import screened

MAX_UNFINISHED = 1_000
"""For each scope."""

_WORKERS = 2
_SECONDS_BETWEEN_NOTES = 0.5
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_BETWEEN_SWEEPS = 3600


@dataclass(frozen=True, kw_only=True, slots=True)
class Job:
    id: str
    name: str
    into: Literal["memory", "wiki"]
    size: int
    """Of the file, in bytes."""
    created_at: datetime
    state: Literal["waiting", "running", "interrupted", "done", "failed", "cancelled"] = "waiting"
    """A job is interrupted if its server stopped before it ended. It can be resumed."""
    stage: str = ""
    done: int = 0
    total: int | None = None
    """`done` and `total` are those of the stage, in a unit of its own."""
    result: Ingested | Compiled | None = None
    error: Problem | None = None


class _Stopped(BaseException):
    """Leaves the work between two of its commits. No step takes it for a failure of its own."""


class Jobs:
    """One server's workers. Each method takes the `Memory` of the job's scope."""

    def __init__(self, memory: Memory) -> None:
        self._store = scope_of(memory).store
        self._workers = ThreadPoolExecutor(_WORKERS, "engrain-job")
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._uploads = uploads_of(self._store)
        self._until_closed = ExitStack()
        self._while_busy = ExitStack()
        self.unfinished = 0
        self._runner = ""
        """The name of the lock that this server holds while it has unfinished jobs."""

    def start_sweeping(self) -> None:
        """Removes the files that have been kept for too long, now and then hourly until `close`."""
        sweeper = threading.Thread(target=self._sweep, name="engrain-uploads", daemon=True)
        sweeper.start()
        self._until_closed.callback(sweeper.join)

    def check_room(self, memory: Memory) -> None:
        if sum(note["state"] in UNDER_WAY for note in ledger.notes(scope_of(memory))) >= MAX_UNFINISHED:
            message = f"This scope has {MAX_UNFINISHED:,} unfinished jobs, the limit. Wait for one, or cancel it."
            raise Refused(429, "rate_limited", message, {"Retry-After": "5"})

    def start(self, memory: Memory, name: str, into: Literal["memory", "wiki"], file: Path, **options: Any) -> Job:
        """Keeps the file, and queues its import. The options are those of `Memory.ingest`."""
        scope, id = scope_of(memory), secrets.token_hex(11)
        name = screened(scope.settings, name)
        job = Job(id=id, name=name, into=into, size=file.stat().st_size, created_at=scope.now())
        with self._queueing(memory, id) as runner:
            # The note comes first, so that no file is ever kept without one.
            ledger.add(scope, to_json(job) | {"runner": runner, "file": file.name, "options": options})
            try:
                self._files().put(ledger.file_key(scope, id), file)
            except EngrainError as error:
                self._end(memory, id, runner, state="failed", error=explained(error)[1])
                raise
        return job

    def all(self, memory: Memory) -> list[Job]:
        return [_job(note) for note in reversed(self._notes(memory))]

    def get(self, memory: Memory, id: str) -> Job:
        return _job(self._existing(memory, id))

    def resume(self, memory: Memory, id: str, *, other_scopes: bool) -> Job:
        """Takes over an interrupted job. It may fill other scopes only if both its sender and this caller may."""
        seen = self._existing(memory, id)
        with self._queueing(memory, id) as runner, ledger.amending(scope_of(memory), id) as note:
            if seen["state"] != "interrupted" or note.get("state") not in UNDER_WAY or note["runner"] != seen["runner"]:
                raise Refused(409, "not_resumable", "Only an interrupted job can be resumed. Ask for its state again.")
            options = note["options"] | {"other_scopes": other_scopes and note["options"]["other_scopes"]}
            note.update(state="waiting", runner=runner, options=options, stopping=False)
        return _job(note)

    def cancel(self, memory: Memory, id: str) -> Job:
        """Ends a job that is not running. One that is, its server ends after the present batch."""
        seen = self._existing(memory, id)
        with ledger.amending(scope_of(memory), id) as note:
            if note.get("state") in UNDER_WAY:
                idle = note["state"] == "waiting" or (
                    seen["state"] not in UNDER_WAY and seen["runner"] == note["runner"]
                )
                note.update({"state": "cancelled"} if idle else {"stopping": True})
        if note.get("state") == "cancelled":
            self._files().drop(ledger.file_key(scope_of(memory), id))
        return _job(note or seen)

    def end_all(self, views: Sequence[Memory]) -> None:
        """Cancels the scopes' jobs on every server and waits for them, so that none writes after an erasure."""
        deadline = time.monotonic() + scope_of(views[0]).settings.busy_timeout
        while open_jobs := [
            (view, note["id"]) for view in views for note in ledger.notes(scope_of(view)) if note["state"] in UNDER_WAY
        ]:
            # The last first, or each that ends would let the next begin.
            if {self.cancel(view, id).state for view, id in reversed(open_jobs)}.isdisjoint(UNDER_WAY):
                return
            if time.monotonic() > deadline:
                raise StoreBusy("An upload into the scope has not stopped yet. Nothing was erased; try again.")
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def close(self) -> None:
        """Leaves the unfinished jobs interrupted, each after its present batch."""
        self._closing.set()
        self._workers.shutdown()
        self._until_closed.close()

    def _sweep(self) -> None:
        while True:
            try:
                drop_old_uploads(self._store)
            except EngrainError as error:
                logger.warning("The files of old uploads could not be removed. %s", error)
            if self._closing.wait(_SECONDS_BETWEEN_SWEEPS):
                return

    def _files(self) -> Uploads:
        with self._lock:
            if self._uploads is None:
                self._uploads = InFolder(self._until_closed.enter_context(draft_folder(Path(gettempdir()))))
            return self._uploads

    def _notes(self, memory: Memory, id: str | None = None) -> list[Note]:
        scope = scope_of(memory)
        found = ledger.notes(scope, id)
        if not (gone := ledger.gone_runners(self._store, found, but=self._runner)):
            return found
        # Read again, since a runner also lets go once it has finished its jobs.
        return [
            _cut_off(note, scope.now()) if note["runner"] in gone and note["state"] in UNDER_WAY else note
            for note in ledger.notes(scope, id)
        ]

    def _existing(self, memory: Memory, id: str) -> Note:
        for note in self._notes(memory, id):
            return note
        raise NotFound("This scope has no such job. GET /v1/jobs lists those that it has.")

    @contextmanager
    def _queueing(self, memory: Memory, id: str) -> Iterator[str]:
        """Yields the runner's name for the job's note. If the block succeeds, the job is queued."""
        with self._lock:
            if not self.unfinished:
                runner = secrets.token_hex(8)
                self._while_busy.enter_context(ledger.runner_lock(self._store, runner))
                self._runner = runner
            self.unfinished += 1
        try:
            yield self._runner
            future = self._workers.submit(self._run, memory, id, self._runner)
        except BaseException:
            self._count_off()
            raise
        future.add_done_callback(lambda _: self._count_off())

    def _count_off(self) -> None:
        with self._lock:
            self.unfinished -= 1
            if not self.unfinished:
                self._runner = ""
                self._while_busy.close()

    def _run(self, memory: Memory, id: str, runner: str) -> None:
        if self._closing.is_set():
            return
        try:
            if (outcome := self._outcome(memory, id, runner)) is not None:
                self._end(memory, id, runner, **outcome)
        except EngrainError as error:
            logger.warning("The end of the job %s could not be noted, so it will count as interrupted. %s", id, error)

    def _outcome(self, memory: Memory, id: str, runner: str) -> dict[str, Any] | None:
        """Does the job, and returns the fields that it ends with; or `None` if the server is stopping."""
        scope, latest, noted_at = scope_of(memory), dict[str, Any](), 0.0

        def own(note: Note) -> Note:
            if self._closing.is_set() or not _is_own(note, runner) or note.get("stopping"):
                raise _Stopped
            return note

        def progress(stage: str, done: int, total: int | None) -> None:
            nonlocal noted_at
            is_due = stage != latest.get("stage") or time.monotonic() > noted_at + _SECONDS_BETWEEN_NOTES
            latest.update(stage=stage, done=done, total=total)
            own(next(iter(ledger.notes(scope, id)), {}))
            if is_due:
                with ledger.amending(scope, id) as note:
                    own(note).update(latest)
                noted_at = time.monotonic()

        try:
            with ledger.amending(scope, id) as note:
                own(note).update(state="running")
            with self._files().opened(ledger.file_key(scope, id), note["file"]) as file:
                if file is None:
                    return {"state": "failed", "error": ledger.FILE_GONE}
                result = _imported(memory, note, file, progress)
        except _Stopped:
            return None if self._closing.is_set() else latest | {"state": "cancelled"}
        except Exception as error:  # noqa: BLE001 (the job reports it)
            return latest | {"state": "failed", "error": explained(error)[1]}
        return latest | {"state": "done", "result": result}

    def _end(self, memory: Memory, id: str, runner: str, **outcome: Any) -> None:
        scope = scope_of(memory)
        # A server that lost its lock with its connection may have lost the job to another.
        if all(note["runner"] == runner for note in ledger.notes(scope, id)):
            self._files().drop(ledger.file_key(scope, id))
        outcome = screened(scope.settings, to_json(outcome))
        with ledger.amending(scope, id) as note:
            if _is_own(note, runner):
                note.update(outcome)


def _cut_off(note: Note, now: datetime) -> Note:
    """Returns an unfinished job's note as it stands now that its server has stopped."""
    if now - datetime.fromisoformat(note["created_at"]) > timedelta(KEPT_DAYS):
        return note | {"state": "failed", "error": ledger.FILE_GONE}
    return note | {"state": "interrupted"}


def _is_own(note: Note, runner: str) -> bool:
    return note.get("runner") == runner and note["state"] in UNDER_WAY


def _job(note: Note) -> Job:
    job = from_json(Job, {field.name: note[field.name] for field in fields(Job)} | {"result": None})
    if (result := note["result"]) is None:
        return job
    return replace(job, result=from_json(Compiled, result) if job.into == "wiki" else from_json(Ingested, result))


def _imported(memory: Memory, note: Note, file: Path, progress: Progress) -> Ingested | Compiled:
    """Imports the file. Its problems and passages name it as the caller knows it."""
    if note["into"] == "wiki":
        from engrain.wiki.files import read_bytes

        options = {name: note["options"][name] for name in ("force", "replace")}
        return memory.wiki.add(note["name"], read_bytes(file), **options)
    try:
        return memory.ingest(file, progress=progress, known_as=file.name, **note["options"])
    except InvalidInput as error:
        raise InvalidInput(str(error).replace(f"{file.parent}{os.sep}", "")) from error
