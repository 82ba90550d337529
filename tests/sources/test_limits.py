"""Each limit that the manual states, at the limit and just past it."""

import gzip
import json

import pytest
from support.chats import json_lines, zipped

from engrain import InvalidInput
from engrain.sources.files import open as files

KEPT = {"role": "user", "content": "kept"}
CHAT = json_lines([KEPT]).encode()


def counts(store, path):
    report = store.ingest(path, dry_run=True)
    return report.added, report.unreadable, " ".join(report.problems)


@pytest.mark.parametrize("line", ['{{"content": "{}"}}\n', "14/03/2024, 19:01 - Lea: {}\n", "Ana,{}\n", "Ana: {}\n"])
def test_a_message(store, save, line):
    def chat(size):
        return save("name,text\n" * line.startswith("Ana,") + line.format("so it is") * 4 + line.format("語" * size))

    assert counts(store, chat(1_000_000)) == (5, 0, "")
    added, unreadable, problem = counts(store, chat(1_000_001))
    assert (added, unreadable, "limit is 1,000,000" in problem) == (4, 1, True)


@pytest.mark.parametrize("layout", ["{0}\n{1}\n{0}\n", "[{0},\n{1},\n{0}]"])
def test_an_entry(store, save, layout):
    def chat(size):
        entry = json.dumps({"content": "long", "unused": ""})
        return save(layout.format(json.dumps(KEPT), entry[:-2] + "x" * (size - len(entry)) + entry[-2:]))

    assert counts(store, chat(32_000_000)) == (3, 0, "")
    added, unreadable, problem = counts(store, chat(32_000_001))
    assert (added, unreadable, "limit of 32,000,000" in problem) == (2, 1, True)


def test_nesting(store, save):
    def chat(levels):
        return save(CHAT.decode() + '{"content": "deep", "unused": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}\n")

    assert counts(store, chat(500)) == (2, 0, "")
    assert "nests too deeply" in counts(store, chat(100_000))[2]


def test_expansion(store, save, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED_BYTES", 2**20)

    def archive(size, packed_size=0):
        packed = gzip.compress(CHAT.ljust(size, b"\n"))
        return save(packed.ljust(packed_size, b"\0"))

    assert counts(store, archive(2**20)) == counts(store, archive(2_000_000, 10_000)) == (1, 0, "")
    for sizes in [(2**20 + 1,), (2_000_001, 10_000)]:
        with pytest.raises(InvalidInput, match="expands past"):
            counts(store, archive(*sizes))


def test_archives_within_archives(store, save):
    three = zipped({"a": gzip.compress(zipped({"chat": CHAT}))})
    assert counts(store, save(three)) == (1, 0, "")
    with pytest.raises(InvalidInput, match="more than 3 deep"):
        counts(store, save(gzip.compress(three)))


def test_a_note(store, save):
    def note(size):
        return save("Apples keep.".ljust(size), "note.md")

    assert counts(store, note(10 * 2**20))[1:] == (0, "")
    with pytest.raises(InvalidInput, match="over 10 MB"):
        counts(store, note(10 * 2**20 + 1))
