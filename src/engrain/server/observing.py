"""Gives each request an id, a span, a count and a line in the access log.

Only what the server itself chose goes into these. A path, a query or an error's message may hold remembered text.
"""

import json
import logging
import os
import re
import secrets
import time
from datetime import UTC, datetime
from http import HTTPMethod

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engrain.core.tracing import span
from engrain.extras import missing_extra
from engrain.server.metrics import Metrics
from engrain.server.replies import REQUEST_ID, request_id

access_log = logging.getLogger("engrain.access")

_USABLE_ID = re.compile(r"[A-Za-z0-9._:=+/-]{1,128}")
# As nginx notes a caller that hung up before the answer.
_HUNG_UP = 499
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class Observed:
    """ASGI middleware, for outside the guard so that it sees refusals too. The id is sent back as `id_header`."""

    def __init__(self, app: ASGIApp, metrics: Metrics, id_header: str = REQUEST_ID) -> None:
        self._app, self._metrics, self._id_header = app, metrics, id_header

    async def __call__(self, request: Scope, receive: Receive, send: Send) -> None:
        if request["type"] != "http":
            return await self._app(request, receive, send)
        began, headers, answered = time.perf_counter(), Headers(scope=request), False
        id = given if _USABLE_ID.fullmatch(given := headers.get(REQUEST_ID, "")) else secrets.token_hex(12)
        request_id.set(id)

        async def noting(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                MutableHeaders(scope=message)[self._id_header] = id
                self._note(request, id, current, message["status"], time.perf_counter() - began)
            await send(message)

        parent = TraceContextTextMapPropagator().extract(headers) if "traceparent" in headers else None
        with (
            span("HTTP", context=parent, kind=trace.SpanKind.SERVER) as current,
            self._metrics.in_progress.track_inprogress(),
        ):
            try:
                await self._app(request, receive, noting)
            finally:
                if not answered:
                    self._note(request, id, current, _HUNG_UP, time.perf_counter() - began)

    def _note(self, request: Scope, id: str, current: trace.Span, status: int, seconds: float) -> None:
        route, state = request.get("route"), request.get("state", {})
        method = request["method"] if request["method"] in HTTPMethod.__members__ else "_OTHER"
        operation, path = getattr(route, "name", "none"), getattr(route, "path", None)
        self._metrics.note(state.get("scope"), operation, status, seconds)
        if current.is_recording():
            current.update_name(f"{method} {path}" if path else method)
            current.set_attributes({"http.request.method": method, "http.response.status_code": status})
            current.set_attributes({"engrain.request_id": id, **({"http.route": path} if path else {})})
            if status >= 500:
                current.set_status(trace.StatusCode.ERROR)
        if access_log.isEnabledFor(logging.INFO):
            context = current.get_span_context()
            line = {
                "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "request_id": id,
                "trace_id": trace.format_trace_id(context.trace_id) if context.is_valid else None,
                "client": (request.get("client") or [None])[0],
                "key": getattr(state.get("caller"), "key", None),
                "method": method,
                "route": path,
                "status": status,
                "ms": round(1000 * seconds, 2),
            }
            access_log.info("%s", json.dumps(line))


def log_access() -> None:
    """Writes the access log to standard error, as JSON Lines."""
    access_log.handlers, access_log.propagate = [logging.StreamHandler()], False
    access_log.setLevel(logging.INFO)


def export_spans() -> None:
    """Sends spans over OTLP, if OpenTelemetry's variables name an endpoint and nothing has set it up yet."""
    wanted = any(map(os.environ.get, _ENDPOINTS)) and os.environ.get("OTEL_TRACES_EXPORTER", "otlp") == "otlp"
    if not wanted or not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError as error:
        raise missing_extra("Sending spans to OTEL_EXPORTER_OTLP_ENDPOINT", "otel") from error
    os.environ.setdefault("OTEL_SERVICE_NAME", "engrain")
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
