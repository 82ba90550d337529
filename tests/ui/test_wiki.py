from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

TIDES = (
    "# Tides\n\nA tide is the rise and fall of the sea.\n\n## Causes\n\nThe Moon causes most of the tide on a coast."
)
PORTS = "# Ports\n\nLarge ships wait for the tide before they enter a shallow port."


def choose(app, opener, name, text):
    with app.page.expect_file_chooser() as chooser:
        app.tab_to(opener, "Space")
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()})


def test_a_document_is_replaced_removed_and_added_again_by_keyboard(app):
    wiki = app.memory.wiki
    wiki.add("docs/tides.md", TIDES)
    wiki.add("ports.md", PORTS)
    page = app.open("/wiki")
    app.tab_to(page.get_by_role("link", name="Documents"))
    rows = page.get_by_role("article")
    expect(rows).to_contain_text(["docs/tides.md", "ports.md"])

    app.tab_to(page.get_by_role("button", name="Replace docs/tides.md"))
    dialog = page.get_by_role("dialog")
    for name, text, refusal in (("a.pdf", "x", "another kind"), ("a.md", " ", "It is empty")):
        choose(app, dialog.get_by_label("New file"), name, text)
        app.tab_to(dialog.get_by_role("button", name="Replace"))
        expect(dialog.get_by_role("alert")).to_contain_text(refusal)
    choose(app, dialog.get_by_label("New file"), "new.md", "# Currents\n\nA current carries warm water to the north.")
    app.tab_to(dialog.get_by_role("button", name="Replace"))
    expect(rows).to_contain_text(["Currents", "Ports"])
    assert [each.title for each in wiki.pages(type="summary")] == ["Currents", "Ports"]

    app.tab_to(page.get_by_role("button", name="Remove ports.md"))
    expect(dialog).to_contain_text("Its 1 passage and its page will go")
    app.tab_to(dialog.get_by_role("button", name="Remove for good"))
    expect(rows).to_have_count(1)
    assert "ships" not in str(list(app.memory.records(status=None)))

    choose(app, page.get_by_role("button", name="Add documents"), "ports.md", PORTS)
    expect(page.get_by_role("log")).to_contain_text("Made 1 page")
    assert "Large ships" in wiki.page("Ports").text


def test_the_open_page_follows_a_passage_that_is_forgotten_restored_and_erased(app):
    app.memory.wiki.add("tides.md", TIDES)
    page = app.open("/wiki")
    app.tab_to(page.get_by_role("link", name="Tides"))
    article = page.locator("article.prose")
    app.tab_to(article.get_by_role("link", name="[2]"))
    app.tab_to(page.get_by_role("button", name="Forget"))
    expect(article).not_to_contain_text("Moon")
    expect(article).to_contain_text("rise and fall")
    app.tab_to(page.get_by_role("button", name="Restore"))
    expect(article).to_contain_text("Moon")
    app.tab_to(page.get_by_role("button", name="Erase"))
    app.tab_to(page.get_by_role("button", name="Erase for good"))
    expect(article).not_to_contain_text("Moon")
    expect(article).to_contain_text("rise and fall")


def test_a_note_without_a_page_can_be_read_and_searched(app):
    app.memory.wiki.add("call.md", "# Call the <b>harbour</b> master")
    page = app.open("/wiki")
    expect(page.locator(".empty h2")).to_have_text("No pages to show")
    app.tab_to(page.get_by_label("Search the wiki"), "End")
    page.keyboard.type("master")
    expect(page.locator("mark")).to_have_text("master")
    page.get_by_label("Search the wiki").fill("xqzvw")
    expect(page.locator(".empty h2")).to_have_text("Nothing found")
    app.tab_to(page.get_by_role("link", name="Documents"))
    app.tab_to(page.locator("summary"))
    expect(page.locator("details")).to_contain_text("Call the <b>harbour</b> master")


def test_each_list_loads_one_page_of_data(app, tmp_path):
    for number in range(30):
        (tmp_path / f"{number:02}.md").write_text(f"Crate {number}")
    app.memory.wiki.ingest(tmp_path)
    asked = []
    app.page.on("request", lambda request: asked.append(urlsplit(request.url)))
    page = app.open("/wiki")
    for tab, first in (("pages", 24), ("documents", 25)):
        app.visit("/wiki", tab=tab)
        expect(page.get_by_role("article")).to_have_count(first)
        page.get_by_role("button", name="Show more").press("Enter")
        expect(page.get_by_role("article")).to_have_count(30)
    assert {int(parse_qs(each.query)["limit"][0]) for each in asked if "/v1/wiki" in each.path} == {1, 25, 26}

    for file in tmp_path.glob("*.md"):
        file.write_text("Changed")
    with page.expect_response("**/wiki/lint*files=true*") as first:
        app.visit("/wiki", tab="lint")
    assert len(first.value.json()["stale"]) == 25
    expect(page.locator(".figure", has_text="Stale pages").locator("b")).to_have_text("30")
    stale = page.locator("section", has_text="Stale pages")
    stale.get_by_role("button", name="Show more").press("Enter")
    expect(stale.locator(".row")).to_have_count(30)


def test_the_many_files_of_a_large_wiki_are_compared_only_when_asked(app, tmp_path):
    for number in range(101):
        (tmp_path / f"{number}.md").write_text(f"# Crate {number}\n\nIt stands next to crate {(number + 1) % 101}.")
    app.memory.wiki.ingest(tmp_path)
    (tmp_path / "7.md").write_text("Changed")
    whole = app.memory.wiki.lint()
    assert whole.stale and len(whole.suggestions) > 25
    page = app.open("/wiki", tab="lint")
    stale, suggested = (page.locator(".figure", has_text=title).locator("b") for title in ("Stale", "Suggested"))
    expect(suggested).to_have_text(str(len(whole.suggestions)))
    expect(stale).to_have_text("?")
    page.get_by_role("button", name="Compare the files").press("Enter")
    expect(stale).to_have_text(str(len(whole.stale)))
    expect(page.locator(":focus")).to_contain_text(f"{whole.pages} pages checked")
    section = page.locator("section", has_text="Suggested links")
    section.get_by_role("button", name="Show more").press("Enter")
    expect(section.locator(".row")).to_have_count(min(50, len(whole.suggestions)))
    page.get_by_role("link", name=whole.stale[0].page).first.click()
    expect(page.get_by_role("article")).to_be_visible()
    page.go_back()
    expect(stale).to_have_text(str(len(whole.stale)))
