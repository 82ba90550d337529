"""Edits, restores and erasures do what they say, to the fact and to the words around it."""

import random
from datetime import date

import pytest
from support.fakes import HashEmbedder
from support.shorthand import bytes_on_disk, facts, messages, texts, user

from engrain import InvalidInput, Memory, NotFound

JUNK = "Traceback (most recent call last): disk"
REPLY = "Zqxville is lovely in spring. Shall I find you a recipe?"


def assistant(content, at=None):
    return user(content, at) | {"role": "assistant"}


def chat(memory, session="talk"):
    """Returns the fact of a message that the assistant echoes."""
    said = [user("Hello again. I live in Zqxville.", "2024-01-10T10:00"), assistant(REPLY, "2024-01-10T10:01")]
    (fact,) = memory.retain(said, session=session).facts
    return fact


def in_sight(memory, word):
    return [record.text for record in memory.records() if word in record.text]


def test_a_correction_keeps_its_dates_and_conversation_and_was_never_true(memory):
    said = user("I moved to Berlin today. I work at Norvik.", "2024-01-10T18:00", name="Emi", id="m1")
    result = memory.retain([said], session="talk")
    wrong = next(fact for fact in result.facts if "Berlin" in fact.text)
    memory.tend()
    right = memory.update(wrong.id, "I moved to Porto today.", correction=True)

    kept = ("at", "occurred", "valid_from", "valid_to", "name", "role", "session", "sources")
    assert [getattr(right, name) for name in kept] == [getattr(wrong, name) for name in kept]
    assert right.occurred == (date(2024, 1, 10),) * 2
    before, after = memory.history(right.id)
    assert (before.status, before.valid_to, after) == ("superseded", before.valid_from, right)
    assert texts(memory.around(right.id)) == ["[…] I work at Norvik."]
    memory.tend()
    assert in_sight(memory, "Berlin") == []
    assert "Berlin" not in str(texts(memory.recall("Berlin", as_of="2024-02-01")))
    hits = memory.recall("Norvik work, Porto")
    assert right.text in texts(hits)
    assert not any(hit.outdated for hit in hits)
    memory.reread()
    assert in_sight(memory, "Berlin") == []


def test_a_correction_that_names_another_day_takes_that_day(memory):
    wrong = memory.remember("I saw the dentist yesterday.", at="2024-01-10")
    assert memory.update(wrong.id, "I saw the dentist today.", correction=True).occurred[0] == date(2024, 1, 10)


def test_a_plain_update_says_that_things_changed(memory, clock):
    old = chat(memory)
    new = memory.update(old.id, "I live in Porto.")
    assert (new.valid_from, memory.get(old.id).valid_to) == (clock.now, clock.now)
    assert "Zqxville" in texts(memory.recall("live", as_of="2024-06-01"))[0]


def test_restoring_what_was_corrected_shows_its_words_and_is_a_conflict(memory):
    wrong = chat(memory)
    right = memory.update(wrong.id, "I live in Porto.", correction=True)
    assert in_sight(memory, "Zqxville") == []
    memory.restore(wrong.id)
    assert messages(memory) == ["Hello again. I live in Zqxville.", REPLY]
    assert {record.id for record in memory.conflicts()[0].records} == {wrong.id, right.id}


def test_a_message_that_is_all_corrected_says_why_it_cannot_be_restored(memory):
    result = memory.retain([user("I live in Zqxville.")])
    memory.update(result.facts[0].id, "I live in Porto.", correction=True)
    with pytest.raises(InvalidInput, match="Restore that fact"):
        memory.restore(result.messages[0].id)


def test_a_corrected_line_of_a_note_stays_out_when_the_note_is_edited(memory, tmp_path):
    (note := tmp_path / "MEMORY.md").write_text("- I live in Zqxville.\n- I work at Norvik.\n")
    memory.ingest(note)
    wrong = next(fact for fact in memory.records(level="fact") if "Zqxville" in fact.text)
    memory.update(wrong.id, "I live in Porto.", correction=True)
    note.write_text("- I live in Zqxville.\n- I work at Norvik.\n- I keep bees.\n")
    memory.ingest(note)
    assert in_sight(memory, "bees")
    assert in_sight(memory, "Zqxville") == []


