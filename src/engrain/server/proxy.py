"""Stands between an OpenAI client and its server, and gives the conversation a memory."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from typing import Any, NamedTuple

import httpx2
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from engrain.api.memory import Memory
from engrain.errors import InvalidInput
from engrain.server.access import Policy, caller_of, fence_of, header_of
from engrain.server.companion import Companion
from engrain.server.exchanges import Exchange, exchange_in
from engrain.server.guard import Guard, with_cors
from engrain.server.keys import Keys
from engrain.server.metrics import Metrics
from engrain.server.observing import Observed
from engrain.server.replies import Refused

logger = logging.getLogger("engrain")

KEY_HEADER = "X-Engrain-Key"
SCOPE_HEADER = "X-Engrain-Scope"
SESSION_HEADER = "X-Engrain-Session"
# The upstream may have an X-Request-Id and a /metrics of its own, and those pass through.
ID_HEADER = "X-Engrain-Request-Id"
METRICS_PATH = "/engrain/metrics"

# Where else a request may name its user: OpenAI's fields, then those that gateways and chat apps have added.
_USER_FIELDS = ("user", "safety_identifier", "metadata.user_id", "litellm_metadata.user")
_USER_HEADERS = (
    "X-OpenWebUI-User-Id",
    "X-LiteLLM-Customer-Id",
    "X-LiteLLM-End-User-Id",
    "Helicone-User-Id",
    "Perplexity-Safety-Identifier",
)
_NAMES_A_CONVERSATION = re.compile("session|thread|conversation")

Headers = list[tuple[bytes, bytes]]

_OURS = b"x-engrain-"
_OF_ONE_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade".split()
)


def create_proxy(memory: Memory, upstream: str, policy: Policy | None = None, *, max_tokens: int = 1000) -> ASGIApp:
    """Returns the proxy's app. `upstream` is the base URL that the client would otherwise be given."""
    policy = policy or Policy()
    metrics = Metrics()
    proxy = _Proxy(upstream_url(upstream), Companion(memory, max_tokens), memory.scope, metrics)
    guarded = Guard(proxy, Keys(memory), policy, key_header=KEY_HEADER)
    return with_cors(Observed(guarded, metrics, ID_HEADER), policy)


def upstream_url(given: str) -> httpx2.URL:
    try:
        url = httpx2.URL(given)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise InvalidInput("--upstream must be a base URL like http://localhost:11434/v1, with no password or query.")
    return url


class _Route(NamedTuple):
    """What `Observed` is told of a request. It has a path only if we chose that."""

    name: str
    path: str | None = None


