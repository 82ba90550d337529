"""Each view shows what the memory holds."""

import json
import re

from playwright.sync_api import expect
from support.shorthand import user


def test_search_follows_the_typing_and_shows_why_the_conversation_and_the_block(noor):
    page = noor.open("/recall")
    page.get_by_role("searchbox").press_sequentially("peanuts")
    best = noor.memory.recall("peanuts")[0]
    hit = page.locator(".hit").first
    expect(page).to_have_url(re.compile("q=peanuts"))
    expect(hit.locator(".said")).to_have_text(best.record.text)
    expect(hit.locator(".why")).to_contain_text("It has “peanuts”.")
    expect(hit).to_contain_text("Active")
    hit.get_by_text("Conversation").click()
    expect(hit).to_contain_text("satay sauce")

    noor.settle()
    context = noor.memory.context("peanuts", preview=True)
    assert page.locator("pre").text_content() == context.text
    assert {noor.memory.get(hit.record.id).uses for hit in context.hits} == {0}


def test_a_hit_shows_the_passage_that_matched_and_nonsense_finds_nothing(noor):
    page = noor.open("/recall", q="xqzv blorfk")
    expect(page.locator(".empty h2")).to_have_text("Nothing found")
    noor.visit("/recall", q="Lisbon work")
    scores = [int(score.rstrip("%")) for score in page.locator(".score").all_text_contents()]
    assert len(scores) > 1
    assert scores == sorted(scores, reverse=True)

    noor.memory = noor.memory.scoped("long")
    noor.memory.retain([user("The hall was painted again. " * 60 + "\n\n## Birds\n\n🐦 Two **herons** nest there.")])
    noor.visit("/recall", q="heron")
    expect(page.locator(".hit mark")).to_have_text("herons")
    expect(page.locator(".hit > .said")).to_have_text(re.compile(r"^… .*\sBirds\s🐦 Two herons nest there.$"))


def test_hits_that_only_fill_the_list_are_folded_away(app):
    app.memory.retain([user("I live in Lisbon."), *(user(f"We took kayak {n} out.") for n in range(6))])
    page = app.open("/recall", q="Where do I live?")
    expect(page.locator(".hit > .said")).to_have_text(["I live in Lisbon."])
    app.tab_to(page.get_by_text("Show the unlikely too"))
    expect(page.locator(".hit").last).to_contain_text("kayak")


def test_facts_are_found_by_their_words_and_by_who_said_them(app):
    said = [
        user("I live in Berlin.", name="Emi"),
        user("I live in Porto.", name="Kate"),
        user("I work at Norvik.", name="Kate"),
    ]
    app.memory.retain(said)
    page = app.open("/knowledge", tab="facts")
    shown = page.locator(".fact .said")
    page.get_by_label("Said by").select_option("Kate")
    expect(shown).to_have_text(["I work at Norvik.", "I live in Porto."])
    page.get_by_label("Search facts").fill("porto")
    expect(page).to_have_url(re.compile("q=porto"))
    page.reload()
    expect(shown).to_have_text(["I live in Porto."])


def test_a_session_has_its_handoff_its_work_log_and_local_times(app):
    def run(id, command, output):
        call = {
            "id": id,
            "type": "function",
            "function": {"name": "bash", "arguments": json.dumps({"command": command})},
        }
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "content": output},
        ]

    asked = user("Make the invoice parser accept decimal commas", "2025-03-05T03:30Z")
    done = {"role": "assistant", "content": "The parser takes commas now.", "at": "2025-03-05T03:40Z"}
    app.memory.retain([asked, *run("1", "pytest -q", "3 passed"), done], session="coding")
    app.memory.retain([user("hi", "2025-01-01")], session="idle")
    page = app.open("/sessions")
    app.tab_to(page.get_by_role("link", name="invoice parser"))
    entry = page.get_by_role("article")
    expect(entry).to_contain_text(re.compile(r"4 Mar 2025, 19:30 (GMT-8|PST).*takes commas now"))
    app.tab_to(entry.get_by_text("Ran 1 command"))
    expect(entry.locator("code")).to_have_text("pytest -q")
    assert page.locator("pre").text_content() == app.memory.work.handoff(session="coding").text
    app.visit("/sessions", name="idle")
    expect(page.get_by_role("region", name="Handoff")).to_contain_text("nothing to hand over")


