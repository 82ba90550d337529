import io
import json
import tarfile
import time

import pytest
from support.chats import WRITERS, json_lines, messages, said, texts
from support.fakes import HashEmbedder

from engrain import InvalidInput, Memory
from engrain.sources import ingest

DIALOGUE = ["The café opens at nine.", "yes", "Bring the blue folder.", "yes", "And the keys.", "yes"]


def undated(*words, **more):
    return [{"role": "user", "content": text, **more} for text in words]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(ingest, "BATCH_MESSAGES", 2)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_copy_adds_nothing_and_a_grown_file_just_what_is_new(store, save, write, small_batches):
    assert store.ingest(save(write(DIALOGUE[:1]), "a")).added == 1
    assert store.ingest(save(write(DIALOGUE[:4]), "b")).added == 3
    assert store.ingest(save(write(DIALOGUE[:4]), "c")).added == 0
    assert store.ingest(save(write(DIALOGUE), "d"), dry_run=True).added == 2
    assert store.ingest(save(write(DIALOGUE), "d")).added == 2
    assert texts(store) == DIALOGUE
    assert len({record.session for record in said(store)}) == 1


@pytest.mark.parametrize("form", ["lines", "chatgpt"])
def test_what_was_erased_does_not_come_back(memory, save, form):
    path = save(WRITERS[form](DIALOGUE))
    memory.ingest(path)
    memory.erase(said(memory)[0].id)
    assert memory.ingest(path, dry_run=True).added == memory.ingest(path).added == 0
    assert texts(memory) == DIALOGUE[1:]


def test_an_interrupted_import_resumes(memory, save, small_batches):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = save(undated(*DIALOGUE))
    with pytest.raises(KeyboardInterrupt):
        memory.ingest(path, progress=interrupt)
    assert texts(memory) == DIALOGUE[:2]
    assert memory.ingest(path).added == 4
    assert texts(memory) == DIALOGUE
    assert memory.tend().embedded == 0


def test_text_is_searchable_before_vectors_are_made(memory, save):
    heard = []
    path = save(messages(DIALOGUE))
    memory.ingest(path, embed=False, progress=lambda *step: heard.append(step))
    assert heard[-2:] == [("Reading", path.stat().st_size, path.stat().st_size), ("Finding facts", 3, 3)]
    assert all(done < total for _, done, total in heard[:-2])
    assert memory.recall("blue folder")[0].record.text == DIALOGUE[2]
    memory.ingest(path, progress=lambda *step: heard.append(step))
    assert heard[-1][0] == "Embedding"


def test_sessions_that_come_back_after_many_others_keep_their_place(store, save, monkeypatch):
    monkeypatch.setattr("engrain.sources.ingest.BATCH_MESSAGES", 1)
    monkeypatch.setattr("engrain.write.messages.retain._MOST_OPEN_SESSIONS", 1)
    lines = [{"role": "assistant", "content": text, "session": name} for text in ("yes", "yes", "no") for name in "abc"]
    assert [store.ingest(save(lines, name)).added for name in ("first", "again")] == [9, 0]


def test_only_messages_of_another_file_are_reported_as_replaced(store, save):
    def versions(*texts):
        return [{"role": "assistant", "content": text, "id": "1", "session": "s"} for text in texts]

    assert store.ingest(save(versions("one", "two"), "a")).problems == ()
    assert "1 of its messages replaced others" in store.ingest(save(versions("three", "four"), "b")).problems[0]


MOVES = [
    {"role": "user", "content": text, "at": at, "session": at}
    for at, text in [
        ("2024-02-01", "I have a dog called Rex."),
        ("2024-03-01", "I moved to Lisbon."),
        ("2024-01-01", "I live in Berlin."),
    ]
]


@pytest.mark.parametrize("finish", ["ingest", "tend"])
@pytest.mark.parametrize("stage", ["Embedding", "Finding facts", "Embedding facts"])
def test_an_import_cut_off_after_its_text_is_searchable_elsewhere_and_is_finished(
    memory, location, save, monkeypatch, stage, finish
):
    monkeypatch.setattr("engrain.write.vectors._BATCH_ROWS", 1)
    monkeypatch.setattr("engrain.write.messages.reading._BATCH", 1)

    def interrupt(now, done, _):
        if (now, done) == (stage, 1):
            raise KeyboardInterrupt

    path = save(MOVES)
    with pytest.raises(KeyboardInterrupt):
        memory.ingest(path, progress=interrupt)
    with Memory(location, embedder="none") as other:
        assert all(other.recall(word) for word in ("Rex", "Lisbon", "Berlin"))
    assert (memory.ingest(path) if finish == "ingest" else memory.tend()).problems == ()
    facts = {fact.text.rstrip("."): fact.status for fact in memory.records(level="fact", status=None)}
    assert (facts["I live in Berlin"], facts["I moved to Lisbon"]) == ("superseded", "active")
    assert memory.tend().embedded == 0
    memory.undo_import(memory.imports().items[0].id)
    assert list(memory.records(status=None)) == []


def test_the_newest_messages_get_their_vectors_first(save, monkeypatch):
    monkeypatch.setattr("engrain.write.vectors._BATCH_ROWS", 1)
    embedder, embedded = HashEmbedder(), []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts, **how: embedded.extend(texts) or embed(texts, **how))
    with Memory(":memory:", embedder=embedder) as memory:
        memory.ingest(save([message | {"role": "assistant"} for message in MOVES]))
    assert embedded[-3:] == ["I moved to Lisbon.", "I have a dog called Rex.", "I live in Berlin."]


