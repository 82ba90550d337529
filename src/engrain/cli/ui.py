"""The verb that opens the web app."""

import socket
import threading
import webbrowser
from urllib.parse import urlencode, urlsplit

import click

from engrain.cli import terminal
from engrain.cli.serve import policy_of, run_server
from engrain.cli.verb import Run, verb
from engrain.server import discovery

_PORT = 19191


@verb
@click.option("--port", type=click.IntRange(0, 65535), help=f"By default {_PORT}, or a running server's. 0 is any.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(run: Run, port: int | None, no_browser: bool) -> None:
    """See and correct the memory in a browser."""
    if port is None and (running := discovery.find(run.options["db"])) and _listens(running.url):
        page = f"{running.url}/?{urlencode({'scope': run.options['scope']})}"
        run.show({"url": page, "pid": running.pid}, lambda _: [f"Already serving on {page}"])
        if not no_browser:
            _open(page)
        return

    def started(url: str) -> None:
        # Some browsers' commands return only when they are closed.
        threading.Thread(target=_open, args=(url,), daemon=True).start()

    policy = policy_of(host="127.0.0.1", hosts=(), origins=(), rate=1000, body_mb=16)
    run_server(run, policy, _PORT if port is None else port, None if no_browser else started)


def _listens(url: str) -> bool:
    """A server that was killed leaves its announcement behind."""
    parts = urlsplit(url)
    try:
        socket.create_connection((parts.hostname, parts.port or 80), timeout=2).close()
    except OSError:
        return False
    return True


def _open(page: str) -> None:
    if not webbrowser.open(page):
        terminal.note(f"No browser was found. Open {page} in one.")
