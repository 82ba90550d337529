"""Counts requests and times them, for each scope, since the server started."""

import time
from collections import deque
from dataclasses import dataclass, field

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LATEST = 256
_MOST_SCOPES = 1_000


@dataclass(frozen=True, kw_only=True, slots=True)
class Timing:
    count: int
    errors: int
    median_ms: float
    p95_ms: float
    """The times are those of the latest requests."""


@dataclass(slots=True)
class _Tally:
    count: int = 0
    errors: int = 0
    seconds: deque[float] = field(default_factory=lambda: deque(maxlen=_LATEST))

    def timing(self) -> Timing:
        ordered = sorted(self.seconds)
        median, p95 = (round(1000 * ordered[int(share * len(ordered))], 2) for share in (0.5, 0.95))
        return Timing(count=self.count, errors=self.errors, median_ms=median, p95_ms=p95)


class Metrics:
    def __init__(self) -> None:
        self._scopes: dict[str, dict[str, _Tally]] = {}

    def note(self, scope: str, route: str, status: int, seconds: float) -> None:
        routes = self._scopes[scope] = self._scopes.pop(scope, {})
        if len(self._scopes) > _MOST_SCOPES:
            del self._scopes[next(iter(self._scopes))]
        tally = routes.get(route) or _Tally()
        tally.count += 1
        tally.errors += status >= 400
        tally.seconds.append(seconds)
        routes[route] = tally

    def of(self, scope: str) -> dict[str, Timing]:
        return {route: tally.timing() for route, tally in sorted(self._scopes.get(scope, {}).items())}


class Measured:
    """ASGI middleware that notes each request which was let into a scope."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, request: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start" and (scope := request.get("state", {}).get("scope")):
                self._metrics.note(scope, request["route"].name, message["status"], time.perf_counter() - began)
            await send(message)

        await self._app(request, receive, noting)
