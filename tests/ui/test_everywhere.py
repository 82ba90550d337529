"""What holds in every view: text stays text, failures show, keys, the keyboard, phones and paging."""

import re

import pytest
from playwright.sync_api import expect
from support.fakes import HashEmbedder

from engrain import Memory
from engrain.errors import StoreError
from engrain.server.keys import Keys
from engrain.server.web_app import VIEWS

from .conftest import App, serving

MARKUP = "<img src=x onerror=alert(1)>"
PAGE = 25
PLACES = [
    *((view, {}) for view in VIEWS),
    ("/recall", {"q": "kayak"}),
    *(("/knowledge", {"tab": tab}) for tab in ("facts", "themes", "records")),
    ("/wiki", {"tab": "documents"}),
    ("/wiki", {"tab": "lint"}),
]


def test_stored_markup_is_shown_as_text(app):
    memory = app.memory = app.memory.scoped(f"{MARKUP}&scope=#")
    said = f"My kayak is called {MARKUP} <script>alert(2)</script>."
    memory.retain([{"role": "user", "name": MARKUP, "content": said}], session=MARKUP)
    fact = memory.remember(f"I like {MARKUP}", topic=MARKUP, metadata={MARKUP: MARKUP})
    memory.remember(f"Traceback (most recent call last): {MARKUP}")
    memory.graph.link(MARKUP, "<b>owns</b>", "<i>kayak</i>")
    memory.wiki.add(
        "a.md", f"# Kayaks\n\nA kayak has `{MARKUP}` and 2 * 3 < 7 seats, says [this](javascript:alert(3))."
    )
    memory.tend()
    page = app.open()
    app.settle()
    for path, query in [
        ("/", {}),
        ("/recall", {"q": f"kayak {MARKUP}"}),
        *(("/knowledge", {"tab": tab}) for tab in ("profile", "facts", "themes", "records")),
        ("/review", {}),
        ("/sessions", {}),
        ("/sessions", {"name": MARKUP}),
        ("/wiki", {"page": "summaries/Kayaks"}),
        ("/wiki", {"page": MARKUP}),
        ("/wiki", {"q": "kayak"}),
        ("/knowledge-graph", {"start": MARKUP}),
    ]:
        app.visit(path, **query)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main").locator("img, script, [href^=javascript]")).to_have_count(0)
    assert {MARKUP, "<b>owns</b>", "<i>kayak</i>"} <= app.drawn().keys()

    app.visit("/wiki", page="summaries/Kayaks", record=fact.id)
    expect(page.locator(".prose")).to_contain_text("2 * 3 < 7")
    expect(page.locator(".lead")).to_have_text(fact.text)
    expect(page.locator("dialog img")).to_have_count(0)


def test_the_browser_itself_refuses_markup(app):
    page = app.open()
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>x</b>'")
    app.settle()
    app.faults.clear()


