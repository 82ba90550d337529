"""A real llama-server with a tiny chat model; `.ci/llama` installs both."""

import os
import socket
import subprocess
import time
from http.client import HTTPConnection

import pytest

_START_SECONDS = 120


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """The server's root. Use "openai:any@{llama_url}/v1" or "anthropic:any@{llama_url}"."""
    server, model = (os.environ.get(f"ENGRAIN_TEST_LLAMA_{part}") for part in ("SERVER", "MODEL"))
    if not (server and model):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Set ENGRAIN_TEST_LLAMA_SERVER and ENGRAIN_TEST_LLAMA_MODEL; .ci/llama prints both.")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [server, "--model", model, "--host", "127.0.0.1", "--port", str(port), "--jinja", "--temp", "0"]
    command += ["--ctx-size", "4096", "--parallel", "1", "--threads", "1", "--threads-batch", "1"]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    # The BLAS library keeps a thread pool of its own.
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _is_ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        with connection.getresponse() as response:
            return response.status == 200
    except OSError:
        return False
    finally:
        connection.close()
