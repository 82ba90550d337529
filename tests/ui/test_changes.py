"""Each change made on the page reaches the store."""

import re

from playwright.sync_api import expect
from support.shorthand import facts, messages, user

JUNK = "Traceback (most recent call last): "


def chat(memory):
    """Returns a fact that the assistant echoes, and a later message that says the same."""
    said = [
        user("Hello. I live in Zqxville.", "2024-01-10T18:00"),
        {"role": "assistant", "content": "Zqxville is nice. Tea?"},
    ]
    (fact,) = memory.retain(said, session="talk").facts
    (same,) = memory.retain(
        [{"role": "assistant", "content": "You live in Zqxville, I recall."}], session="later"
    ).messages
    return fact, same


def edit(app, text, meaning):
    app.press("Edit")
    app.page.get_by_label("Text").fill(text)
    app.page.get_by_label(meaning).check()
    app.press("Save")
    expect(app.page.locator(".lead")).to_have_text(text)


def test_add_edit_pin_forget_and_restore(app):
    page = app.open("/knowledge", tab="records")
    drawer = page.get_by_role("dialog", name="Record")
    app.press("Add a fact")
    page.get_by_label("Text").fill("I live in Berlin.")
    app.press("Remember")

    edit(app, "I live in Porto.", "It has changed since")
    expect(drawer.locator(".timeline li")).to_have_text([re.compile("Porto.*Active"), re.compile("Berlin.*Superseded")])
    assert facts(app.memory) == ["I live in Porto."]

    app.press("Pin")
    expect(drawer.get_by_role("button", name="Unpin")).to_be_visible()
    app.press("Edit")
    app.press("Save")
    expect(page.get_by_role("status")).to_have_text("Nothing was changed.")
    assert [record.pinned for record in app.memory.records(status=None)] == [False, True]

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


def test_a_double_click_in_review_decides_one_item_and_each_decision_can_be_undone(app):
    for why in ("disk", "socket", "memory"):
        app.memory.remember(JUNK + why)
    first = app.memory.remember("Invoices go north")
    app.memory.remember("Everything is sent south", contradicts=first.id)
    page = app.open("/review")
    waiting = page.get_by_role("article")
    for label in ("Keep this one", "Keep both", "Accept", "Discard"):
        page.get_by_role("button", name=label).first.click()
        expect(waiting).to_have_count(3)
        # The second click of a double one, on whatever has moved under the pointer.
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        app.tab_to(page.get_by_role("button", name="Undo")) if label == "Accept" else page.keyboard.press("Control+z")
        expect(page.get_by_role("status")).to_have_text("Undone.")
        expect(waiting).to_have_count(4)
    assert (len(app.memory.conflicts()), len(facts(app.memory, "quarantined"))) == (1, 3)


def test_an_edit_asks_what_is_meant_and_a_correction_keeps_its_day_and_conversation(app):
    fact, _ = chat(app.memory)
    page = app.open("/knowledge", record=fact.id)
    app.press("Edit")
    page.get_by_label("Text").fill("I live in Porto.")
    app.press("Save")
    expect(page.get_by_label("It was wrong")).to_be_focused()
    page.keyboard.press("Space")
    app.press("Save")
    drawer = page.get_by_role("dialog", name="Record")
    expect(drawer.locator(".timeline li")).to_have_text(
        [re.compile("Porto.*Since 10 Jan 2024"), re.compile("Never held")]
    )
    expect(drawer.locator(".conversation .said")).to_have_text(["Hello. […]", "[…] Tea?"])


def test_erasing_shows_every_version_and_word_that_goes_and_what_else_says_the_same(app):
    fact, _ = chat(app.memory)
    page = app.open("/knowledge", record=fact.id)
    edit(app, "I live in Zqyburg.", "It has changed since")
    app.press("Erase")
    whole, cut = (page.get_by_role("region", name=name).locator(".said") for name in ("Goes for good", "Loses these"))
    expect(whole).to_have_text(["I live in Zqyburg.", "I live in Zqxville."])
    expect(cut).to_have_text(["I live in Zqxville.", "Zqxville is nice."])
    app.tab_to(page.get_by_label("You live in Zqxville"), "Space")
    expect(whole).to_have_count(3)

    app.memory.retain([user("I live in Zqxville.", "2024-01-11")], session="meanwhile")
    app.tab_to(page.get_by_role("button", name="Erase for good"))
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    app.press("Erase for good")
    expect(page.get_by_role("status")).to_have_text("Erased 4 records.")
    assert messages(app.memory, status=None) == ["Hello. […]", "[…] Tea?"]
    assert facts(app.memory, None) == []


def test_forgetting_takes_the_echo_and_offers_what_else_says_the_same(app):
    fact, _ = chat(app.memory)
    page = app.open("/recall", q="Where do I live? Zqxville", record=fact.id)
    app.press("Forget")
    page.get_by_label("You live in Zqxville").check()
    app.press("Forget")
    expect(page.get_by_role("status").last).to_contain_text("Forgot 2 records")
    assert messages(app.memory) == ["Hello. […]", "[…] Tea?"]


def test_a_restore_says_what_became_of_the_record_and_a_summary_cannot_be_erased(app):
    junk = app.memory.remember(JUNK + "disk")
    app.memory.forget(junk.id)
    old = app.memory.remember("I live in Berlin.")
    app.memory.update(old.id, "I live in Porto.")
    app.memory.retain([user("The heron nests by the weir"), user("It fishes there at dawn")])
    app.memory.tend()
    page = app.open("/review", record=junk.id)
    app.press("Restore")
    expect(page.get_by_role("status")).to_contain_text("held back as likely junk")
    app.visit("/review", record=old.id)
    app.press("Restore")
    expect(page.get_by_role("status")).to_contain_text("disagrees with another fact")
    expect(page.locator(".side .said")).to_have_text(["I live in Berlin.", "I live in Porto."])
    app.visit("/review", record=next(app.memory.records(level="episode")).id)
    expect(page.locator(".drawer .writes button")).to_have_text(["Forget"])


def test_a_change_keeps_the_place_in_a_long_list(app):
    for number in range(30):
        app.memory.remember(f"Shelf {number} holds jam", topic=f"shelf {number}")
    page = app.open("/knowledge", tab="facts")
    app.press("Show more")
    last = page.get_by_role("link", name="Shelf 1 holds")
    last.click()
    app.press("Pin")
    expect(page.locator("main")).to_contain_text("Pinned")
    page.keyboard.press("Escape")
    expect(last).to_be_focused()
    expect(last).to_be_in_viewport()
