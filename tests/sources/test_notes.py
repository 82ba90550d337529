import os
import shutil
import time
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.chats import messages

from engrain import InvalidInput, Memory
from engrain.sources.files import changes
from engrain.sources.files.open import File

MEMORY = """# Memory

## People
- Ana's sister is called Quillon
- **Editor:** Vim
- **Pronouns:**

## Home
- The boiler is serviced every March
"""
GARDEN = "# Garden\n\n## Roses\nPrune the roses in February.\n\n## Pond\nThe pond pump needs a new filter.\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes").mkdir()
    return (tmp_path / "notes").resolve()


@pytest.fixture
def note(folder, save):
    return lambda name, content: save(content, f"notes/{name}")


def texts(memory, level="fact", **options):
    return sorted(record.text for record in memory.records(level=level, **options))


def with_word(memory, word, level="fact"):
    (record,) = [record for record in memory.records(level=level) if word in record.text]
    return record


def triples(memory):
    return {
        (edge.subject, edge.type, edge.object) for edge in memory.graph.neighbours("agent", depth=3, limit=99).edges
    }


def test_a_hit_cites_its_file_and_lines(memory, note, folder):
    path = note("garden.md", GARDEN)
    assert memory.ingest(folder).passages == 2
    metadata = memory.recall("pond filter")[0].record.metadata
    assert [metadata[name] for name in ("path", "line", "end_line", "heading")] == [str(path), 6, 7, "Garden > Pond"]
    assert f"[{path}:6-7]" in memory.context("What does the pond pump need?").text


def test_edits_renames_copies_and_deletions(memory, note, folder, tmp_path):
    path = note("garden.md", GARDEN)
    note("other.txt", "Nothing much.")
    memory.ingest(folder)
    pond = with_word(memory, "pond", "passage")
    note("garden.md", GARDEN.replace("February.", "March.\nFeed them."))
    assert memory.ingest(folder, dry_run=True).added == 1
    report = memory.ingest(folder)
    assert (report.added, report.retired, report.skipped) == (1, 1, 2)
    assert memory.get(pond.id).metadata["line"] == 7
    path = path.rename(folder / "yard.md")
    assert memory.ingest(folder, embed=False).added == memory.stats().pending_vectors == 0
    assert memory.get(pond.id).metadata["path"] == str(path)
    assert memory.ingest(shutil.copytree(folder, tmp_path / "copy")).added == 0
    path.unlink()
    assert memory.ingest(folder).retired == 2
    assert texts(memory, "passage") == ["Nothing much."]


def test_a_copy_takes_over_when_its_original_is_edited(store, note, folder):
    note("b.md", "Shared words.")
    store.ingest(folder)
    note("a.md", "Shared words.")
    note("b.md", "New words.")
    store.ingest(folder)
    assert texts(store, "passage") == ["New words.", "Shared words."]


def test_bullets_are_facts_that_follow_their_file(memory, note, folder, clock):
    note("MEMORY.md", MEMORY)
    assert memory.ingest(folder).facts == 3
    sister, editor = with_word(memory, "Quillon"), with_word(memory, "Vim")
    assert sum("Quillon" in hit.record.text for hit in memory.recall("Ana's sister")) == 1
    note("MEMORY.md", "Intro\n\n" + MEMORY.replace("Vim", "Helix").replace("- The boiler", "The boiler"))
    assert memory.ingest(folder).facts == 1
    assert texts(memory) == ["**Editor:** Helix", sister.text]
    assert with_word(memory, "Quillon").id == sister.id
    assert memory.get(editor.id).superseded_by == with_word(memory, "Helix").id
    assert not any(hit.outdated or "Vim" in hit.record.text for hit in memory.recall("editor Vim"))
    (folder / "MEMORY.md").rename(folder.parent / "away")
    memory.ingest(folder)
    assert texts(memory) == []
    (folder.parent / "away").rename(note("sub/MEMORY.md", ""))
    memory.ingest(folder)
    assert texts(memory) == ["**Editor:** Helix", sister.text]


