"""What a command pays for at every start."""

import subprocess
import sys
from typing import get_type_hints

import pytest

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


def test_a_command_runs_the_exit_handlers_that_came_before_it():
    program = "import atexit; atexit.register(print, 'handler'); from engrain.__main__ import main; main()"
    assert subprocess.check_output([sys.executable, "-c", program, "--help"], text=True).endswith("handler\n")


@pytest.mark.parametrize(
    "late",
    [
        "threading.Thread(target=lambda: (threading.main_thread().join(), save())).start()",
        "atexit.register(save)",
        # What Python 3.12 and later do in an exit handler.
        "threading.Thread.start = refuse; save()",
    ],
    ids=["after the main thread", "at exit", "without threads"],
)
def test_both_models_load_while_the_program_ends(late):
    program = f"""
import atexit, threading
from engrain import Memory
memory = Memory(":memory:")
def refuse(thread):
    raise RuntimeError("can't create new thread at interpreter shutdown")
def save():
    kept = memory.retain([{{"role": "user", "content": "I live in Lisbon."}}])
    recalled = "Lisbon" in memory.context("Where do I live?").text
    print(len(kept.facts), kept.problems, memory.stats().pending_vectors, recalled)
{late}
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("1 () 0 True\n", "")
