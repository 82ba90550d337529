import json
from datetime import UTC, datetime

import pytest
from babel import Locale
from babel.dates import format_date, format_time
from support import chats
from support.chats import BETWEEN_PEOPLE, said, texts, zipped

from engrain import InvalidInput
from engrain.sources.formats import json_stream

LOCALES = (
    "af sq ar_EG az bn bg ca zh_CN zh_TW zh_HK hr cs da nl en_US en_GB en_CA en_IN en_ZA et fil fi fr fr_CA de el gu "
    "he hi hu id ga it ja kn kk ko lo lv lt mk ms ml mr nb pl pt_BR pt_PT pa ro ru sr sk sl es es_MX es_CO sw sv ta te "
    "th tr uk ur uz vi"
)


def spoken(memory):
    return [(record.name, record.text) for record in said(memory)]


@pytest.mark.parametrize("form", BETWEEN_PEOPLE)
@pytest.mark.parametrize("packing", ["file", "folder", "zip"])
def test_a_chat_in_any_packing_and_again_when_it_has_grown(store, save, form, packing):
    def path(dialogue):
        name = "export/chat.txt" if form == "whatsapp" else "export/chat"
        members = {name: BETWEEN_PEOPLE[form](dialogue), "export/photo.jpg": b"\xff\xd8\xff\xe0" + bytes(99)}
        first, _ = (save(content, name) for name, content in members.items())
        return {"file": first, "folder": first.parent, "zip": save(zipped(members), "all.zip")}[packing]

    dialogue = ["Café <b> & 語?", "two\nlines", "three"]
    assert store.ingest(path(dialogue[:2])).formats == {form.split()[0]: 1}
    assert store.ingest(path(dialogue)).added == 1
    assert spoken(store) == list(zip(["Ana", "Ben", "Ana"], dialogue, strict=True))
    assert said(store)[0].at == chats.START


def test_whatsapp_in_the_short_formats_of_many_locales(store, save):
    moments = [datetime(2024, 3, 14, hour, 5, tzinfo=UTC) for hour in (0, 3, 9, 12, 15, 19, 23)]
    for name in LOCALES.split():
        locale = Locale.parse(name)
        clocks = ["short", "h:mm:ss a", "a h:mm"]
        clocks += ["h:mm B"] if locale.language in ("zh", "de", "en", "es", "pt", "fr", "nl", "it", "ru", "id") else []
        lines = [
            line.format(f"{format_date(at, 'short', locale)}, {format_time(at, clock, locale=locale)}", at.hour)
            for clock, line in zip(clocks, ["{} - Lea: {}\n", "[{}] Lea: {}\n"] * 2, strict=False)
            for at in moments
        ]
        store.erase_scope()
        assert store.ingest(save("".join(lines), "WhatsApp.txt")).problems == (), name
        found = [(record.name, record.text, record.at) for record in said(store)]
        assert sorted(found) == sorted([("Lea", str(at.hour), at) for at in moments] * len(clocks)), name


@pytest.mark.parametrize(
    "start",
    [
        "14/3/2024 7:05\u202fp.\xa0m. - ",
        "[14.3.2024 klo 19.05.00] ",
        "14/03/2024 à 19:05 - ",
        "2024/3/14 晚上7:05 - ",
        "\u200f١٤\u200f/٣\u200f/٢٠٢٤، ٧:٠٥ م - ",
        "[14/3/67 19:05:00] ",
        "14/3/2567 19:05 น. - ",
        "[19:05, 14/03/2024] ",
        "[7:05 PM, 3/14/2024] ",
        "3/14/24, 7:05:00 PM: ",
        "14/03/2024 19:05:00: ",
    ],
)
def test_whatsapp_s_clocks(store, save, start):
    assert store.ingest(save(f"{start}Lea: reservamos la cabaña")).formats == {"whatsapp": 1}
    assert spoken(store) == [("Lea", "reservamos la cabaña")]
    assert said(store)[0].at.isoformat() == "2024-03-14T19:05:00+00:00"


@pytest.mark.parametrize("line", ["[14/03/2024, 19:01:00] {}: hi: all\n", "14/03/2024, 19:01 - {}: hi: all\n"])
def test_whatsapp_s_senders(store, save, line):
    names = ["🌻 Lea", "Smith, John", "Mum (work)", "Bot", "007", 'Al "Big" de la Cruz y Lopez', "❤️"]
    written = [*names, "~\u202fNoor", "\u202a+1\xa0(555)\xa0010\u20119999\u202c"]
    store.ingest(save("".join(map(line.format, written))))
    assert spoken(store) == [(name, "hi: all") for name in (*names, "Noor", "+1 (555) 010-9999")]


