"""Finds verbs by name, and turns every failure into one line and an exit status."""

import importlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click
from click.exceptions import Exit, NoArgsIsHelpError

from engrain.cli import terminal
from engrain.errors import EngrainError

FAILED = 1
INCOMPLETE = 3
# As a shell reports a death by SIGINT and by SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


class Verbs(click.Group):
    def __init__(self, *args: Any, verbs: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._verbs = verbs

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._verbs)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module, _, attribute = self._verbs.get(cmd_name.replace("_", "-"), "").partition(":")
        if not module:
            return None
        command: click.Command = getattr(importlib.import_module(f"engrain.cli.verbs.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if ctx.resilient_parsing or self.get_command(ctx, args[0]):
            return super().resolve_command(ctx, args)
        from difflib import get_close_matches

        close = get_close_matches(args[0], self._verbs, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise click.UsageError(f"There is no verb {args[0]!r}.{hint}", ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failures_reported():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with terminal.warnings_shown(), _failures_reported():
            return super().invoke(ctx)


@contextmanager
def _failures_reported() -> Iterator[None]:
    try:
        yield
    except (Exit, NoArgsIsHelpError):
        raise
    except BrokenPipeError:
        _discard_output()
        raise Exit(PIPE_CLOSED) from None
    except (KeyboardInterrupt, click.Abort):
        terminal.note("Interrupted.")
        raise Exit(INTERRUPTED) from None
    except Exception as error:
        if os.environ.get("ENGRAIN_DEBUG"):
            raise
        terminal.error(_explained(error))
        try:
            print(end="", flush=True)
        except OSError:
            _discard_output()
        raise Exit(error.exit_code if isinstance(error, click.ClickException) else FAILED) from None


def _discard_output() -> None:
    """Sends what could not be written nowhere, as Python flushes standard output once more when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explained(error: Exception) -> str:
    if isinstance(error, click.UsageError) and error.ctx:
        return f"{error.format_message()} See `{error.ctx.command_path} --help`."
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, EngrainError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Unexpected {type(error).__name__}: {error}. Set ENGRAIN_DEBUG=1 for a traceback to report."
