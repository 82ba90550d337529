"""Downloads into a fresh cache, each in a new process, since the hub's client reads its settings once."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from support.scripted_server import Response, ScriptedServer, closed_port

from engrain.models.hub import DEFAULT_EMBEDDER, model_files

EMBED = """
import sys
from engrain.errors import ModelUnavailable
from engrain.models import hub
from engrain.models.resolve import resolve_embedder

def embed(spec="default", timeout=30):
    try:
        print(resolve_embedder(spec, timeout=timeout).embed(["tea"]).shape)
    except ModelUnavailable as error:
        print(error)
"""


def serve_model(request):
    """The default model's files, as the hub serves them, under any repository name."""
    folder, _ = model_files(DEFAULT_EMBEDDER, 60)
    names = ["tokenizer.json", "onnx/model_quantized.onnx"]
    if "/tree/" in request.path:
        return [{"type": "file", "path": name, "size": 1, "oid": "0" * 40} for name in names]
    name = request.path.partition("/resolve/")[2].partition("/")[2]
    if name not in names:
        return Response(status=404)
    headers = {"x-repo-commit": "c" * 40, "etag": hashlib.sha1(name.encode()).hexdigest()}
    return Response((folder / name).read_bytes(), headers=headers)


@pytest.fixture
def run(tmp_path):
    def run(script, endpoint, stderr=None):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": endpoint}
        command = [sys.executable, "-c", EMBED + script]
        return subprocess.check_output(command, env=environment, stderr=stderr, text=True, timeout=120).splitlines()

    return run


def on_a_terminal(action):
    """What `action`, given a terminal, writes to it."""
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    action(terminal)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):  # Linux ends a terminal with an error.
        while chunk := file.read(4096):
            shown += chunk
    return shown.decode()


@pytest.mark.parametrize("spec", ["default", "onnx:owner/model"])
def test_a_model_is_downloaded_once_with_a_progress_bar(run, spec):
    def embed(terminal):
        assert run(f"embed({spec!r})", hub.url, terminal) == ["(1, 384)"]

    with ScriptedServer(serve_model) as hub:
        assert "100%" in on_a_terminal(embed)
        hub.requests.clear()
        assert on_a_terminal(embed) == ""
        assert hub.requests == []


def test_a_hub_out_of_reach_names_the_cure(run):
    with closed_port() as url:
        [message] = run("embed()", url)
    assert f"Could not download {DEFAULT_EMBEDDER} from {url}" in message
    assert "copy its files to a folder" in message


@pytest.mark.parametrize("response", [Response(status=503), Response(hang=True)])
def test_a_failed_download_costs_one_request_and_is_remembered(run, response):
    with ScriptedServer(response) as hub:
        first, second = run("embed(timeout=1); embed(timeout=1)", hub.url)
        assert first == second
        assert first.startswith("Could not download")
        assert len(hub.requests) == 1


def test_a_failed_download_is_tried_again_later(run):
    with ScriptedServer(Response(status=503), serve_model) as hub:
        first, second = run("hub._RETRY_SECONDS = 0; embed(); embed()", hub.url)
    assert first.startswith("Could not download")
    assert second == "(1, 384)"
