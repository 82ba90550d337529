"""What a command pays for at every start."""

import subprocess
import sys

from engrain import Memory

RECALL = """
import atexit, sys
from engrain.__main__ import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""
NOT_FOR_A_PLAIN_RECALL = (
    *("asyncio", "filelock", "huggingface_hub", "importlib.metadata", "numpy.ma", "rich", "tokenizers"),
    *("engrain.claims", "engrain.core.where", "engrain.graph", "engrain.read.context", "engrain.write"),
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