def test_a_weeks_total_is_labelled_with_its_last_day(app):
    app.memory.retain([user("Hello", "2024-01-03T12:00"), user("Bye", "2024-07-04T12:00")])
    page = app.open()
    expect(page.locator(".chart title")).to_have_text(["1 record by 7 Jan 2024", "2 records by 7 Jul 2024"])


def test_a_large_graph_opens_on_names_stays_readable_and_keeps_its_place(app, monkeypatch):
    app.memory.remember("Ana knows Bo", triple=("Ana", "knows", "Bo"), entities={"Ana": "person", "Bo": "person"})
    for number in range(30):
        app.memory.graph.link("Ana", "likes", f"thing {number}")
        app.memory.graph.link("Bo", "likes", f"other thing {number}")
    page = app.open("/knowledge-graph", start="Ana")
    panel = page.get_by_role("region", name="Details")
    app.tab_to(panel.get_by_role("button", name="Bo", exact=True))
    app.tab_to(panel.get_by_role("button", name="Show more"))
    expect(page.get_by_role("img", name="46 nodes")).to_be_visible()
    assert page.locator(".surface").evaluate("surface => surface._cyreg.cy.zoom() * 13") >= 11

    page.reload()
    expect(page.get_by_role("img", name="46 nodes")).to_be_visible()
    page.get_by_label("Show records").check()
    expect(page).to_have_url(re.compile("at=Bo.*records=1"))
    expect(panel.get_by_role("heading").first).to_have_text("Bo")

    monkeypatch.setattr("engrain.graph.walks._ROWS_IN_A_WALK", 0)
    app.visit("/knowledge-graph", start="thing 1", end="other thing 1")
    expect(page.locator(".empty h2")).to_have_text("The search was cut short")


def test_search_filters_and_the_as_of_date_survive_a_reload(noor):
    page = noor.open("/recall", q="live in Berlin or moved to Lisbon")
    hits = page.get_by_role("region", name="Hits")
    expect(hits.locator(".hit", has_text="I live in Berlin")).to_contain_text("Since changed")
    expect(hits).to_contain_text("We moved to Lisbon")
    page.get_by_label("As of").fill("2025-03-01")
    page.get_by_label("Level").select_option("fact")
    expect(page).to_have_url(re.compile("level=fact&as_of=2025-03-01|as_of=2025-03-01&level=fact"))
    page.reload()
    expect(hits.locator(".hit", has_text="I live in Berlin")).to_contain_text("Superseded")
    expect(hits).not_to_contain_text("Lisbon")
    expect(hits).not_to_contain_text("Message")


def test_the_profile_topics_with_timelines_and_themes_down_to_messages(noor):
    page = noor.open("/knowledge")
    expect(page.get_by_role("link", name="allergic to peanuts")).to_be_visible()
    assert page.locator("pre").text_content() == noor.memory.profile().text

    noor.follow("Facts")
    page.get_by_label("Search facts and topics").fill("residence")
    expect(page.locator(".topic")).to_have_count(1)
    page.get_by_text("Timeline").click()
    expect(page.locator(".timeline li")).to_have_text([re.compile("Lisbon.*Active"), re.compile("Berlin.*Superseded")])

    noor.follow("Themes")
    noor.settle()
    branch = page.locator("main")
    while not branch.locator(".row").count():
        branch = branch.locator(".branch").first
        branch.locator("summary").click()
        expect(branch.locator(".rows")).to_be_visible()
    expect(branch.locator(".row").first).to_contain_text(re.compile("Message|Fact|Event|Preference|Goal"))


def test_the_overview_has_the_stores_figures_and_switches_scope(noor):
    stats = noor.memory.stats()
    noor.memory.scoped("ilka").remember("I make ceramics.")
    page = noor.open("/recall", q="kayak")
    noor.settle()
    noor.follow("Overview")
    figures = [str(stats.records), str(stats.levels["fact"]), f"{stats.retention:.0%}", re.compile(r"\d\sms")]
    expect(page.locator(".figure b")).to_have_text(figures)
    expect(page.get_by_role("img", name=f"{noor.memory.growth()[-1].total} records by")).to_be_visible()
    for name, count in (("Message", 60), ("Preference", stats.kinds["preference"]), ("Long", stats.tiers["long"])):
        expect(page.locator(".bars > *", has_text=name)).to_have_text(f"{name}{count}")

    page.get_by_title("Switch scope").click()
    noor.press("ilka")
    expect(page.locator(".figure b").first).to_have_text("1")
    page.go_back()
    expect(page.locator(".figure b").first).to_have_text(str(stats.records))


