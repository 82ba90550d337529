"""No call opens the files of an open store, since closing one again would drop SQLite's locks."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from engrain import InvalidInput, Memory

VISIT = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('SELECT * FROM meta').connection.close()"
CALLS = {
    "ingest": lambda memory, path: memory.ingest(path),
    "ingest its folder": lambda memory, path: memory.ingest(path.parent),
    "wiki": lambda memory, path: memory.wiki.ingest(path),
    "export": lambda memory, path: memory.export(path),
    "backup": lambda memory, path: memory.backup(path, overwrite=True),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("whose", ["its own", "another's"])
def test_the_log_outlasts_another_process_after_a_call_on_the_stores_file(tmp_path, call, whose):
    store, link = tmp_path / "memory.db", tmp_path / "notes" / "linked.md"
    link.parent.mkdir()
    with Memory(store, embedder="none") as memory, Memory(":memory:", embedder="none") as other:
        memory.stats()
        link.hardlink_to(store)
        with suppress(InvalidInput):
            CALLS[call](memory if whose == "its own" else other, link)

        # The last process to leave a store removes its log.
        subprocess.run([sys.executable, "-c", VISIT, store], check=True)

        assert Path(f"{store}-wal").exists()
        assert link.samefile(store)


@pytest.mark.parametrize("ending", ["", "-wal", "-shm"])
def test_importing_an_open_stores_file_is_refused_with_the_cure(tmp_path, ending):
    with Memory(tmp_path / "memory.db", embedder="none") as memory, pytest.raises(InvalidInput, match="use export"):
        memory.ingest(tmp_path / f"memory.db{ending}")


def test_a_backup_may_replace_a_store_that_was_closed(tmp_path):
    with Memory(tmp_path / "old.db", embedder="none") as old, Memory(":memory:", embedder="none") as memory:
        memory.remember("Tea, no sugar.")
        old.close()
        memory.backup(tmp_path / "old.db", overwrite=True)
    with Memory(tmp_path / "old.db", embedder="none") as restored:
        assert [record.text for record in restored.records()] == ["Tea, no sugar."]
