from engrain.api.memory import scope_of
from engrain.text.markdown import sections
from engrain.write.documents.store import documents, put_document, retire_document
from engrain.write.transaction import changing

OTTERS, HERONS = "# Otters\nOtters hold hands while they sleep.", "# Herons\nHerons fish at dawn."


def put(memory, text, path="/notes/animals.md", **options):
    with changing(scope_of(memory)) as change:
        return put_document(change, "test", path, str(hash(text)), sections(text, max_tokens=200), **options)


def texts(memory):
    return [record.text for record in memory.records(level="passage")]


def test_an_edit_keeps_unchanged_passages_and_a_deletion_retires_all(memory):
    first = put(memory, f"{OTTERS}\n{HERONS}")
    second = put(memory, f"# Otters\nOtters float.\n\n\n{HERONS}")
    assert second.passages[1].record.id == first.passages[1].record.id
    assert memory.get(second.passages[1].record.id).metadata["line"] == 5
    assert texts(memory) == [HERONS, "# Otters\nOtters float."]
    assert memory.graph.entities() == []
    with changing(scope_of(memory)) as change:
        retire_document(change, *documents(change.store, change.writer, "test"))
        assert documents(change.store, change.writer, "test") == []
    assert memory.recall("herons") == []


def test_what_was_erased_or_forgotten_stays_out_of_an_edited_copy(memory):
    otters, herons = put(memory, f"{OTTERS}\n{HERONS}").passages
    memory.erase(otters.record.id)
    memory.forget(herons.record.id)
    put(memory, f"{OTTERS}\n{HERONS}")
    assert texts(memory) == []
    put(memory, f"{OTTERS}\nThey eat clams.\n{HERONS}", path="/elsewhere/animals.md")
    assert texts(memory) == ["[…]\n[…]\nThey eat clams."]


def test_passages_kept_apart_are_found_only_when_asked_for(memory):
    put(memory, OTTERS, apart=True)
    memory.tend()
    assert memory.recall("otters") == []
    assert [hit.record.text for hit in memory.recall("otters", levels=["passage"])] == [OTTERS]
