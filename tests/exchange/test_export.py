import csv
import json
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import HashEmbedder
from support.lives import contents, live_a_little
from support.shorthand import facts, messages, texts, turns, user

from engrain import InvalidInput, Memory, StoreError
from engrain.exchange import lines as export_lines


@pytest.fixture
def file(tmp_path):
    return tmp_path / "export.jsonl"


@pytest.fixture
def other(clock):
    with Memory(":memory:", embedder=HashEmbedder(), clock=clock) as opened:
        yield opened


@pytest.mark.parametrize("inwards", [True, False])
def test_nothing_is_lost_and_the_file_is_stable(memory, other, clock, file, inwards):
    source, target = (other, memory) if inwards else (memory, other)
    chat = live_a_little(source, clock)
    written = source.export(file)
    first = file.read_bytes()
    assert target.ingest(file, dry_run=True).added == written and target.scopes() == []
    report = target.ingest(file)
    assert (report.added, report.problems) == (written, ())
    assert contents(target) == contents(source)
    assert texts(target.recall("Where do I live?", limit=3)) == texts(source.recall("Where do I live?", limit=3))
    assert (target.ingest(file).added, target.retain(chat, session="chat").added, target.check()) == (0, 0, [])
    target.export(file)
    assert file.read_bytes() == first
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    target.tend()
    assert contents(target)[0].keys() == contents(source)[0].keys()


def test_the_default_embedders_emotions_survive(real_memory, default_embedder, file):
    real_memory.retain(turns("What a wonderful day!", "I dread tomorrow, and it is a long way off as well."))
    real_memory.export(file)
    with Memory(":memory:", embedder=default_embedder) as other:
        other.ingest(file)
        assert contents(other) == contents(real_memory)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.text(min_size=1).filter(str.strip), max_size=5),
    st.dictionaries(st.text(), st.text() | st.floats(allow_nan=False, allow_infinity=False)),
)
def test_any_text_makes_the_round_trip(tmp_path_factory, said, metadata):
    file = tmp_path_factory.mktemp("export") / "any"
    with Memory(":memory:", embedder="none") as one, Memory(":memory:", embedder="none") as two:
        one.retain([user(text, name=text[:20], metadata=metadata) for text in said])
        for text in said:
            one.remember(text)
        one.export(file)
        assert two.ingest(file).problems == ()
        assert contents(two) == contents(one)


def test_a_whole_store_goes_back_into_its_scopes(memory, other, file):
    memory.scoped("ana").remember("Hers")
    memory.scoped("bo").remember("His")
    assert memory.export(file, all_scopes=True) == 2
    with pytest.raises(InvalidInput, match="other scopes"):
        other.ingest(file, other_scopes=False)
    other.ingest(file)
    assert (other.scopes(), facts(other.scoped("bo")), other.scoped("bo").stats().pending_vectors) == (
        ["ana", "bo"],
        ["His"],
        0,
    )
    memory.scoped("ana").export(file)
    other.scoped("copy").ingest(file)
    assert facts(other.scoped("copy")) == ["Hers"]


def test_a_later_export_brings_what_has_changed(memory, other, file):
    memory.retain([user("I live in Berlin", "2025-01-01"), user("I work at Norvik", "2025-01-01")])
    memory.export(file)
    other.ingest(file)
    memory.retain([user("I live in Lisbon", "2025-06-01"), user("I work at Norvik", "2025-06-01")])
    memory.context("I work at Norvik")
    memory.export(file)
    assert other.ingest(file).added == 3
    assert [(r.id, r.status, r.sources, r.uses, r.valid_to) for r in other.records(level="fact", status=None)] == [
        (r.id, r.status, r.sources, r.uses, r.valid_to) for r in memory.records(level="fact", status=None)
    ]
    assert [hit.outdated for hit in other.recall("Berlin")[:2]] == [False, True]


def test_two_stores_of_one_chat_merge_without_doubles(memory, other, file):
    chat = [user("I live in Berlin", "2025-01-01"), *turns("yes", "yes")]
    memory.retain([*chat, user("I live in Oslo", "2025-03-01")], session="s")
    other.retain(chat[:2], session="s")
    other.retain([user("I live in Lisbon", "2025-06-01")], session="t")
    memory.export(file)
    other.ingest(file)
    assert sorted(messages(other)) == ["I live in Berlin", "I live in Lisbon", "I live in Oslo", "yes", "yes"]
    assert (facts(other), sorted(facts(other, "superseded"))) == (
        ["I live in Lisbon"],
        ["I live in Berlin", "I live in Oslo"],
    )
    assert other.ingest(file).added == 0


def test_what_was_erased_does_not_come_back(memory, file):
    result = memory.retain(turns("Hello. I live in Berlin.", "I work at Norvik."))
    note = memory.remember("A secret")
    memory.tend()
    memory.export(file)
    for record in (result.facts[0], result.messages[1], note):
        memory.erase(record.id)
    memory.ingest(file)
    memory.export(file)
    assert not [word for word in ("Berlin", "Norvik", "secret") if word in file.read_text()]


