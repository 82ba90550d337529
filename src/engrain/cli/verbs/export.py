"""The verbs that take a store's contents elsewhere."""

import click

from engrain.cli import terminal, views
from engrain.cli.verb import Run, verb


@verb
@click.argument("path", default="-")
@click.option("--format", type=click.Choice(["jsonl", "markdown", "csv"]), help="By default, as PATH's suffix says.")
@click.option("--all", "all_scopes", is_flag=True, help="Every scope of the store.")
def export(run: Run, path: str, format: str | None, all_scopes: bool) -> None:
    """Write the scope to a file, or to standard output. `ingest` reads JSON Lines back with nothing lost."""
    written = run.open(expected=True).export(path, format=format, all_scopes=all_scopes)
    if path != "-":
        run.show({"path": path, "records": written}, lambda _: [f"Wrote {views.counted(written, 'record')}."])


@verb
@click.argument("path")
@click.option("--overwrite", is_flag=True, help="Replace PATH if it exists.")
def backup(run: Run, path: str, overwrite: bool) -> None:
    """Copy the whole store to a SQLite file, consistently, while it is in use."""
    run.open(expected=True).backup(path, overwrite=overwrite)
    run.show({"path": path}, lambda _: ["The backup is written and checked. Open it with --db."])


@verb
@click.argument("source")
@click.argument("target")
def copy(run: Run, source: str, target: str) -> None:
    """Copy a store to another, SQLite or PostgreSQL, and verify it. If interrupted, run it again."""
    run.options["db"] = source
    memory = run.open(expected=True)
    with terminal.progress_bar() as progress:
        copied = memory.copy_to(target, progress=progress)
    run.show({"records": copied}, lambda _: [f"Copied and verified {views.counted(copied, 'record')}."])
