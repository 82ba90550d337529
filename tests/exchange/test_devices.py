"""Two devices that keep one memory by merging each other's exports."""

import json
import random
import re
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack

import pytest
from support.shorthand import facts, messages, user

from engrain import ErasureIncomplete, InvalidInput, Memory
from engrain.exchange import folder as export_folder
from engrain.integrations.anthropic import EngrainMemoryTool
from engrain.integrations.langgraph import EngrainStore

ACTIONS = ["retain", "retain", "remember", "erase", "erase", "forget", "restore", "update", "pin"]
CITIES = ["Berlin", "Lisbon", "Oslo", "Vienna", "Madrid", "Dublin", "Prague", "Porto"]


@pytest.fixture
def device(clock):
    with ExitStack() as stack:
        yield lambda path=":memory:", **settings: stack.enter_context(
            Memory(path, embedder="none", clock=clock, settings=settings)
        )


@pytest.fixture
def exported(tmp_path):
    def export(memory):
        memory.export(file := tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl")
        return file

    return export


def state(memory):
    """Without ids: where both devices stored one message, the copy that came first stands for both."""
    records = {record.id: record for record in memory.records(status=None)}
    return Counter(
        (
            *(r.level.value, r.text, r.status.value, r.pinned, r.valid_to),
            tuple(sorted(records[id].text for id in r.sources)),
        )
        for r in records.values()
    )


class Life:
    """Random doings. Each text has a word of its own, by which what was erased is looked for."""

    def __init__(self, seed, clock):
        self.random, self.clock, self.count, self.erased = random.Random(seed), clock, 0, set()
        self.cities = self.random.sample(CITIES, len(CITIES))

    def word(self):
        self.count += 1
        return f"mark{self.count}x"

    def chat(self):
        said = self.random.choice(["I work at Norvik.", "I am allergic to peanuts.", "Hello there."])
        if self.cities and self.random.random() < 0.5:
            said = f"I live in {self.cities.pop()}. {said}"
        return [user(said, self.clock.now.replace(second=1)), {"role": "assistant", "content": self.word()}]

    def act(self, memory, steps):
        for _ in range(steps):
            self.clock.advance(hours=1)
            records = list(memory.records(status=None))
            record = self.random.choice(records) if records else None
            action = self.random.choice(ACTIONS)
            if action == "retain" or record is None:
                memory.retain(self.chat(), session=f"chat {self.word()[4:]}")
            elif action == "remember":
                memory.remember(f"The code is {self.word()}", topic=self.random.choice(["door", "safe"]))
            elif action == "erase":
                words = record.text.replace(".", "").split()
                self.erased |= {word for word in words if word in CITIES or word.startswith("mark")}
                memory.erase(record.id)
            elif action in ("forget", "restore"):
                getattr(memory, action)(record.id)
            elif record.status == "active" and action == "pin":
                memory.update(record.id, pinned=True)
            elif record.status == "active" and record.topic in ("door", "safe"):
                memory.update(record.id, f"The code is {self.word()}")


@pytest.mark.parametrize("seed", [*range(10), 35])
def test_merging_in_either_order_gives_the_same_memory_and_nothing_erased(device, exported, clock, seed):
    life, laptop, phone = Life(seed, clock), device(), device()
    life.act(laptop, 5)
    phone.ingest(exported(laptop))
    clock.advance(hours=1)
    imported_twice = life.chat()
    for memory in (laptop, phone):
        memory.retain(imported_twice, session="both")
    for _ in range(4):
        life.act(laptop, 1)
        life.act(phone, 1)
    files = [exported(laptop), exported(phone)]
    one, other = device(), device()
    for memory, order in ((one, files), (other, files[::-1]), (laptop, files[1:]), (phone, files[:1])):
        assert [memory.ingest(file).problems for file in order] == [()] * len(order)
    merged = state(one)
    for memory in (other, laptop, phone):
        found = state(memory)
        assert (found - merged, merged - found) == ({}, {})
        text = exported(memory).read_text()
        assert [word for word in life.erased if word in text] == []
    for file in (*files, exported(other)):
        report = one.ingest(file)
        assert (report.added, report.erased) == (0, 0)
    assert state(one) == merged and one.check() == []


def test_an_erasure_reaches_the_other_device_and_its_bytes(device, exported, location, tmp_path):
    laptop, phone = device(), device(location)
    (fact,) = laptop.retain([user("Hello there. I live in Berlin.")], session="s").facts
    old = exported(laptop)
    phone.ingest(old)
    phone.retain([user("As I said, I live in Berlin.", "2026-01-01")], session="t")
    laptop.erase(fact.id)
    new = exported(laptop)
    assert phone.ingest(new, dry_run=True).erased == 1 and facts(phone)
    assert phone.ingest(new).erased >= 1
    assert phone.ingest(old).added == 0
    laptop.ingest(exported(phone))
    assert "Berlin" not in exported(laptop).read_text() + exported(phone).read_text()
    assert subprocess.run(["grep", "-sq", "Berlin", location, f"{location}-wal"]).returncode


def test_a_fact_that_only_lost_its_source_stands_on_the_other_devices(device, exported):
    laptop, phone = device(), device()
    (message,) = laptop.retain([user("I live in Berlin.", "2025-01-01")], session="s").messages
    phone.ingest(exported(laptop))
    (again,) = phone.retain([user("I live in Berlin.", "2025-02-01")], session="t").messages
    laptop.erase(message.id)
    laptop.ingest(exported(phone))
    assert [fact.sources for fact in laptop.records(level="fact")] == [(again.id,)]


def test_the_same_words_are_not_erased_with_it(device, exported):
    laptop, phone = device(), device()
    said = [user("yes"), {"role": "assistant", "content": "Sure?"}, user("yes")]
    first, *_ = laptop.retain(said, session="s").messages
    note = laptop.remember("The code is 1234", at="2025-01-01")
    phone.ingest(exported(laptop))
    laptop.erase(first.id)
    laptop.erase(note.id)
    laptop.remember("The code is 1234", at="2025-01-01")
    for _ in range(2):
        phone.ingest(exported(laptop))
        laptop.ingest(exported(phone))
    for memory in (laptop, phone):
        assert (messages(memory), facts(memory)) == (["Sure?", "yes"], ["The code is 1234"])


def test_the_later_of_forgetting_and_restoring_holds(device, exported):
    laptop, phone = device(), device()
    fact = laptop.remember("Plays chess")
    phone.ingest(exported(laptop))
    laptop.forget(fact.id)
    phone.ingest(forgotten := exported(laptop))
    assert facts(phone) == []
    phone.restore(fact.id)
    phone.ingest(forgotten)
    laptop.ingest(exported(phone))
    assert facts(phone) == facts(laptop) == ["Plays chess"]


def test_two_facts_said_at_once_end_alike_on_both(device, exported):
    laptop, phone = device(), device()
    laptop.remember("The code is 1234", topic="door")
    phone.remember("The code is 9876", topic="door")
    files = exported(laptop), exported(phone)
    laptop.ingest(files[1])
    phone.ingest(files[0])
    assert facts(laptop) == facts(phone) and len(facts(laptop)) == 1


def test_an_erased_document_leaves_the_other_devices_wiki_and_its_folder(device, exported, tmp_path):
    laptop, phone = device(), device()
    laptop.wiki.add("island.md", "# Zanzibar\n\nZanzibar is an island off the coast, where cloves are grown to sell.\n")
    phone.ingest(exported(laptop))
    phone.wiki.write(vault := tmp_path / "vault")
    assert "cloves" in "".join(page.read_text() for page in vault.rglob("*.md"))
    laptop.wiki.erase("island.md")
    phone.ingest(exported(laptop))
    assert phone.wiki.sources() == []
    assert "cloves" not in exported(phone).read_text() + "".join(page.read_text() for page in vault.rglob("*.md"))


def test_a_whole_stores_export_carries_each_scopes_tombstones(device, tmp_path):
    laptop, phone, file = device(), device(), tmp_path / "all.jsonl"
    hers, _ = (laptop.scoped(name).remember("Plays chess") for name in ("ana", "bo"))
    laptop.export(file, all_scopes=True)
    phone.ingest(file)
    laptop.scoped("ana").erase(hers.id)
    assert laptop.ingest(file).added == 0
    laptop.export(file, all_scopes=True)
    assert phone.ingest(file).erased == 1
    assert (facts(phone.scoped("ana")), facts(phone.scoped("bo"))) == ([], ["Plays chess"])


@pytest.mark.parametrize("erased", [3, ["zz"], [1], ["f" * 16], {"a": []}], ids=str)
@pytest.mark.parametrize("name", ["erased", "erased_scopes"])
def test_damaged_tombstones_are_refused(device, tmp_path, name, erased):
    (file := tmp_path / "bad.jsonl").write_text(json.dumps({"engrain": 1, "scope": "a", name: erased}))
    with pytest.raises(InvalidInput, match="first line is damaged"):
        device().ingest(file)


def fill(memory):
    edit = {"type": "tool_use", "id": "toolu_0123456789abcdef", "name": "edit", "input": {"path": "tax.py"}}
    memory.retain([user("I live in Berlin.", "2025-01-01"), {"role": "assistant", "content": [edit]}], session="s")
    memory.remember("Ana works at Norvik", triple=("Ana", "works_at", "Norvik"))
    memory.graph.alias("Norvik", "NV")
    memory.wiki.add("island.md", "# Zanzibar\n\nZanzibar is an island off the coast, where cloves are grown to sell.\n")
    return memory


@pytest.mark.parametrize("whole_store", [False, True])
def test_an_erased_person_comes_back_in_neither_order(device, location, tmp_path, whole_store):
    def exported(memory, name):
        memory.export(tmp_path / name, all_scopes=whole_store)
        return tmp_path / name

    laptop, phone = fill(device(location).scoped("ana")), device().scoped("ana")
    # The phone's copy of this has another id.
    phone.retain([user("I live in Berlin.", "2025-01-01")], session="s")
    phone.ingest(exported(laptop, "before"))
    count = laptop.erase_scope(recursive=True)
    files = [exported(laptop, "laptop"), exported(phone, "phone")]
    assert not re.search("Berlin|Norvik|Zanzibar" + "|ana" * whole_store, files[0].read_text())
    ((reason, refused),) = laptop.ingest(files[1]).skip_reasons.items()
    assert refused == count and "--restore" in reason
    assert phone.ingest(files[0], dry_run=True).erased == count and facts(phone)
    one, other = device().scoped("ana"), device().scoped("ana")
    for memory, order in ((one, files), (other, files[::-1]), (phone, files), (laptop, files[::-1])):
        assert [memory.ingest(file).problems for file in order] == [(), ()]
        assert (memory.scopes(), memory.check()) == ([], [])


def test_what_the_other_device_never_shared_stays(device, exported):
    laptop, phone = fill(device()), device()
    phone.ingest(exported(laptop))
    laptop.erase_scope(recursive=True)
    phone.retain([user("I play chess.", "2025-03-01")], session="t")
    laptop.ingest(exported(phone))
    phone.ingest(exported(laptop))
    assert state(laptop) == state(phone) and messages(phone) == ["I play chess."] and phone.wiki.sources() == []


@pytest.mark.parametrize("whole_store", [False, True])
def test_an_archive_keeps_what_a_scope_held_before_it_was_emptied(device, location, tmp_path, whole_store):
    memory, archive = device(location), device()
    said = [f"Note {number} of the week." for number in range(3)]
    for number, text in enumerate(said):
        memory.retain([user(text)], session=f"week {number}")
        memory.export(file := tmp_path / f"{number}.jsonl", all_scopes=whole_store)
        assert archive.ingest(file).erased == 0
        memory.erase_scope()
    assert messages(archive) == said
    memory.ingest(tmp_path / "0.jsonl")
    assert messages(memory) == said[:1]


@pytest.mark.parametrize("with_the_setting", [False, True])
def test_a_plain_erasure_reaches_other_devices_if_the_scope_has_an_export_folder(
    device, exported, location, tmp_path, with_the_setting
):
    laptop, phone = fill(device(location, export_folder=str(tmp_path / "folder"))), device()
    laptop.tend()
    phone.ingest(tmp_path / "folder")
    assert facts(phone)
    (laptop if with_the_setting else device(location)).erase_scope()
    assert laptop.ingest(exported(phone)).added == 0
    phone.ingest(exported(laptop))
    assert phone.scopes() == []


@pytest.mark.parametrize("source", ["own", "the phone's"])
def test_a_restore_brings_the_scope_back_on_every_device_until_it_is_erased_again(device, exported, source):
    laptop, phone = fill(device()), device()
    before, backup = state(laptop), exported(laptop)
    phone.ingest(backup)
    if source != "own":
        backup = exported(phone)
    for heard_first in (True, False):
        laptop.erase_scope(recursive=True)
        if heard_first:
            phone.ingest(exported(laptop))
        report = laptop.ingest(backup, restore=True)
        assert (report.added, report.skipped) == (before.total(), 0)
        phone.ingest(exported(laptop))
        laptop.ingest(exported(phone))
        assert state(laptop) == state(phone) == before and phone.graph.entity("NV")
    laptop.erase_scope(recursive=True)
    assert laptop.ingest(exported(phone)).added == 0
    phone.ingest(exported(laptop))
    assert phone.scopes() == []


def test_a_copy_keeps_an_erased_scopes_tombstone(device, exported, location, tmp_path):
    laptop, phone = fill(device(location)), device()
    phone.ingest(exported(laptop))
    laptop.erase_scope(recursive=True)
    laptop.copy_to(tmp_path / "copy.db")
    laptop.backup(tmp_path / "backup.db")
    assert [device(tmp_path / name).ingest(exported(phone)).added for name in ("copy.db", "backup.db")] == [0, 0]


def test_a_split_reaches_the_other_device_and_a_later_merge_too(device, exported):
    laptop, phone = device(), device()
    for name in ("Ana", "Anita"):
        laptop.remember(f"{name} works at Norvik", triple=(name, "works_at", "Norvik"))
    for _ in range(2):
        laptop.graph.merge("Anita", into="Ana")
        phone.ingest(merged := exported(laptop))
        assert phone.graph.entity("Anita").name == "Ana"
        phone.graph.split("Anita")
        phone.ingest(merged)
        laptop.ingest(exported(phone))
        assert [memory.graph.entity("Anita").name for memory in (laptop, phone)] == ["Anita", "Anita"]


def test_the_root_of_an_export_folder_keeps_its_scopes_apart(device, tmp_path):
    laptop, phone, folder = device(export_folder=tmp_path / "folder"), device(), tmp_path / "folder"
    (tmp_path / "by hand").mkdir()
    for name in ("ana", "Bo/work"):
        laptop.scoped(name).remember(f"Belongs to {name}")
        laptop.scoped(name).export(tmp_path / "by hand" / f"{name[:2]}.jsonl")
    laptop.close()
    report = phone.scoped("ana").ingest(folder, other_scopes=False)
    assert phone.scopes() == ["ana"] and "another scope" in report.problems[0]
    assert phone.ingest(folder).problems == ()
    assert [facts(phone.scoped(name)) for name in phone.scopes()] == [["Belongs to Bo/work"], ["Belongs to ana"]]
    assert phone.scoped("copy").ingest(folder / "ana").added == 1 and facts(phone.scoped("copy"))
    assert "Exports of 2 scopes went into 'default'" in phone.ingest(tmp_path / "by hand").problems[0]


def held_in(folder):
    return "".join(file.read_text() for file in sorted(folder.glob("*/*.jsonl")))


def test_the_folder_follows_and_erasure_reaches_it_before_it_returns(device, location, tmp_path, monkeypatch):
    monkeypatch.setattr(export_folder, "_LEAST_DELAY_SECONDS", 3600)
    folder = tmp_path / "git" / "memory"
    with Memory(location, scope="../Ana", embedder="none", settings={"export_folder": str(folder)}) as memory:
        kept = [memory.remember(f"The code of door {n} is mark{n}x", topic=f"door {n}") for n in range(3)]
        memory.retain([user("mark3x")], session="s")
        memory.wiki.add("a.md", "# Title\n\nIt holds mark4x, and enough other words to be a passage.")
        assert memory.tend().problems == ()
        memory.export(tmp_path / "by hand.jsonl")
        assert held_in(folder) == (tmp_path / "by hand.jsonl").read_text() and str(folder) not in held_in(folder)
        for word, erase in {
            "mark0x": lambda: memory.erase(kept[0].id),
            "mark3x": lambda: memory.erase_matching(session="s"),
            "mark4x": lambda: memory.wiki.erase("a.md"),
        }.items():
            assert word in held_in(folder)
            erase()
            assert word not in held_in(folder)
        memory.remember("Closing writes mark5x")
    assert "mark5x" in held_in(folder)
    without_the_setting = device(location).scoped("../Ana")
    without_the_setting.erase(kept[1].id)
    assert "mark1x" not in held_in(folder) and "mark2x" in held_in(folder)
    without_the_setting.erase_scope()
    assert (list(folder.iterdir()), without_the_setting.scopes()) == ([], [])


def test_the_folder_follows_by_itself(device, tmp_path, monkeypatch):
    monkeypatch.setattr(export_folder, "_LEAST_DELAY_SECONDS", 0)
    flush, flushed = export_folder.ExportFolder._follow_all, threading.Event()
    monkeypatch.setattr(export_folder.ExportFolder, "_follow_all", lambda *given: (flush(*given), flushed.set()))
    device(export_folder=str(tmp_path)).remember("Plays chess")
    assert flushed.wait(30) and "Plays chess" in held_in(tmp_path)


def test_two_devices_share_the_folder_through_git(device, tmp_path):
    def git(where, *arguments):
        who = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", "-C", tmp_path / where, *who, *arguments], check=True, capture_output=True)

    def commit(name):
        devices[name].tend()
        git(name, "add", "-A")
        git(name, "commit", "--allow-empty", "-m", "Remember")

    def pull(name, other):
        git(name, "pull", "--no-rebase", "--no-edit", "--allow-unrelated-histories", tmp_path / other)
        assert devices[name].ingest(tmp_path / name / "default").problems == ()

    devices = {name: device(export_folder=str(tmp_path / name)) for name in ("laptop", "phone")}
    for name, memory in devices.items():
        git(".", "init", name)
        memory.remember(f"Bought the {name}", topic=name)
        commit(name)
    pull("laptop", "phone")
    commit("laptop")
    pull("phone", "laptop")
    assert [sorted(facts(memory)) for memory in devices.values()] == [["Bought the laptop", "Bought the phone"]] * 2
    commit("phone")
    pull("laptop", "phone")
    devices["laptop"].erase(devices["laptop"].browse(topic="phone").items[0].id)
    assert "Bought the phone" not in held_in(tmp_path / "laptop")
    commit("laptop")
    pull("phone", "laptop")
    assert facts(devices["phone"]) == ["Bought the laptop"]


def test_a_folder_that_cannot_follow_is_reported(device, tmp_path):
    (tmp_path / "file").touch()
    memory = device(export_folder=str(tmp_path / "file"))
    memory.remember("Plays chess")
    assert "export folder is behind" in memory.tend().problems[0]
    memory = device(export_folder=str(tmp_path / "folder"))
    fact = memory.remember("Plays chess")
    memory.tend()
    (tmp_path / "folder" / "default" / "00000000.jsonl").write_text("<<<<<<< HEAD\nPlays chess")
    with pytest.raises(ErasureIncomplete, match=r"00000000\.jsonl, line 1"):
        memory.erase(fact.id)
    assert facts(memory) == []


@pytest.mark.parametrize("pulled", [True, False])
def test_a_person_who_was_erased_on_one_device_goes_from_both(device, location, tmp_path, monkeypatch, pulled):
    monkeypatch.setattr(export_folder, "_LEAST_DELAY_SECONDS", 3600)
    folder, everything = tmp_path / "shared", tmp_path / "all.jsonl"
    laptop, phone = (device(path, export_folder=str(folder)).scoped("ana") for path in (location, ":memory:"))
    laptop.retain([user("I live in Berlin.", "2025-01-01")], session="s")
    laptop.wiki.add("island.md", "# Zanzibar\n\nZanzibar is an island off the coast, where cloves are grown to sell.\n")
    earlier = laptop.remember("The door code is 4711")
    laptop.tend()
    phone.ingest(folder / "ana")
    phone.export(everything, all_scopes=True)
    if pulled:
        phone.remember("Plays chess")
        phone.tend()
    else:
        phone._scope.runtime.follower.flush()
        export_folder._own_file(phone._scope, folder).unlink()
    laptop.erase(earlier.id)
    for _ in range(2):
        laptop.erase_scope(recursive=True)
        assert [len(file.read_text().splitlines()) for file in folder.glob("*/*")] == ([2, 2] if pulled else [])
    assert laptop.ingest(everything).added == 0
    # The phone has not heard yet, and writes all that it has once more.
    (folder / "ana").mkdir(exist_ok=True)
    phone.export(export_folder._own_file(phone._scope, folder))
    assert laptop.ingest(folder / "ana").added == 0
    laptop.tend()
    assert (laptop.scopes(), laptop.check()) == ([], [])
    phone.ingest(folder / "ana")
    assert (list(phone.records(status=None)), phone.wiki.sources(), phone.check()) == ([], [], [])
    assert [word for word in ("Berlin", "Zanzibar", "4711", "chess") if word in held_in(folder)] == []
    laptop.retain([user("I live in Berlin.", "2025-02-01")], session="t")
    laptop.tend()
    phone.ingest(folder / "ana")
    assert messages(phone) == ["I live in Berlin."]


@pytest.mark.parametrize("seed", range(4))
def test_items_end_alike_on_both_devices(device, clock, tmp_path, seed):
    dice, memories, keys = random.Random(seed), (device(), device()), ("a/1", "b/1", "c")
    stores, expected = [EngrainStore(memory) for memory in memories], dict.fromkeys(keys)
    for _ in range(4):
        for key in keys:
            if dice.random() < 0.3:
                dice.choice(stores).delete(("ana",), key)
                expected[key] = None
                continue
            for store in dice.sample(stores, dice.randint(1, 2)):
                clock.advance(minutes=1)
                expected[key] = {"text": f"Put at {clock.now}"}
                store.put(("ana",), key, expected[key])
        for number, memory in enumerate(memories):
            memory.export(tmp_path / f"{number}.jsonl", all_scopes=True)
        for number, memory in enumerate(memories):
            assert memory.ingest(tmp_path / f"{1 - number}.jsonl").problems == ()
        for store in stores:
            found = sorted((item.key, item.value["text"]) for item in store.search(("ana",)))
            assert found == [(key, value["text"]) for key, value in expected.items() if value]


def test_deleting_an_item_or_a_memory_file_reaches_the_folder_before_it_returns(device, tmp_path, monkeypatch):
    monkeypatch.setattr(export_folder, "_LEAST_DELAY_SECONDS", 3600)
    memory = device(export_folder=str(tmp_path))
    store, tool = EngrainStore(memory), EngrainMemoryTool(memory)
    store.put(("ana",), "food", {"text": "pizza"})
    tool.call({"command": "create", "path": "/memories/a.md", "file_text": "ferret"})
    memory._scope.runtime.follower.flush()
    assert "pizza" in held_in(tmp_path) and "ferret" in held_in(tmp_path)
    store.delete(("ana",), "food")
    assert "pizza" not in held_in(tmp_path)
    tool.call({"command": "delete", "path": "/memories/a.md"})
    assert "ferret" not in held_in(tmp_path)
