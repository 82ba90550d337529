"""What a command pays for at every start."""

import subprocess
import sys
from typing import get_type_hints

from engrain import Listing, Memory, Retained, Topic

RECALL = """
import atexit, sys
from engrain.__main__ import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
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
