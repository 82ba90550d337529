"""What a command pays for at every start."""

import subprocess
import sys
from typing import get_type_hints

from engrain import Listing, Memory, Retained, Topic

RECALL = """
import sys
from engrain.__main__ import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""
NOT_FOR_A_PLAIN_RECALL = (
    *("asyncio", "filelock", "huggingface_hub", "importlib.metadata", "numpy.ma", "rich"),
    *("engrain.claims", "engrain.core.where", "engrain.graph", "engrain.read.context", "engrain.write"),
    "engrain.reports",
)


def test_a_recall_imports_only_what_it_needs(tmp_path):
    with Memory(tmp_path / "memory.db") as memory:
        memory.retain([{"role": "user", "content": "Never water the cactus in winter."}])
    command = [sys.executable, "-c", RECALL, "--db", tmp_path / "memory.db", "recall", "How much water for my plant?"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "cactus" in run.stdout
    imported = set(run.stderr.split())
    assert "onnxruntime" in imported
    assert imported.isdisjoint(NOT_FOR_A_PLAIN_RECALL), imported.intersection(NOT_FOR_A_PLAIN_RECALL)


def test_frameworks_can_still_read_the_types_of_what_is_imported_late():
    assert get_type_hints(Memory.retain)["return"] is Retained
    assert get_type_hints(Memory.topics)["return"] == Listing[Topic]


def test_the_tokenizer_is_started_before_numpy_is_imported():
    program = "import sys, engrain.cli.verbs.read, engrain.models.preload; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_command_leaves_only_once_its_threads_and_exit_handlers_are_done():
    program = """
import atexit, threading
from engrain.__main__ import main
try:
    main()
finally:
    atexit.register(print, "handler", end="")
    threading.Timer(0.05, print, ["thread"]).start()
"""
    run = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, text=True, check=True)
    assert run.stdout.endswith("thread\nhandler")


def test_a_model_loads_after_the_main_thread_has_ended():
    program = """
import threading
def late():
    threading.main_thread().join()
    from engrain.models.onnx import OnnxEmbedder
    print(OnnxEmbedder().embed(["heron"]).shape)
threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "(1, 384)\n"
