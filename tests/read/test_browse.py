from datetime import date

import pytest

from engrain import InvalidInput, NotFound


def said(*texts, at=None):
    return [{"role": "user", "content": text, "at": at} for text in texts]


def texts(records):
    return [record.text for record in records]


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_cover_everything_once_though_records_come_and_go(memory, newest_first):
    lines = [f"line {number}" for number in range(7)]
    memory.retain(said(*lines), session="s")
    seen, cursor = [], None
    while True:
        page = memory.browse(level="message", limit=2, cursor=cursor, newest_first=newest_first)
        seen += texts(page.items)
        memory.erase(page.items[-1].id)
        if not (cursor := page.next):
            break
    assert seen == (lines[::-1] if newest_first else lines)


def test_each_filter_narrows(memory):
    (fact,) = memory.retain(said("I live in Porto."), session="one").facts
    memory.retain(said("Nice weather."), session="two")
    memory.remember("Tea over coffee", kind="preference", topic="Drinks", metadata={"app": "chat"})
    memory.forget(memory.remember("Shut gates").id)
    bare = memory.remember(vector=[1, 0])
    assert texts(memory.browse(session="two").items) == ["Nice weather."]
    assert texts(memory.browse(kind="preference").items) == ["Tea over coffee"]
    assert texts(memory.browse(topic="drinks", where={"app": "chat"}).items) == ["Tea over coffee"]
    assert texts(memory.browse(where={"app": "mail"}).items) == []
    assert [record.id for record in memory.browse(topic="").items] == [bare.id]
    assert texts(memory.browse(status="archived").items) == ["Shut gates"]
    assert [record.id for record in memory.browse(sources_of=fact.id).items] == list(fact.sources)
    assert len(memory.browse(status=None).items) == len(memory.browse().items) + 1


def test_topics_hold_current_facts_the_latest_first(memory, clock):
    for text, topic in [("Blue", "colour"), ("Tea", "drink"), ("Oak", "tree"), ("Purple", "Colour")]:
        clock.advance(days=1)
        memory.remember(text, topic=topic)
    first = memory.topics(limit=2)
    last = memory.topics(cursor=first.next)
    found = [(topic.name, topic.count, texts(topic.facts)) for topic in (*first.items, *last.items)]
    assert found == [("Colour", 1, ["Purple"]), ("tree", 1, ["Oak"]), ("drink", 1, ["Tea"])]
    assert last.next is None
    assert [topic.name for topic in memory.topics("DRI").items] == ["drink"]


def test_around_keeps_to_the_session_and_leaves_out_what_is_forgotten(memory):
    memory.retain(said("Elsewhere."), session="other")
    kept = memory.retain(said("One.", "Two.", "I live in Porto.", "Four.", "Five.", "Six."), session="s")
    memory.forget(kept.messages[3].id)
    assert texts(memory.around(kept.facts[0].id, before=5, after=2)) == ["One.", "Two.", "I live in Porto.", "Five."]
    assert memory.around(memory.remember("Primes under ten").id) == []
    with pytest.raises(NotFound):
        memory.scoped("bo").around(kept.messages[0].id)


def test_growth_counts_by_the_speakers_own_day(memory):
    for at in ("1969-12-31T23:30:00", "2025-01-31T23:30:00-05:00", "2025-02-01T00:30:00+09:00", "2025-02-20"):
        memory.retain(said("Hello there", at=at))
    assert [(each.start, each.levels, each.total) for each in memory.growth(by="month")] == [
        (date(1969, 12, 1), {"message": 1}, 1),
        (date(2025, 1, 1), {"message": 1}, 2),
        (date(2025, 2, 1), {"message": 2}, 4),
    ]


@pytest.mark.parametrize("options", [{"cursor": "x"}, {"cursor": "9" * 30}, {"limit": 0}, {"level": "big"}])
def test_bad_options_are_refused(memory, options):
    with pytest.raises(InvalidInput):
        memory.browse(**options)
