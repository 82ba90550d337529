"""A list or a page that reads little gives what reading the whole wiki gives."""

from pathlib import Path

import pytest

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.core import keys
from engrain.wiki import contents, upkeep
from engrain.wiki.listing import page_entries

DOCS = Path(__file__).parents[2] / "docs"


def listed(memory, type=None):
    names, cursor = [], ""
    while cursor is not None:
        page = page_entries(scope_of(memory), type, cursor, 2)
        names, cursor = [*names, *(entry.name for entry in page.items)], page.next
    return names


def assert_lists_agree(memory, documents):
    for type in (None, "summary", "entity"):
        assert listed(memory, type) == sorted(page.name for page in memory.wiki.pages(type=type))
    assert [source.name for source in memory.wiki.sources()] == documents
    assert [source.name for source in memory.wiki.sources(after=documents[0], limit=1)] == documents[1:2]


def test_each_page_of_real_documents_opens_as_it_is_in_the_whole_wiki(monkeypatch):
    with Memory(":memory:", embedder="none") as memory:
        for name in ("storage.md", "wiki.md", "server.md"):
            memory.wiki.add(name, (DOCS / name).read_text("utf-8"))
        *pages, index = memory.wiki.pages()
        assert len(pages) > 6 and memory.wiki.page("index") == index
        assert memory.wiki.page("storage").title == "Storage"
        monkeypatch.setattr("engrain.wiki.storage.pages", lambda _: pytest.fail("All pages were read."))
        assert [memory.wiki.page(page.name) for page in pages] == pages


def test_the_lists_are_right_with_an_order_that_is_current_behind_or_missing(memory, wiki, monkeypatch):
    documents = ["notes/deep/bread.txt", "notes/harbours.md", "notes/tides.md"]
    assert_lists_agree(memory, documents)
    monkeypatch.setattr(contents, "refresh", lambda _: None)
    wiki.erase(documents.pop(0))
    assert_lists_agree(memory, documents)
    wiki.add("a.md", "# Anchors\n\nAn anchor holds a ship in place while the tide turns in Port Halden.")
    assert_lists_agree(memory, ["a.md", *documents])
    with (scope := scope_of(memory)).write() as writer:
        writer.delete(writer.find(keys.wiki_contents(scope.store)))
    assert_lists_agree(memory, ["a.md", *documents])


def test_later_parts_of_a_lint_report_reuse_it_until_the_scope_changes(memory, wiki):
    last, scope = upkeep.LastLint(), scope_of(memory)
    report = last.of(scope, anew=True)
    assert last.of(scope, anew=False) is report is not last.of(scope, anew=True)
    wiki.erase("notes/tides.md")
    assert last._kept == []
    assert last.of(scope, anew=False).pages < report.pages