def test_what_whatsapp_wrote_on_android_is_counted(store, save):
    lines = [
        "Messages and calls are end-to-end encrypted. Tap to learn more.",
        'Lea created group "Trip: 2024"',
        "Lea: <Media omitted>",
        "Lea: <Без медиафайлов>",
        "Lea: IMG-20240314-WA0001.jpg (plik załączony)\nour cabin",
        "Lea: plan.pdf (file attached)\nplan.pdf",
        "Lea: This message was deleted",
        "Lea: at nine <This message was edited>",
        "Lea: see notes.txt (the old one)",
        "Lea: <3",
    ]
    report = store.ingest(save("".join(f"14/03/2024, 19:01 - {line}\n" for line in lines)))
    assert texts(store) == ["our cabin", "at nine", "see notes.txt (the old one)", "<3"]
    assert report.skip_reasons == {"media and attachments": 3, "notices": 2, "deleted": 1}


def test_what_whatsapp_wrote_on_an_iphone_is_counted(store, save):
    lines = [
        "Trip: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.",
        "Lea: \u200eimage omitted",
        "Lea: \u200e<Anhang: 00000012-PHOTO-2024-03-14.jpg>",
        "Lea: our cabin \u200e<attached: 00000013-PHOTO-2024-03-14.jpg>",
        "Lea: the lake \u200eBild weggelassen",
        "Lea: plan.pdf • \u200e3 pages \u200edocument omitted",
        "Lea: at nine \u200e<Diese Nachricht wurde bearbeitet>",
        "Lea: \u200ePOLL:\nWhen?\n\u200eOPTION: May (2 votes)",
    ]
    chat = "".join(f"\u200e[14.03.24, 19:01:00] {line}\r\n" for line in lines)
    report = store.ingest(save(zipped({"_chat.txt": chat}), "WhatsApp Chat - Trip.zip"))
    assert texts(store) == ["our cabin", "the lake", "at nine", "POLL:\nWhen?\nOPTION: May (2 votes)"]
    assert (report.skipped, said(store)[0].metadata["title"]) == (4, "WhatsApp Chat - Trip")


@pytest.mark.parametrize(("dates", "month"), [(["11/01/24", "02/02/24"], 1), (["01/11/24", "02/02/24"], 1)])
def test_the_order_of_a_whatsapp_chat_settles_day_and_month(store, save, dates, month):
    store.ingest(save("".join(f"{date}, 19:01 - Lea: hi\n" for date in dates)))
    assert said(store)[0].at.timetuple()[:3] == (2024, month, 11)


@pytest.mark.parametrize(("day_first", "month"), [(True, 2), (False, 1)])
def test_else_the_user_settles_them(store, save, day_first, month):
    path = save("01/02/2024, 19:00 - Lea joined\n01/02/2024, 19:01 - Lea: hi\n")
    with pytest.raises(InvalidInput, match=r"line 2: The date 01/02/2024 is ambiguous.*--day-first"):
        store.ingest(path)
    store.ingest(path, day_first=day_first)
    assert said(store)[0].at.month == month


@pytest.mark.parametrize(
    ("stamp", "cause"), [("1402/12/24, 19:01", "Gregorian"), ("14/3/24, 7:01 zzq", "cannot be read")]
)
def test_a_whatsapp_time_is_never_guessed(store, save, stamp, cause):
    with pytest.raises(InvalidInput, match=cause):
        store.ingest(save(f"{stamp} - Lea: hi\n"))


STYLED = ["I am ", {"type": "bold", "text": "not"}, " allergic to cashews"]


def test_styled_text_is_whole_in_any_json(store, save):
    store.ingest(save([{"from": "Ana", "text": STYLED}]))
    assert texts(store) == ["I am not allergic to cashews"]


@pytest.mark.parametrize("indent", [None, 1])
def test_telegram_keeps_whole_text_and_its_true_author(store, save, indent):
    chat = chats.telegram(
        [STYLED, "I live in Oslo", [{"type": "text_link", "text": "map", "href": "https://a.example"}], "", ""]
    )
    _, forwarded, link, photo, call = chat["messages"]
    forwarded |= {"forwarded_from": "Cy", "date_unixtime": "1710925200"}
    link["from"], photo["photo"], call["type"] = None, "photos/1.jpg", "service"
    report = store.ingest(save(json.dumps(chat, indent=indent)))
    assert sorted(spoken(store)) == [
        ("Ana", "I am not allergic to cashews"),
        ("Cy", "I live in Oslo"),
        ("Deleted Account", "map (https://a.example)"),
    ]
    (record,) = (record for record in said(store) if record.name == "Cy")
    assert (record.at, record.metadata) == (
        chats.START,
        {"source": "telegram", "title": "Garden", "forwarded_by": "Ben"},
    )
    assert report.skip_reasons == {"media and attachments": 1, "notices": 1}


