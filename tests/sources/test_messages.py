import json
import re
from datetime import UTC, datetime
from itertools import product

import pytest
from support.chats import WRITERS, json_lines, messages, said, texts

from engrain import InvalidInput, Memory, Settings
from engrain.sources.formats import json_stream

DIALOGUE = ["Zoë’s café costs 5 € – it’s dear", "one", "two", "three"]
PACIFIC = Settings(timezone="America/Los_Angeles")


def lines_of(report):
    return [int(re.search(r"chat, line (\d+)", problem)[1]) for problem in report.problems]


@pytest.mark.parametrize("form", ["array", "object", "csv", "text"])
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [
        *product(["utf-8-sig", "utf-16", "utf-16-be", "utf-32"], ["\r\n", "\r", "\n\n"]),
        *product(["cp1252"], ["\r\n", "\n\n"]),
        ("mac_roman", "\r"),  # chardet takes that line end as a sign of an old Mac.
    ],
)
def test_any_editor_s_file_reads_like_a_clean_one(store, save, form, encoding, line_end):
    text = "\n" + WRITERS[form](DIALOGUE).replace("\r", "")
    assert store.ingest(save(text.replace("\n", line_end).encode(encoding))).problems == ()
    assert texts(store) == DIALOGUE


@pytest.mark.parametrize(
    "message",
    [
        {"ROLE": "Human", "Name": "Ana", "Text": "hello", "Created At": "2024-03-20T09:00Z"},
        {"from": "Ana", "body": "hello", "date": "20/03/2024", "time": "9:00"},
        {"author": {"name": "Ana", "role": "user"}, "parts": [{"text": "hello"}], "ts": "1710925200.000"},
        {"message": {"role": "user", "name": "Ana", "content": "hello"}, "timestamp": 1710925200000},
        {"type": "human", "data": {"content": "hello", "name": "Ana"}, "at": "March 20, 2024 9:00 AM"},
    ],
)
def test_synonyms_of_keys(store, save, message):
    store.ingest(save([message]))
    (record,) = said(store)
    assert (record.role, record.name, record.text) == ("user", "Ana", "hello")
    assert record.at.isoformat() == "2024-03-20T09:00:00+00:00"


def test_bad_lines_are_reported_and_the_rest_is_kept(store, save):
    lines = [
        '{"role": "user", "content": ',
        '{"content": "one"}',
        "[INFO] restarted",
        '{"role": "user"}',
        '{"content": "never", "at": "soon"}',
        '{"role": "tool", "content": "output"}',
        '{"content": "two"}',
        '{"content": "thr',
    ]
    report = store.ingest(save("\n".join(lines)))
    assert (texts(store), lines_of(report), report.skipped) == (["one", "two"], [1, 3, 4, 5, 8], 1)
    assert "cut off" in report.problems[-1]


@pytest.mark.parametrize(("indent", "line"), [(None, 1), (2, 7)])
def test_a_broken_item_costs_an_array_no_other(store, save, indent, line):
    report = store.ingest(save(json.dumps(messages(DIALOGUE), indent=indent).replace('"one"', '"o"ne"')))
    assert (texts(store), lines_of(report)) == ([DIALOGUE[0], "two", "three"], [line])


@pytest.mark.parametrize("form", ["array", "object"])
def test_a_cut_off_document_gives_what_it_has(store, save, form):
    report = store.ingest(save(WRITERS[form](DIALOGUE).partition("ree")[0]))
    assert (texts(store), report.unreadable) == (DIALOGUE[:3], 1)


