"""Downloads into a fresh cache, each in a new process, since the hub's client reads its settings once."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from support.hub import default_files, hub_of, serve_model
from support.scripted_server import Response, ScriptedServer, closed_port

from engrain.models.hub import DEFAULT_EMBEDDER, PINNED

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


def test_a_pinned_model_is_not_replaced_by_a_later_revision(run, tmp_path):
    later = {"0" * 40: default_files() | {"onnx/model_quantized.onnx": b"other weights"}}
    with ScriptedServer(hub_of(later)) as hub:
        assert "has other weights" in run("embed()", hub.url)[0]
    # The later one is now in the cache, and first by name.
    with ScriptedServer(hub_of({PINNED[DEFAULT_EMBEDDER].revision: default_files()} | later)) as hub:
        assert run("embed()", hub.url) == ["(1, 384)"]


def test_a_store_keeps_to_the_revision_that_made_its_vectors(run, tmp_path):
    script = f"""
from engrain import Memory
with Memory({str(tmp_path / "memory.db")!r}, embedder="onnx:owner/model") as memory:
    print(memory.stats().embedder, *memory.retain([{{"content": f"Tea, {{memory.stats().embedder}}"}}]).problems)
"""
    first, later = {"c" * 40: default_files()}, {"0" * 40: {"tokenizer.json": b"{}", "model.onnx": b"other"}}
    with ScriptedServer(hub_of(first)) as hub:
        assert run(script, hub.url) == ["None"]
    shutil.rmtree(tmp_path / "hub")
    with ScriptedServer(hub_of(first | later)) as hub:
        assert run(script, hub.url) == ["onnx:owner/model"]
    assert [path.name for path in tmp_path.glob("hub/*/snapshots/*")] == list(first)


def test_weights_that_lie_beside_the_graph_are_fetched_too(run, tmp_path):
    files = default_files() | {"onnx/model_quantized.onnx_data": b"weights"}
    # The graph names the file, here in its doc_string, which is field 6.
    files["onnx/model_quantized.onnx"] += b"\x32\x19model_quantized.onnx_data"
    with ScriptedServer(hub_of({"c" * 40: files})) as hub:
        assert run("embed('onnx:owner/model')", hub.url) == ["(1, 384)"]
        (data,) = tmp_path.glob("hub/*/snapshots/*/onnx/*_data")
        data.unlink()
        run("embed('onnx:owner/model')", hub.url)
    assert data.read_bytes() == b"weights"