class _Proxy:
    def __init__(self, upstream: httpx2.URL, companion: Companion, scope: str, metrics: Metrics) -> None:
        self._upstream, self._companion, self._default_scope, self._metrics = upstream, companion, scope, metrics
        # How long a model may think is for the client to decide: when it hangs up, so do we.
        timeout, limits = httpx2.Timeout(None, connect=15), httpx2.Limits(max_connections=None)
        self._client = httpx2.AsyncClient(timeout=timeout, limits=limits)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        request = Request(scope, receive)
        if (request.method, scope["path"]) == ("GET", METRICS_PATH):
            scope["route"] = _Route("metrics", METRICS_PATH)
            return await self._metrics.reply_to(request)(scope, receive, send)
        relay = asyncio.create_task(self._serve(request, await request.body(), send))
        hanging_up = asyncio.ensure_future(receive())
        hanging_up.add_done_callback(lambda _: relay.cancel())
        try:
            await asyncio.wait([relay])
        finally:
            hanging_up.cancel()
        return None if relay.cancelled() else relay.result()

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._companion.finish()
        await self._client.aclose()
        await send({"type": "lifespan.shutdown.complete"})

    async def _serve(self, request: Request, body: bytes, send: Send) -> None:
        caller, exchange = caller_of(request.scope), exchange_in(request.method, request.scope["path"], body)
        request.scope["route"] = _Route("exchange" if exchange else "relay")
        if not (exchange and caller.scopes and (scope := self._scope_of(request, exchange))):
            async with self._asking(request, body, overheard=False) as reply:
                return await _relay(reply, reply.aiter_raw(), send)
        body = await self._companion.enriched(scope, exchange, fence_of(request), preview=not caller.write) or body
        session = header_of(request, SESSION_HEADER)
        async with self._asking(request, body, overheard=True) as reply:
            if not (reply.is_success and caller.write):
                return await _relay(reply, reply.aiter_raw(), send)
            chunks = _overheard(reply, exchange, lambda: self._companion.retain(scope, session, exchange))
            async with aclosing(chunks):
                return await _relay(reply, chunks, send, decoded="content-encoding" in reply.headers)

    def _scope_of(self, request: Request, exchange: Exchange) -> str | None:
        caller = caller_of(request.scope)
        named = header_of(request, SCOPE_HEADER) or _user_of(request, exchange)
        if not named and (key := _cache_key(request, exchange)) and caller.sees(key):
            named = key
        try:
            return caller.allow(named or caller.home(self._default_scope))
        except InvalidInput as error:
            logger.warning("A request went on without memory. %s", error)
            return None

    @asynccontextmanager
    async def _asking(self, request: Request, body: bytes, *, overheard: bool) -> AsyncIterator[httpx2.Response]:
        headers = _passed_on(request.headers.raw, b"host", b"content-length", b"expect")
        if overheard:
            headers = [*_passed_on(headers, b"accept-encoding"), (b"accept-encoding", b"identity")]
        try:
            # Not built by the client, which would add one caller's cookies to the next caller's request.
            asked = httpx2.Request(request.method, self._address(request.scope), headers=headers, content=body)
            reply = await self._client.send(asked, stream=True)
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise InvalidInput("The request's path is not that of a URL. Percent-encode it.") from error
        except httpx2.HTTPError as error:
            message = f"Cannot reach {self._upstream} ({str(error) or type(error).__name__}). Check --upstream."
            raise Refused(502, "upstream_unreachable", message) from error
        try:
            yield reply
        finally:
            await reply.aclose()

    def _address(self, request: Scope) -> httpx2.URL:
        """Returns the URL to send the request to.

        An upstream that has a path of its own takes the place of the client's /v1.
        """
        base, path, query = self._upstream.raw_path.rstrip(b"/"), request["raw_path"], request["query_string"]
        if base and path.startswith(b"/v1/"):
            path = path.removeprefix(b"/v1")
        return self._upstream.copy_with(raw_path=base + path + (b"?" + query if query else b""))


def _user_of(request: Request, exchange: Exchange) -> str | None:
    names = [_field(exchange.request, path) for path in _USER_FIELDS]
    return next(filter(None, names + [header_of(request, name) for name in _USER_HEADERS]), None)


def _cache_key(request: Request, exchange: Exchange) -> str | None:
    """Returns `prompt_cache_key`, if it names a user.

    OpenAI tells apps to move `user` to this field. Coding agents put the conversation there, as in a header.
    """
    key = _field(exchange.request, "prompt_cache_key")
    conversations = [value for name, value in request.headers.items() if _NAMES_A_CONVERSATION.search(name)]
    return None if key in conversations else key


def _field(value: Any, path: str) -> str | None:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return None if value is None else str(value)


async def _overheard(
    reply: httpx2.Response, exchange: Exchange, retain: Callable[[], None]
) -> AsyncGenerator[bytes, None]:
    """Yields the reply's bytes, and retains the exchange.

    Retaining begins before the reply's end is sent, so that the client's next request finds it under way.
    """
    try:
        if "text/event-stream" not in reply.headers.get("content-type", ""):
            exchange.read_whole(await reply.aread())
            retain()
            yield reply.content
            return
        async for chunk in reply.aiter_bytes():
            if not exchange.ended:
                exchange.read_events(chunk)
                if exchange.ended:
                    retain()
            yield chunk
    finally:
        if not exchange.ended:
            retain()


async def _relay(reply: httpx2.Response, chunks: AsyncIterator[bytes], send: Send, *, decoded: bool = False) -> None:
    stale = (b"content-encoding", b"content-length") if decoded else ()
    headers = _passed_on(reply.headers.raw, b"date", *stale)
    await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
    try:
        async for chunk in chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
    except httpx2.HTTPError as error:
        # Left unfinished, so that the client sees the break too.
        logger.warning("The upstream's reply broke off (%s).", str(error) or type(error).__name__)
        return
    await send({"type": "http.response.body"})


def _passed_on(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> Headers:
    lowered = ((name.lower(), value) for name, value in headers)
    return [
        (name, value)
        for name, value in lowered
        if name not in _OF_ONE_HOP and name not in dropped and not name.startswith(_OURS)
    ]
