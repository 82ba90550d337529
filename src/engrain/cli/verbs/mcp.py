"""The verb that serves one MCP client on standard input and output."""

import asyncio
import threading
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from engrain.api.memory import Memory
from engrain.cli.verb import Run, verb
from engrain.errors import EngrainError
from engrain.extras import missing_extra
from engrain.integrations.project import project_scope
from engrain.settings import Settings, configured

_TEND_SECONDS = 60.0

allowed_folders = click.option(
    "--allow-folder",
    "folders",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="A folder whose files the model may add to the wiki.",
)


@verb
@click.option("--project", is_flag=True, help="Use the scope of the project that it starts in, as the hooks do.")
@click.option("--read-only", is_flag=True, help="Offer no tool that changes memory.")
@allowed_folders
def mcp(run: Run, project: bool, read_only: bool, folders: tuple[Path, ...]) -> None:
    """Serve the tools to an MCP client over standard input and output."""
    require_sdk()
    from engrain.server.mcp import serve_stdio

    settings = Settings.load()
    if "tend_seconds" not in configured() and not read_only:
        settings = replace(settings, tend_seconds=_TEND_SECONDS)
    memory = run.open(models=True, create=not read_only, expected=True, settings=settings)
    also = [memory.scope] if project else []
    if project:
        memory = memory.scoped(project_scope(memory.scope))
    # The client is waiting for its handshake, so a first download must not come before that.
    threading.Thread(target=_warm_up, args=(memory,), daemon=True).start()
    asyncio.run(serve_stdio(memory, memory.tools(read_only=read_only, folders=folders, also=also)))


def require_sdk() -> None:
    if not find_spec("mcp"):
        raise missing_extra("MCP", "server")


def _warm_up(memory: Memory) -> None:
    # The first tool call meets the same failure, and has someone to tell.
    with suppress(EngrainError):
        memory.recall("warm up", limit=1)
