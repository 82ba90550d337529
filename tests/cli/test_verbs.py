import json
import os
from dataclasses import fields
from datetime import datetime
from pathlib import Path

import pytest

from engrain import Memory, Record

MESSAGES = [{"role": "user", "content": "I keep bees"}, {"role": "assistant", "content": "How many hives?"}]


def test_the_sample_is_recalled_with_the_default_model(engrain, sample, monkeypatch):
    monkeypatch.delenv("ENGRAIN_EMBEDDER")
    assert engrain("ingest", sample).stdout.startswith("Added 60 messages")
    assert engrain.json("ingest", sample)["added"] == 0
    stats = engrain.json("stats")
    assert (stats["dimensions"], stats["pending_vectors"]) == (384, 0)
    assert "peanuts" in engrain("recall", "What am I allergic to?", "-n", 3).stdout
    block = engrain("context", input="What am I allergic to?").stdout
    assert "peanuts" in block
    assert block == engrain.json("context", "What am I allergic to?")["text"] + "\n"


def test_a_fact_from_remembering_to_erasing(engrain, location):
    def at(*args):
        return engrain.json("--db", location, *args)

    first = at("remember", "Likes", "green", "tea", "--topic", "drink", "--metadata", "cups=2", "--pinned")
    assert list(first) == [field.name for field in fields(Record)]
    assert (first["text"], first["metadata"], first["pinned"]) == ("Likes green tea", {"cups": 2}, True)
    assert datetime.fromisoformat(first["at"]).tzinfo
    second = at("update", first["id"], "Likes black tea")
    third = at("update", second["id"], "--importance", 0.9)
    assert (third["text"], third["importance"], third["pinned"]) == ("Likes black tea", 0.9, True)
    assert [version["id"] for version in at("history", first["id"])] == [first["id"], second["id"], third["id"]]
    assert third["id"] in [record["id"] for record in at("forget", third["id"])]
    assert at("records") == []
    assert len(at("records", "--status", "all")) == 3
    assert at("restore", third["id"])["status"] == "active"
    assert third["id"] in [record["id"] for record in at("erase", third["id"])]
    assert third["id"] in engrain.error("--db", location, "get", third["id"])


def test_readable_output(engrain):
    id = engrain("remember", "Likes tea", "--topic", "drink").stdout.split()[1]
    for args in (["get", id], ["records"], ["history", id], ["forget", "--topic", "drink"], ["restore", id]):
        printed = engrain(*args).stdout
        assert id in printed
        assert "Likes tea" in printed
    why = engrain.json("recall", "tea")[0]["why"]
    strongest = max(why, key=why.get)
    assert f"{why[strongest]:+.2f}" in engrain("recall", "tea", "--explain").stdout
    assert f"{why[strongest]:+.2f}" not in engrain("recall", "tea").stdout
    assert "1 active" in engrain("stats").stdout
    assert engrain("erase", id).stdout == f"Erased {id}\n"


@pytest.mark.parametrize(
    "given",
    [
        json.dumps(MESSAGES, indent=2).encode(),
        json.dumps({"model": "any", "messages": MESSAGES}).encode(),
        "\r\n\r\n".join(map(json.dumps, MESSAGES)).encode("utf-8-sig"),
        "\n".join(map(json.dumps, MESSAGES)).encode("utf-16"),
    ],
)
def test_retain_reads_json_as_people_save_it(engrain, given):
    assert engrain.json("retain", input=given)["added"] == 2
    assert engrain.texts("records", "--level", "message") == ["I keep bees", "How many hives?"]


@pytest.mark.parametrize("text", ["two\nlines", "[note] call back", "42", "{braces}", "[1, 2]"])
def test_retain_keeps_plain_text_as_one_message(engrain, text):
    (message,) = engrain.json("retain", "-", "--name", "Ana", "--id", "m1", input=text)["messages"]
    assert (message["text"], message["name"], message["ref"]) == (text, "Ana", "m1")


def test_retain_refuses_what_it_cannot_read(engrain, db):
    cut = '{"content": "whole"}\n{"content": "cut'
    assert "line 2" in engrain.error("retain", input=cut)
    assert "empty" in engrain.error("retain", input=" \n")
    assert "--at" in engrain.error("retain", json.dumps(MESSAGES), "--at", "2025-01-01", status=2)
    assert not db.exists()
    assert engrain.json("retain", "--plain", input=cut)["messages"][0]["text"] == cut


def test_ingest_reports_unreadable_lines(engrain, tmp_path):
    file = tmp_path / "chat.jsonl"
    file.write_text('{"content": "first"}\n{oops\n{"content": "third"}\n')
    result = engrain("ingest", file, "--json", status=3)
    report = json.loads(result.stdout)
    assert (report["added"], report["unreadable"]) == (2, 1)
    assert "chat.jsonl" in result.stderr


def test_a_dry_run_makes_no_store(engrain, db, sample):
    result = engrain("ingest", sample, "--db", db, "--dry-run", "--since", "2025-09-01")
    assert result.stdout.splitlines() == [
        "Would add 10 messages; skipped 50.",
        "Read 1 file as messages, in utf-8.",
        "Skipped: 50 too early.",
    ]
    assert not db.exists()