def test_a_failing_server_gives_a_message_in_every_view_and_a_way_to_retry(noor, monkeypatch):
    def broken(memory, name):
        raise StoreError("The disk is unplugged.")

    page = noor.open()
    noor.settle()
    with monkeypatch.context() as patch:
        patch.setattr(Memory, "scoped", broken)
        for path, query in reversed(PLACES):
            noor.visit(path, **query)
            expect(page.get_by_role("alert").first).to_contain_text("The disk is unplugged.")
    noor.press("Try again")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()

    page.route("**/v1/**", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))
    noor.follow("Review")
    expect(page.get_by_role("alert")).to_contain_text("status 502")
    page.route("**/v1/**", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_change_that_fails_says_so_and_keeps_what_was_typed(app):
    fact = app.memory.remember("I live in Berlin.")
    page = app.open("/knowledge", record=fact.id)
    app.press("Edit")
    page.get_by_label("Text").fill("I live in Porto.")
    page.get_by_label("It was wrong").check()
    app.memory.erase(fact.id)
    app.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("no longer here")
    expect(page.get_by_role("alert")).not_to_contain_text(fact.id)
    expect(page.get_by_label("Text")).to_have_value("I live in Porto.")
    app.press("Cancel")
    app.press("Forget")
    expect(page.locator(".toast[role=alert]")).to_contain_text("no longer here")


def test_it_asks_for_a_key_and_again_when_that_is_revoked(browser, tmp_path):
    with (
        Memory(tmp_path / "m.db", embedder=HashEmbedder()) as memory,
        serving(memory) as url,
        browser.new_page() as page,
    ):
        memory.remember("I live in Porto.")
        reader, writer = (Keys(memory).create([memory.scope], write=write) for write in (False, True))
        app = App(page, url, memory)
        app.open("/knowledge")

        def enter(key):
            page.get_by_label("Key", exact=True).fill(key)
            page.keyboard.press("Enter")

        enter("wrong ключ")
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        enter(reader.secret)
        expect(page.get_by_role("link", name="I live in Porto.")).to_be_visible()
        page.reload()
        expect(page.get_by_text("Read only")).to_be_visible()
        expect(page.get_by_role("button", name="Add a fact")).to_be_hidden()
        app.settle()
        page.set_viewport_size({"width": 375, "height": 740})
        assert page.locator(".scope b").evaluate("name => name.clientWidth >= name.scrollWidth")

        Keys(memory).revoke(reader.key.id)
        app.follow("Records")
        expect(page.get_by_role("dialog")).to_contain_text("was revoked")
        expect(page.locator("body")).not_to_contain_text("Porto")
        enter(writer.secret)
        expect(page.get_by_role("button", name="Add a fact")).to_be_visible()
        expect(page.get_by_role("link", name="I live in Porto.")).to_be_visible()

        # The page that is left here goes into the back/forward cache, with what it shows.
        page.evaluate("addEventListener('pageshow', ({persisted}) => localStorage.cached = persisted)")
        app.open("/review")
        app.press("Lock")
        expect(page.get_by_label("Key", exact=True)).to_be_visible()
        page.evaluate("history.back()")
        expect(page).to_have_url(re.compile("/knowledge"))
        expect(page.get_by_label("Key", exact=True)).to_be_visible()
        expect(page.locator("body")).not_to_contain_text("Porto")
        assert page.evaluate("localStorage.cached") == "true"
        assert app.faults == []


def test_the_keyboard_alone_finds_opens_and_pins_a_fact(app):
    app.memory.remember("I paddle a yellow kayak.")
    page = app.open()
    app.settle()

    page.keyboard.press("/")
    page.keyboard.type("kayak")
    hit = page.locator(".hit").get_by_role("link")
    app.tab_to(hit)
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(hit).to_be_focused()
    expect(page).not_to_have_url(re.compile("record="))
    page.keyboard.press("Enter")
    app.tab_to(page.get_by_role("button", name="Pin"))
    expect(page.locator(".hit")).to_contain_text("Pinned")


def test_tab_reaches_every_control_of_every_view(noor):
    page = noor.open()
    noor.settle()
    session = noor.memory.work.sessions().items[0].name
    for path, query in [*PLACES, ("/sessions", {"name": session})]:
        noor.visit(path, **query)
        # Whatever shows a pointer is a control or part of one, and none is taken out of the order.
        unreachable = page.evaluate(
            """[...document.querySelectorAll("main *")]
                .filter(each => each.checkVisibility() && getComputedStyle(each).cursor === "pointer")
                .filter(each => !(each.closest("a[href], button, summary, label")?.matches(":not([tabindex='-1'])")))
                .map(each => each.outerHTML)"""
        )
        assert unreachable == [], (path, query)
    noor.tab_to(page.get_by_role("link", name="Work log"))
    noor.tab_to(page.get_by_role("link", name="Graph"))
    noor.tab_to(page.get_by_title("Show the evidence").first)
    expect(page.get_by_role("heading", name="Evidence")).to_be_visible()


def test_enter_opens_the_scope_of_exactly_that_name_and_the_address_has_it(app):
    for name in ("adriana", "ana"):
        app.memory.scoped(name).remember("I keep bees.")
    page = app.page
    page.goto(app.url)
    expect(page).to_have_url(f"{app.url}/?scope=default")
    app.tab_to(page.get_by_title("Switch scope"))
    page.keyboard.type("ana")
    expect(page.locator(".menu button")).to_have_text(["ana", "adriana"])
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{app.url}/?scope=ana")


def test_every_view_fits_a_phone(noor):
    noor.page.set_viewport_size({"width": 360, "height": 740})
    page = noor.open()
    noor.settle()
    fact = next(noor.memory.records(level="fact"))
    for path, query in [*PLACES, ("/", {"record": fact.id})]:
        noor.visit(path, **query)
        beyond = page.evaluate(
            """[...document.querySelectorAll("body *")]
                .filter(each => each.getBoundingClientRect().right > 360.5).map(each => each.className)"""
        )
        assert beyond == [], (path, query)
    expect(page.locator(".sidebar nav a").last).to_be_in_viewport(ratio=1)


def test_the_theme_follows_the_system_until_it_is_chosen(app):
    light, dark = "rgb(247, 247, 244)", "rgb(17, 20, 19)"
    page = app.open()
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    app.press("Switch between light and dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
    app.press("Switch between light and dark")
    expect(page.locator("body")).to_have_css("background-color", dark)


def longest_list(answer):
    lists = answer.values() if isinstance(answer, dict) else [answer]
    return max((len(each) for each in lists if isinstance(each, list)), default=0)


def test_no_view_loads_more_than_a_page(app):
    many = 2 * PAGE + 5
    app.memory.retain([{"role": "user", "content": f"We took kayak {n} out.", "session": f"s{n}"} for n in range(many)])
    for n in range(many):
        app.memory.graph.link("Ana", "knows", f"Friend {n}")
        app.memory.remember(f"Traceback (most recent call last): {n}")
        for at, pinned in (("2025-01-01", True), ("2025-02-01", False)):
            triple = (f"Neighbour {n}", "lives_in", f"Town {n}{'A' if pinned else 'B'}")
            app.memory.remember(f"Neighbour {n} lives in {triple[2]}.", triple=triple, at=at, pinned=pinned)
    assert sum(conflict.records[0].text.startswith("Neighbour") for conflict in app.memory.conflicts()) == many
    page = app.open()
    app.settle()
    sizes = []

    def measured(route):
        response = route.fetch()
        sizes.append((longest_list(response.json()), route.request.url))
        route.fulfill(response=response)

    page.route("**/v1/**", measured)
    for path, query in PLACES:
        app.visit(path, **query)
    # The profile and the context block are bounded by their tokens instead.
    listings = [(size, url) for size, url in sizes if not re.search("/(profile|context)", url)]
    assert max(listings)[0] == PAGE, max(listings)
    assert len(sizes) < 5 * len(PLACES)

    app.visit("/knowledge", tab="records")
    expect(page.locator("main .row")).to_have_count(PAGE)
    app.press("Show more")
    expect(page.locator("main .row")).to_have_count(2 * PAGE)

    app.visit("/knowledge-graph")
    expect(page.get_by_role("img", name="16 nodes")).to_be_visible()
    app.press("Show more")
    expect(page.get_by_role("img", name="32 nodes")).to_be_visible()
    page.unroute_all(behavior="wait")
