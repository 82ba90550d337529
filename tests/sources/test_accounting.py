"""Each entry of a file is added, skipped for a reason, or reported as unreadable."""

import csv
import io
import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import chats
from support.chats import json_lines, said

from engrain import InvalidInput, Memory

TOOL_USE = [{"type": "tool_use", "name": "ls"}]
BAD_TIME = "the day after never"


def by_fate(fates, entries, skip, spoil):
    """The entries, of which each is left as it is, made one to skip or made unreadable."""
    for fate, entry in zip(fates, entries, strict=True):
        {"added": id, "skipped": skip, "unreadable": spoil}[fate](entry)


def put(*path, **values):
    def change(entry):
        for key in path:
            entry = entry[key]
        entry.update(values)

    return change


def plain(fates, words):
    rows = chats.messages(words)
    by_fate(fates, rows, put(role="system"), put(at=BAD_TIME))
    return rows


def table(fates, words):
    out = io.StringIO()
    writer = csv.DictWriter(out, ["role", "content", "at"])
    writer.writeheader()
    writer.writerows(plain(fates, words))
    return out.getvalue()


def lines(kept, skipped, unreadable):
    forms = {"added": kept, "skipped": skipped, "unreadable": unreadable}
    return lambda fates, words: "".join(forms[fate].format(text) for fate, text in zip(fates, words, strict=True))


def chatgpt(fates, words):
    chat = chats.chatgpt(words)
    by_fate(fates, list(chat["mapping"].values())[1:], put("message", recipient="web"), put("message", create_time=-1))
    return json.dumps([chat])


def claude_ai(fates, words):
    chat = chats.claude_ai(words)
    by_fate(fates, chat["chat_messages"], put(content=TOOL_USE), put(sender=None))
    return json.dumps([chat])


def claude_code(fates, words):
    events = chats.claude_code(words)
    by_fate(fates, events, put("message", content=TOOL_USE), put(timestamp=BAD_TIME))
    return json_lines(events)


def codex(fates, words):
    events = chats.codex(words)[2::2]
    by_fate(fates, events, put("payload", type="token_count"), put(timestamp=BAD_TIME))
    return json_lines(events)


def pi(fates, words):
    events = chats.pi(words)[1:]
    by_fate(fates, events, put("message", role="toolResult"), put(timestamp=BAD_TIME))
    return json_lines(events)


def gemini(fates, words):
    events = [{"id": text, "type": "user", "timestamp": "2025-03-01T10:00:00Z", "content": text} for text in words]
    by_fate(fates, events, put(type="info"), put(timestamp=BAD_TIME))
    return json.dumps({"sessionId": "s1", "projectHash": "ab12", "messages": events}, indent=1)


def openclaw_database(fates, words):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, created_at)")
        rows = enumerate(pi(fates, words).splitlines())
        database.executemany("INSERT INTO transcript_events VALUES ('c1', ?, ?, NULL, 0)", rows)
        database.commit()
        return database.serialize()


def telegram(fates, words):
    chat = chats.telegram(words)
    by_fate(fates, chat["messages"], put(type="service"), put(text=None))
    return chat


def telegram_html(fates, words):
    bodies = {"added": '<div class="text">{}</div>', "skipped": '<div class="media_wrap"></div>', "unreadable": "<div>"}
    turns = enumerate(zip(fates, words, strict=True))
    page = chats.telegram_page(chats.telegram_turn(n, "Ana", bodies[fate].format(text)) for n, (fate, text) in turns)
    return page.removesuffix("</div>\n</body>\n</html>\n")


def slack(fates, words):
    events = chats.slack(words)
    by_fate(fates, events, put(subtype="channel_topic"), put(ts=BAD_TIME))
    return json.dumps(events)


def mem0(fates, words):
    items = [{"id": text, "memory": text} for text in words]
    by_fate(fates, items, put(memory=" "), put(memory=None))
    return json.dumps({"results": items})


def mcp_memory(fates, words):
    items = [{"name": "Ana", "entityType": "person", "observations": [text]} for text in words]
    by_fate(fates, items, put(observations=[" "]), put(name=""))
    return json_lines(items)


