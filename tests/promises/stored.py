"""Opens what a release stored, and checks that it is whole."""

import json
import lzma
from pathlib import Path

from promises.first_format import ERASED, NOW, SAMPLE, contents
from support.counts import assert_counts_agree
from support.fakes import HashEmbedder
from support.postgres import run

from engrain import Memory
from engrain.server.keys import Keys


def unpacked(folder, name):
    return lzma.decompress((folder / f"{name}.xz").read_bytes())


def lay_out(folder, location):
    """Puts the folder's store for that database at the location, and returns what it should hold."""
    if "://" in location:
        run(location, unpacked(folder, "postgres.sql"))
        return json.loads(unpacked(folder, "postgres-expected.json"))
    Path(location).write_bytes(unpacked(folder, "memory.db"))
    return json.loads(unpacked(folder, "expected.json"))


def within(found, wanted):
    """`found`, less the fields that later versions have added."""
    if isinstance(found, dict) and isinstance(wanted, dict) and "id" in wanted:
        return {name: found.get(name) for name in wanted}
    if isinstance(found, dict) and isinstance(wanted, dict):
        return {name: within(value, wanted.get(name)) for name, value in found.items()}
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        return list(map(within, found, wanted))
    return found


def assert_whole(location, expected):
    assert_holds(location, expected)
    assert_goes_on(location, expected)


def assert_holds(location, expected):
    """Checks the records and their counts, and changes nothing."""
    with Memory(location, embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        assert within(contents(memory), expected["scopes"]) == expected["scopes"]
        assert memory.check() == []
        for name in memory.scopes():
            assert_counts_agree(memory.scoped(name))


def assert_goes_on(location, expected):
    """Checks that the store can be searched and written to, and still knows what it was given and what was erased."""
    with Memory(location, embedder=HashEmbedder(), clock=lambda: NOW) as memory:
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
