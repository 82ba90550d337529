"""Counts requests and times them since the server started: for each scope's stats, and in all for Prometheus."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import prometheus_client as prometheus
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response

from engrain.server.access import caller_of
from engrain.server.keys import EVERY_SCOPE
from engrain.server.replies import PRIVATE

_LATEST = 256
_MOST_SCOPES = 1_000
_BUCKET_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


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
        # No label names a scope: there may be millions, and an erased one must leave no trace.
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "engrain", "registry": self.registry}
        self._requests = prometheus.Counter("requests", "Requests answered.", ["operation", "status"], **own)
        self._seconds = prometheus.Histogram(
            "request_seconds", "Time until the answer began.", ["operation"], buckets=_BUCKET_SECONDS, **own
        )
        self.in_progress = prometheus.Gauge("requests_in_progress", "Requests under way.", **own)

    def watch(self, name: str, meaning: str, measure: Callable[[], float]) -> None:
        """Adds a gauge that is measured whenever the counts are asked for."""
        prometheus.Gauge(name, meaning, namespace="engrain", registry=self.registry).set_function(measure)

    def note(self, scope: str | None, route: str, status: int, seconds: float) -> None:
        """Counts a request. It has a scope if it was let into one."""
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        if scope is None:
            return
        routes = self._scopes[scope] = self._scopes.pop(scope, {})
        if len(self._scopes) > _MOST_SCOPES:
            del self._scopes[next(iter(self._scopes))]
        tally = routes.get(route) or _Tally()
        tally.count += 1
        tally.errors += status >= 400
        tally.seconds.append(seconds)
        routes[route] = tally

    def reply_to(self, request: Request) -> Response:
        """Returns the counts for Prometheus, to a caller with a key for every scope."""
        caller_of(request.scope).allow(EVERY_SCOPE)
        encode, kind = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self.registry), 200, PRIVATE, kind)

    def of(self, scope: str) -> dict[str, Timing]:
        return {route: tally.timing() for route, tally in sorted(self._scopes.get(scope, {}).items())}
