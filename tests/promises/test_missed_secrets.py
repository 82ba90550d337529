"""What the first release stored with a secret that it did not know still opens whole, and is not stored twice."""

import json
import lzma
import re

import pytest
from promises.missed_secrets import CARD, FOLDER, PASSWORD, SAID, replay

from engrain import Memory


@pytest.fixture
def unpacked(tmp_path):
    for name in ("memory.db", "export.jsonl"):
        (tmp_path / name).write_bytes(lzma.decompress((FOLDER / f"{name}.xz").read_bytes()))
    return tmp_path


def entries(file):
    return {entry["id"]: entry for entry in map(json.loads, file.read_text("utf-8").splitlines()) if "id" in entry}


def test_the_export_is_imported_whole_and_redacted(memory, unpacked):
    old, new = unpacked / "export.jsonl", unpacked / "again.jsonl"
    assert CARD in old.read_text("utf-8") and PASSWORD in old.read_text("utf-8")
    (problem,) = memory.ingest(old).problems
    assert "Secrets are redacted" in problem
    memory.export(new)
    assert not re.search(f"4111 ?1111|{PASSWORD}", new.read_text("utf-8"), re.IGNORECASE)
    imported = entries(new)
    assert imported.keys() >= entries(old).keys()
    quoting = [entry for entry in imported.values() if entry.get("derived") and entry.get("level") == "fact"]
    assert {"I live in Berlin.", "I work at Norvik."} <= {fact["text"] for fact in quoting}
    for fact in quoting:
        source, start, end = fact["sources"][0]
        assert imported[source]["text"][start:end] == fact["text"]
    assert (memory.check(), memory.clean().findings, memory.ingest(old).added) == ([], (), 0)
    assert memory.retain(SAID, session="one").added == 0


def test_a_replay_adds_nothing(unpacked):
    with Memory(unpacked / "memory.db", embedder="none") as memory:
        assert replay(memory, unpacked) == {"named": 0, "unnamed": 0, "ids": 0, "file": 0}
        memory.clean(apply=True)
        assert memory.retain([*SAID, "One more thing."], session="one").added == 1
        assert memory.check() == []


def test_a_dry_run_counts_nothing_as_new(unpacked):
    chat = unpacked / "chat.jsonl"
    chat.write_text("\n".join(json.dumps({"role": "user", "content": text}) for text in SAID[:2]))
    with Memory(unpacked / "memory.db", embedder="none") as memory:
        assert memory.scoped("file").ingest(chat, dry_run=True).added == 0