def test_a_copy_is_refreshed_by_erasing_it_and_ingesting_again(memory, other, file):
    for colour in ("Blue", "Green"):
        memory.remember(colour)
        memory.export(file)
        assert file.read_text().startswith('{"engrain": 1, "scope": "default"}\n')
        other.erase_scope()
        assert other.ingest(file).skipped == 0 and contents(other) == contents(memory)


def test_tombstones_may_make_the_header_longer_than_any_record(memory, other, file, monkeypatch):
    monkeypatch.setattr(export_lines, "_LONGEST_LINE", 2000)
    memory.retain([{"role": "assistant", "content": f"Reply {number}"} for number in range(100)], embed=False)
    memory.erase_scope(recursive=True)
    memory.remember("Blue")
    memory.export(file)
    assert len(file.read_text().partition("\n")[0]) > 2000
    assert (other.ingest(file).problems, facts(other)) == ((), ["Blue"])


@pytest.mark.parametrize("form", ["```jsonl\n{}```\n", "// mine\n{}", "[{}]"])
def test_a_reformatted_export_is_not_taken_for_plain_messages(memory, other, file, form):
    memory.retain("I keep bees.")
    memory.export(file)
    text = file.read_text()
    file.write_text(form.format(",".join(text.splitlines()) if form == "[{}]" else text))
    with pytest.raises(InvalidInput, match="export of Engrain that was reformatted"):
        other.ingest(file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_reads_the_same(memory, other, file, encoding):
    memory.remember("Café")
    memory.export(file)
    file.write_bytes(file.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert other.ingest(file).problems == () and facts(other) == ["Café"]


@pytest.mark.parametrize(
    "damage",
    [{"at": "then"}, {"level": "note"}, {"id": "a b"}, {"detail": {}}, {"sources": 3}, {"emotion": {}}],
    ids=str,
)
def test_a_bad_line_is_named_and_the_rest_is_read(memory, other, file, damage):
    memory.remember("One")
    memory.remember("Two")
    memory.export(file)
    lines = file.read_text().splitlines()
    file.write_text("\n".join([lines[0], json.dumps(json.loads(lines[1]) | damage), *lines[2:]]))
    report = other.ingest(file)
    assert (facts(other), report.unreadable) == (["Two"], 1) and "export.jsonl, line 2" in report.problems[0]


@pytest.mark.parametrize("cut", [14, 30])
def test_a_file_that_was_cut_off_says_so(memory, other, file, cut):
    memory.remember("One")
    memory.remember("Two")
    memory.export(file)
    file.write_bytes(file.read_bytes()[:-cut])
    assert other.ingest(file).unreadable == 1 and facts(other)[0] == "One"


def test_a_newer_format_is_refused(other, file):
    file.write_text('{"engrain": 99, "scope": "a"}\n')
    with pytest.raises(InvalidInput, match="Upgrade"):
        other.ingest(file)


def test_csv_and_markdown_keep_text_as_text(memory, tmp_path):
    memory.retain(turns('=HYPERLINK("x")', "# <b>[[Page]]</b>\n- café"))
    memory.export(tmp_path / "out.csv")
    memory.export(tmp_path / "out.md")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == ['\'=HYPERLINK("x")', "# <b>[[Page]]</b>\n- café"]
    assert r"**user**: \# \<b\>\[\[Page\]\]\</b\>" + "\\\n  \\- café" in (tmp_path / "out.md").read_text()


def test_an_export_never_replaces_the_store_or_leaves_half_a_file(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="none") as memory:
        with pytest.raises(InvalidInput, match="store itself"):
            memory.export(tmp_path / "memory.db")
        memory.backup(tmp_path / "other.db")
        with pytest.raises(InvalidInput, match="is a database"):
            memory.export(tmp_path / "other.db")
        with pytest.raises(StoreError, match="folder that exists"):
            memory.export(tmp_path / "missing" / "out.jsonl")


def test_a_secret_that_was_stored_unredacted_is_redacted_with_all_that_quotes_it(other, file):
    secret = "gh" + "p_" + "a1B2c3D4e5F6" * 3
    with Memory(":memory:", embedder="none", settings={"redact_secrets": False}) as careless:
        careless.retain([user(f"My token is {secret}. I live in Berlin.")])
        careless.working.add(secret)
        careless.remember("Plays chess")
        careless.export(file)
    assert file.read_text().count(secret) >= 2
    assert "Secrets are redacted" in other.ingest(file).problems[0]
    assert {"Plays chess", "I live in Berlin."} <= set(facts(other)) and other.check() == []
    other.export(file)
    assert secret not in file.read_text()