@pytest.mark.parametrize("verb", ["erase", "forget"])
def test_a_removed_bullet_stays_out_while_the_file_has_it(memory, note, folder, verb):
    note("MEMORY.md", MEMORY)
    memory.ingest(folder)
    note("MEMORY.md", MEMORY.replace("Vim", "Helix"))
    memory.ingest(folder)
    sister = with_word(memory, "Quillon")
    getattr(memory, verb)(sister.id)
    for edited in (MEMORY, MEMORY.replace("- Ana", "* Ana"), MEMORY.replace("- Ana", "Ana")):
        note("MEMORY.md", edited)
        memory.ingest(folder)
        assert "Quillon" not in str(texts(memory, "passage", status=None) + texts(memory))
        assert "Vim" in with_word(memory, "Editor", "passage").text
    if verb == "forget":
        memory.restore(sister.id)
        assert with_word(memory, "Quillon", "passage")


@pytest.mark.parametrize("verb", ["erase", "forget"])
def test_a_removed_passage_takes_its_facts_and_earlier_versions(memory, note, folder, verb):
    for text in (MEMORY, MEMORY.replace("Vim", "Helix")):
        memory.ingest(note("MEMORY.md", text))
    getattr(memory, verb)(with_word(memory, "Helix", "passage").id)
    memory.ingest(note("MEMORY.md", text.replace("Pronouns:**", "Pronouns:** she")))
    seen = [record.text for record in memory.records(status=None) if record.status != "archived"]
    assert not [text for text in seen if "Quillon" in text or "Helix" in text or "Vim" in text]
    assert texts(memory) == ["**Pronouns:** she", "The boiler is serviced every March"]


def test_a_workspace_survives_upkeep_and_an_export(memory, note, folder, tmp_path):
    memory.ingest(note("MEMORY.md", MEMORY))
    assert not memory.tend().problems
    memory.export(tmp_path / "export.jsonl")
    with Memory(":memory:", embedder="none", scope=memory.scope) as other:
        other.ingest(tmp_path / "export.jsonl")
        assert other.ingest(folder).added == 0
        note("MEMORY.md", MEMORY.replace("Vim", "Helix"))
        assert other.ingest(folder).facts == memory.ingest(folder).facts == 1
        assert texts(other) == texts(memory)


def test_a_later_message_outdates_a_bullet_and_an_edit_does_not_revive_it(memory, note, clock):
    memory.ingest(note("USER.md", "- I live in Berlin\n"))
    memory.retain([{"role": "user", "content": "I moved to Lisbon."}])
    memory.ingest(note("USER.md", "- I live in Berlin\n- Keeps bees\n"))
    assert texts(memory) == ["I moved to Lisbon.", "Keeps bees"]
    assert [hit.outdated for hit in memory.recall("Berlin") if "Berlin" in hit.record.text] == [True]


def test_an_erased_bullet_leaves_no_bytes(note, folder, tmp_path):
    with Memory(folder / "memory.db", embedder="none") as memory:
        for editor in ("Vim", "Helix"):
            note("MEMORY.md", MEMORY.replace("Vim", editor))
            assert memory.ingest(folder).other_files == 0
        memory.erase(with_word(memory, "Quillon").id)
        assert not any(b"quillon" in path.read_bytes().lower() for path in folder.glob("memory.db*") if path.is_file())


def test_notes_are_dated_by_name_or_front_matter(store, note, folder):
    note("memory/2024-03-10.md", "Adopted a cat yesterday.")
    note("memory/2024-03-12-again.md", "Adopted a cat yesterday.")
    note("Blade Runner.md", "---\ncreated: 2023-01-05\nrating: 7\n---")
    note("2024-13-45.md", "---\ntags: [\n---\nNo such day.")
    assert store.ingest(folder, since="2024-03-11", dry_run=True).added == 2
    report = store.ingest(folder)
    assert (report.added, report.unreadable) == (4, 0)
    assert "2024-13-45.md, line 1: Its front matter" in report.problems[0]
    cats = [record for record in store.records(level="passage") if "cat" in record.text]
    assert [(cat.at.day, cat.occurred[0]) for cat in cats] == [(10, date(2024, 3, 9)), (12, date(2024, 3, 11))]
    assert store.recall("blade runner")[0].record.at.date() == date(2023, 1, 5)