@pytest.mark.parametrize("level", ["facts", "messages"])
def test_a_pin_and_an_unchanged_save_make_no_version(memory, level):
    (record,) = getattr(memory.retain([user("I live in Berlin.")]), level)
    assert memory.update(record.id, record.text, kind=record.kind) == record
    pinned = memory.update(record.id, record.text, pinned=True)
    assert (pinned.id, pinned.pinned, memory.history(record.id)) == (record.id, True, [pinned])


@pytest.mark.parametrize("correction", [False, True])
def test_an_edit_into_a_contradiction_is_a_conflict(memory, correction):
    other = memory.remember("I like green tea.", at="2024-01-01")
    home = memory.remember("I live in Berlin.", at="2024-02-01")
    assert memory.update(other.id, "I like black tea.", correction=correction).status == "active"
    edited = memory.update(memory.history(other.id)[-1].id, "I live in Porto.", correction=correction)
    assert {record.id for record in memory.conflicts()[0].records} == {home.id, edited.id}


@pytest.mark.parametrize("restored", ["facts", "messages"])
def test_a_restore_into_a_contradiction_is_a_conflict(memory, restored):
    (record,) = getattr(memory.retain([user("I live in Berlin.", "2024-01-01")]), restored)
    memory.forget(record.id)
    memory.remember("I live in Porto.")
    memory.restore(record.id)
    assert texts(memory.conflicts()[0].records) == ["I live in Berlin.", "I live in Porto."]


@pytest.mark.parametrize("strategy", ["newest", "most_confident", "keep_both"])
def test_a_settled_conflict_can_be_opened_again(memory, strategy):
    first = memory.remember("Invoices go north", at="2025-01-01", confidence=0.9)
    memory.remember("Everything is sent south", at="2025-02-01", confidence=0.6, contradicts=first.id)
    (conflict,) = memory.conflicts()
    memory.resolve(conflict, strategy)
    memory.resolve(conflict, "undo")
    assert memory.conflicts() == [conflict]
    memory.resolve(conflict, "merge")
    with pytest.raises(InvalidInput, match="merged"):
        memory.resolve(conflict, "undo")


def test_what_was_let_out_of_quarantine_can_be_put_back(memory):
    old = chat(memory)
    junk = memory.update(old.id, JUNK, correction=True)
    memory.restore(junk.id)
    assert (facts(memory), in_sight(memory, "Zqxville")) == ([JUNK], [])
    assert memory.quarantine(junk.id).status == "quarantined"
    assert (facts(memory), len(in_sight(memory, "Zqxville"))) == ([old.text], 3)
    with pytest.raises(InvalidInput, match="forget it"):
        memory.quarantine(old.id)


def test_forgetting_a_fact_hides_its_echo_until_it_is_restored(memory):
    fact = chat(memory)
    memory.retain(
        [user("Thanks", "2024-01-10T10:02"), assistant("Enjoy Zqxville!", "2024-01-10T10:03")], session="talk"
    )
    memory.forget(fact.id)
    assert messages(memory) == ["Hello again. […]", "[…] Shall I find you a recipe?", "Thanks", "Enjoy Zqxville!"]
    memory.restore(fact.id)
    assert messages(memory)[1] == REPLY


def test_an_answer_to_the_rest_of_the_message_is_no_echo(memory):
    answer = "Since you live in Berlin, go by bike. Berlin has a fine museum of design."
    (fact,) = memory.retain([user("I live in Berlin. Which museums does Berlin have?"), assistant(answer)]).facts
    memory.erase(fact.id)
    assert messages(memory)[1] == "[…] Berlin has a fine museum of design."


def test_a_reply_on_the_same_subject_loses_only_its_echo_and_is_listed(memory):
    guide = " ".join(f"Zqxville has a {sight}." for sight in ("castle", "harbour", "market", "zoo"))
    said = [user("I live in Zqxville. Any ideas?"), assistant(f"Lucky you, to live in Zqxville! {guide}")]
    result = memory.retain(said)
    assert memory.preview_erase(result.facts[0].id).others == result.messages[1:]
    memory.erase(result.facts[0].id)
    assert messages(memory)[1] == f"[…] {guide}"


