"""`engrain ingest --watch`."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from engrain.api.memory import Memory
from engrain.cli import terminal, views
from engrain.cli.verb import Run
from engrain.errors import InvalidInput, StoreBusy
from engrain.reports import Ingested
from engrain.sources.files.changes import changes

INTERVAL = 1.0


def keep_in_step(run: Run, path: str, options: Mapping[str, Any]) -> None:
    """Reports the first import, and each later one that changes something. Being stopped is its normal end."""
    memory = run.open(models=True, create=True)
    with suppress(KeyboardInterrupt), _terminated_as_interrupted():
        for number, _ in enumerate(changes(path, interval=INTERVAL, store=run.options["db"])):
            report = _imported(memory, path, options)
            if report and (not number or report.added or report.retired):
                run.show(report, views.stored)
            for problem in report.problems if report else ():
                terminal.warn(problem)
            if not number:
                terminal.note(f"Watching {path}. Press Ctrl+C to stop.")


def _imported(memory: Memory, path: str, options: Mapping[str, Any]) -> Ingested | None:
    while True:
        try:
            with terminal.progress_bar() as progress:
                return memory.ingest(path, progress=progress, **options)
        except StoreBusy as error:
            terminal.warn(f"{error} Trying again.")
        except InvalidInput as error:
            terminal.warn(str(error))
            return None


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