def test_tools_tasks_and_skills(memory, note, folder):
    note("TOOLS.md", "# Tools\n## Docker\n```sh\n# start\ndocker compose up\n```\n")
    note("AGENTS.md", "1. Read the log\n2. Reply\n\n## Tools\n| Tool | Run |\n|-|-|\n| ripgrep | `rg -n` |\n")
    note("TASKS.md", "- [x] Fix the login bug\n- [ ] Install nginx\n- Never installed Java\n")
    note("memory/2024-03-10.md", "- Installed Redis on the server\n- Created the backup script\n")
    skill = "---\nname: deploy\nmetadata: {openclaw: {requires: {bins: [kubectl]}}}\n---\n- Requires `helm` and jq.\n"
    note("skills/ship/SKILL.md", skill)
    memory.ingest(folder)
    assert triples(memory) >= {
        ("agent", "uses", "Docker"), ("Docker", "has_command", "docker compose up"), ("agent", "uses", "deploy"),
        ("ripgrep", "has_command", "rg -n"), ("agent", "fixed", "login bug"), ("agent", "installed", "Redis"),
        ("agent", "created", "backup script"), *(("deploy", "depends_on", one) for one in ("kubectl", "helm", "jq")),
    }  # fmt: skip
    assert not {"nginx", "Java"} & {target for *_, target in triples(memory)}
    assert with_word(memory, "2. Reply").kind == "procedure"
    task = with_word(memory, "nginx")
    assert (task.kind, task.metadata["done"]) == ("task", False)
    note("TASKS.md", "- [x] Install nginx\n")
    memory.ingest(folder)
    assert memory.get(memory.get(task.id).superseded_by).metadata["done"]
    assert {(kind, target) for _, kind, target in triples(memory) if target in ("nginx", "login bug")} == {
        ("installed", "nginx")
    }


def test_ignore_files_and_links(store, note, folder, save):
    kept = ["a.md", "MEMORY.md", "sub/keep.md", ".claude/skills/x/SKILL.md"]
    left = [
        "build/b.md",
        "sub/c.md",
        ".obsidian/d.md",
        ".trash/e.md",
        ".git/f.md",
        ".claude/g.md",
        "tool-results/h.txt",
    ]
    for name in kept + left:
        note(name, f"Words of {name}")
    note(".gitignore", "\ufeffbuild/\r\nMEMORY.md\r\n!\r\n")
    note(".engrainignore", "!MEMORY.md")
    note("sub/.gitignore", "*.md\n!/keep.md")
    (folder / "link.md").symlink_to(outside := save("Private.", "outside/private.md"))
    (folder / "linked").symlink_to(outside.parent)
    store.ingest(folder)
    assert texts(store, "passage") == sorted(f"Words of {name}" for name in kept)
    note(".engrainignore", "a.md")
    assert store.ingest(folder).retired == 2


def test_secrets_are_redacted(store, note):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    store.ingest(note("TOOLS.md", f"## GitHub {token}\n- Log in: `gh auth {token}`\n"))
    assert len(texts(store)) == 1
    assert token not in str(list(store.records()))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_note_as_windows_saves_it_is_the_same_note(store, note, encoding):
    text = MEMORY + "- Likes the café\n"
    store.ingest(note("MEMORY.md", text))
    assert store.ingest(note("MEMORY.md", text.replace("\n", "\r\n").encode(encoding))).added == 0


def test_a_pasted_bullet_is_a_bullet(store, note):
    store.ingest(note("USER.md", "-\xa0Keeps bees\n"))
    assert texts(store) == ["Keeps bees"]


