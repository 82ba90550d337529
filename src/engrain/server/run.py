"""Runs an app until it is told to stop."""

import signal
import socket
import threading
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from engrain.errors import InvalidInput

_SECONDS_TO_FINISH = 20


class Server(uvicorn.Server):
    """Holds its port from the start, so that `url` is known and a port in use is a plain error. Port 0 is any."""

    def __init__(self, app: ASGIApp, host: str, port: int, *, on_start: Callable[[], object] | None = None) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            # Its lines would hold what people search for.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        super().__init__(config)
        self._on_start = on_start
        self._socket = _listening(host, port)
        address, port = self._socket.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started and self._on_start:
            self._on_start()

    def stop(self) -> None:
        self.should_exit = True

    def run_until_stopped(self) -> None:
        """Serves the app. On SIGTERM or Ctrl+C, finishes the requests under way and returns."""
        # Uvicorn raises the signal again as it ends, which by default would kill us before the store is closed.
        signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, lambda *_: self.stop()) for number in signals}
        try:
            with self._socket:
                self.run([self._socket])
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InvalidInput(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, a reply's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
