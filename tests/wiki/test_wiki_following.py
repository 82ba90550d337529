"""Pages and folders follow the calls that are not the wiki's own."""

from contextlib import contextmanager

from engrain import Memory

DOOR = "# Door ACME-77341\n\nThe door code of the office is ACME-77341 and it opens the gate too."
STRICTER = {"secret_patterns": [r"ACME-\d+"]}


@contextmanager
def opened(folder, name="memory.db", **settings):
    with Memory(folder / name, embedder="none", settings=settings) as memory:
        yield memory


def test_cleaning_takes_a_secret_out_of_the_pages_and_their_folder(tmp_path, vault, written):
    with opened(tmp_path) as memory:
        memory.wiki.add("door.md", DOOR)
        memory.wiki.write(vault)
    with opened(tmp_path, **STRICTER) as memory:
        assert memory.clean().findings and "77341" in written()
        memory.clean(apply=True)
        assert "77341" not in written() and "opens the gate" in written()
        assert not any(b"77341" in file.read_bytes() for file in tmp_path.glob("*-wal"))
    assert b"77341" not in (tmp_path / "memory.db").read_bytes()


def test_a_page_whose_passage_is_edited_while_it_is_compiled_is_not_taken_for_done(tmp_path, monkeypatch):
    (source := tmp_path / "door.md").write_text(DOOR)
    monkeypatch.setattr("engrain.api.following._has_wiki", lambda _: False)
    with opened(tmp_path) as memory, opened(tmp_path, **STRICTER) as other:
        memory.wiki.ingest(source, progress=lambda stage, *_: stage == "Writing pages" and other.clean(apply=True))
        assert memory.wiki.pages() == [] and len(memory.wiki.lint().stale) == 1
        assert len(memory.wiki.ingest(source).created) == 1


def test_an_export_of_a_whole_store_reaches_the_folder_of_each_scope(tmp_path, notes, vault, written):
    def carry_over():
        here.export(tmp_path / "export.jsonl", all_scopes=True)
        there.ingest(tmp_path / "export.jsonl")

    with opened(tmp_path) as here, opened(tmp_path, "there.db", wiki_folder=f"{vault}/{{scope}}") as there:
        (ana := here.scoped("ana")).wiki.ingest(notes)
        carry_over()
        assert "zorblatt" in written() and [folder.name for folder in vault.iterdir()] == ["ana"]
        there.scoped("ana").wiki.write(vault / "by hand")
        ana.wiki.erase("notes/harbours.md")
        carry_over()
        assert "zorblatt" not in written() and "Sourdough" in written()
        ana.erase_scope(recursive=True)
        carry_over()
        assert written() == ""
