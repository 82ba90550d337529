"""A loopback HTTP server that plays a script, for faults that a real server will not show on demand."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict
    body: object


@dataclass(frozen=True)
class Response:
    """`body` is bytes, or is sent as JSON. `hang` never answers; `cut` hangs up halfway through the body."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hang: bool = False
    cut: bool = False


class ScriptedServer:
    """Answers from `script` in order, repeating its last entry, and keeps the `requests`.

    An entry is a Response, a JSON body, or a function from the Request to either.
    """

    def __init__(self, *script):
        self.script = list(script)
        self.requests = []
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request):
        with self._lock:
            self.requests.append(request)
            entry = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        entry = entry(request) if callable(entry) else entry
        response = entry if isinstance(entry, Response) else Response(entry)
        if response.hang:
            self._closing.wait()
        return response


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.owner.respond(Request(self.command, self.path, headers, json.loads(content or "null")))
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        headers = {"content-type": "application/json", "content-length": len(body), **response.headers}
        with suppress(ConnectionError):  # The client may have given up.
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body[: len(body) // 2] if response.cut else body)

    do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def closed_port():
    """The URL of a loopback port that is held, so that nothing else can answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def openai_reply(text, finish_reason="stop", **message):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    return {"choices": [choice], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}


def anthropic_reply(text, stop_reason="end_turn"):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


def ollama_reply(text, done_reason="stop"):
    message = {"role": "assistant", "content": text}
    return {"message": message, "done": True, "done_reason": done_reason, "prompt_eval_count": 11, "eval_count": 7}
