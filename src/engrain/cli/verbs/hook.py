"""The verb that a coding agent runs on each event. Its usual form is answered without this module, by `__main__`."""

from typing import Any

import click

from engrain.cli.verb import shared_options
from engrain.integrations.hooks import client
from engrain.integrations.hooks.hosts import HOSTS


class _Forgiving(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        host = next((name for name in HOSTS if name in args), client.DEFAULT_HOST)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            # A usage error's status is 2, which tells a host to block the prompt.
            client.fail(host, error.format_message())


@click.command(cls=_Forgiving, params=shared_options())
@click.option("--host", type=click.Choice(list(HOSTS)), default=client.DEFAULT_HOST, help="Whose event it is.")
def hook(**given: Any) -> None:
    """Answer one event of a coding agent, read from standard input."""
    client.run({name: value for name, value in given.items() if isinstance(value, str)})