def test_ingest_reads_standard_input(engrain):
    assert engrain.json("ingest", input=json.dumps(MESSAGES))["added"] == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], {"old kayak", "new kayak"}),
        (["--since", "2025-03-01"], {"new kayak"}),
        (["--until", "2025-03-01"], {"old kayak"}),
        (["--as-of", "2025-03-01"], {"old kayak"}),
        (["--kind", "goal"], {"new kayak"}),
        (["--level", "message"], set()),
        (["--where", "shed=north"], {"old kayak"}),
        (["--min-importance", "0.8"], {"new kayak"}),
        (["--min-score", "1"], set()),
        (["--limit", "0"], set()),
        (["--also", "club"], {"old kayak", "new kayak", "club kayak"}),
    ],
)
def test_recall_options(engrain, options, expected):
    engrain("remember", "old kayak", "--at", "2025-01-01", "--metadata", "shed=north", "--importance", 0.2)
    engrain("remember", "new kayak", "--at", "2025-06-01", "--kind", "goal", "--importance", 0.9)
    engrain("remember", "club kayak", "--scope", "club")
    assert set(engrain.texts("recall", "kayak", *options)) == expected


def test_context_and_ask_take_the_conversation(engrain):
    fact = engrain.json("remember", "Odile keeps bees")
    engrain("remember", "Priya keeps goats")
    conversation = json.dumps([{"role": "user", "content": "I rang Odile."}])
    for verb, recent in (("context", "I rang Odile."), ("ask", conversation)):
        assert "bees" in engrain(verb, "what does she keep?", "--recent", recent).stdout
    assert "bees" not in engrain("context", "Odile keeps what?", "--given", fact["id"]).stdout


def test_an_empty_context_prints_nothing(engrain):
    engrain("remember", "Bakes rye bread")
    assert engrain("context", "thanks!").output == ""


def test_the_nearest_option_wins(engrain, monkeypatch):
    Path(os.environ["ENGRAIN_CONFIG"]).write_text('scope = "file"\ntimezone = "Asia/Tokyo"')
    assert engrain.json("remember", "A fact", "--at", "2025-01-01")["at"] == "2025-01-01T00:00:00+09:00"
    assert engrain.json("scopes") == ["file"]
    monkeypatch.setenv("ENGRAIN_SCOPE", "variable")
    assert engrain.json("stats")["scope"] == "variable"
    assert json.loads(engrain("--json", "--scope", "before", "stats").stdout)["scope"] == "before"
    assert engrain.json("--scope", "before", "stats", "--scope", "after")["scope"] == "after"


@pytest.mark.parametrize("args", [["recall", "x"], ["context", "x"], ["records"], ["scopes"], ["stats"], ["tend"]])
def test_reading_creates_no_store(engrain, db, args):
    assert "no store" in engrain.error("--db", db, *args)
    engrain(*args)
    assert not db.exists()


def test_erase_scope_needs_consent(engrain):
    engrain("remember", "Mine", "--scope", "ana")
    engrain("remember", "Theirs", "--scope", "bo")
    assert "--yes" in engrain.error("--scope", "ana", "erase-scope", input="y\n")
    assert "empty" in engrain.error("--scope", "", "erase-scope", "--yes")
    assert engrain.json("--scope", "ana", "erase_scope", "--yes") == {"scope": "ana", "erased": 1}
    assert engrain("scopes").stdout == "bo\n"


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        (["recal"], 2, "'recall'"),
        (["--nope"], 2, "--nope"),
        (["get"], 2, "ID"),
        (["ingest", "missing.jsonl"], 2, "missing.jsonl"),
        (["recall", "x", "--where", "shed"], 2, "KEY=VALUE"),
        (["recall", "x", "--since", "soon", "--json"], 1, "ISO"),
        (["remember", "x", "--importance", "nan"], 1, "0 to 1"),
        (["remember", "x", "--embedder", "nonsense"], 1, "nonsense"),
        (["forget"], 1, "topic"),
        (["reembed", "default"], 1, "no store"),
    ],
)
def test_an_error_is_one_line(engrain, args, status, says):
    assert says in engrain.error(*args, status=status)


def test_stored_text_is_inert(engrain, db):
    loud = "kayak \x1b]0;title\x07 \x9b2J \u202eback\r [bold]x[/bold]"
    with Memory(db, embedder="none", scope=loud) as memory:
        message = {"content": loud, "name": loud, "session": loud, "id": loud, "metadata": {loud: loud}}
        id = memory.retain([message]).messages[0].id
        memory.remember(f"{loud}!", topic=loud)
    for args in (["get", id], ["records"], ["recall", "kayak"], ["scopes"], ["stats"], ["doctor"]):
        for form in ([], ["--json"]):
            printed = engrain("--scope", loud, *args, *form).output
            assert "[bold]x[/bold]" in printed
            assert not set(printed) & set("\x1b\x07\x9b\u202e\r")
    assert engrain.json("--scope", loud, "get", id)["text"] == loud


def test_ingest_takes_an_encoding_and_the_order_of_a_date(engrain, tmp_path):
    (chat := tmp_path / "chat.txt").write_bytes("01/02/24, 19:00 - Лея: да\n".encode("koi8-r"))
    assert "--month-first" in engrain("ingest", chat, "--dry-run", status=1).stderr
    result = engrain("ingest", chat, "--dry-run", "--encoding", "koi8-r", "--month-first")
    assert result.stdout == "Would add 1 message.\nRead 1 file as whatsapp, in koi8-r.\n"
