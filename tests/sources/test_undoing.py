"""Imports are listed with their reports, and undoing one leaves the scope as it was."""

import json

import pytest
from support.shorthand import bytes_on_disk, facts, messages, texts, user

from engrain import Memory, NotFound
from engrain.sources import ingest


@pytest.fixture
def chat(tmp_path):
    def chat(*said, name="chat.jsonl"):
        (path := tmp_path / name).write_text("\n".join(json.dumps(each | {"session": "s"}) for each in said))
        return path

    return chat


def state(memory):
    return [
        (each.id, each.text, each.status, each.valid_to, each.superseded_by) for each in memory.records(status=None)
    ]


def test_an_import_is_listed_with_its_report_unless_it_changed_nothing(memory, chat, clock):
    path = chat(user("I live in Berlin."), {"role": "system", "content": "Be brief."})
    assert memory.ingest(path, dry_run=True).id is None
    report = memory.ingest(path)
    assert memory.ingest(path).id is None
    (listed,) = memory.imports().items
    assert (listed.id, listed.name, listed.at, listed.report) == (report.id, "chat.jsonl", clock.now, report)
    assert (listed.report.skipped, len(listed.report.formats)) == (1, 1)
    with pytest.raises(NotFound):
        memory.scoped("other").undo_import(report.id)
    with pytest.raises(NotFound):
        memory.undo_import(next(memory.records()).id)


def test_undoing_revives_what_was_replaced_and_it_can_be_imported_again(memory, chat):
    memory.retain(
        [user("I live in Berlin.", "2024-01-01"), user("I work at Norvik.", "2024-01-01", id="m")], session="s"
    )
    before = state(memory)
    path = chat(user("I work at Halden.", "2024-01-01", id="m"), user("I live in Porto.", "2025-01-01"))
    for _ in range(2):
        report = memory.ingest(path)
        assert facts(memory) == ["I work at Halden.", "I live in Porto."]
        assert memory.undo_import(report.id) == 4
        assert (state(memory), memory.imports().items, memory.check()) == (before, (), [])
        assert not any(hit.outdated for hit in memory.recall("live in Berlin"))


def test_what_came_meanwhile_stays_and_takes_over(memory, chat):
    berlin = memory.remember("I live in Berlin.", at="2023-01-01")
    report = memory.ingest(chat(user("I live in Porto.", "2024-01-01"), user("I work at Norvik.", "2024-01-01")))
    oslo = memory.remember("I live in Oslo.", at="2025-01-01")
    memory.update(memory.browse(level="message").items[1].id, "I work at Halden.")
    memory.tend()
    memory.undo_import(report.id)
    assert (facts(memory), messages(memory, status=None)) == ([oslo.text], [])
    assert (memory.get(berlin.id).superseded_by, memory.get(berlin.id).valid_to) == (oslo.id, oslo.valid_from)


def test_undoing_a_folder_brings_back_edited_and_deleted_notes(memory, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "MEMORY.md").write_text("- I live in Berlin.\n")
    (folder / "birds.md").write_text("The heron nests by the weir.")
    first = memory.ingest(folder)
    before = state(memory)
    (folder / "MEMORY.md").write_text("- I live in Porto.\n")
    (folder / "birds.md").unlink()
    (folder / "new.md").write_text("The otter sleeps.")
    for _ in range(2):
        report = memory.ingest(folder)
        assert (report.added, report.retired) == (2, 2)
        memory.undo_import(report.id)
        assert state(memory) == before
    memory.undo_import(first.id)
    assert (state(memory), list(memory.records(level="link", status=None))) == ([], [])


def test_an_export_and_another_memorys_file_are_undone(memory, tmp_path):
    other = memory.scoped("other")
    other.retain([user("I live in Berlin.")])
    other.export(export := tmp_path / "export.jsonl")
    (graph := tmp_path / "memory.jsonl").write_text(
        json.dumps({"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Keeps bees"]})
    )
    for path in (export, graph) * 2:
        report = memory.ingest(path)
        assert report.added
        memory.undo_import(report.id)
        assert state(memory) == []


def test_what_was_erased_stays_out_and_what_is_undone_leaves_no_byte(tmp_path, chat):
    with Memory(store := tmp_path / "m.db", embedder="none") as memory:
        path = chat(user("Hello. I live in Berlin.", id="1"), user("zqmarker", id="2"), name="zqname.jsonl")
        report = memory.ingest(path)
        memory.erase(next(memory.records(level="fact")).id)
        memory.export(export := tmp_path / "export.jsonl")
        assert "zqname" not in export.read_text()
        memory.undo_import(report.id)
        assert not [word for word in (b"zqmarker", b"zqname") if word in bytes_on_disk(store)]
        memory.ingest(path)
        assert messages(memory) == ["zqmarker"]


def test_an_interrupted_import_is_unfinished_and_one_with_its_second_run(memory, chat, monkeypatch):
    def stop(stage, done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(ingest, "BATCH_MESSAGES", 2)
    path = chat(*(user(f"line {number}") for number in range(5)))
    with pytest.raises(KeyboardInterrupt):
        memory.ingest(path, progress=stop)
    (unfinished,) = memory.imports().items
    assert unfinished.report is None
    memory.remember("Kept")
    assert memory.ingest(path).id == unfinished.id
    with pytest.raises(KeyboardInterrupt):
        memory.undo_import(unfinished.id, progress=stop)
    memory.undo_import(unfinished.id)
    assert (texts(memory.records(status=None)), memory.imports().items) == (["Kept"], ())


@pytest.mark.parametrize("stored", ["some", "all"])
def test_a_resumed_import_is_listed_with_all_that_undoing_it_takes(memory, chat, monkeypatch, stored):
    def stop(stage, done, total):
        if stored == "some" or len(messages(memory)) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(ingest, "BATCH_MESSAGES", 2)
    path = chat(*(user(f"line {number}") for number in range(5)))
    with pytest.raises(KeyboardInterrupt):
        memory.ingest(path, progress=stop)
    left = 5 - len(messages(memory))
    assert left < 5
    assert memory.ingest(path).added == left
    (listed,) = memory.imports().items
    assert (listed.report.added, listed.report.skipped, listed.report.skip_reasons) == (5, 0, {})


def test_a_temporary_file_is_listed_by_the_name_that_it_is_known_as(memory, tmp_path):
    (path := tmp_path / "upload.jsonl").write_bytes(
        '{"role": "assistant", "content": "Die Tür ist grün, und das Café öffnet früh."}\n{"role": \n'.encode("cp1252")
    )
    report = memory.ingest(path, known_as="chat.jsonl")
    assert memory.imports().items[0].report == report
    assert report.problems[0].startswith("chat.jsonl, line 2: ")
    assert report.guesses[0].startswith("chat.jsonl: Its encoding")


def test_without_replace_two_files_of_one_name_are_both_kept(memory, tmp_path):
    for text in ("The heron nests.", "The otter sleeps.", "The otter sleeps."):
        (path := tmp_path / "upload.md").write_text(text)
        memory.ingest(path, known_as="notes.md", replace=False)
        memory.scoped("wiki").wiki.add("README.md", text, replace=False)
    assert [each.metadata["path"] for each in memory.records(level="passage")] == ["notes.md", "notes (2).md"]
    assert {source.name for source in memory.scoped("wiki").wiki.sources()} == {"README.md", "README (2).md"}
