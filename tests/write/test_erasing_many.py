"""Erasing a session, all that matches a filter, or a person."""

from pathlib import Path

import pytest
from support.fakes import HashEmbedder

from engrain import ErasureIncomplete, InvalidInput, Memory
from engrain.store import encoding


def everything(memory):
    return list(memory.records(status=None))


def test_a_session_goes_with_its_facts_and_a_dry_run_tells_the_same(memory, location):
    private = [{"content": "I work at Zanzibarco.", "id": "1"}, {"content": "I live in Porto.", "id": "2"}]
    edited, _ = memory.retain(private, session="mon").messages
    memory.update(edited.id, "I work at Zanzibarco as a welder.")
    (kept,) = memory.retain([{"content": "I live in Porto."}], session="tue").messages
    before, heard = everything(memory), []
    memory.on("erased", heard.append)
    due = memory.erase_matching(session="mon", dry_run=True)
    assert (everything(memory), heard) == (before, [])
    assert memory.erase_matching(session="mon") == due
    left = everything(memory)
    assert {record.id for record in due} == {record.id for record in before} - {record.id for record in left}
    assert {record.session for record in left} == {"tue"}
    assert memory.get(kept.id).text == "I live in Porto."
    assert memory.retain(private, session="mon").added == 0
    assert memory.check() == []
    if not location.startswith("postgres"):
        assert not any(b"Zanzibarco" in file.read_bytes() for file in Path(location).parent.glob("memory.db*"))


def test_a_filter_takes_records_of_any_status_and_cuts_no_other_message(memory):
    said = [memory.retain([{"content": "I live in Porto.", "metadata": {"n": n}}], session=f"s{n}") for n in (1, 2)]
    memory.forget(memory.remember("Keeps a ferret", metadata={"n": 0}).id)
    assert memory.erase_matching(session="s2", where={"n": {"$lt": 2}}) == []
    memory.erase_matching(where={"n": {"$lt": 2}})
    assert {record.metadata["n"] for record in everything(memory)} == {2}
    assert memory.get(said[1].messages[0].id).text == "I live in Porto."


def test_no_condition_is_not_taken_to_mean_everything(memory):
    memory.remember("Keeps a ferret")
    for given in {}, {"where": {}}, {"session": ""}, {"where": {"$and": []}}, {"where": {"n": {"$nope": 1}}}:
        with pytest.raises(InvalidInput):
            memory.erase_matching(**given)
    assert memory.erase_matching(session=[]) == []
    assert len(everything(memory)) == 1


def test_a_person_goes_with_all_their_scopes_and_without_that_a_warning_names_them(memory, caplog):
    for name in ("ana", "ana/work", "ana/.langgraph/notes", "anabel"):
        memory.scoped(name).remember("Keeps a ferret")
    assert memory.scoped("/").erase_scope(recursive=True) == 0
    assert memory.scoped("ana").erase_scope() == 1
    assert "are left: 'ana/.langgraph/notes', 'ana/work'." in caplog.text
    caplog.clear()
    assert memory.scoped("ana").erase_scope(recursive=True) == 2
    assert (memory.scopes(), caplog.text) == (["anabel"], "")


def test_a_log_that_cannot_be_emptied_keeps_no_scope_from_being_erased(tmp_path, monkeypatch):
    def blocked(self):
        raise ErasureIncomplete("A reader is open.")

    with Memory(tmp_path / "memory.db", scope="ana", embedder=HashEmbedder()) as memory:
        for name in ("ana", "ana/work"):
            memory.scoped(name).remember("Keeps a ferret")
        monkeypatch.setattr(type(memory._scope.store), "scrub", blocked)
        with pytest.raises(ErasureIncomplete):
            memory.erase_scope(recursive=True)
        assert memory.scopes() == []


def test_only_what_was_written_meanwhile_is_parsed_under_the_lock(memory, monkeypatch):
    memory.retain([{"role": "assistant", "content": f"Line {n}", "metadata": {"n": n}} for n in range(30)])
    store, parsed = memory._scope.store, []
    write, metadata_in = type(store).write, encoding.metadata_in

    def after_another_write(self, scope):
        monkeypatch.setattr(type(store), "write", write)
        memory.retain([{"role": "assistant", "content": "Late", "metadata": {"n": 99}}])
        monkeypatch.setattr(encoding, "metadata_in", lambda body: parsed.append(body) or metadata_in(body))
        return write(self, scope)

    monkeypatch.setattr(type(store), "write", after_another_write)
    assert {record.text for record in memory.erase_matching(where={"n": {"$gt": 28}})} == {"Line 29", "Late"}
    assert len(parsed) == 1