FORMATS = {
    "lines": lambda *given: json_lines(plain(*given)),
    "array": lambda *given: json.dumps(plain(*given)),
    "object": lambda *given: json.dumps({"messages": plain(*given)}, indent=1),
    "csv": table,
    "text": lines("[2024-03-20 09:00] Ana: {}\n", "[2024-03-20 09:00] {} left\n", "[2024-13-20 09:00] Ana: {}\n"),
    "whatsapp": lines(
        "20/03/2024, 09:00 - Ana: {}\n", "20/03/2024, 09:00 - {} left\n", "20/03/2024, 29:00 - Ana: {}\n"
    ),
    "telegram": lambda *given: json.dumps(telegram(*given), indent=1),
    "telegram account": lambda *given: json.dumps(chats.telegram_account(telegram(*given))),
    **{
        write.__name__: write
        for write in (chatgpt, claude_ai, claude_code, codex, gemini, pi, telegram_html, slack, mem0, mcp_memory)
    },
    "openclaw database": openclaw_database,
}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
@settings(max_examples=10, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(rest=st.lists(st.sampled_from(["added", "skipped", "unreadable"]), max_size=12))
def test_the_three_add_up(store, save, write, rest):
    store.erase_scope()
    fates = ["added", *rest]
    path = save(write(fates, [f"word{n}" for n in range(len(fates))]))
    for report in (store.ingest(path, dry_run=True), store.ingest(path)):
        assert Counter(added=report.added, skipped=report.skipped, unreadable=report.unreadable) == Counter(fates)
        assert sum(report.skip_reasons.values()) == report.skipped
        assert sum(str(path) in problem for problem in report.problems) == report.unreadable
    again = store.ingest(path)
    assert (again.added, again.skipped + again.unreadable) == (0, len(fates))


FATES = st.lists(st.sampled_from(["added", "skipped", "unreadable"]), max_size=8).map(lambda rest: ["added", *rest])


def counted(report):
    return Counter(added=report.added, skipped=report.skipped, unreadable=report.unreadable)


@settings(max_examples=10, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(fates=FATES)
def test_the_three_add_up_for_notes(store, tmp_path_factory, fates):
    store.erase_scope()
    folder = tmp_path_factory.mktemp("notes")
    for n, fate in enumerate(fates):
        content = b"\0\1\2" * 50 if fate == "unreadable" else f"The pond has {n} fish.".encode()
        (folder / f"{2001 if fate == 'skipped' else 2021}-01-{n + 1:02}.md").write_bytes(content)
    for dry_run in (True, False):
        report = store.ingest(folder, since="2010-01-01", dry_run=dry_run)
        # A file that is not text has no entries, and is counted among the other files.
        assert counted(report) + Counter(unreadable=report.other_files) == Counter(fates)


@settings(max_examples=10, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(fates=FATES)
def test_the_three_add_up_for_an_export(store, tmp_path_factory, fates):
    store.erase_scope()
    path = tmp_path_factory.mktemp("export") / "memory.jsonl"
    with Memory(":memory:", embedder="none") as other:
        years = enumerate(2001 if fate == "skipped" else 2021 for fate in fates)
        other.retain([{"role": "assistant", "content": f"word{n}", "at": f"{year}-01-01"} for n, year in years])
        other.export(path)
    text = path.read_text()
    for n, fate in enumerate(fates):
        text = text.replace(f'"word{n}"', "{") if fate == "unreadable" else text
    path.write_text(text)
    for dry_run in (True, False):
        assert counted(store.ingest(path, since="2010-01-01", dry_run=dry_run, restore=True)) == Counter(fates)


def test_attachments_beside_text_are_counted(store, save):
    chat = chats.claude_ai(["see these"])
    chat["chat_messages"][0] |= {"attachments": [{"extracted_content": "an essay"}], "files": [{"file_name": "a.png"}]}
    report = store.ingest(save(json.dumps([chat])))
    assert (report.added, report.skip_reasons) == (1, {"media and attachments": 2})


def test_a_terminal_s_colours_hide_no_message(store, save):
    chat = "25/12/2023, 08:15 - Raj: one\n\x1b[32m25/12/2023, 08:16\x1b[0m - \x1b[1mSue\x1b[0m: two\n"
    assert store.ingest(save(chat)).formats == {"whatsapp": 1}
    assert [(record.name, record.text) for record in store.records()] == [("Raj", "one"), ("Sue", "two")]


def test_branches_and_private_chats_are_counted(store, save):
    chat = chats.chatgpt(["question", "regenerated away"]) | {"current_node": "n1"}
    report = store.ingest(save(json.dumps([chat, chats.chatgpt(["a", "b"], "c2") | {"is_do_not_remember": True}])))
    assert report.skip_reasons == {"marked do not remember": 2, "edited or retried away": 1}


def test_each_line_of_a_rollout_is_counted(store, save):
    events = chats.codex(["question", "answer"])
    assert store.ingest(save(events)).skip_reasons == {"told twice": 2, "written by the program": 1}
    events[0]["payload"]["source"] = {"subagent": "review"}
    assert store.ingest(save(events, "other")).skip_reasons == {"from subagents": 5}


@pytest.mark.parametrize(
    "chat", ["Our chat\nDate: today\n\nAna: hi\nBen: yo\n", "Our chat,\nname,text\n---,---\nAna,hi\nBen,yo\n"]
)
def test_titles_are_counted(store, save, chat):
    assert store.ingest(save(chat)).skip_reasons == {"titles and headers": 2}


@pytest.mark.parametrize("indent", [None, 1])
def test_a_second_list_of_messages_is_read_too(store, save, indent):
    both = {"history": [{"content": "old"}], "messages": [{"content": "new"}]}
    assert store.ingest(save(json.dumps(both, indent=indent))).added == 2


def test_notes_in_an_archive_are_imported_and_follow_it(store, save):
    def notes():
        return {each.metadata["path"].partition("inbox/")[2]: each.text for each in store.records(level="passage")}

    members = {
        "chat.txt": chats.whatsapp(["hi"]),
        "plan.md": "Go north.",
        "old.zip": chats.zipped({"a/b.txt": "Stay."}),
    }
    archive = save(chats.zipped(members), "inbox/all.zip")
    report = store.ingest(archive.parent)
    assert (report.added, report.other_files, report.problems) == (3, 0, ())
    assert notes() == {"all.zip/plan.md": "Go north.", "all.zip/old.zip/a/b.txt": "Stay."}
    save("Go north.", "inbox/plan.md")
    again = store.ingest(archive.parent)
    assert (again.added, again.retired, len(notes())) == (0, 0, 2)
    (archive.parent / "plan.md").unlink()
    save(chats.zipped({"plan.md": "Go south.", "2024-03-05.md": "Ana: call the bank"}), "inbox/all.zip")
    store.ingest(archive.parent)
    assert notes() == {"all.zip/plan.md": "Go south.", "all.zip/2024-03-05.md": "Ana: call the bank"}
    archive.write_bytes(archive.read_bytes()[:40])
    with pytest.raises(InvalidInput, match="damaged"):
        store.ingest(archive.parent)
    assert len(notes()) == 2


@pytest.mark.parametrize(
    "text",
    [
        "INFO: started\nINFO: listening on the port\nWARNING: the disk is full\nINFO: stopped\n",
        "[2024-03-20 09:00:00] app.ERROR: it broke\n[2024-03-20 09:00:01] app.INFO: it is back\n",
        "20/03/2024 09:00 - DEBUG: started\n20/03/2024 09:01 - INFO: up\n",
        "services:\n  web:\n    image: nginx\n    ports:\n      - 80:80\n  db:\n    image: pg\n    ports: []\n",
        "name: garden\nversion: 1.2\nlicense: MIT\n",
        "user: admin\npassword: x\nretries: 3\n",
        "From: Ana Lima\nTo: Ben Okafor\nCc: Cy\n",
        "Host: a.example\nAccept: */*\nContent-Length: 12\n",
        '{"level": "info", "msg": "started", "time": "2024-03-20T09:00:00Z", "name": "app"}\n',
        "time,level,message\n2024-03-20,INFO,started\n",
        "sshd: Accepted password for ana from 10.0.0.7\ncron: job started\nsshd: session closed\nkernel: eth0 is up\n",
        "2024-03-20 09:00:00 nginx: worker started\n2024-03-20 09:00:05 nginx: reloading the configuration\n",
        "[2024-03-20 09:00] nginx: GET /index.html 200\n[2024-03-20 09:01] postgres: checkpoint complete\n",
        "sshd[812]: Server listening on port 2222\nsystemd[1]: Started the daily cleanup\n",
        "Ingredients: flour, two eggs, milk\nMethod: Whisk it all and fry in butter.\n",
        "Zutaten: 200 g Mehl\nZubereitung: Alles verquirlen und backen.\n",
        "Dish: Soup\nServes: 4\nIngredients: leeks, stock, cream\nDish: Toast\nServes: 1\nIngredients: bread\n",
        "Return-Path: <a@a.example>\nReceived: from a.example (10.0.0.1)\nReceived: by b.example (10.0.0.2)\n"
        "Message-ID: <1@a.example>\nSubject: Are you coming?\n",
        "Make: Volvo estate\nColour: Dark green\nCondition: Good for its age\nLocation: Near the station\n",
        "Problem: Our deploys keep timing out.\nSolution: We raised the limit, and I told the team.\n",
        "Note: I left the key with a neighbour.\nThe bins go out on Monday.\nNote: Did you water the plants?\n",
        "Monday: I ran by the river.\nTuesday: My knee hurt.\nWednesday: Rest.\n",
        "Weather: Cold and bright all day.\nLunch: We ate by the harbour.\n",
        "Step 1: Open the valve.\nStep 2: Wait until your gauge settles.\n",
        "Hintergrund: Die alte Heizung fällt seit dem letzten Winter immer wieder aus und lässt sich kaum reparieren.\n"
        "Vorschlag: Im Sommer wird eine Wärmepumpe eingebaut, sobald der Antrag auf Förderung bewilligt ist.\n",
        "nginx: ok\nredis: ok\nnginx: failed\n",
    ],
    ids=range(26),
)
def test_logs_and_settings_are_not_chats(store, save, text):
    with pytest.raises(InvalidInput, match="not recognised"):
        store.ingest(save(text))
    assert store.ingest(save(text, "folder/it.txt").parent).formats == {"notes": 1}
    assert said(store) == []


@pytest.mark.parametrize(
    "text",
    [
        "Ana: hi\nBen: hello\n",
        "Ana: Ich wohne in Bonn.\nBen: Das ist weit.\n",
        "Ana: Morning all\nBen: Hello there\nCy: Good morning\n",
        "Ana: Who is in?\nBen: Count me in\nCy: Same here\nDee: Not today\n",
        "Ana: what do we need\nBen: flour, eggs, milk\n",
        "Ana: when?\nBen: 5 pm\n",
        "Ana: Moved to Lisbon.\nAna: The flat is small.\n",
        "ana: lunch at noon\nben: sounds good\nana: great\n",
        "ana: is 10.0.0.7 down?\nben: eth0 was, I restarted it\n",
        "2024-03-20 09:00 ana: moved house in 2023\n2024-03-20 09:01 ben: nice one\n",
        "ana: lunch?\nben: sure\nana: noon\nben: ok\n",
        "ana: hi\nben: hey\n",
        "Ana: hi\nBen: hey\nCy: morning\nDee: yo\nEli: hello\n",
        "Hope: Are you home?\nArt: On my way.\nHope: Bring milk.\n",
        "Speaker 1: The rent is due.\nSpeaker 2: It was paid on Friday.\n",
        "Q: Where was the car?\nA: Behind the shop.\n",
    ],
    ids=range(16),
)
def test_short_and_terse_chats_are_chats(store, save, text):
    assert store.ingest(save(text)).added == text.count("\n")
