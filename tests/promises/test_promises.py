"""Programs written against a release keep working, and what they stored keeps opening."""

import json
import lzma

import pytest
from promises.first_format import ERASED, FOLDER, NOW, SAMPLE, contents
from promises.surface import PINNED, surface
from support.counts import assert_counts_agree
from support.fakes import HashEmbedder
from support.postgres import run

from engrain import Memory
from engrain.server.keys import Keys


def test_the_public_surface_is_pinned():
    pinned, present = set(PINNED.read_text(encoding="utf-8").splitlines()), surface()
    assert sorted(pinned - present) == [], "These were promised."
    assert sorted(present - pinned) == [], "These will be promised for ever. If that is meant, run surface.py."


@pytest.fixture
def expected():
    return json.loads(lzma.decompress((FOLDER / "expected.json.xz").read_bytes()))


def within(found, wanted):
    """`found`, less the fields that later versions have added."""
    if isinstance(found, dict) and isinstance(wanted, dict) and "id" in wanted:
        return {name: found.get(name) for name in wanted}
    if isinstance(found, dict) and isinstance(wanted, dict):
        return {name: within(value, wanted.get(name)) for name, value in found.items()}
    return found


@pytest.mark.parametrize("moved", [False, True])
def test_a_store_of_the_first_format_opens_whole(tmp_path, expected, moved, request):
    (path := tmp_path / "old.db").write_bytes(lzma.decompress((FOLDER / "memory.db.xz").read_bytes()))
    if moved:
        with Memory(path, embedder="none") as memory:
            memory.copy_to(path := request.getfixturevalue("postgres_url"))
    assert_whole(path, expected)


def test_a_postgres_dump_of_the_first_format_opens_whole(postgres_url):
    run(postgres_url, lzma.decompress((FOLDER / "postgres.sql.xz").read_bytes()))
    assert_whole(postgres_url, json.loads(lzma.decompress((FOLDER / "postgres-expected.json.xz").read_bytes())))


def assert_whole(location, expected):
    with Memory(location, embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        assert within(contents(memory), expected["scopes"]) == expected["scopes"]
        assert memory.check() == []
        for name in memory.scopes():
            assert_counts_agree(memory.scoped(name))
        assert Keys(memory).find(expected["key"])[0].name == "phone"
        assert memory.scoped("waiting").stats().pending_reviews > 0
        noor = memory.scoped("noor/home")
        assert noor.stats().pending_vectors == 0
        assert "Lisbon" in noor.recall("Where do I live?")[0].record.text
        assert "Moon" in noor.wiki.ask("What pulls the ocean?").text
        assert (noor.ingest(SAMPLE).added, noor.retain(ERASED, session="secret").added) == (0, 0)
        (moved_again,) = noor.retain([{"role": "user", "name": "Noor", "content": "I live in Oslo now."}]).facts
        assert [version.value for version in noor.history(moved_again.id)] == ["Berlin", "Lisbon", "Oslo"]
        assert noor.tend().problems == ()
        assert_counts_agree(noor)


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
