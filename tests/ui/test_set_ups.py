"""The app on PostgreSQL, with a language model, and on a machine that has no model yet."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from support.fakes import HashEmbedder
from support.hub import serve_model
from support.reviewer import Reviewer, fact
from support.scripted_server import ScriptedServer, closed_port
from support.shorthand import facts

from engrain import Memory

from .conftest import App, own_app

CHAT = '{"role": "user", "content": "I live in Berlin.", "at": "2024-01-10"}'


def test_importing_searching_correcting_erasing_and_undoing_on_postgresql(browser, postgres_url):
    with Memory(postgres_url, embedder=HashEmbedder()) as memory, own_app(browser, memory) as app:
        page = app.open()
        app.settle()
        app.drop(("chat.jsonl", f'{CHAT}\n{{"role": "user", "content": "I work at Norvik."}}'))
        expect(page.get_by_role("log")).to_contain_text("Added 2 records")
        for view, words in {"Overview": "Current facts", "Sessions": "message", "Graph": "Norvik"}.items():
            app.follow(view)
            expect(page.locator("main")).to_contain_text(words)
        app.visit("/recall", q="Berlin", level="fact")
        page.locator(".hit > a", has=page.locator("mark")).click()
        app.press("Edit")
        page.get_by_role("textbox", name="Text").fill("I live in Porto.")
        page.get_by_label("It was wrong").check()
        app.press("Save")
        expect(page.locator(".lead")).to_have_text("I live in Porto.")
        app.press("Erase")
        app.press("Erase for good")
        expect(page.locator(".toast")).to_contain_text("Erased 3 records.")
        assert facts(memory, None) == ["I work at Norvik."]
        app.follow("Import")
        app.press("Undo")
        app.press("Undo the import")
        expect(page.locator(".toast")).to_contain_text("Undid")
        assert (memory.stats().records, memory.check()) == (0, [])


def test_an_import_and_a_wiki_page_with_a_language_model(browser, tmp_path):
    llm = Reviewer()
    llm.facts = [fact("Moro no Porto", "Porto", relation="residence")]
    with Memory(tmp_path / "m.db", embedder=HashEmbedder(), llm=llm) as memory, own_app(browser, memory) as app:
        page = app.open()
        app.settle()
        app.drop(("chat.jsonl", '{"role": "user", "content": "Olá! Moro no Porto"}'))
        expect(page.get_by_role("log")).to_contain_text("drew 1 fact")
        assert (len(llm.calls), [each.value for each in memory.records(level="fact")]) == (1, ["Porto"])

        llm.default = {"statements": [{"text": "Tides are mostly caused by the Moon.", "lines": [1, 2]}]}
        app.visit("/wiki")
        app.drop(("tides.md", "# Tides\n\nA tide is the rise and fall of the sea. The Moon causes most of it."))
        expect(page.get_by_role("log")).to_contain_text("Made 1 page")
        app.visit("/wiki", page=memory.wiki.sources()[0].page)
        expect(page.get_by_role("article")).to_contain_text("Written by a model")
        expect(page.get_by_role("article")).to_contain_text("Tides are mostly caused by the Moon.")


@contextmanager
def first_run(browser, home, hub):
    """`engrain serve` with an empty cache, in a new process, since the hub's client reads its settings once."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_HOME": str(home / "cache"), "HF_ENDPOINT": hub, "ENGRAIN_RUN_DIR": str(home)}
    command = [sys.executable, "-m", "engrain", "serve", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server, browser.new_page() as page:
        try:
            url = next(line.split()[2] for line in server.stdout if line.startswith("Serving on"))
            page.goto(url)
            yield App(page, url, None)
        finally:
            server.terminate()


@pytest.mark.parametrize("online", [True, False])
def test_a_first_run_with_no_cached_model(browser, tmp_path, online):
    with (
        ScriptedServer(serve_model) as hub,
        closed_port() as nowhere,
        first_run(browser, tmp_path, hub.url if online else nowhere) as app,
    ):
        page = app.page
        expect(page.get_by_role("heading", name="Welcome")).to_be_visible()
        app.drop(("chat.jsonl", CHAT))
        row = page.get_by_role("article").filter(has_text="Added 1 record")
        expect(row).to_be_visible()
        expect(row.locator(".problem")).to_contain_text([] if online else ["download"])
        app.follow("Overview")
        expect(page.locator(".checklist > *", has_text="vector")).to_have_text(
            f"Waiting for a vector{'' if online else 2}"
        )
        app.follow("Search")
        page.get_by_role("searchbox").fill("Berlin")
        expect(page.locator(".hit mark")).to_have_text("Berlin")