def test_an_overlong_line_is_passed_over(store, save, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_ENTRY", 200)
    report = store.ingest(save(messages(["one", "x" * 500, "two"])))
    assert (texts(store), lines_of(report)) == (["one", "two"], [2])


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [
        ("2024/3/20 21:05", "2024-03-20T21:05:00+00:00"),
        ("3/20/24, 9:05 PM", "2024-03-20T21:05:00+00:00"),
        ("01.02.2024", "2024-02-01T00:00:00+00:00"),
        ("02/02/2024", "2024-02-02T00:00:00+00:00"),
        ("20-Mar-24", "2024-03-20T00:00:00+00:00"),
        ("20240320", "2024-03-20T00:00:00+00:00"),
        ("2024年3月20日", "2024-03-20T00:00:00+00:00"),
        ("45371.5", "2024-03-20T12:00:00+00:00"),
        ("Wed, 20 Mar 2024 09:00:00 EST", "2024-03-20T09:00:00-05:00"),
        ("Wed Mar 20 2024 09:00:00 GMT+0100 (Central European Time)", "2024-03-20T09:00:00+01:00"),
    ],
)
def test_spellings_of_a_time(store, save, spelled, meant):
    store.ingest(save([{"content": "hello", "at": spelled}]))
    assert said(store)[0].at.isoformat() == meant


@pytest.mark.parametrize("spelled", ["March 2024", "9:30", "2024", "31/02/2024", "2024-03-20 9:00 IST", True, [1]])
def test_a_time_is_never_made_up(store, save, spelled):
    with pytest.raises(InvalidInput, match="line 1: The time"):
        store.ingest(save([{"content": "hello", "at": spelled}]))


@pytest.mark.parametrize(("later", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_the_rest_of_the_file_settles_day_and_month(store, save, later, month):
    store.ingest(save([{"content": "a", "at": "01/02/2024"}, {"content": "b", "at": later}]))
    assert said(store)[0].at.month == month


@pytest.mark.parametrize("others", [["2024-02-13"], ["13/02/2024", "02/13/2024"]])
def test_an_unsettled_date_is_refused_by_name(store, save, others):
    report = store.ingest(save(json_lines({"content": at, "at": at} for at in ["01/02/2024", *others])))
    assert texts(store) == others
    assert "line 1: The date 01/02/2024 is ambiguous" in report.problems[0]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_spreadsheet(store, save, delimiter):
    rows = ["Our chat,,", "", "Speaker, MESSAGE ,Mood", 'Ana,"two\nlines",glad', ",,", "Bot,42,"]
    assert store.ingest(save("\n".join(rows).replace(",", delimiter))).problems == ()
    found = [(record.role, record.name, record.text) for record in said(store)]
    assert found == [("user", "Ana", "two\nlines"), ("assistant", None, "42")]


def test_bad_rows_are_reported_and_the_rest_is_kept(store, save):
    report = store.ingest(save('\nname,text,id\nAna,"stray,1\nBen,one,2\nAna,a, b,3\nBen,two,4\nAna,cut o'))
    assert (texts(store), lines_of(report)) == (["one", "two"], [3, 5, 7])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Date: today\n\nAna: hi, text\nhttps://a.example\nDr. Ben: yo\nAna: so", "Ana|Dr. Ben|Ana"),
        ("**User:** hi\n**Assistant:** Steps.\nNote: mind the gap\n", "None|None"),
        ("20/03/2024, 09:00 - Ana: hi\nPS: bye\n20/03/2024, 09:01 - Ben left\n20/03/2024, 09:02 - Cy: yo", "Ana|Cy"),
        ("🌻 Lea: hi\nBen: yo\n🌻 Lea: so", "🌻 Lea|Ben|🌻 Lea"),
        ("2024-03-20 09:00 Smith, John: hi\n2024-03-20 09:01 Link: yo", "Smith, John|Link"),
        ("20/03/2024, 09:00 - Ana: hi\n20/03/2024, 09:01 - Assistant: yo", "Ana|None"),
        ("20/03/2024,\xa009:00\xa0-\xa0Ana:\xa0hi\n20/03/2024, 09:01 - Ben: yo", "Ana|Ben"),
        ("Dr.\xa0Ben\xa0:\xa0hi\n\x1b[1mAna:\x1b[0m so it isé\nDr. Ben: yo", "Dr. Ben|Ana|Dr. Ben"),
        ("Ana (2024-03-20 09:00): hi\nBen (2024-03-20 09:01): yo", "Ana|Ben"),
        ("Ana: see\n```\nport: 80\n```\n小明：好\nAna: so", "Ana|小明|Ana"),
    ],
)
def test_who_speaks_in_lines_of_text(store, save, text, expected):
    store.ingest(save(text))
    assert "|".join(str(record.name) for record in said(store)) == expected


