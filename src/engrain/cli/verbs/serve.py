"""The verbs that listen on a port: serve, proxy and ui."""

import logging
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

import click

from engrain.api.memory import Memory
from engrain.cli import arguments, terminal
from engrain.cli.verb import Run, verb
from engrain.errors import InvalidInput, MissingExtra, ModelError
from engrain.extras import missing_extra
from engrain.integrations.hooks.serving import HookServer
from engrain.locations import unless_empty
from engrain.server import discovery
from engrain.server.keys import Keys
from engrain.settings import Settings, configured

if TYPE_CHECKING:
    from engrain.server.access import Policy

_TEND_SECONDS = 60.0
_SHORTEST_TOKEN = 16

_PORT = 19191


def listening(port: int, body_mb: int) -> Callable[[Any], Any]:
    return arguments.together(
        click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback requires keys."),
        click.option("--port", type=click.IntRange(0, 65535), default=port, show_default=True, help="0 is any."),
        click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="Another name of this server."),
        click.option("--allow-origin", "origins", metavar="URL", multiple=True, help="A site that may call it."),
        click.option("--rate", type=click.IntRange(0), default=1000, show_default=True, help="Requests a second."),
        click.option("--body-mb", type=click.IntRange(1), default=body_mb, show_default=True, help="The largest body."),
        click.option("--access-log", is_flag=True, help="Write a line of JSON for each request to standard error."),
    )


@verb
@listening(19191, 16)
@click.option(
    "--allow-folder",
    "folders",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="A folder whose files callers may import.",
)
def serve(run: Run, port: int, access_log: bool, **options: Any) -> None:
    """Serve the REST API until stopped."""
    policy = policy_of(**options)
    _observe(access_log)
    run_server(run, policy, port)


def _observe(access_log: bool) -> None:
    from engrain.server import observing

    if access_log:
        observing.log_access()
    try:
        observing.export_spans()
    except MissingExtra as error:
        # A platform may set those variables for every program that it runs.
        terminal.warn(str(error))


@verb
@click.option("--upstream", metavar="URL", required=True, help="The base URL of the model's own server.")
@click.option("--max-tokens", type=click.IntRange(0), default=1000, show_default=True, help="For what is recalled.")
@listening(19192, 64)
def proxy(run: Run, upstream: str, max_tokens: int, port: int, access_log: bool, **options: Any) -> None:
    """Give any OpenAI client a memory."""
    policy = policy_of(**options)
    _observe(access_log)
    from engrain.server.proxy import create_proxy, upstream_url
    from engrain.server.run import Server

    upstream_url(upstream)
    app = create_proxy(_opened(run, policy), upstream, policy, max_tokens=max_tokens)

    def started() -> None:
        run.show({"url": f"{server.url}/v1", "pid": os.getpid()}, lambda _: [f"Point clients at {server.url}/v1"])

    server = Server(app, policy.host, port, on_start=started)
    server.run_until_stopped()


def run_server(run: Run, policy: "Policy", port: int, on_start: Callable[[str], object] | None = None) -> None:
    """`on_start` hears the address once the server answers there."""
    from engrain.server.app import create_app
    from engrain.server.run import Server

    token = secrets.token_urlsafe(32)
    memory = _opened(run, policy)
    app = create_app(memory, replace(policy, owner_token=token))
    with ExitStack() as stack:
        hooks = stack.enter_context(closing(HookServer(memory, run.options["db"])))

        def started() -> None:
            try:
                stack.enter_context(discovery.announced(run.options["db"], server.url, token))
            except OSError as error:
                terminal.warn(
                    f"Other programs will not find this server: {error}. Set ENGRAIN_RUN_DIR to a writable folder."
                )
            hooks.start()
            run.show({"url": server.url, "pid": os.getpid()}, lambda _: [f"Serving on {server.url}"])
            if on_start:
                on_start(server.url)

        server = Server(app, policy.host, port, on_start=started)
        app.state.stop = server.stop
        server.run_until_stopped()


def policy_of(
    *,
    host: str,
    hosts: tuple[str, ...],
    origins: tuple[str, ...],
    rate: int,
    body_mb: int,
    folders: tuple[Path, ...] = (),
) -> "Policy":
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client", "mcp"))):
        raise missing_extra("Serving", "server")
    from engrain.server.access import Policy

    token = (unless_empty("ENGRAIN_ADMIN_TOKEN") or "").strip() or None
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii()):
        raise InvalidInput(f"ENGRAIN_ADMIN_TOKEN must be {_SHORTEST_TOKEN} or more ASCII characters. Use random ones.")
    for origin in origins:
        if "*" in origin or origin.rstrip("/").count("/") != 2:
            raise InvalidInput(f"--allow-origin takes one site, such as https://app.example.com; not {origin!r}.")
    for name in hosts:
        if "*" in name or "/" in name or name.count(":") == 1:
            raise InvalidInput(f"--allow-host takes a name without a port, such as memory.example.com; not {name!r}.")
    return Policy(
        host=host,
        hosts=hosts,
        origins=tuple(origin.rstrip("/").lower() for origin in origins),
        folders=folders,
        admin_token=token,
        requests_a_second=rate,
        body_bytes=body_mb * 2**20,
    )


def _opened(run: Run, policy: "Policy") -> Memory:
    settings = Settings.load()
    if "tend_seconds" not in configured():
        settings = replace(settings, tend_seconds=_TEND_SECONDS)
    memory = run.open(models=True, create=True, settings=settings)
    if policy.exposed and not policy.admin_token and all(key.revoked for key in Keys(memory).all()):
        raise InvalidInput("Any address but loopback requires keys. Make one first with `engrain keys create`.")
    # The command's own handler says each thing once and shows no traceback, which does not suit a log.
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("engrain").handlers = [handler]
    try:
        # Loads the model and the index now, and not during someone's first request.
        memory.recall("warm up", limit=1)
    except ModelError as error:
        terminal.warn(str(error))
    return memory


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
    """Returns whether anything listens at the address.

    A server that was killed leaves its announcement behind.
    """
    parts = urlsplit(url)
    try:
        socket.create_connection((parts.hostname, parts.port or 80), timeout=2).close()
    except OSError:
        return False
    return True


def _open(page: str) -> None:
    if not webbrowser.open(page):
        terminal.note(f"No browser was found. Open {page} in one.")
