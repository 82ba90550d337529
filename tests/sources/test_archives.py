import bz2
import gzip
import json
import lzma

import pytest
from support.chats import WRITERS, chatgpt, texts, zipped

from engrain import InvalidInput
from engrain.sources.files import open as files

CHAT = WRITERS["pi"](["question", "answer"]).encode()
EXPORT = {
    "conversations-000.json": json.dumps([chatgpt(["one"], "a")]),
    "conversations-001.json": json.dumps([chatgpt(["two"], "b")]),
    "message_feedback.json": '[{"id": "f", "conversation_id": "a", "content": "{}", "create_time": "2024-03-20"}]',
    "settings.yaml": "name: a\nname: b\nname: c\nname: d\n",
    "photo.dat": "\0\1\2\3" * 50,
}


@pytest.mark.parametrize("codec", [gzip, lzma, bz2, files.zstd])
def test_compressed_under_any_name(store, save, codec):
    assert store.ingest(save(codec.compress(CHAT))).added == 2


@pytest.mark.parametrize("form", ["folder", "zip", "zip in a zip"])
def test_an_export_in_shards(store, save, form):
    path = [save(content, f"export/{name}") for name, content in EXPORT.items()][-1].parent
    if form != "folder":
        path = save(zipped(EXPORT) if form == "zip" else zipped({"part.zip": zipped(EXPORT)}))
    report = store.ingest(path)
    assert (texts(store), report.formats, report.other_files, report.problems) == (
        ["one", "two"],
        {"chatgpt": 2},
        3,
        (),
    )


def test_links_and_hidden_files_are_passed_over(store, save):
    folder = save(CHAT, "folder/.trash/chat").parent.parent
    (folder / "link").symlink_to(save(CHAT))
    with pytest.raises(InvalidInput, match="holds no chats"):
        store.ingest(folder)


def test_a_cut_off_archive_gives_what_it_has(store, save):
    packed = gzip.compress(WRITERS["lines"]([f"line {n}" for n in range(200)]).encode())
    report = store.ingest(save(packed[: len(packed) // 2]))
    assert 0 < report.added < 200
    assert "cut off" in report.problems[-1]


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"chat": data})])
def test_an_archive_that_expands_too_far_is_refused_whole(store, save, monkeypatch, pack):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED_BYTES", 2**20)
    with pytest.raises(InvalidInput, match="expands past 1 MB"):
        store.ingest(save(pack(CHAT + b"\n" * 2**21)))
    assert store.scopes() == []


def test_archives_nested_too_deeply_are_refused(store, save):
    packed = zipped({"\x1b[2J": gzip.compress(gzip.compress(gzip.compress(CHAT)))})
    with pytest.raises(InvalidInput, match="more than 3 deep") as refusal:
        store.ingest(save(packed))
    assert "\x1b" not in str(refusal.value)