@pytest.mark.parametrize("form", ["lines", "array", "csv"])
def test_a_file_pasted_with_its_code_fence(store, save, form):
    assert store.ingest(save(f"```json\n{WRITERS[form](DIALOGUE)}\n```")).problems == ()
    assert texts(store) == DIALOGUE


def test_an_id_that_a_spreadsheet_gave_a_point_is_the_same_id(store, save):
    assert store.ingest(save("id,session,text\n1,7,hello\n")).added == 1
    assert store.ingest(save("id,session,text\n1.0,7.0,hello\n")).added == 0


def test_a_chat_that_quotes_json_is_still_lines_of_text(store, save):
    store.ingest(save('Ana: look\n{"role": "user", "content": "x"}\nBen: odd\nAna: quite\n'))
    assert texts(store) == ['look\n{"role": "user", "content": "x"}', "odd", "quite"]


def test_notes_that_quote_json_are_not_chats(store, save):
    assert store.ingest(save('# API\n\n{"role": "user", "content": "x"}\n', "notes/api.md").parent).formats == {
        "notes": 1
    }


def test_rows_that_each_open_a_quote_are_not_read_over_and_over(store, save):
    report = store.ingest(save("name,text\nAna,kept\n" + 'Ana,x","y\n' * 500))
    assert texts(store) == ["kept"]
    assert re.search(r"line \d\d? and the 4\d\d after it", report.problems[-1])


@pytest.mark.parametrize("at", [None, "2024-03-05T03:30:00Z", 1709609400, "2024-03-04 19:30"])
@pytest.mark.parametrize("door", ["retain", "ingest"])
def test_a_day_is_the_user_s_own(save, door, at):
    message = {"content": "I saw the dentist yesterday", "at": at}
    now = datetime(2024, 3, 5, 3, 30, tzinfo=UTC)
    with Memory(":memory:", embedder="none", clock=lambda: now, settings=PACIFIC) as memory:
        memory.retain(message) if door == "retain" else memory.ingest(save([message]))
        (record,) = said(memory)
        assert (record.at.isoformat(), str(record.occurred[0])) == ("2024-03-04T19:30:00-08:00", "2024-03-03")


def test_an_offset_of_its_own_is_kept(save):
    with Memory(":memory:", embedder="none", settings=PACIFIC) as memory:
        memory.ingest(save([{"content": "hello", "at": "2024-03-05T09:00+09:00"}]))
        assert said(memory)[0].at.isoformat() == "2024-03-05T09:00:00+09:00"


@pytest.mark.parametrize(
    ("text", "read_as", "ending", "otherwise"),
    [
        ("Nombre: Ana Ruiz\nCiudad: cerca de Sevilla\n", "text", ".md", "notes"),
        ("mia: omw\nleo: k\n", "notes", ".chat", "text"),
    ],
)
def test_a_few_labelled_lines_are_a_guess_that_the_name_overrules(store, save, text, read_as, ending, otherwise):
    guessed = store.ingest(save(text, "few.txt"))
    assert (list(guessed.formats), f"end its name in {ending}." in guessed.guesses[0]) == ([read_as], True)
    store.undo_import(guessed.id)
    told = store.ingest(save(text, f"folder/few{ending}").parent)
    assert (list(told.formats), told.guesses, told.added > 0) == ([otherwise], (), True)
