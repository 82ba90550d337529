"""A list or a page that reads little gives what reading the whole wiki gives."""

import random
import sqlite3
from collections import namedtuple
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.wiki import lint, report, stored_lists, upkeep
from engrain.wiki.listing import page_entries

DOCS = Path(__file__).parents[2] / "docs"
NAMES = (
    "Halden", "Port Halden", "Halden Light", "Ines Varga", "Varga", "Spring tides", "Ebb: a study", "C# pilots",
    "Index", "Dredging", "tide_table", "Zürich", "潮汐", "Lock [north]",
)  # fmt: skip
Lists = namedtuple("Lists", "one")
SENTENCES = (
    "{} is the oldest thing on this coast, and older by far than {}.",
    "The pilots still speak of {} whenever they sail past {} at night.",
    "Nobody who has seen {} would ever take it for {} again.",
)


def listed(memory, type=None):
    names, cursor = [], ""
    while cursor is not None:
        page = page_entries(scope_of(memory), type, cursor, 2)
        names, cursor = [*names, *(entry.name for entry in page.items)], page.next
    return names


def forbid_reading_all(monkeypatch):
    for name in ("engrain.wiki.storage.pages", "engrain.write.documents.store.documents"):
        monkeypatch.setattr(name, lambda *_: pytest.fail("The whole wiki was read."))


def cut_off_compiling(monkeypatch):
    monkeypatch.setattr(upkeep, "compile_pages", lambda *_: [])
    monkeypatch.setattr(upkeep, "report", SimpleNamespace(refresh=lambda _: None))


def assert_parts_agree(memory):
    whole, scope = memory.wiki.lint(), scope_of(memory)
    existing = {f"{page.name}.md" for page in memory.wiki.pages()}
    stale = (each if each.page in existing else replace(each, page="index.md") for each in whole.stale)
    whole = replace(whole, stale=tuple(dict.fromkeys(stale)))
    parts = [
        report.part(scope, start, 3, files=True) for start in range(0, len(whole.suggestions) + len(whole.stale) + 1, 3)
    ]
    for kind in ("broken", "orphans", "stale", "suggestions", "unreadable"):
        assert tuple(remark for part in parts for remark in getattr(part, kind)) == getattr(whole, kind)
        assert {(part.pages, part.totals[kind]) for part in parts} == {(whole.pages, len(getattr(whole, kind)))}
    return whole


def assert_lists_agree(memory, documents):
    for type in (None, "summary", "entity"):
        assert listed(memory, type) == sorted(page.name for page in memory.wiki.pages(type=type))
    assert [source.name for source in memory.wiki.sources()] == documents
    assert [source.name for source in memory.wiki.sources(after=documents[0], limit=1)] == documents[1:2]
    assert [source.name for source in memory.wiki.sources(after=f"{documents[0]}!")] == documents[1:]
    names = listed(memory)
    for after in (f"{names[0]}!", names[0].upper(), names[-2].lower()):
        later = [entry.name for entry in page_entries(scope_of(memory), None, after, 99).items]
        assert later == [name for name in names if name > after]


def test_each_page_of_real_documents_opens_as_it_is_in_the_whole_wiki(monkeypatch):
    with Memory(":memory:", embedder="none") as memory:
        for name in ("storage.md", "wiki.md", "server.md"):
            memory.wiki.add(name, (DOCS / name).read_text("utf-8"))
        *pages, index = memory.wiki.pages()
        assert len(pages) > 6 and memory.wiki.page("index") == index
        forbid_reading_all(monkeypatch)
        assert memory.wiki.page("storage").title == "Storage" and memory.wiki.page("storag") is None
        assert all(memory.wiki.page(page.title.upper()).title.casefold() == page.title.casefold() for page in pages)
        assert [memory.wiki.page(page.name) for page in pages] == pages


def test_the_lists_follow_changes_whose_compiling_was_cut_off(memory, wiki, monkeypatch):
    documents = ["notes/deep/bread.txt", "notes/harbours.md", "notes/tides.md"]
    wiki.add("call.md", "# Call")
    one, other = (memory.browse(level="page", where={"page_of": name}).items[0] for name in documents[1:])
    memory.forget(one.id)
    memory.forget(passage := memory.browse(level="passage", where={"path": documents[0]}).items[0].id)
    assert_lists_agree(memory, ["call.md", *documents])
    cut_off_compiling(monkeypatch)
    memory.forget(other.id)
    memory.restore(one.id)
    assert_lists_agree(memory, ["call.md", *documents])
    assert wiki.page(other.metadata["page"]) is None
    assert_parts_agree(memory)
    memory.restore(passage)
    assert_parts_agree(memory)
    wiki.erase("call.md")
    assert_lists_agree(memory, documents)
    wiki.add("a.md", "# Anchors\n\nAn anchor holds a ship in place while the tide turns in Port Halden.")
    assert_lists_agree(memory, ["a.md", *documents])
    assert assert_parts_agree(memory).stale


