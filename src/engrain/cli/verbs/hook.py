"""The verb that Claude Code runs. Whatever happens, it ends soon, with status 0 and nothing but its JSON."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import click

from engrain.api.memory import Memory
from engrain.cli.verb import Run, shared_options
from engrain.integrations.files import state_folder
from engrain.integrations.hooks import handle
from engrain.settings import OPENING_OPTIONS, Settings

_SECONDS = 8.0
_SECONDS_FOR_LOCK = 0.25
_SECONDS_FOR_MODEL = 2.0
_LONGEST_LOG = 100_000


class _Forgiving(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            # A usage error's status is 2, which tells Claude Code to block the prompt.
            _divert_errors()
            _log(error.format_message())
            ctx.exit(0)


@click.command(cls=_Forgiving, params=shared_options())
@click.pass_context
def hook(ctx: click.Context, /, **given: Any) -> None:
    """Answer one event of Claude Code, read from standard input."""
    _divert_errors()
    # A model that is not yet on disk fails at once, and the search goes by words.
    os.environ["HF_HUB_OFFLINE"] = "1"
    threading.Thread(target=_leave_when_late, daemon=True).start()
    try:
        _answer(Run({name: given[name] for name in OPENING_OPTIONS}, as_json=False))
        ctx.close()
    except Exception as error:  # noqa: BLE001 (the host goes on whatever it is, and the log tells)
        _log(f"{type(error).__name__}: {error}")
    _leave()


def _answer(run: Run) -> None:
    def opened(create: bool) -> Memory:
        settings = replace(
            Settings.load(), busy_timeout=_SECONDS_FOR_LOCK, model_timeout=_SECONDS_FOR_MODEL, tend_seconds=0
        )
        return run.open(models=True, create=create, expected=False, settings=settings)

    event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    handle(event, run.options["db"], run.options["scope"], opened, _send)


def _send(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _leave_when_late() -> None:
    """A transaction that this cuts short is rolled back, and the next stop sends its messages again."""
    time.sleep(_SECONDS)
    _log(f"Gave up after {_SECONDS:g} s.")
    _leave()


def _leave() -> None:
    # Not an orderly exit, which would wait for any thread that a driver or a model's client has left.
    os._exit(0)


def _divert_errors() -> None:
    """Warnings, ours and those of libraries, go to a log of bounded size."""
    if os.environ.get("ENGRAIN_DEBUG"):
        return
    try:
        (log := state_folder() / "hooks.log").parent.mkdir(parents=True, exist_ok=True)
        full = log.exists() and log.stat().st_size > _LONGEST_LOG
        target = os.open(log, os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if full else os.O_APPEND), 0o600)
    except (OSError, RuntimeError):
        target = os.open(os.devnull, os.O_WRONLY)
    os.dup2(target, 2)


def _log(message: str) -> None:
    with suppress(OSError):
        os.write(2, f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n".encode(errors="replace"))