def test_a_note_that_cannot_be_read_is_not_retired(store, note, folder, monkeypatch):
    note("garden.md", GARDEN)
    store.ingest(folder)
    note("garden.md", GARDEN * 2)
    monkeypatch.setattr("engrain.sources.notes.read.MAX_NOTE_BYTES", len(GARDEN))
    with pytest.raises(InvalidInput, match=r"garden\.md.*limit"):
        store.ingest(folder)
    assert len(texts(store, "passage")) == 2


def test_unchanged_files_are_not_opened_and_no_edit_is_missed(memory, note, folder, monkeypatch):
    path = note("a.md", "Gate 14.")
    note("chat.jsonl", messages(["one", "two"]))
    note("chat.md", "User: Hello there\nAssistant: Hello\n")
    note("picture.png", bytes(range(256)))
    time.sleep(0.05)
    monkeypatch.setattr(changes, "_COARSE_TICK", changes._FINE_TICK)
    assert memory.ingest(folder).formats == {"notes": 1, "messages": 1, "text": 1}
    with monkeypatch.context() as patch:
        patch.delattr(File, "chunks")
        report = memory.ingest(folder)
    assert (report.unchanged_files, report.skipped, report.other_files) == (3, 5, 1)
    before = path.stat()
    path.write_text("Gate 15.")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    memory.ingest(folder)
    assert texts(memory, "passage") == ["Gate 15."]


def test_a_file_written_within_a_tick_of_being_read_is_read_again(store, note, folder, monkeypatch):
    monkeypatch.setattr(changes, "_FINE_TICK", 10**12)
    note("a.md", "Gate 14.")
    assert store.ingest(folder).unchanged_files == store.ingest(folder).unchanged_files == 0


LINES = ["# A", "## B", "", "- Keeps bees", "- Port: 80", "- Port: 81", "- [ ] Fix roof", "- [x] Fix roof", "Prose."]
FOLDERS = st.dictionaries(
    st.sampled_from(["MEMORY.md", "a/MEMORY.md", "TASKS.md", "x.md", "y.md"]),
    st.lists(st.sampled_from(LINES), min_size=1, max_size=6, unique=True).map("\n".join),
    min_size=1,
    max_size=3,
)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(FOLDERS, min_size=2, max_size=4))
def test_any_history_of_edits_ends_as_a_first_import_would(folder, note, history):
    with Memory(":memory:", embedder="none") as followed, Memory(":memory:", embedder="none") as fresh:
        for state in history:
            shutil.rmtree(folder)
            for name, text in state.items():
                note(name, text)
            followed.ingest(folder)
        fresh.ingest(folder)
        for level in ("passage", "fact"):
            assert set(texts(followed, level)) == set(texts(fresh, level))
        for record in followed.records():
            lines = Path(record.metadata["path"]).read_text().split("\n")
            assert record.text in "\n".join(lines[record.metadata["line"] - 1 : record.metadata["end_line"]])


def test_a_moved_folder_leaves_nothing_behind(store, save, tmp_path):
    for name, text in {"deep/a.md": "Apples keep.", "b.md": "Bread moulds.", "MEMORY.md": "- I live in Porto."}.items():
        save(text, f"w/{name}")
    store.ingest(tmp_path / "w")
    moved = (tmp_path / "w").rename(tmp_path / "w2")
    (moved / "b.md").unlink()
    (moved / "MEMORY.md").write_text("- I keep bees.")
    assert store.ingest(moved, dry_run=True).retired == store.ingest(moved).retired == 2
    assert {record.text for record in store.records() if record.text} == {
        "Apples keep.",
        "- I keep bees.",
        "I keep bees.",
    }


def test_one_common_file_does_not_make_a_folder_moved(store, save, tmp_path):
    for name in ("disk/a.md", "disk/b.md"):
        save(f"This is {name}.", name)
    save("A template.", "disk/t.md")
    store.ingest(tmp_path / "disk")
    shutil.rmtree(tmp_path / "disk")
    assert store.ingest(save("A template.", "other/t.md").parent).retired == 0
