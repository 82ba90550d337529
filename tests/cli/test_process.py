"""What only a real process shows: pipes, locales, signals and terminals."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from engrain import Memory

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.usefixtures("engrain")

ENGRAIN = [sys.executable, "-m", "engrain"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def run(*args, **options):
    return subprocess.run([*ENGRAIN, *args], capture_output=True, timeout=60, **options)


def on_terminal(*args, typed=b""):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*ENGRAIN, *args], stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode()


def test_version(engrain):
    assert engrain("--version").stdout == f"engrain {version('engrain')}\n"


def test_a_pipe_closed_early(db):
    with Memory(db, embedder="none") as memory:
        memory.retain([{"role": "assistant", "content": f"{number} {'long ' * 400}"} for number in range(100)])
    with subprocess.Popen([*ENGRAIN, "records"], **PIPES) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("args", [["stats"], ["stats", "--json"], ["--version"]])
def test_output_to_a_full_disk_is_one_error(db, args):
    Memory(db, embedder="none").close()
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run([*ENGRAIN, *args], stdout=full, stderr=subprocess.PIPE, timeout=60)
    assert (ended.returncode, ended.stderr) == (1, b"Error: No space left on device.\n")


def test_an_ascii_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    assert json.loads(run("remember", "预算 café", "--json", env=environment).stdout)["text"] == "预算 café"
    assert rb"\u9884\u7b97 caf\xe9" in run("recall", input="预算".encode(), env=environment).stdout


def test_ctrl_c():
    def heed():
        """A shell's background job ignores the signal, and hands that down."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*ENGRAIN, "retain"], stdin=subprocess.PIPE, preexec_fn=heed, **PIPES) as process:
        # More than a pipe holds, so this returns only once the verb is reading.
        process.stdin.write(b"x" * 500_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60), process.returncode) == ((b"", b"Interrupted.\n"), 130)


@pytest.mark.parametrize(("typed", "status", "left"), [(b"y\n", 0, []), (b"\n", 1, ["default"])])
def test_erase_scope_asks_on_a_terminal(engrain, typed, status, left):
    engrain("remember", "Keeps bees")
    ended, shown = on_terminal("erase-scope", typed=typed)
    assert "1 record for good?" in shown
    assert (ended, engrain.json("scopes")) == (status, left)


def test_progress_is_drawn_on_a_terminal(sample):
    status, shown = on_terminal("ingest", sample, "--embedder", "default")
    assert status == 0
    assert "Embedding" in shown


def test_recall_imports_only_what_it_needs(engrain):
    engrain("remember", "Keeps bees", "--embedder", "default")
    result = run("recall", "bees", "--embedder", "default", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert b"Keeps bees" in result.stdout
    assert "onnxruntime" in imported
    assert not imported & {"rich", "huggingface_hub", "psycopg", "asyncio", "engrain.evaluate"}


@pytest.mark.parametrize(
    ("stage", "said"), [("store", "Run the import again for the rest"), ("read", "`engrain tend`")]
)
def test_an_interrupted_import_says_what_is_stored(engrain, sample, monkeypatch, stage, said):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"engrain.sources.ingest.{'_Import.finish' if stage == 'store' else 'read_waiting'}", interrupt)
    assert said in engrain("ingest", sample, status=130).stderr
