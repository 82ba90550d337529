"""Each change made on the page reaches the store."""

import re
import threading

from playwright.sync_api import expect

from engrain import Memory

from .conftest import SAMPLE


def facts(memory, status="active"):
    return [record.text for record in memory.records(level="fact", status=status)]


def drop(page, name, text):
    carrying = (
        "([name, text]) => { const data = new DataTransfer(); data.items.add(new File([text], name)); return data }"
    )
    dragged = {"dataTransfer": page.evaluate_handle(carrying, [name, text])}
    page.dispatch_event("main", "dragover", dragged)
    expect(page.locator(".veil")).to_be_visible()
    page.dispatch_event("main", "drop", dragged)


def test_add_edit_pin_forget_and_restore(app):
    page = app.open("/knowledge", tab="records")
    drawer = page.get_by_role("dialog", name="Record")
    app.press("Add a fact")
    page.get_by_label("Text").fill("I live in Berlin.")
    app.press("Remember")

    app.press("Edit")
    page.get_by_label("Text").fill("I live in Porto.")
    app.press("Save")
    expect(drawer.locator(".timeline li")).to_have_text([re.compile("Porto.*Active"), re.compile("Berlin.*Superseded")])
    assert facts(app.memory) == ["I live in Porto."]

    app.press("Pin")
    expect(drawer.get_by_role("button", name="Unpin")).to_be_visible()
    assert [record.pinned for record in app.memory.records()] == [True]

    app.press("Forget")
    expect(page.locator("main")).to_contain_text("No such records")
    assert facts(app.memory) == []

    app.press("Restore")
    expect(page.locator("main .row")).to_contain_text("I live in Porto.")
    assert facts(app.memory) == ["I live in Porto."]


def test_editing_a_message_corrects_the_fact_drawn_from_it(app):
    (message,) = app.memory.retain([{"role": "user", "content": "I live in Berlin."}]).messages
    page = app.open("/knowledge", record=message.id)
    app.press("Edit")
    page.get_by_label("Text").fill("I live in Porto.")
    app.press("Save")
    expect(page.locator("main pre")).to_contain_text("I live in Porto.")
    assert facts(app.memory) == ["I live in Porto."]


def test_erasing_needs_confirmation(app):
    fact = app.memory.remember("My locker is number 4471.")
    page = app.open("/knowledge", tab="records", record=fact.id)
    app.press("Erase")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Erase", exact=True)).to_be_enabled()
    assert app.memory.get(fact.id)

    app.press("Erase")
    app.press("Erase for good")
    expect(page.get_by_role("status")).to_have_text("Erased 1 record.")
    expect(page.locator("body")).not_to_contain_text("4471")
    assert app.memory.get(fact.id) is None


def test_the_review_queue_is_settled_a_click_at_a_time(app):
    for first, second in (("I work at Norvik.", "I work at Halden."), ("I love olives.", "I hate olives.")):
        app.memory.remember(first, at="2025-01-01", pinned=True)
        app.memory.remember(second, at="2025-03-01")
    wanted, junk = (app.memory.remember(f"Traceback (most recent call last): {why}") for why in ("disk", "socket"))
    page = app.open("/review")
    waiting = page.get_by_role("article")
    expect(waiting).to_have_count(4)
    expect(page.get_by_title("Something waits for review")).to_be_visible()
    for left, (place, label) in zip(
        (3, 2, 1, 0),
        [
            (page.locator(".side", has_text="Norvik"), "Keep this one"),
            (waiting.filter(has_text="olives"), "Keep both"),
            (waiting.filter(has_text="disk"), "Accept"),
            (waiting.filter(has_text="socket"), "Discard"),
        ],
        strict=True,
    ):
        place.get_by_role("button", name=label).click()
        expect(waiting).to_have_count(left)
    expect(page.get_by_title("Something waits for review")).to_be_hidden()
    assert set(facts(app.memory)) == {"I work at Norvik.", "I love olives.", "I hate olives.", wanted.text}
    assert facts(app.memory, "archived") == [junk.text]


def test_a_dropped_export_is_imported_with_progress_and_tended(app, monkeypatch):
    seen, ingest = threading.Event(), Memory.ingest

    def held_at_half(memory, path, *, progress, **options):
        progress("reading", 1, 2)
        seen.wait(60)
        return ingest(memory, path, progress=progress, **options)

    monkeypatch.setattr(Memory, "ingest", held_at_half)
    page = app.open()
    app.settle()
    drop(page, "chat.jsonl", SAMPLE.read_text("utf-8"))
    expect(page.get_by_role("log")).to_contain_text("Reading 50%")
    seen.set()
    expect(page.get_by_role("log")).to_contain_text("Added 60 records")
    assert app.memory.stats().levels["message"] == 60
    drop(page, "again.jsonl", SAMPLE.read_text("utf-8"))
    expect(page.get_by_role("log")).to_contain_text("Skipped: already stored or erased (60).")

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
    drop(page, "chat.jsonl", "{}")
    expect(page.get_by_role("log")).to_contain_text("RunningStop")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        app.press("Stop")
    stopped.set()
    expect(page.get_by_role("log")).to_contain_text("Cancelled")


def test_a_document_goes_to_the_wiki_and_a_bad_file_says_why_not(app):
    page = app.open("/wiki")
    app.settle()
    drop(page, "tides.md", "# Tides\n\nA tide is the rise and fall of the sea. The Moon causes most of it.")
    expect(page.get_by_role("log")).to_contain_text("Made 1 page")
    assert [source.name for source in app.memory.wiki.sources()] == ["tides.md"]

    for name, content, words in (
        ("empty.json", b"", "It is empty"),
        ("photo.png", b"\x89PNG\0\0", "photo.png"),
    ):
        with page.expect_file_chooser() as chooser:
            app.press("Choose a file")
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
        expect(page.get_by_role("article").filter(has_text=name).locator(".problem")).to_contain_text(words)
