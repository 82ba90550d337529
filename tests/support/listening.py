"""Engrain's server in a thread of the test."""

import threading
from contextlib import contextmanager

from engrain.server.run import Server


@contextmanager
def running(app):
    """Runs an app on a real loopback port, and gives its URL. Leaving waits for its background work."""
    started = threading.Event()
    server = Server(app, "127.0.0.1", 0, on_start=started.set)
    thread = threading.Thread(target=server.run_until_stopped, daemon=True)
    thread.start()
    try:
        assert started.wait(30)
        yield server.url
    finally:
        server.stop()
        thread.join(30)