def test_a_telegram_account_is_streamed_chat_by_chat(store, save, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_ENTRY", 2000)
    account = chats.telegram_account(chats.telegram(["a" * 900] * 5), chats.telegram(["b"], "Work", 8))
    account["left_chats"] = {"about": "", "list": [chats.telegram(["c"], "Old", 9)]}
    whole = json.dumps(account, indent=1)
    cut = store.ingest(save(whole[: whole.index('"Old"')]))
    assert (cut.added, cut.unreadable, store.ingest(save(whole)).added) == (6, 1, 1)
    assert {record.session: record.metadata["title"] for record in said(store)} == {
        "7": "Garden",
        "8": "Work",
        "9": "Old",
    }


def test_telegram_s_pages(store, save):
    forwarded = '<div class="forwarded body">\n{}<div class="text">\n{}\n</div>\n</div>'
    author = (
        '<div class="from_name">\nCy <span class="date details" title="01.01.2020 10:00:00">01.01.2020</span>\n</div>\n'
    )
    turns = [
        '<div class="message service" id="message-1">\n<div class="body details">\n20 March 2024\n</div>\n</div>\n',
        chats.telegram_turn(1, "Ana", '<div class="text">\nI am <strong>not</strong> <a href="https://a.example">it</a>\n</div>'),
        chats.telegram_turn(2, "", '<div class="reply_to">In <a href="#go">reply</a></div><div class="text">so</div>'),
        chats.telegram_turn(3, "", forwarded.format(author, "I live in Oslo")),
        chats.telegram_turn(4, "", forwarded.format("", "by the sea")),
        chats.telegram_turn(5, "Ben", '<div class="media_wrap clearfix">\n<div class="title bold">Photo</div>\n</div>'),
    ]  # fmt: skip
    assert store.ingest(save(chats.telegram_page(turns))).skipped == 2
    assert spoken(store) == [
        ("Ana", "I am not it (https://a.example)"),
        ("Ana", "so"),
        ("Cy", "I live in Oslo"),
        ("Cy", "by the sea"),
    ]
    assert {record.at.year for record in said(store)} == {2024}


def slack_export():
    said = "<@U02> R&amp;D is in <#C9> &lt;3, see <https://a.example?a&amp;b|this> or "
    said += "<mailto:a@b.example|a@b.example> <!here>"
    day = [
        {
            "type": "message",
            "subtype": "channel_join",
            "user": "U02",
            "text": "<@U02> joined",
            "ts": "1710925100.000100",
        },
        {"type": "message", "user": "U01", "text": said, "ts": "1710925200.000100"},
        {"type": "message", "user": "U02", "text": "", "files": [{"id": "F1"}], "ts": "1710925300.000100"},
        {
            "type": "message",
            "subtype": "bot_message",
            "username": "CI",
            "text": "Lunch is at noon.",
            "ts": "1710925400.000100",
        },
    ]
    members = {
        "users.json": [
            {"id": "U01", "name": "ana", "profile": {"real_name": "Ana Lima"}},
            {"id": "U02", "name": "ben"},
        ],
        "channels.json": [{"id": "C9", "name": "lab", "created": 1700000000, "topic": {"value": "x"}}],
        "général/2024-03-20.json": day,
        "général/2024-03-21.json": [{"type": "message", "user": "U02", "text": "yes", "ts": "1711025200.000100"}],
    }
    return {name: json.dumps(content, indent=4) for name, content in members.items()}


@pytest.mark.parametrize("packing", ["folder", "zip"])
def test_slack_gives_names_plain_text_and_the_channel(store, save, tmp_path, packing):
    for name, content in slack_export().items():
        save(content, f"export/{name}")
    report = store.ingest(tmp_path / "export" if packing == "folder" else save(zipped(slack_export())))
    plain = "@ben R&D is in #lab <3, see this (https://a.example?a&b) or a@b.example @here"
    assert spoken(store) == [("Ana Lima", plain), ("CI", "Lunch is at noon."), ("ben", "yes")]
    assert [record.role for record in said(store)] == ["user", "assistant", "user"]
    assert {(record.session, record.metadata["channel"]) for record in said(store)} == {("général", "général")}
    assert (report.skipped, report.other_files, report.problems) == (2, 2, ())


def test_one_day_of_slack_says_what_it_lacks_and_the_whole_export_mends_it(store, save, tmp_path):
    paths = [save(content, f"export/{name}") for name, content in slack_export().items()]
    assert "users.json" in store.ingest(paths[-1]).problems[0]
    store.ingest(tmp_path / "export")
    assert [name for name, text in spoken(store) if text == "yes"] == ["ben"]


def test_a_direction_mark_inside_a_message_costs_no_words(store, save):
    store.ingest(save("[14/03/2024, 19:01:00] Lea: call \u200e+1 555 0100 after nine\n"))
    assert texts(store) == ["call \u200e+1 555 0100 after nine"]


def test_exports_that_another_program_has_rewritten(store, save):
    chat = chats.telegram(["hi"])
    store.ingest(save(json.dumps(chat)))
    assert store.ingest(save(json.dumps(json.loads(json.dumps(chat), parse_int=float)))).skipped == 1
    store.ingest(save([chats.slack(["", ""])[1] | {"text": "a <b>tag</b> is no link"}]))
    assert texts(store) == ["hi", "a <b>tag</b> is no link"]
