import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from engrain import ErasureIncomplete, InvalidInput, Memory, NotFound
from engrain.wiki.markup import inline, safe_name


def test_a_fresh_vault_is_clean(wiki, vault):
    report = wiki.write(vault)
    assert {"index.md", "summaries/Tides.md", "concepts/Tides.md", "entities/Port Halden.md"} <= set(report.written)
    front = yaml.safe_load((vault / "summaries/Tides.md").read_text(encoding="utf-8").split("---")[1])
    assert (front["title"], front["type"], front["sources"]) == ("Tides", "summary", ["notes/tides.md"])
    for found in (wiki.lint(), wiki.lint(vault)):
        assert (found.pages, found.broken, found.orphans, found.stale) == (len(report.written), (), (), ())
    assert wiki.write(vault).written == ()


def test_the_projects_own_docs_make_a_clean_vault(request, vault):
    with Memory(":memory:", embedder="none") as memory:
        assert memory.wiki.ingest(request.config.rootpath / "docs").problems == ()
        memory.wiki.write(vault)
        found = memory.wiki.lint(vault)
        assert (found.broken, found.orphans) == ((), ())
        assert memory.wiki.pages(type="concept")


def test_a_persons_edits_are_kept(wiki, notes, vault):
    (vault / "concepts").mkdir(parents=True)
    (vault / "concepts/Tides.md").write_text("mine")
    (vault / "ideas.md").write_text("mine")
    assert wiki.write(vault).kept == ("concepts/Tides.md",)
    (vault / "summaries/bread.md").write_text("edited")
    index = vault / "index.md"
    index.write_bytes(index.read_bytes().replace(b"\n", b"\r\n"))
    (notes / "deep/bread.txt").unlink()
    wiki.ingest(notes)
    report = wiki.write(vault)
    assert (set(report.kept), len(report.problems)) == ({"concepts/Tides.md", "summaries/bread.md"}, 2)
    assert report.written == ("index.md",)
    assert (vault / "summaries/bread.md").read_text() == "edited"
    assert wiki.write(vault, force=True).removed == ("summaries/bread.md",)
    assert (vault / "ideas.md").read_text() == "mine"


def test_writers_at_once_keep_one_folder_whole(location, vault):
    def add(writer):
        with Memory(location, embedder="none", settings={"wiki_folder": str(vault)}) as memory:
            text = "# Log\n\nThe ferry sails from Port Halden on the morning tide, with {} crates."
            return [memory.wiki.add(f"{writer}-{n}", text.format(10 * writer + n)).problems for n in range(3)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(add, range(3))) == [[()] * 3] * 3
    with Memory(location, embedder="none") as memory:
        assert len(list((vault / "summaries").iterdir())) == 9
        found = memory.wiki.lint(vault)
        assert (found.broken, found.stale) == ((), ())


def test_a_folder_holds_one_scope(memory, wiki, vault):
    wiki.write(vault)
    with pytest.raises(InvalidInput, match="another scope"):
        memory.scoped("other").wiki.write(vault)
    with Memory(":memory:", scope="../ana", embedder="none", settings={"wiki_folder": f"{vault}/{{scope}}"}) as ana:
        ana.wiki.add("a", "Every scope is given a folder of its own.")
    assert (vault / "%2E%2E%2Fana/index.md").exists()


def test_a_ledger_cannot_lead_out_of_its_folder(wiki, vault, tmp_path):
    wiki.write(vault)
    outside = tmp_path / "outside.md"
    outside.write_bytes((vault / "index.md").read_bytes())
    ledger = json.loads((vault / ".engrain-wiki.json").read_text())
    ledger["files"] |= dict.fromkeys(["../outside.md", str(outside)], ledger["files"]["index.md"])
    (vault / ".engrain-wiki.json").write_text(json.dumps(ledger))
    assert wiki.write(vault, force=True).removed == ()
    assert outside.exists()


def test_written_pages_are_not_read_as_sources(wiki, notes):
    wiki.write(notes / "wiki")
    assert wiki.ingest(notes).sources == ()


def test_stale_pages_are_found(wiki, notes, vault):
    wiki.write(vault)
    (notes / "deep/bread.txt").write_text("Rye bread keeps for a week when it is wrapped in a clean cloth.")
    assert [each.page for each in wiki.lint().stale] == ["summaries/bread.md"]
    wiki.ingest(notes)
    assert wiki.lint().stale == ()
    assert {each.page for each in wiki.lint(vault).stale} == {"summaries/bread.md", "index.md"}


def test_erasing_a_source_removes_its_words(memory, wiki, notes, vault, written, location):
    def on_disk():
        return b"".join(path.read_bytes() for path in Path(location).parent.glob("memory.db*")).lower()

    wiki.synthesize("ships in Port Halden")
    wiki.write(vault)
    assert "zorblatt" in written()
    assert "://" in location or b"zorblatt" in on_disk()
    report = wiki.erase(notes / "harbours.md")
    assert (report.sources, report.problems) == (("notes/harbours.md",), ())
    for word in ("zorblatt", "harbours", "varga"):
        assert word not in f"{written()}{list(memory.records(status=None))}".lower()
        assert "://" in location or word.encode() not in on_disk()
    assert wiki.lint(vault).broken == ()
    assert "erased" in wiki.ingest(notes).problems[0]
    assert wiki.ingest(notes, force=True).created == ()
    with pytest.raises(NotFound):
        wiki.erase("notes/harbours.md")
    assert "summaries/Harbours" in wiki.ingest(notes / "harbours.md").created


