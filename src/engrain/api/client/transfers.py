"""Moves files between the caller's machine and the server."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from engrain.api.client.connection import error_of
from engrain.api.client.remote import Remote
from engrain.drafts import draft_folder, replacing
from engrain.errors import InvalidInput, StoreError
from engrain.inputs import Progress

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.02, 1.0


@contextmanager
def to_upload(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields the file, or for "-" a copy of standard input, which may have to be sent twice."""
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput(f"The path must be text, not {type(path).__name__}.")
    if Path(path).expanduser().is_dir():
        raise InvalidInput(f"{path} is a folder, and a Client sends one file. Send each, or a zip of chats.")
    try:
        with TemporaryFile() if path == "-" else Path(path).expanduser().open("rb") as file:
            if path == "-":
                shutil.copyfileobj(sys.stdin.buffer, file)
                file.seek(0)
            yield file
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def upload(remote: Remote, file: BinaryIO, progress: Progress | None, **arguments: Any) -> Any:
    """Sends the file, follows its job to its end, and returns the result. If its server stops, another resumes it."""
    job, wait = remote._connection.call("upload", remote._scope_name, arguments, file), _FIRST_WAIT_SECONDS
    while job["state"] in ("waiting", "running", "interrupted"):
        time.sleep(wait := min(1.5 * wait, _LONGEST_WAIT_SECONDS))
        job = remote._call("resume_job" if job["state"] == "interrupted" else "job", id=job["id"])
        if progress and job["stage"]:
            progress(job["stage"], job["done"], job["total"])
    if job["state"] == "cancelled":
        raise StoreError(f"The import of {job['name']} was cancelled on the server. What it had stored stays.")
    if job["error"]:
        raise error_of(job["error"])
    return job["result"]


def download(remote: Remote, operation: str, target: Path) -> None:
    """Writes the operation's answer to the file, which appears only once it is whole."""
    try:
        with (
            remote._connection.streaming(operation, None, {}) as response,
            draft_folder(target.parent) as folder,
            replacing(target, folder) as draft,
        ):
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines(response.iter_bytes())
    except OSError as error:
        raise StoreError(f"Cannot write {target}: {error.strerror}. Choose a folder that has room.") from error
