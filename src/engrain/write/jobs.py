"""The notes on a scope's upload jobs. They are hidden rows, so every server sees them and they go with the scope."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.store.protocol import Reader, Row, Store
from engrain.store.uploads import uploads_of
from engrain.write.hidden import add_hidden

Note = dict[str, Any]
"""The fields of `server.jobs.Job`, with the `runner` that has it, its `file`'s name and its `options`."""

UNDER_WAY = ("waiting", "running")
FILE_GONE = {
    "code": "file_gone",
    "message": "It was cut off, and its file is no longer kept. Upload it again: only what is missing is added.",
}

_ENDED_KEPT = 1_000


def add(scope: Scope, note: Note) -> None:
    """Stores a new job's note, and drops the oldest of those that have ended."""
    with scope.write() as writer:
        add_hidden(scope, writer, {"job": note})
        oldest = writer.rows(writer.find(keys.jobs(scope.store))[:-_ENDED_KEPT])
        writer.delete([old.seq for old in oldest if old.detail["job"]["state"] not in UNDER_WAY])


def notes(scope: Scope, id: str | None = None) -> list[Note]:
    """Returns the scope's notes, oldest first, or only that of the id."""
    with scope.read() as reader:
        return [row.detail["job"] for row in _rows(scope, reader, id)]


@contextmanager
def amending(scope: Scope, id: str) -> Iterator[Note]:
    """Yields the job's note under the write lock, and stores what is changed in it. It is empty if the job is gone."""
    with scope.write() as writer:
        rows = _rows(scope, writer, id)
        note = dict(rows[0].detail["job"]) if rows else {}
        yield note
        if rows and note != rows[0].detail["job"]:
            rows[0].detail["job"] = note
            writer.update(rows[0])


def runner_lock(store: Store, runner: str) -> AbstractContextManager[bool]:
    """Returns the lock that a server holds while it has jobs. It ends with the process, so no clock is trusted."""
    return store.exclusive(f"\nrunner {runner}", wait=False)


def gone_runners(store: Store, notes: Iterable[Note], *, but: str = "") -> set[str]:
    """Returns the runners of unfinished jobs that have stopped."""
    gone = set()
    for runner in {note["runner"] for note in notes if note["state"] in UNDER_WAY} - {but}:
        with runner_lock(store, runner) as free:
            if free:
                gone.add(runner)
    return gone


def file_key(scope: Scope, id: str) -> int:
    return scope.store.key("upload", scope.name, id)


def drop_files(scope: Scope, notes: Iterable[Note]) -> None:
    uploads = uploads_of(scope.store)
    for note in notes:
        if uploads and note["state"] in UNDER_WAY:
            uploads.drop(file_key(scope, note["id"]))


def drop_words(scope: Scope, *, of_wiki: bool) -> None:
    """Removes what may repeat erased words: the files of interrupted jobs, and the wiki's lists of pages."""
    found = notes(scope)
    gone = gone_runners(scope.store, found)
    for seen in found:
        if seen["runner"] in gone and seen["state"] in UNDER_WAY:
            drop_files(scope, [seen])
            with amending(scope, seen["id"]) as note:
                if note == seen:
                    note.update(state="failed", error=FILE_GONE)
    if found and of_wiki:
        with scope.write() as writer:
            jobs = {row.seq: row.detail["job"] for row in _rows(scope, writer, None)}
            writer.delete([seq for seq, job in jobs.items() if job["into"] == "wiki" and job["state"] not in UNDER_WAY])
            writer.expect_scrub()


def _rows(scope: Scope, reader: Reader, id: str | None) -> list[Row]:
    return reader.rows(reader.find(keys.jobs(scope.store) if id is None else keys.jobs(scope.store, id)))
