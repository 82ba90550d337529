import subprocess
import sys
from contextlib import contextmanager

import pytest

from engrain import Memory
from engrain.drafts import draft_folder, replacing, sweep, write_atomically

SECRET = "The safe is behind the heron painting."
# Stops when the draft is whole, just before it would be moved into place.
STALLED = """
import os, sys
from engrain import Memory
os.fsync = lambda _: (print(flush=True), sys.stdin.read())
getattr(Memory(sys.argv[1], embedder="none"), sys.argv[2])(sys.argv[3])
"""


@contextmanager
def stalled(location, call, target):
    """Leaving kills it."""
    command = [sys.executable, "-c", STALLED, location, call, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield
        finally:
            process.kill()


def copies(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder


@pytest.mark.parametrize("call", ["backup", "export"])
def test_a_draft_is_spared_while_its_writer_lives_and_goes_with_the_next_write(location, out, call):
    with Memory(location, embedder="none") as memory:
        record = memory.remember(SECRET)
        with stalled(location, call, out / "killed"):
            memory.erase(record.id)
            memory.export(out / "meanwhile")
        assert copies(out)
        getattr(memory, call)(out / "next")
    assert sorted(path.name for path in out.iterdir()) == ["meanwhile", "next"]
    assert copies(out) == []


@pytest.mark.parametrize("call", ["backup", "export"])
def test_opening_the_store_removes_what_a_killed_writer_left(tmp_path, out, call):
    with Memory(path := tmp_path / "memory.db", embedder="none") as memory:
        memory.remember(SECRET)
    with stalled(path, call, out / "killed"):
        Memory(path, embedder="none").close()
    assert copies(out)
    Memory(path, embedder="none").close()
    assert list(out.iterdir()) == []
    assert not (tmp_path / "memory.db-drafts").exists()


def test_an_erasure_removes_what_a_killed_writer_left_since_the_store_was_opened(tmp_path, out):
    with Memory(path := tmp_path / "memory.db", embedder="none") as memory:
        record = memory.remember(SECRET)
        with stalled(path, "export", out / "killed"):
            pass
        assert copies(out)
        memory.erase(record.id)
        assert copies(out) == []


def test_a_failed_write_leaves_the_file_as_it_was(out):
    write_atomically(target := out / "file", b"old")
    with pytest.raises(KeyboardInterrupt), draft_folder(out) as folder, replacing(target, folder) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert (list(out.iterdir()), target.read_bytes(), target.stat().st_mode & 0o777) == ([target], b"old", 0o600)


def test_only_drafts_are_swept_and_not_those_of_this_process(out):
    (theirs := out / ".engrain-draft-notes").mkdir()
    with draft_folder(out) as ours:
        assert not sweep(out)
        assert ours.is_dir()
    assert list(out.iterdir()) == [theirs]
