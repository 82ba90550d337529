"""Files that are dropped on the page are imported, listed and undone."""

import io
import json
import re
import threading
import zipfile

from playwright.sync_api import expect
from support.shorthand import texts

from engrain import Memory

from .conftest import PATIENCE_MS, SAMPLE, own_app


def test_a_dropped_export_is_imported_with_progress_and_tended(app, monkeypatch):
    seen, ingest = threading.Event(), Memory.ingest

    def held_at_half(memory, path, *, progress, **options):
        progress("reading", 1, 2)
        seen.wait(60)
        return ingest(memory, path, progress=progress, **options)

    monkeypatch.setattr(Memory, "ingest", held_at_half)
    page = app.open()
    app.settle()
    app.drop(("chat.jsonl", SAMPLE.read_text("utf-8")))
    expect(page.get_by_role("log")).to_contain_text("Reading 50%")
    seen.set()
    expect(page.get_by_role("log")).to_contain_text("Added 60 records")
    assert app.memory.stats().levels["message"] == 60
    app.drop(("again.jsonl", SAMPLE.read_text("utf-8")))
    expect(page.get_by_role("log")).to_contain_text("Left out: already stored or erased (60).")

    app.follow("Have a look")
    app.press("Tend now")
    expect(page.locator(".bars").first).to_contain_text("Episode")


def test_an_import_can_be_stopped(app, monkeypatch):
    stopped = threading.Event()

    def endless(memory, path, *, progress, **options):
        stopped.wait(60)
        progress("reading", 0, None)

    monkeypatch.setattr(Memory, "ingest", endless)
    page = app.open("/import")
    app.settle()
    app.drop(("chat.jsonl", "{}"))
    expect(page.get_by_role("log")).to_contain_text(re.compile("Running.*Stop"))
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        app.press("Stop")
    stopped.set()
    expect(page.get_by_role("log")).to_contain_text("Cancelled")


def test_a_document_goes_to_the_wiki_and_a_bad_file_says_why_not(app):
    page = app.open("/wiki")
    app.settle()
    app.drop(("tides.md", "# Tides\n\nA tide is the rise and fall of the sea. The Moon causes most of it."))
    expect(page.get_by_role("log")).to_contain_text("Made 1 page")
    assert [source.name for source in app.memory.wiki.sources()] == ["tides.md"]

    app.press("Remove")
    expect(page.get_by_role("dialog")).to_contain_text("Its text will go for good")
    app.press("Remove for good")
    expect(page.get_by_role("status")).to_contain_text("Removed tides.md")
    assert app.memory.wiki.sources() == []

    for name, content, words in (
        ("empty.json", b"", "It is empty"),
        ("photo.png", b"\x89PNG\0\0", "photo.png"),
    ):
        with page.expect_file_chooser() as chooser:
            app.press("Choose a file")
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
        expect(page.get_by_role("article").filter(has_text=name).locator(".problem")).to_contain_text(words)


def test_two_files_of_one_name_are_both_kept_and_each_can_be_undone(app):
    page = app.open("/import")
    app.settle()
    app.drop(("notes.md", "The heron nests by the weir."), ("notes.md", "The otter sleeps under the bank."))
    rows = page.get_by_role("article")
    expect(rows).to_contain_text(["Read as notes", "Read as notes"])
    expect(rows.filter(has_text="as notes (2).md")).to_have_count(1)
    assert len(texts(app.memory.records(level="passage"))) == 2
    app.tab_to(rows.first.get_by_role("button", name="Undo"))
    app.tab_to(page.get_by_role("button", name="Undo the import"))
    expect(rows).to_have_count(1)
    assert len(texts(app.memory.records(level="passage", status=None))) == 1

    app.visit("/wiki")
    app.drop(("README.md", "# Tides\n\nThe Moon causes the tides."), ("README.md", "# Ports\n\nShips wait in a port."))
    expect(rows.filter(has_text="README.md").filter(has_text="Done")).to_have_count(2)
    assert sorted(source.name for source in app.memory.wiki.sources()) == ["README (2).md", "README.md"]


def test_fifty_files_queue_and_a_reload_lists_them_all(app):
    page = app.open("/import")
    app.settle()
    app.drop(*((f"note{number}.md", f"Shelf {number} holds jam.") for number in range(50)))
    expect(page.get_by_role("article").filter(has_text="Done").first).to_be_visible(timeout=4 * PATIENCE_MS)
    expect(page.get_by_role("article").filter(has_text=re.compile("Running|Waiting"))).to_have_count(
        0, timeout=4 * PATIENCE_MS
    )
    page.reload()
    app.press("Show more")
    expect(page.get_by_role("article").filter(has_text="Done")).to_have_count(50)


def test_the_notes_in_an_archive_are_stored(app):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("chat.jsonl", json.dumps({"role": "user", "content": "I keep bees."}))
        for number in range(5):
            archive.writestr(f"note{number}.md", f"Shelf {number} holds jam.")
    page = app.open("/import")
    with page.expect_file_chooser() as chooser:
        app.press("Choose a file")
    chooser.value.set_files({"name": "all.zip", "mimeType": "application/zip", "buffer": data.getvalue()})
    row = page.get_by_role("article").filter(has_text="Done")
    expect(row).to_contain_text("notes (5)")
    cited = [record.metadata["path"] for record in app.memory.records(level="passage")]
    assert cited == [f"all.zip/note{number}.md" for number in range(5)]


def test_an_import_shows_on_the_overview_and_outlives_its_server(browser, tmp_path, monkeypatch):
    ingest, go_on = Memory.ingest, threading.Event()

    def slowly(memory, path, *, progress, **options):
        def after_a_batch(*stage):
            while memory.stats().records and not go_on.wait(0.05):
                progress(*stage)

        while not started.wait(0.05):
            progress("Reading", 0, None)
        return ingest(memory, path, progress=after_a_batch, **options)

    started = threading.Event()
    monkeypatch.setattr(Memory, "ingest", slowly)
    monkeypatch.setattr("engrain.sources.ingest.BATCH_MESSAGES", 2)
    chat = "\n".join(json.dumps({"role": "assistant", "content": f"Shelf {n} holds jam."}) for n in range(5))
    with Memory(tmp_path / "m.db", embedder="none") as memory:
        with own_app(browser, memory) as app:
            page = app.open()
            app.settle()
            app.drop(("chat.jsonl", chat))
            expect(page.get_by_role("log")).to_contain_text("Reading")
            app.follow("Overview")
            expect(page.locator("main")).to_contain_text("Importing 1 file")
            started.set()
            expect(page.locator(".figure b").first).to_have_text("2")
        go_on.set()
        with own_app(browser, memory) as app:
            rows = app.open("/import").get_by_role("article")
            expect(rows).to_contain_text(["Interrupted", "Unfinished"])
            app.press("Resume")
            expect(rows).to_contain_text(["Done"])
            expect(rows).to_have_count(1)
        assert memory.undo_import(memory.imports().items[0].id) == 5
