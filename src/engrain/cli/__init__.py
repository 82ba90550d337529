"""The `engrain` command. Each verb parses, calls `Memory` and prints."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from engrain.cli.group import Verbs
from engrain.cli.verb import hand_down, shared_options

# Each verb's module and command. A module is imported only when one of its verbs runs.
VERBS = {
    "ingest": "write:ingest",
    "imports": "write:imports",
    "retain": "write:retain",
    "remember": "write:remember",
    "recall": "read:recall",
    "context": "read:context",
    "ask": "read:ask",
    "profile": "read:profile",
    "reflect": "read:reflect",
    "slice": "slice:slice",
    "get": "read:get",
    "records": "read:records",
    "history": "read:history",
    "update": "write:update",
    "forget": "write:forget",
    "restore": "write:restore",
    "erase": "write:erase",
    "erase-scope": "write:erase_scope",
    "scopes": "read:scopes",
    "stats": "read:stats",
    "graph": "graph:graph",
    "export": "export:export",
    "backup": "export:backup",
    "copy": "export:copy",
    "conflicts": "conflicts:conflicts",
    "resolve": "conflicts:resolve",
    "work": "work:work",
    "working": "working:working",
    "wiki": "wiki:wiki",
    "tend": "maintain:tend",
    "clean": "maintain:clean",
    "reread": "maintain:reread",
    "reembed": "maintain:reembed",
    "ui": "serve:ui",
    "serve": "serve:serve",
    "proxy": "serve:proxy",
    "mcp": "mcp:mcp",
    "connect": "connect:connect",
    "hook": "hook:hook",
    "keys": "keys:keys",
    "doctor": "doctor:doctor",
    "eval": "eval:eval_command",
}


@click.group(
    "engrain",
    cls=Verbs,
    verbs=VERBS,
    params=shared_options(),
    subcommand_metavar="VERB [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="engrain", message="engrain %(version)s")
@click.pass_context
def command(ctx: click.Context, /, **shared: Any) -> None:
    """Long-term memory for AI agents, in one file, with no API key."""
    hand_down(ctx, shared)


def main() -> None:
    # Loading an index makes many objects and no garbage, and at exit there is nothing worth collecting.
    gc.freeze()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if not sys.stderr or not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    command(prog_name="engrain", windows_expand_args=False)
