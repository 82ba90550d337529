"""The private channel by which a hook has a running server answer for it, with the models and the index loaded.

It is a Unix socket in a folder that only the user can enter. Where there can be none, as on Windows, it is a port on
loopback. Either way each side proves that it has read a key in that folder before anything else is sent.
"""

import hmac
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedRWPair
from pathlib import Path
from typing import Any

from engrain.locations import short_hash, state_folder, store_identity

Respond = Callable[[Any, Callable[[str], None]], None]
"""Takes a request, and a function that sends the answer. It may work on after that."""

_NONCE = 16
# A server that takes longer is suspended, as one is whose host was sent to the background.
_SECONDS_TO_GREET = 0.5
_SECONDS_FOR_REQUEST = 5.0
_SECONDS_TO_FINISH = 3.0


def ask(db: str, folder: str, request: object, seconds: float) -> str | None:
    """Returns the answer of a server on that store, or `None` if there is none or it fails.

    One that started in that folder is asked first. Raises `TimeoutError` if it is still at work after the `seconds`.
    """
    for file, about in sorted(_announcements(db), key=lambda found: found[1].get("folder") != folder):
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(_connected(about["address"]))
                stream = stack.enter_context(connection.makefile("rwb"))
                _greet(stream, about["key"], ours=b"hook", theirs=b"server")
            except (ConnectionRefusedError, FileNotFoundError):
                _withdraw(file)  # Its server was killed.
                continue
            except OSError:
                continue
            connection.settimeout(seconds)
            try:
                _write(stream, json.dumps(request).encode() + b"\n")
                return str(json.loads(stream.readline()))
            except (ConnectionError, ValueError):
                # The hook then works alone, and meets any fault where it can be logged.
                with suppress(OSError):
                    stack.close()
                return None
    return None


class Listener:
    """Answers each hook on a thread of its own, from `start` until `close`."""

    def __init__(self, db: str, folder: str, respond: Respond) -> None:
        self._file = _folder() / f"{_stem(db)}-{os.getpid()}.json"
        self._folder, self._respond = folder, respond
        self._key = os.urandom(_NONCE).hex()
        self._socket: socket.socket | None = None
        self._workers: list[threading.Thread] = []
        self._lock, self._closed = threading.Lock(), False

    def start(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.parent.chmod(0o700)
            self.withdraw()
            self._socket = _listening(_socket_beside(self._file))
            self._file.touch(mode=0o600)
            about = {"address": self._socket.getsockname(), "key": self._key, "folder": self._folder}
            self._file.write_text(json.dumps(about))
            threading.Thread(target=self._accept, args=(self._socket,), name="engrain-hooks", daemon=True).start()

    def withdraw(self) -> None:
        """Removes its files, so that no hook comes any more."""
        _withdraw(self._file)

    def close(self) -> None:
        """Waits a little for the hooks that are being answered."""
        with self._lock:
            self._closed = True
            self.withdraw()
            if self._socket:
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self._socket.close()
        for worker in self._workers:
            worker.join(_SECONDS_TO_FINISH)

    def _accept(self, listening: socket.socket) -> None:
        with suppress(OSError):
            while True:
                worker = threading.Thread(target=self._answer, args=(listening.accept()[0],), daemon=True)
                worker.start()
                self._workers = [*filter(threading.Thread.is_alive, self._workers), worker]

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(_SECONDS_FOR_REQUEST)
        # A hook that gets no answer works alone.
        with suppress(OSError, ValueError), connection, connection.makefile("rwb") as stream:
            _greet(stream, self._key, ours=b"server", theirs=b"hook")
            self._respond(json.loads(stream.readline()), lambda text: _write(stream, f"{json.dumps(text)}\n".encode()))


def _listening(path: Path) -> socket.socket:
    try:
        listening = socket.create_server(str(path), family=socket.AF_UNIX)
    except (AttributeError, OSError):  # The path may also be too long for a socket.
        return socket.create_server(("127.0.0.1", 0))
    path.chmod(0o600)
    return listening


@contextmanager
def _connected(address: str | list[Any]) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as connection:
        connection.settimeout(_SECONDS_TO_GREET)
        connection.connect(address if isinstance(address, str) else tuple(address))
        yield connection


def _greet(stream: BufferedRWPair, key: str, *, ours: bytes, theirs: bytes) -> None:
    """Exchanges proofs of the key, and raises `PermissionError` if the other side has none."""
    _write(stream, challenge := os.urandom(_NONCE))
    _write(stream, hmac.digest(key.encode(), ours + stream.read(_NONCE), "sha256"))
    expected = hmac.digest(key.encode(), theirs + challenge, "sha256")
    if not hmac.compare_digest(stream.read(len(expected)), expected):
        raise PermissionError("The other end of the hooks' channel does not know its key.")


def _write(stream: BufferedRWPair, data: bytes) -> None:
    stream.write(data)
    stream.flush()


def _announcements(db: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    for file in _folder().glob(f"{_stem(db)}-*.json"):
        with suppress(OSError, ValueError):
            yield file, json.loads(file.read_bytes())


def _withdraw(file: Path) -> None:
    for path in (file, _socket_beside(file)):
        with suppress(OSError):
            path.unlink()


def _socket_beside(file: Path) -> Path:
    return file.with_name(short_hash(file.name)[:10])


def _folder() -> Path:
    return state_folder() / "live"


def _stem(db: str) -> str:
    return short_hash(store_identity(db))
