"""The verb that serves one MCP client on standard input and output."""

import asyncio
import os
import signal
import threading
from contextlib import closing, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from engrain.api.memory import Memory, fenced
from engrain.cli.verb import Run, verb
from engrain.core.fence import Fence
from engrain.core.projects import Projects
from engrain.errors import EngrainError
from engrain.extras import missing_extra
from engrain.integrations.hooks.serving import HookServer
from engrain.integrations.project import open_project
from engrain.settings import Settings, configured

_TEND_SECONDS = 60.0
_SECONDS_TO_CLOSE = 1.0

allowed_folders = click.option(
    "--allow-folder",
    "folders",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="A folder whose files the model may add to the wiki.",
)


@verb
@click.option("--project", is_flag=True, help="Use the scope of the project that it starts in, as the hooks do.")
@click.option("--project-folder", metavar="PATH", default="", help="The same, for the project of that folder.")
@click.option("--read-only", is_flag=True, help="Offer no tool that changes memory.")
@allowed_folders
def mcp(run: Run, project: bool, project_folder: str, read_only: bool, folders: tuple[Path, ...]) -> None:
    """Serve the tools to an MCP client over standard input and output."""
    require_sdk()
    from engrain.server.mcp import serve_stdio

    settings = Settings.load()
    if "tend_seconds" not in configured() and not read_only:
        settings = replace(settings, tend_seconds=_TEND_SECONDS)
    memory = run.open(models=True, create=not read_only, expected=True, settings=settings)
    folder = project_folder if os.path.isdir(project_folder) else os.environ.get("CLAUDE_PROJECT_DIR") or "."  # noqa: PTH112
    with closing(HookServer(memory, run.options["db"], folder)) as hooks:
        _close_on_signals(hooks, memory)
        also: list[str] = []
        if project or project_folder:
            memory, also = open_project(memory, memory.scope, folder)
        elif "CLAUDE_PROJECT_DIR" in os.environ:
            # Claude Code started it, in a scope that all its projects may share.
            memory = fenced(memory, Fence(frozenset(Projects().enter(folder))))
        # The client is waiting for its handshake, so a first download must not come before that.
        threading.Thread(target=_warm_up, args=(memory, also, None if read_only else hooks), daemon=True).start()
        asyncio.run(serve_stdio(memory, memory.tools(read_only=read_only, folders=folders, also=also)))


def require_sdk() -> None:
    if not find_spec("mcp"):
        raise missing_extra("MCP", "server")


def _warm_up(memory: Memory, also: list[str], hooks: HookServer | None) -> None:
    # The first tool call meets the same failure, and has someone to tell.
    with suppress(EngrainError):
        memory.context("warm up", also=also, preview=True)
    # Only now, since a hook would rather work alone than wait for a download.
    if hooks:
        hooks.start()


def _close_on_signals(hooks: HookServer, memory: Memory) -> None:
    """Hosts end their servers by signal. The process then dies as by default, after a moment to close its files."""

    def close() -> None:
        hooks.close()
        memory.close()

    def die(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        hooks.withdraw()
        (closer := threading.Thread(target=close, daemon=True)).start()
        closer.join(_SECONDS_TO_CLOSE)
        signal.raise_signal(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), die)
