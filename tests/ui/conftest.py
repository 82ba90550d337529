import os
import shutil
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright
from support.fakes import HashEmbedder
from support.listening import running

from engrain import Memory
from engrain.server.app import create_app

SAMPLE = Path(__file__).parents[2] / "examples" / "conversation.jsonl"
PATIENCE_MS = 30_000
OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

AS_USERS_HAVE_IT = ["--disable-back-forward-cache"]
"""Playwright's own switches that are left out."""


def serving(memory):
    return running(create_app(memory))


class App:
    """The web app in a tab, on one scope. `faults` are its scripts' errors and breaches of its security policy."""

    def __init__(self, page, url, memory):
        self.page, self.url, self.memory, self.faults = page, url, memory, []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._heard)

    def _heard(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def open(self, path="/", **query):
        self.page.goto(f"{self.url}{path}?{urlencode({'scope': self.memory.scope} | query)}")
        return self.page

    def visit(self, path, **query):
        """As the back button would, which is quicker than loading the app again."""
        address = f"{path}?{urlencode({'scope': self.memory.scope} | query)}"
        self.page.evaluate("to => { history.pushState(null, '', to); dispatchEvent(new Event('popstate')) }", address)
        self.settle()

    def settle(self):
        expect(self.page.locator("main > *").first).to_be_attached()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def tab_to(self, target, key="Enter"):
        """Reaches the element by Tab alone, and presses the key on it."""
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("element => element === document.activeElement"):
                return self.page.keyboard.press(key)
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reached {target}")

    def drop(self, *files):
        """Drops files on the page. Each is a name and a text."""
        carrying = """files => {
            const data = new DataTransfer();
            for (const [name, text] of files) data.items.add(new File([text], name));
            return data;
        }"""
        dragged = {"dataTransfer": self.page.evaluate_handle(carrying, list(map(list, files)))}
        self.page.dispatch_event("main", "dragover", dragged)
        expect(self.page.locator(".veil")).to_be_visible()
        self.page.dispatch_event("main", "drop", dragged)

    def drawn(self):
        """The labels on the graph's canvas, each with where it is on the page."""
        return self.page.locator(".surface:has(canvas)").evaluate(
            """surface => {
                const {x, y} = surface.getBoundingClientRect();
                return Object.fromEntries(surface._cyreg.cy.elements().map(each => {
                    const at = each.isNode() ? each.renderedPosition() : each.renderedMidpoint();
                    return [each.data("label"), [x + at.x, y + at.y]];
                }));
            }"""
        )


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=program, args=OFF_THE_NETWORK, ignore_default_args=AS_USERS_HAVE_IT
        ) as it,
    ):
        context = it.new_context(
            viewport={"width": 1280, "height": 800}, reduced_motion="reduce", timezone_id="America/Los_Angeles"
        )
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture(scope="package")
def served(browser, tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("ui") / "memory.db", embedder=HashEmbedder()) as memory, serving(memory) as url:
        yield memory, url


@pytest.fixture
def app(browser, served):
    """On an empty scope of its own."""
    memory, url = served
    with browser.new_page() as page:
        opened = App(page, url, memory.scoped(f"test/{uuid.uuid4().hex[:8]}"))
        yield opened
    assert opened.faults == []


@contextmanager
def own_app(browser, memory):
    """The app on a server of its own."""
    with serving(memory) as url, browser.new_page() as page:
        yield (opened := App(page, url, memory))
    assert opened.faults == []


@pytest.fixture(scope="package")
def sample(served):
    memory = served[0].scoped("noor")
    memory.ingest(SAMPLE)
    memory.wiki.add("tides.md", "# Tides\n\nA tide is the rise and fall of the sea. The Moon causes most of it.")
    memory.wiki.add("ports.md", "# Ports\n\nLarge ships wait for the tide before they enter a shallow port.")
    memory.tend()
    return memory


@pytest.fixture
def noor(app, sample):
    """On the sample conversation, which tests share and so only read."""
    app.memory = sample
    return app
