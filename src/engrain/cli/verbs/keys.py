"""The verbs for API keys."""

from collections.abc import Iterable, Iterator

import click

from engrain.cli import terminal
from engrain.cli.verb import Run, shared_options, verb
from engrain.server.keys import Key, Keys


@verb
@click.argument("scopes", nargs=-1)
@click.option("--write", is_flag=True, help="Let it change memory too, not only read it.")
@click.option("--name", default="", help="A note of who or what it is for.")
def create(run: Run, scopes: tuple[str, ...], write: bool, name: str) -> None:
    """Make a key and print it, once.

    Each of SCOPES is a name, "ana/*" for ana and all below it, or "*" for every scope. By default it is --scope.
    """
    made = Keys(run.open(create=True)).create(scopes or [run.options["scope"]], write=write, name=name)
    run.show(made, lambda _: [made.secret])
    terminal.note(f"Key {made.key.id} can {_rights(made.key)}. Keep it now: it cannot be shown again.")


@verb
def list_(run: Run) -> None:
    """List the keys, without their secrets."""
    run.show(Keys(run.open()).all(), _lines, empty="No keys.")


@verb
@click.argument("id")
def revoke(run: Run, id: str) -> None:
    """End a key, given its id or the key itself. Running servers refuse it at once."""
    run.show(Keys(run.open()).revoke(id), lambda key: _lines([key]))


@verb
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def clear(run: Run, yes: bool) -> None:
    """Remove every key, so that a server on loopback asks for none."""
    if not yes:
        terminal.confirm("Remove every key, and let any program on this machine use a server on loopback?")
    run.show(Keys(run.open()).clear(), lambda removed: [f"Removed {len(removed)}."])


@click.group(
    commands={"create": create, "list": list_, "revoke": revoke, "clear": clear},
    params=shared_options(),
    subcommand_metavar="VERB [ARGS]...",
)
@click.pass_context
def keys(ctx: click.Context, /, **shared: object) -> None:
    """Make and revoke the API keys of `serve` and `proxy`."""
    given = {name: value for name, value in shared.items() if value not in (None, False)}
    ctx.default_map = {str(ctx.invoked_subcommand): given}


def _rights(key: Key) -> str:
    return f"{'read and write' if key.write else 'read'} {', '.join(key.scopes)}"


def _lines(listed: Iterable[Key]) -> Iterator[str]:
    for key in listed:
        notes = [f"{key.created_at:%Y-%m-%d}", "revoked" if key.revoked else "", _rights(key), key.name]
        yield "  ".join([key.id, *map(terminal.one_line, filter(None, notes))])
