"""When each host last captured, and what last failed. A hook may tell its host of neither, so `doctor` does."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engrain.locations import state_folder

_LONGEST_LOG = 100_000
_LONGEST_MESSAGE = 1_000


class Health(NamedTuple):
    """Times are in seconds since 1970, and `None` for what never happened."""

    connected: float | None
    captured: float | None
    failed: float | None
    failure: str


def health_of(host: str) -> Health:
    failure = ""
    with suppress(OSError):
        failure = _file(host, "failed").read_text("utf-8", "replace")
    return Health(_time(host, "connected"), _time(host, "captured"), _time(host, "failed"), failure)


def note_connection(host: str) -> None:
    _write(host, "connected", "")


def note_capture(host: str) -> None:
    _write(host, "captured", "")


def note_failure(host: str, message: str) -> None:
    """Keeps the message for `doctor`, and adds it to the log."""
    message = " ".join(message.split())[:_LONGEST_MESSAGE]
    _write(host, "failed", message)
    line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {host}: {message}\n".encode(errors="replace")
    with suppress(OSError, RuntimeError), os.fdopen(_open_log(), "wb") as log:
        log.write(line)


def forget(host: str) -> None:
    for what in ("connected", "captured", "failed"):
        _file(host, what).unlink(missing_ok=True)


def log_file() -> Path:
    return state_folder() / "hooks.log"


def divert_errors() -> None:
    """Sends this process's warnings, ours and those of libraries, to the log."""
    if os.environ.get("ENGRAIN_DEBUG"):
        return
    try:
        target = _open_log()
    except (OSError, RuntimeError):
        target = os.open(os.devnull, os.O_WRONLY)
    os.dup2(target, 2)


def _open_log() -> int:
    (log := log_file()).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    full = log.exists() and log.stat().st_size > _LONGEST_LOG
    return os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if full else 0), 0o600)


def _write(host: str, what: str, text: str) -> None:
    with suppress(OSError, RuntimeError):
        (file := _file(host, what)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(text, "utf-8", "replace")
        os.utime(file, ns=(time.time_ns(),) * 2)


def _time(host: str, what: str) -> float | None:
    with suppress(OSError):
        return _file(host, what).stat().st_mtime
    return None


def _file(host: str, what: str) -> Path:
    return state_folder() / f"{host}.{what}"
