import json
import lzma

import pytest
from promises.messenger_exports import SLACK, STORE, write_export

from engrain import Memory


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old.db").write_bytes(lzma.decompress(STORE.read_bytes()))
    with Memory(path, embedder="none") as memory:
        yield memory


def texts(memory):
    return [record.text for record in memory.records(level="message")]


@pytest.mark.parametrize(("name", "dropped_then"), [("slack", []), ("android", []), ("iphone", ["I will drive"])])
def test_importing_again_adds_only_what_was_dropped_and_nothing_erased(old, tmp_path, name, dropped_then):
    memory, export = old.scoped(name), write_export(name, tmp_path)
    before = texts(memory)
    assert memory.ingest(export, dry_run=True).added == len(dropped_then)
    assert memory.ingest(export).added == len(dropped_then)
    assert memory.ingest(write_export(name, tmp_path / "again")).added == 0
    assert sorted(texts(memory)) == sorted(before + dropped_then)


def test_a_later_export_adds_its_new_messages(old, tmp_path):
    export = write_export("slack", tmp_path)
    later = {"type": "message", "user": "U01", "text": "see you there", "ts": "1710443980.000400"}
    (export / "general/2024-03-14.json").write_text(json.dumps([*SLACK, later]))
    report = old.scoped("slack").ingest(export)
    assert (report.added, report.skip_reasons) == (1, {"already stored or erased": 3})


def test_another_session_is_another_chat(old, tmp_path):
    assert old.scoped("iphone").ingest(write_export("iphone", tmp_path), session="copy").added == 6
