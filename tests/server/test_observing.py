"""What an operator sees of a server: metrics, request ids, the access log and spans."""

import json
import logging
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client.parser import text_string_to_metric_families

from engrain import Memory, NotFound
from engrain.server.keys import Keys

WORD = "Zanzibar"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def say_it_everywhere(client):
    """Puts the word in a body, a query, a path, a scope, a header, a method and an error."""
    headers = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01", "X-Request-Id": f"I live in {WORD}"}
    return [
        client.post(f"/v1/remember?scope={WORD}", json={"text": f"I live in {WORD}."}, headers=headers),
        client.get("/v1/topics", params={"search": WORD}),
        client.get(f"/v1/records/{WORD}/history"),
        client.get(f"/v1/{WORD}"),
        client.request(WORD, "/v1/recall"),
        client.post("/v1/recall", json={"query": "home", "since": WORD}),
    ]


def samples(client, **options):
    text = client.get("/metrics", **options).raise_for_status().text
    assert WORD.lower() not in text.lower()
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return exporter.get_finished_spans


def test_prometheus_reads_the_counts(client):
    say_it_everywhere(client)
    client.get("/v1/topics")
    found = samples(client)
    assert found["engrain_requests_total", "topics", "200"] == found["engrain_request_seconds_count", "topics"] == 2
    assert found["engrain_requests_total", "history", "404"] == found["engrain_requests_total", "none", "404"] == 1
    assert (found["engrain_requests_in_progress",], found["engrain_jobs_unfinished",]) == (1, 0)
    assert found["engrain_store_bytes",] > 0


def test_the_metrics_need_a_key_for_every_scope(local, client):
    own, every = ({"Authorization": f"Bearer {Keys(local).create([name]).secret}"} for name in ("ana", "*"))
    assert [client.get("/metrics", headers=headers).status_code for headers in ({}, own)] == [401, 403]
    assert samples(client, headers=every)["engrain_requests_total", "none", "401"] == 1


def test_every_reply_has_a_request_id_and_a_failure_is_logged_under_it(client, monkeypatch, caplog):
    ids = [reply.headers["X-Request-Id"] for reply in say_it_everywhere(client)]
    assert len(set(ids)) == len(ids) and WORD not in str(ids)
    monkeypatch.setattr(Memory, "stats", lambda _: 1 / 0)
    failed = client.get("/v1/stats", headers={"X-Request-Id": "from-the-balancer"})
    assert (failed.status_code, failed.headers["X-Request-Id"]) == (500, "from-the-balancer")
    assert "from-the-balancer" in caplog.text and "from-the-balancer" in failed.json()["error"]["message"]


def test_the_access_log_and_the_spans_hold_no_remembered_text(local, connect, caplog, spans):
    key = Keys(local).create(["*"], write=True)
    with caplog.at_level(logging.INFO, "engrain.access"):
        replies = say_it_everywhere(connect(local, key.secret))
    lines = [json.loads(record.message) for record in caplog.records if record.name == "engrain.access"]
    assert [(line["request_id"], line["status"], line["key"]) for line in lines] == [
        (reply.headers["X-Request-Id"], reply.status_code, key.key.id) for reply in replies
    ]
    assert (lines[0]["trace_id"], lines[2]["route"]) == (TRACE, "/v1/records/{id}/history")
    inner, outer = spans()[:2]
    assert (inner.name, outer.name, inner.parent) == ("engrain.remember", "POST /v1/remember", outer.context)
    told = str(lines) + "".join(span.to_json() for span in spans())
    assert WORD.lower() not in told.lower() and key.secret not in told


def test_the_library_has_spans_too(local, spans):
    local.recall(WORD)
    with pytest.raises(NotFound):
        local.erase(WORD)
    assert [(span.name, span.status.is_ok, dict(span.attributes), span.events) for span in spans()] == [
        ("engrain.recall", True, {}, ()),
        ("engrain.erase", False, {"error.type": "NotFound"}, ()),
    ]


def test_the_command_logs_access_and_sends_spans_where_the_variables_say(tmp_path):
    names = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            names.extend(span.name for each in sent.resource_spans for part in each.scope_spans for span in part.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        variables = os.environ | {"ENGRAIN_EMBEDDER": "none", "ENGRAIN_RUN_DIR": str(tmp_path)}
        variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
        command = [sys.executable, "-m", "engrain", "serve", "--port", "0", "--access-log"]
        with subprocess.Popen(command, env=variables, stdout=-1, stderr=-1, text=True) as process:
            try:
                httpx2.post(f"{process.stdout.readline().split()[-1]}/v1/recall", json={"query": WORD}, timeout=60)
            finally:
                process.terminate()
            logged = process.communicate(timeout=60)[1]
        collector.shutdown()
    assert [json.loads(line)["route"] for line in logged.splitlines()] == ["/v1/recall"]
    assert {"POST /v1/recall", "engrain.recall"} <= set(names)
