"""The notes on a scope's upload jobs. They are hidden rows, so every server sees them and they go with the scope."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.store.protocol import Reader, Row, Store
from engrain.store.uploads import KEPT_DAYS, uploads_of
from engrain.write.hidden import add_hidden
from engrain.write.provenance import GAP

_log = logging.getLogger("engrain")

Note = dict[str, Any]
"""The fields of `server.jobs.Job`, with the `runner` that has it, its `file`'s name and its `options`."""

UNDER_WAY = ("waiting", "running")
_AGAIN = "Upload it again: only what is missing is added."
FILE_GONE = {"code": "file_gone", "message": f"It was cut off, and a file is kept for only {KEPT_DAYS} days. {_AGAIN}"}
_FILE_ERASED = {
    "code": "file_gone",
    "message": f"It was cut off, and its file was removed because it may hold words that were erased since. {_AGAIN}",
}
_REMARKS_ERASED = "Its remarks on pages were removed with an erasure, since they may have held the erased words."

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


def drop_files_with(scope: Scope, texts: Collection[str]) -> None:
    """Fails the interrupted jobs whose files may hold the words of those erased texts, and removes the files."""
    found, uploads = notes(scope), uploads_of(scope.store)
    gone = gone_runners(scope.store, found)
    for seen in found:
        if not (uploads and seen["runner"] in gone and seen["state"] in UNDER_WAY):
            continue
        with uploads.opened(file_key(scope, seen["id"]), seen["file"]) as file:
            if file is None or not scope.runtime.may_hold(file, texts):
                continue
        drop_files(scope, [seen])
        _log.warning("The upload %r cannot be resumed. %s", seen["name"], _FILE_ERASED["message"])
        with amending(scope, seen["id"]) as note:
            if note == seen:
                note.update(state="failed", error=_FILE_ERASED)


def drop_page_names(scope: Scope, erased: Collection[str]) -> None:
    """Removes the wiki's ended jobs for those documents, and blanks the names of pages in the others' results.

    A page's name may have come from any document.
    """
    if not notes(scope):
        return
    with scope.write() as writer:
        for row in _rows(scope, writer, None):
            note = row.detail["job"]
            if note["into"] != "wiki" or note["state"] in UNDER_WAY:
                continue
            result = note["result"]
            names = [*(result["sources"] if result else ()), note["name"]]
            if names[0] in erased:
                writer.delete([row.seq])
            elif result and result != (blanked := _without_pages(result, names)):
                note["result"] = blanked
                writer.update(row)
        writer.expect_scrub()


def _without_pages(result: dict[str, Any], documents: Collection[str]) -> dict[str, Any]:
    own = tuple(f"{name}: " for name in documents)
    problems = dict.fromkeys(each if each.startswith(own) else _REMARKS_ERASED for each in result["problems"])
    pages = {name: [GAP] * len(result[name]) for name in ("created", "updated", "removed")}
    return result | pages | {"problems": list(problems)}


def _rows(scope: Scope, reader: Reader, id: str | None) -> list[Row]:
    return reader.rows(reader.find(keys.jobs(scope.store) if id is None else keys.jobs(scope.store, id)))
