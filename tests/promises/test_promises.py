"""Programs written against a release keep working, and what they stored keeps opening."""

import json

import pytest
from promises.first_format import FOLDER, NOW, contents
from promises.stored import assert_whole, lay_out, unpacked, within
from promises.surface import PINNED, surface
from support.fakes import HashEmbedder

from engrain import Memory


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


def test_an_export_of_the_first_format_reads_whole(location, expected):
    with Memory(location, embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        assert memory.ingest(FOLDER / "export.jsonl.xz").problems == ()
        assert within(contents(memory), expected["scopes"]) == expected["scopes"]


def test_an_export_of_the_first_release_restores_erased_scopes(expected):
    with Memory(":memory:", embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        memory.ingest(FOLDER / "export.jsonl.xz")
        assert all(memory.scoped(name).erase_scope() for name in memory.scopes()) and memory.scopes() == []
        assert memory.ingest(FOLDER / "export.jsonl.xz").skipped == 0
        assert within(contents(memory), expected["scopes"]) == expected["scopes"]