def test_the_graph_expands_filters_and_gives_evidence_and_paths(app):
    links = [
        ("Ana", "works_at", "Norvik"),
        ("Ana", "knows", "Bo"),
        ("Ana", "knows", "Cy"),
        ("Norvik", "owns", "Halden"),
    ]
    for link in links:
        app.memory.graph.link(*link)
    page = app.open("/knowledge-graph")
    panel = page.get_by_role("region", name="Details")
    expect(page.get_by_role("img", name="4 nodes and 3 edges")).to_be_visible()
    page.mouse.click(*app.drawn()["Norvik"])
    expect(page.get_by_role("img", name="5 nodes and 4 edges")).to_be_visible()
    page.mouse.click(*app.drawn()["owns"])
    expect(panel.get_by_role("link")).to_have_text("Norvik owns Halden")

    kind = app.memory.graph.entity("Norvik").type
    page.get_by_role("group", name="Types").get_by_role("button", name=kind).click()
    assert "Norvik" not in app.drawn()
    assert "Ana" in app.drawn()

    page.get_by_label("Find an entity").fill("hald")
    expect(page.locator(".matches").get_by_role("link", name="Halden")).to_be_visible()
    page.get_by_label("Find an entity").fill("norv")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("start=Norvik"))
    app.settle()
    page.get_by_label("Find an entity").fill("hald")
    page.locator(".matches").get_by_role("link", name="Halden").click()
    expect(panel.get_by_role("heading").first).to_have_text("Halden")
    page.get_by_label("Find a path").fill("Bo")
    page.locator(".matches").get_by_role("link", name="Bo").click()
    expect(panel.get_by_role("button")).to_have_text(
        ["Halden", "owns ↑", "Norvik", "works at ↑", "Ana", "knows ↓", "Bo"]
    )

    page.get_by_label("Show records").check()
    app.visit("/knowledge-graph", start="Halden", records=1)
    expect(page.get_by_role("group", name="Types")).to_contain_text("Record")


def test_the_wiki_has_working_links_citations_search_and_lint(noor):
    page = noor.open("/wiki")
    article = page.get_by_role("article")
    article.get_by_role("link", name="Ports").click()
    expect(article.get_by_role("heading").first).to_have_text("Ports")
    article.get_by_role("link", name="[1]").click()
    expect(page.get_by_role("dialog")).to_contain_text("Large ships wait")
    noor.press("Close")
    page.get_by_label("Search the wiki").fill("Moon")
    expect(page.locator(".row").first).to_contain_text("The Moon causes most of it")

    noor.follow("Lint report")
    lint = noor.memory.wiki.lint()
    remarks = (lint.broken, lint.orphans, lint.stale, lint.unreadable, lint.suggestions)
    expect(page.locator(".figure b")).to_have_text([str(len(each)) for each in remarks])


def test_the_lint_report_leads_to_a_stale_page(app, tmp_path):
    (source := tmp_path / "tides.md").write_text(
        "# Tides\n\nA tide is the rise and fall of the sea. The Moon causes it."
    )
    app.memory.wiki.ingest(source)
    source.write_text("# Tides\n\nSomething else.")
    page = app.open("/wiki", tab="lint")
    remark = page.locator(".row", has_text=app.memory.wiki.lint().stale[0].detail).first
    remark.get_by_role("link").click()
    expect(page.get_by_role("article")).to_contain_text("rise and fall")


def test_an_empty_scope_says_how_to_begin_in_every_view(app):
    page = app.open()
    expect(page.locator("main")).to_contain_text(f"engrain --scope {app.memory.scope} ingest")
    for view, words in {
        "Search": "Nothing to search yet",
        "Knowledge": "No facts yet",
        "Sessions": "No sessions yet",
        "Review": "Nothing to review",
        "Graph": "No entities yet",
        "Wiki": "No pages yet",
        "Import": "Drop a file anywhere",
    }.items():
        app.follow(view)
        expect(page.locator(".empty h2")).to_have_text(words)