def test_a_copy_of_the_store_has_the_lists(memory, wiki, tmp_path, monkeypatch):
    names = listed(memory)
    memory.copy_to(tmp_path / "copy.db")
    forbid_reading_all(monkeypatch)
    with Memory(tmp_path / "copy.db", scope=memory.scope, embedder="none") as copy:
        assert listed(copy) == names and report.part(scope_of(copy), 0, 1, files=False).pages == len(names)


def test_an_imported_wiki_is_listed_beside_a_writer_and_then_gets_its_lists_stored(memory, wiki, tmp_path, monkeypatch):
    memory.export(tmp_path / "export.jsonl")
    documents, path = [source.name for source in wiki.sources()], tmp_path / "other.db"
    with Memory(path, embedder="none", settings={"busy_timeout": 3600}) as other:
        other.ingest(tmp_path / "export.jsonl")
        with closing(sqlite3.connect(path)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            assert [source.name for source in other.wiki.sources()] == documents
            assert_parts_agree(other)
        assert_lists_agree(other, documents)
        whole = assert_parts_agree(other)
        forbid_reading_all(monkeypatch)
        assert len(listed(other)) == report.part(scope_of(other), 0, 1, files=False).pages == whole.pages > 3


def test_lists_made_before_a_scope_was_erased_are_not_stored(memory, wiki):
    scope = scope_of(memory)
    with scope.read() as reader:
        edition = stored_lists.edition_of(reader)
    for items in ([5, 0, -7, 9], [3, 4]):
        stored_lists.save(scope, Lists(items), edition)
        with scope.read() as reader:
            (one,) = stored_lists.load(scope.store, reader, Lists)
            assert ([*one], one[1:9], one[::-1], one[-1]) == (items, items[1:], items[::-1], items[-1])
            assert [one.index(item) for item in items] == list(range(len(items))) and one[::-2] == items[::-2]
            for absent in {2, 9}.difference(items):
                with pytest.raises(ValueError, match="not in the list"):
                    one.index(absent)
    memory.erase_scope()
    stored_lists.save(scope, Lists([1]), edition)
    with scope.read() as reader:
        assert len(stored_lists.load(scope.store, reader, Lists).one) == 0


def made_up_note(rng):
    def sentence():
        one, other = rng.sample(NAMES, 2)
        return rng.choice(SENTENCES).format(one, rng.choice([other, other.lower(), f"`{other}`", f"*{other}*"]))

    sections = (f"## {rng.choice(NAMES)}\n\n{sentence()} {sentence()}" for _ in range(2))
    return "\n\n".join([f"# {rng.choice(NAMES)}", sentence(), *sections])


def test_the_stored_report_follows_every_change(memory, monkeypatch):
    rng = random.Random(0)
    suggested, hidden = set(), []
    for step in range(30):
        names = [source.name for source in memory.wiki.sources()]
        if step < 12 or (roll := rng.random()) < 0.4:
            memory.wiki.add(f"{rng.randrange(14)}.md", made_up_note(rng), replace=True)
        elif roll < 0.6:
            memory.wiki.erase(rng.choice(names))
        elif roll < 0.85 or not hidden:
            hidden.append(rng.choice(memory.browse(level=rng.choice(["page", "passage"])).items).id)
            memory.forget(hidden[-1])
        elif memory.get(id := hidden.pop()):
            memory.restore(id)
        whole = assert_parts_agree(memory)
        suggested.add(whole.suggestions)
        with monkeypatch.context() as patch:
            forbid_reading_all(patch)
            assert report.part(scope_of(memory), 1, 2, files=False).suggestions == whole.suggestions[1:3]
    assert len(suggested) > 10


def test_a_change_has_only_the_pages_checked_that_it_bears_on(memory, wiki, monkeypatch):
    checked, check = [], lint.unlinked_mentions
    monkeypatch.setattr(lint, "unlinked_mentions", lambda texts, paths: checked.extend(texts) or check(texts, paths))
    wiki.add("quilts.md", "# Quilts\n\nA quilt is stitched from three layers of cloth.")
    assert checked == ["summaries/Quilts.md"]


def test_a_part_names_the_pages_behind_their_files_their_passages_or_the_schema(memory, wiki, notes, monkeypatch):
    (notes / "tides.md").write_text("# Tides\n\nSomething else.")
    by_file = assert_parts_agree(memory).stale
    part, whole = (report.part(scope_of(memory), 0, limit, files=False) for limit in (9, None))
    assert by_file and part == whole and (part.stale, part.files) == ((), 3)
    with monkeypatch.context() as patch:
        cut_off_compiling(patch)
        wiki.add("quilts.md", "# Quilts\n\nA quilt is stitched from three layers of cloth.")
    assert len(assert_parts_agree(memory).stale) == len(by_file) + 1
    wiki.compile()
    assert assert_parts_agree(memory).stale == by_file
    (schema := notes / "schema.toml").write_text("[summary]\nfolder = 'sources'")
    runtime = scope_of(memory).runtime
    monkeypatch.setattr(runtime, "settings", replace(runtime.settings, wiki_schema=str(schema)))
    assert len(assert_parts_agree(memory).stale) > len(by_file) + 3
    forbid_reading_all(monkeypatch)
    assert len(report.part(scope_of(memory), 1, 2, files=False).stale) == 2