@pytest.mark.parametrize("verb", ["erase", "forget"])
def test_removing_a_passage_reaches_the_folder_at_once(memory, wiki, notes, vault, written, verb):
    wiki.write(vault)
    passage = wiki.search("Sailors plan their week")[0].record.id
    getattr(memory, verb)(passage)
    assert "Sailors" not in written()
    assert wiki.lint(vault).broken == ()
    assert wiki.lint().stale == ()
    assert "regular rise" in (vault / "summaries/Tides.md").read_text()
    report = wiki.ingest(notes, force=True)
    assert (report.created, report.updated) == ((), ())
    assert not any("Sailors" in page.text for page in wiki.pages())
    if verb == "forget":
        memory.restore(passage)
        assert "Sailors" in (vault / "entities/Port Halden.md").read_text()


def test_erasing_the_scope_empties_the_folder(memory, wiki, vault):
    wiki.write(vault)
    memory.erase_scope()
    assert (list(vault.iterdir()), memory.scopes()) == ([], [])


def test_an_edited_page_that_keeps_erased_words_is_named(memory, wiki, vault):
    wiki.write(vault)
    with (vault / "summaries/Harbours.md").open("a") as page:
        page.write("My own remark.")
    (problem,) = wiki.erase("notes/harbours.md").problems
    assert "Harbours.md" in problem
    with pytest.raises(ErasureIncomplete, match=r"Harbours\.md"):
        memory.erase_scope()


PIECES = ["[[", "]]", "![[", "[", "](x.md)", "<b>", "<img src=x>", "`", "``", "*", "_", "#", "|", "%%", "\\", "$", "^"]
PIECES += ["&amp;", "&lt;", "!", ":", "/", ".", "..", "CON", "- ", "1. ", "> ", " ", "Port Halden", "tide", "é", "\n"]
awkward = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(awkward)
def test_any_text_is_shown_as_text(text):
    tokens = MarkdownIt("commonmark").parse(inline(f"{text} x"))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert {child.type for child in tokens[1].children} <= {"text", "code_inline"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(awkward, awkward)
def test_no_source_breaks_a_link(name, text):
    with Memory(":memory:", embedder="none") as memory:
        for number in (1, 2):
            body = f"# T{text}\n\n## H{name}\n\nShip {number} sails to Port Halden {text} on the tide, says [[Gone]]."
            memory.wiki.add(f"{name}{number}", body)
        found = memory.wiki.lint()
        assert (found.broken, found.orphans) == ((), ())


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("a/b\\c: d?", "a b c d"),
        ("CON", "CON_"),
        ("nul.txt", "nul_.txt"),
        ("..", "Untitled"),
        (".hidden. ", "hidden"),
        ("[[x]] #y ^z %%", "x y z"),
        ("é" * 300, "é" * 50),
        ("notes.md", "notes md"),
    ],
)
def test_names_are_safe(title, name):
    assert safe_name(title) == name


@pytest.mark.parametrize("synthesis", [False, True])
def test_an_older_export_does_not_undo_an_erasure(memory, wiki, tmp_path, synthesis):
    name = wiki.synthesize("ships in Port Halden").name if synthesis else "notes/harbours.md"
    memory.export(tmp_path / "old.jsonl")
    wiki.erase(name)
    sources, pages = wiki.sources(), [page.name for page in wiki.pages()]
    memory.ingest(tmp_path / "old.jsonl")
    wiki.compile()
    assert (wiki.sources(), [page.name for page in wiki.pages()]) == (sources, pages)
    assert synthesis or "zorblatt" not in str(list(memory.records(status=None)))


def test_notes_do_not_take_in_the_wikis_pages(memory, wiki, vault):
    wiki.write(vault / "wiki")
    (vault / "mine.md").write_text("The ferry leaves at nine.")
    assert memory.ingest(vault).passages == 1


def test_ignored_files_and_exports_stay_out_of_the_wiki(memory, wiki, notes):
    memory.export(notes / "all.md")
    (notes / ".gitignore").write_text("deep/\n*.md\n")
    (notes / ".engrainignore").write_text("!tides.md\n!all.md\n")
    assert wiki.ingest(notes).problems == ()
    assert [source.name for source in wiki.sources()] == ["notes/tides.md"]
    assert "JSON Lines" in wiki.ingest(notes / "all.md").problems[0]


@pytest.mark.parametrize("place", ["renamed", "elsewhere/notes"])
def test_a_moved_folder_keeps_its_sources(wiki, notes, tmp_path, place):
    passage = wiki.search("Sailors plan their week")[0].record.id
    (tmp_path / "elsewhere").mkdir()
    moved = notes.rename(tmp_path / place)
    (moved / "deep/bread.txt").unlink()
    (moved / "harbours.md").write_text("# Harbours\n\nA harbour shelters boats from the wind.\n")
    wiki.ingest(moved)
    assert sorted(source.name for source in wiki.sources()) == [f"{moved.name}/harbours.md", f"{moved.name}/tides.md"]
    assert wiki.search("Sailors plan their week")[0].record.id == passage
    assert not [page.name for page in wiki.pages() if "(2)" in page.name]
    assert wiki.ingest(moved).unchanged == 2