def test_the_hidden_echo_of_a_forgotten_fact_goes_with_its_message(memory):
    fact = chat(memory)
    memory.forget(fact.id)
    memory.erase(fact.sources[0])
    (reply,) = memory.records(status=None)
    memory.forget(reply.id)
    assert memory.restore(reply.id).text == "[…] Shall I find you a recipe?"


@pytest.mark.parametrize("correction", [False, True])
def test_erasing_with_versions_leaves_no_byte_of_any(tmp_path, correction):
    with Memory(path := tmp_path / "m.db", embedder=HashEmbedder()) as memory:
        second = memory.update(chat(memory).id, "I live in Zqyburg.", correction=correction)
        third = memory.update(second.id, "I live in Zqzford.", correction=correction)
        memory.tend()
        memory.erase(third.id, versions=True)
        assert messages(memory, status=None) == ["Hello again. […]", "[…] Shall I find you a recipe?"]
        assert not [word for word in (b"zqxville", b"zqyburg", b"zqzford") if word in bytes_on_disk(path).lower()]
        assert memory.check() == []


def test_the_preview_lists_what_speaks_of_a_fact_by_its_topic(memory):
    fact = memory.remember("I am allergic to peanuts.", triple=("user", "allergy", "peanuts"))
    later = [assistant("Mind your peanut allergy at the canteen."), assistant("Peanuts grow underground.")]
    same, _ = memory.retain(later, session="later").messages
    assert memory.preview_erase(fact.id).others == (same,)


def test_the_preview_lists_what_else_says_the_same_to_take_along(memory):
    fact = chat(memory)
    later = [assistant("As you live in Zqxville, take a coat."), assistant("Cats live long."), user("Bye")]
    same, *_ = memory.retain(later, session="later").messages
    (forgotten,) = memory.retain([assistant("Zqxville, where you live, is wet.")], session="other").messages
    memory.forget(forgotten.id)
    before = list(memory.records(status=None))

    preview = memory.preview_erase(fact.id, versions=True)
    assert list(memory.records(status=None)) == before
    assert preview.erased == (fact,)
    assert [cut.words for cut in preview.cut] == [("I live in Zqxville.",), ("Zqxville is lovely in spring.",)]
    assert {record.id for record in preview.others} == {same.id, forgotten.id}

    along = [record.id for record in preview.others]
    assert memory.preview_erase(fact.id, along=along).others == ()
    with pytest.raises(NotFound):
        memory.erase(fact.id, along=[*along, "unknown"])
    memory.forget(fact.id, along=along)
    assert in_sight(memory, "Zqxville") == []
    memory.erase(fact.id, along=along)
    assert "Zqxville" not in repr(list(memory.records(status=None)))


@pytest.mark.parametrize("seed", range(3))
def test_an_erasure_takes_exactly_what_its_preview_showed(memory, seed):
    rng = random.Random(seed)
    for day, town in enumerate(["Berlin", "Porto", "Berlin", "Oslo"], 1):
        at = f"2024-0{day}-01"
        said = [user(f"I live in {town}. I work at Norvik.", at), assistant(f"{town} is nice. Anything else?", at)]
        memory.retain(said, session=at)
    for fact in rng.sample(list(memory.records(level="fact")), 2):
        memory.update(fact.id, fact.text.replace(".", " too."), correction=rng.random() < 0.5)
    memory.tend()
    while left := [record for record in memory.records(status=None) if record.level in ("fact", "message")]:
        id, versions = rng.choice(left).id, rng.random() < 0.5
        before = {record.id for record in memory.records(status=None)}
        preview = memory.preview_erase(id, versions=versions)
        memory.erase(id, versions=versions)
        after = {record.id: record.text for record in memory.records(status=None)}
        assert before - after.keys() == {record.id for record in preview.erased}
        assert not [words for cut in preview.cut for words in cut.words if words in after[cut.record.id]]
        assert memory.check() == []
