"""Programs written against a release keep working, and what they stored keeps opening."""

import json
from contextlib import closing

import pytest
from promises import third_format
from promises.first_format import FOLDER, NOW, contents
from promises.stored import assert_goes_on, assert_holds, assert_whole, lay_out, unpacked, within
from promises.surface import PINNED, surface
from support.fakes import HashEmbedder

from engrain import Memory
from engrain.store import open_store

FOLDERS = (FOLDER, third_format.FOLDER)


def test_the_public_surface_is_pinned():
    pinned, present = set(PINNED.read_text(encoding="utf-8").splitlines()), surface()
    assert sorted(pinned - present) == [], "These were promised."
    assert sorted(present - pinned) == [], "These will be promised for ever. If that is meant, run surface.py."


@pytest.fixture
def expected():
    return json.loads(unpacked(FOLDER, "expected.json"))


def test_a_store_of_the_first_format_opens_whole(location):
    assert_whole(location, lay_out(FOLDER, location))


def test_so_does_its_copy_in_postgres(tmp_path, postgres_url):
    expected = lay_out(FOLDER, path := str(tmp_path / "old.db"))
    with Memory(path, embedder="none") as memory:
        memory.copy_to(postgres_url)
    assert_whole(postgres_url, expected)


def test_a_store_of_the_third_format_opens_whole(location):
    expected = lay_out(third_format.FOLDER, location)

    def hits():
        with Memory(location, scope="noor/home", embedder=HashEmbedder(), clock=lambda: NOW) as memory:
            found = memory.recall("Where do I live, and what pulls the ocean?", limit=30)
            return [(hit.record.id, pytest.approx(hit.score)) for hit in found]

    with closing(open_store(location)) as store, store.read("noor/home") as reader:
        assert reader.blocks(derived=False) and reader.blocks(derived=True)
    with Memory(location, embedder="none", clock=lambda: NOW) as memory:
        assert within(third_format.work_log(memory), expected["log"]) == expected["log"]
    assert_holds(location, expected)
    # Whether this release reads the snapshot or makes it again, it ranks as the records do.
    from_records = hits()
    with third_format.snapshots_of_small_scopes():
        assert hits() == from_records != []
    assert_goes_on(location, expected)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_an_upgraded_store_has_the_tables_of_a_new_one(folder, tmp_path):
    def tables(path):
        with closing(open_store(path)) as store, store.statements(write=False) as execute:
            return sorted(" ".join(sql.split()) for (sql,) in execute("SELECT sql FROM sqlite_master", ()) if sql)

    lay_out(folder, old := str(tmp_path / "old.db"))
    assert tables(old) == tables(tmp_path / "new.db")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_an_export_reads_whole(folder, location):
    expected = json.loads(unpacked(folder, "expected.json"))
    with Memory(location, embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        assert memory.ingest(folder / "export.jsonl.xz").problems == ()
        assert within(contents(memory), expected["scopes"]) == expected["scopes"]
        if "log" in expected:
            assert within(third_format.work_log(memory), expected["log"]) == expected["log"]


def test_an_export_of_the_first_release_restores_erased_scopes(expected):
    with Memory(":memory:", embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        memory.ingest(FOLDER / "export.jsonl.xz")
        assert all(memory.scoped(name).erase_scope() for name in memory.scopes()) and memory.scopes() == []
        assert memory.ingest(FOLDER / "export.jsonl.xz").skipped == 0
        assert within(contents(memory), expected["scopes"]) == expected["scopes"]
