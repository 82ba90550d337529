"""Serves the web app's files. They hold no memory, so they need no key."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

VIEWS = ("/", "/recall", "/knowledge", "/sessions", "/review", "/knowledge-graph", "/wiki", "/import")
"""Each is the same page, which draws the view that its address names."""

FOLDER = Path(__file__).with_name("ui")

# Not `mimetypes`, which on Windows takes them from the registry, where they are often wrong.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every way of turning text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def routes() -> Iterator[Route]:
    """Yields a route for each file, so that no part of a request ever becomes a path."""
    for view in VIEWS:
        yield _route(view, FOLDER / "index.html")
    for file in sorted(FOLDER.rglob("*")):
        if file.suffix in _TYPES:
            yield _route(f"/ui/{file.relative_to(FOLDER).as_posix()}", file)


def _route(path: str, file: Path) -> Route:
    def send(request: Request) -> Response:
        content = file.read_bytes()
        headers = _HEADERS | {"ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"'}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(None, 304, headers)
        return Response(content, 200, headers, _TYPES[file.suffix])

    return Route(path, send, name="web_app", include_in_schema=False)