def test_a_dry_run_changes_nothing_and_counts_two_copies_once(memory, save, tmp_path):
    save(messages(DIALOGUE), "chats/a")
    save(messages(DIALOGUE), "chats/b")
    save(WRITERS["pi"](DIALOGUE), "chats/c")
    save(WRITERS["pi"](DIALOGUE), "chats/d")
    assert memory.ingest(tmp_path / "chats", dry_run=True).added == 12
    assert memory.scopes() == []


def test_since_leaves_earlier_messages_for_a_later_import(memory, save):
    path = save(messages(DIALOGUE))
    report = memory.ingest(path, since="2024-03-20T09:04")
    assert (report.added, report.skipped) == (2, 4)
    assert memory.ingest(path).added == 4
    assert memory.ingest(path).added == 0


def test_standard_input(store, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json_lines(messages(DIALOGUE)).encode("utf-16"))))
    store.ingest("-", session="piped")
    assert [(record.text, record.session) for record in said(store)] == [(text, "piped") for text in DIALOGUE]


@pytest.mark.parametrize("names", [({"name": "a"}, {"name": "b"}), ({"name": "a"}, {"name": "a"}), ({}, {})])
@pytest.mark.parametrize("session", [{"session": "s1"}, {}])
def test_histories_keep_their_sessions_apart(store, save, names, session):
    lines = [{"messages": undated(text, id=1, **session), **name} for text, name in zip("xy", names, strict=True)]
    assert store.ingest(save(lines)).added == 2
    assert len({record.session for record in said(store)}) == 2
    assert store.ingest(save("\n".join(json.dumps(line, indent=1) for line in lines))).added == 0


def test_two_files_with_one_greeting_and_the_same_ids_are_two_chats(store, save):
    for words in (["hi", "tea?", "gladly"], ["hi", "rain again", "alas"]):
        store.ingest(save([{"id": n, "content": text} for n, text in enumerate(words)]))
    assert texts(store) == ["hi", "tea?", "gladly", "hi", "rain again", "alas"]


def test_a_mended_or_trimmed_file_continues_its_chat(store, save):
    whole = json_lines(undated(*"abcdef"))
    assert store.ingest(save(whole.replace('"a"}', '"a"'))).added == 5
    assert store.ingest(save(whole)).added == 1
    assert store.ingest(save(undated(*"efghijk"))).added == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n[]", "empty"),
        (bytes(range(256)) * 8, "not a text file"),
        (b"%PDF-1.7\n" + bytes(range(256)), "engrain wiki ingest"),
        ("Once upon a time.\nThe end.", "not recognised"),
        ('{"version": 3}', "not recognised"),
        ('{"role": "user", "cont', "line 1: It is cut off"),
        ("[" * 100_000, "nests too deeply"),
        (b"PK\3\4 and no more", "damaged"),
    ],
    ids=range(9),
)
def test_a_file_of_no_use_is_refused_by_name(store, save, content, cause):
    with pytest.raises(InvalidInput, match=f"odd.bin.*{cause}"):
        store.ingest(save(content, "odd.bin"))
    assert store.scopes() == []


@pytest.mark.parametrize(("path", "cause"), [("no/such.json", "No such file"), ("", "Give the path"), (3, "not 3")])
def test_a_bad_path(store, path, cause):
    with pytest.raises(InvalidInput, match=cause):
        store.ingest(path)


def test_every_fault_is_counted_and_the_first_are_shown(store, save):
    report = store.ingest(save(json_lines(undated("kept")) + "oops\n" * 80))
    assert (report.added, report.unreadable, len(report.problems)) == (1, 80, ingest.MAX_PROBLEMS)


@pytest.mark.parametrize("name", ["all.csv", "all.md"])
def test_an_export_for_reading_is_not_imported(store, save, name):
    store.retain(undated("I live in Porto."))
    folder = save("The ferry leaves at nine.", "notes/mine.md").parent
    store.export(folder / name)
    with pytest.raises(InvalidInput, match="use the JSON Lines export"):
        store.ingest(folder / name)
    done = store.ingest(folder)
    assert (done.added, done.other_files, done.problems) == (1, 1, ())


def test_a_tar_archive_is_to_be_unpacked(store, save, tmp_path):
    with tarfile.open(tmp_path / "notes.tar.xz", "w:xz") as archive:
        archive.add(save("Ana: Hello\nBen: Hi\n"), "chat.txt")
    with pytest.raises(InvalidInput, match="Unpack it"):
        store.ingest(tmp_path / "notes.tar.xz")


def test_a_short_chat_whose_last_message_grew_is_the_same_chat(store, save):
    chat = "[2025-06-12 09:30] Ana: secret\n[2025-06-12 09:31] Ben: first\n"
    store.ingest(save(chat))
    store.erase(next(store.records(level="message")).id)
    store.ingest(save(f"{chat}more\n"))
    kept = list(store.records(level="message"))
    assert ({record.name for record in kept}, len({record.session for record in kept})) == ({"Ben"}, 1)
    assert kept[-1].text == "first\nmore"


def test_messages_that_replace_another_files_are_counted(store, save):
    def chat(text, name):
        path = save(undated(text, id="1", session="s"), name)
        time.sleep(0.05)  # Until then, its times do not tell it from a later edit.
        return store.ingest(path).problems

    assert chat("Apples keep.", "a.jsonl") == chat("Apples keep well.", "a.jsonl") == ()
    (problem,) = chat("Bread moulds.", "b.jsonl")
    assert "b.jsonl: 1 of its messages replaced" in problem


def test_a_folder_cannot_be_known_by_a_files_name(store, save):
    with pytest.raises(InvalidInput, match="one file"):
        store.ingest(save("Apples keep.", "notes/a.md").parent, known_as="a.md")
