"""Writes to the terminal, or to whatever stands in for it, without letting stored text act on it."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, TextIO

import click

from engrain.serialise import to_json

if TYPE_CHECKING:
    import rich.progress

    from engrain.inputs import Progress

_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029"
_BIDI = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_ACTIVE = re.compile(f"([{_CONTROLS}])|[{_BIDI}]")

_warned: set[str] = set()


def inert(text: str) -> str:
    """Returns the text with control characters spelled out, and without those that reorder it. Lines and tabs stay."""
    return _ACTIVE.sub(lambda found: ascii(found[1])[1:-1] if found[1] else "", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(inert(text).split())


def width() -> int | None:
    """Returns the columns of the terminal; `None` when the output goes elsewhere."""
    if not sys.stdout.isatty():
        return None
    import shutil

    return shutil.get_terminal_size().columns


def out(text: str, *, newline: bool = True) -> None:
    """Prints text that is already inert."""
    _write(sys.stdout, text, newline)


def as_json(value: object) -> str:
    unicode = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    document = json.dumps(to_json(value), ensure_ascii=not unicode, allow_nan=False)
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", document)


def note(message: str) -> None:
    _write(sys.stderr, one_line(message))


def error(message: str) -> None:
    _write(sys.stderr, f"{click.style('Error:', fg='red', bold=True)} {one_line(message)}")


def warn(message: str) -> None:
    """Says it once, though it may be both logged and reported."""
    if message not in _warned:
        _warned.add(message)
        _write(sys.stderr, f"{click.style('Warning:', fg='yellow', bold=True)} {one_line(message)}")


def confirm(question: str) -> None:
    """Returns only if the user agrees."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise click.ClickException(f"{question} There is no terminal to ask on; add --yes to go ahead.")
    if not click.confirm(one_line(question), err=True):
        raise click.ClickException("Cancelled. Nothing was changed.")


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


@contextmanager
def warnings_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("engrain"), _Warnings(logging.WARNING)
    # Some model libraries give the root logger a handler, which would say it all again.
    propagated, logger.propagate = logger.propagate, False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagated
        _warned.clear()


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    """Yields a callback that draws on standard error, if that is a terminal. Nothing is drawn before the first call."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    with ExitStack() as stack:

        @cache
        def bars() -> "rich.progress.Progress":
            return stack.enter_context(_bars())

        @cache
        def task(stage: str) -> "rich.progress.TaskID":
            return bars().add_task(stage, total=None)

        yield lambda stage, done, total: bars().update(task(stage), completed=done, total=total)


def _bars() -> "rich.progress.Progress":
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


def _write(stream: TextIO | None, text: str, newline: bool = True) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    printable = text.encode(encoding, "backslashreplace").decode(encoding)
    click.echo(printable, file=stream, nl=newline, color=False if plain else None)
