"""The one gate of every HTTP door: Host, Origin, key, rate and size."""

import asyncio
import hmac
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engrain.errors import StoreError
from engrain.server.access import Caller, Policy, as_address, is_loopback
from engrain.server.keys import Keys
from engrain.server.replies import REQUEST_ID, WARNING, Refused, failure, logger

UPLOADS = "/v1/uploads"

# What a page of any site can send without the browser asking the server first.
_FORM_TYPES = ("", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data")
_MOST_BUCKETS = 10_000


class Guard:
    """ASGI middleware that refuses a request or leaves a `Caller` on it, for `caller_of`.

    Requests that are `public` need no key and get no caller. With a `key_header` of its own, as the proxy has,
    `Authorization` and the type of the body are another server's business.
    """

    def __init__(
        self,
        app: ASGIApp,
        keys: Keys,
        policy: Policy,
        public: Callable[[Scope], bool] = lambda request: False,
        key_header: str | None = None,
    ) -> None:
        self._app, self._keys, self._policy, self._public, self._key_header = app, keys, policy, public, key_header
        self._exposed = policy.exposed
        self._names = {name.lower() for name in (policy.host, *policy.hosts)}
        if not is_loopback(policy.host):
            self._names.add(socket.gethostname().lower())
        # Threads of its own, so that slow writes cannot keep every request waiting at the gate.
        self._threads = ThreadPoolExecutor(4, "engrain-keys")
        self._buckets: dict[str, tuple[float, float]] = {}

    async def __call__(self, request: Scope, receive: Receive, send: Send) -> None:
        if request["type"] == "lifespan":
            return await self._app(request, receive, send)
        if request["type"] != "http":
            return await send({"type": "websocket.close"})
        started = False

        async def watched(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(request, await self._admit(request, receive), watched)
        except ClientDisconnect:
            return None
        except Exception as error:
            if started:
                raise
            await failure(error)(request, receive, send)

    async def _admit(self, request: Scope, receive: Receive) -> Receive:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in request["headers"]}
        self._check_host(headers.get("host", ""))
        if not self._public(request):
            self._check_origin(headers)
            address = (request.get("client") or ("",))[0]
            caller = await self._identify(headers, address)
            self._check_rate(caller.key if caller and caller.key else address)
            if caller is None:
                raise self._no_key()
            request.setdefault("state", {})["caller"] = caller
            self._check_type(headers)
        most = self._policy.upload_bytes if request["path"] == UPLOADS else self._policy.body_bytes
        if int(headers.get("content-length", 0)) > most:
            raise _too_large(most)
        return receive if "content-length" in headers else _limited(receive, most)

    def _check_host(self, host: str) -> None:
        """Refuses a request for a host name that is not ours.

        A page can point a name of its own at this machine, but not an address or a name of ours.
        """
        name = _host_name(host)
        if not (is_loopback(name) or name in self._names or (self._exposed and as_address(name))):
            raise Refused(403, "foreign_host", "The server does not go by that host name. Add it with --allow-host.")

    def _check_origin(self, headers: Mapping[str, str]) -> None:
        if (origin := headers.get("origin")) is None:
            # Images and scripts are fetched without an Origin.
            allowed = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        else:
            allowed = origin in self._policy.origins or origin.partition("://")[2].lower() == headers["host"].lower()
        if not allowed:
            raise Refused(403, "foreign_origin", "Pages of that site may not call this. Add it with --allow-origin.")

    def _check_type(self, headers: Mapping[str, str]) -> None:
        has_body = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if has_body and kind in _FORM_TYPES and not self._key_header:
            message = "Send Content-Type: application/json, or for an upload application/octet-stream."
            raise Refused(415, "unsupported_media_type", message)

    async def _identify(self, headers: Mapping[str, str], address: str) -> Caller | None:
        secret, folders = self._secret(headers), self._policy.folders
        if _same(secret, self._policy.admin_token):
            return Caller(key="admin", admin=True, folders=folders)
        if _same(secret, self._policy.owner_token):
            return Caller(key="owner", folders=folders)
        try:
            key, any_key = await asyncio.get_running_loop().run_in_executor(self._threads, self._keys.find, secret)
        except StoreError as error:
            if not (self._key_header and self._is_local(headers, address)):
                raise
            # A program on this machine could call the upstream itself, so it may pass, though into no scope.
            logger.warning("A request went on without memory. %s", error)
            return Caller(scopes=(), write=False)
        if key:
            return Caller(key=key.id, scopes=key.scopes, write=key.write, folders=folders)
        return Caller(folders=folders) if not any_key and self._is_local(headers, address) else None

    def _is_local(self, headers: Mapping[str, str], address: str) -> bool:
        relayed = "forwarded" in headers or "x-forwarded-for" in headers
        return not (self._exposed or relayed) and (is_loopback(address) or as_address(address) is None)

    def _secret(self, headers: Mapping[str, str]) -> str:
        if self._key_header:
            return headers.get(self._key_header.lower(), "").strip()
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        return secret.strip() if scheme.lower() == "bearer" else ""

    def _no_key(self) -> Refused:
        where = f"{self._key_header}: KEY" if self._key_header else "Authorization: Bearer KEY"
        message = f"The key is missing, unknown or revoked. Send {where}; `engrain keys create` makes one."
        return Refused(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})

    def _check_rate(self, who: str) -> None:
        """Refuses a caller past the rate, by a bucket that holds a second's worth of requests."""
        if not (rate := self._policy.requests_a_second):
            return
        now = monotonic()
        left, then = self._buckets.pop(who, (rate, now))
        left = min(rate, left + (now - then) * rate)
        if len(self._buckets) >= _MOST_BUCKETS:
            del self._buckets[next(iter(self._buckets))]
        self._buckets[who] = (left - 1 if left >= 1 else left, now)
        if left < 1:
            message = f"The limit is {rate:,} requests a second. Slow down, or raise the server's --rate."
            raise Refused(429, "rate_limited", message, {"Retry-After": "1"})


def with_cors(app: ASGIApp, policy: Policy) -> ASGIApp:
    if not policy.origins:
        return app
    exposed = [REQUEST_ID, WARNING]
    return CORSMiddleware(app, policy.origins, allow_methods=["*"], allow_headers=["*"], expose_headers=exposed)


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _same(secret: str, token: str | None) -> bool:
    return bool(token) and hmac.compare_digest(secret.encode(), str(token).encode())


def _too_large(most: int) -> Refused:
    return Refused(413, "too_large", f"The body is larger than the limit of {most:,} bytes. Send it in parts.")


def _limited(receive: Receive, most: int) -> Receive:
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > most:
            raise _too_large(most)
        return message

    return counted
