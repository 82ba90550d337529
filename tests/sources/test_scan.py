"""Notes and the wiki follow a folder by the same rules."""

import os

import pytest

from engrain import Memory


@pytest.fixture(params=["notes", "wiki"])
def synced(request):
    """Imports a path, and gives the last word of each passage that is then current."""
    with Memory(":memory:", embedder="none") as memory:

        def sync(path):
            (memory if request.param == "notes" else memory.wiki).ingest(path)
            return sorted(record.text.split()[-1] for record in memory.records(level="passage"))

        yield sync


@pytest.fixture
def folder(tmp_path):
    names = ["heron", "deep/otter", "deep/stoat", ".private/vole", ".claude/wren", "__pycache__/newt"]
    for name in names:
        (path := tmp_path / "notes" / f"{name}.md").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"By the river we saw one {path.stem}")
    return tmp_path / "notes"


def test_what_is_deleted_or_ignored_goes(synced, folder):
    assert synced(folder) == ["heron", "otter", "stoat"]
    (folder / "heron.md").unlink()
    (folder / ".gitignore").write_text("stoat.md")
    assert synced(folder) == ["otter"]


@pytest.mark.parametrize("name", [".private/vole.md", ".claude/wren.md"])
def test_a_hidden_file_that_was_given_by_name_stays_until_it_is_deleted(synced, folder, name):
    (word,) = synced(folder / name)
    assert word in synced(folder)
    (folder / name).unlink()
    assert word not in synced(folder)


def test_a_moved_folder_loses_only_what_was_deleted_on_the_way(synced, folder):
    synced(folder)
    (folder / "deep/stoat.md").unlink()
    assert synced(folder.rename(folder.with_name("moved"))) == ["heron", "otter"]


def test_a_folder_that_cannot_be_read_is_not_taken_for_deleted(synced, folder, monkeypatch):
    def scandir(path, real=os.scandir):
        if path == str(folder / "deep"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    synced(folder)
    (folder / "heron.md").unlink()
    monkeypatch.setattr(os, "scandir", scandir)
    assert synced(folder) == ["otter", "stoat"]
