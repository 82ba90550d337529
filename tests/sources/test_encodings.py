import gzip

import pytest
from support.chats import texts

from engrain import InvalidInput
from engrain.decoding import text_of

SAMPLES = {
    "shift_jis": "来週、東京に引っ越します。",
    "gbk": "我下周搬到上海去住。",
    "big5": "我下週搬到臺北去住，房間很漂亮。",
    "euc_kr": "다음 주에 서울로 이사합니다.",
    "cp1251": "Я живу в Казани с братом.",
    "cp1250": "Mieszkam w Łodzi, a mój brat w Gdańsku.",
    "cp1252": "Zoë’s café costs 5 €.",
    "mac_roman": "Müller wohnt in Köln, café",
    "cp850": "Moro em São Paulo, não em Brasília.",
    "cp437": "Ich wohne in München, Straße 5.",
    "cp866": "Я живу в Казани с братом.",
    "iso2022_jp": "来週、東京に引っ越します。",
    "utf-16-le": "A café in 東京.",
}


def table(text, plain_rows=0):
    return "name,text\n" + f"Ana,{'so ' * 3000}\n" * plain_rows + f'Ana,"{text}"\n'


@pytest.mark.parametrize(("encoding", "text"), SAMPLES.items(), ids=SAMPLES)
def test_a_file_reads_rightly_and_the_report_names_its_encoding(store, save, encoding, text):
    data = table(text).encode(encoding)
    (named,) = store.ingest(save(data)).encodings
    assert (texts(store), data.decode(named)) == ([text], table(text))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_letter_beyond_ascii_may_come_late(store, save, encoding):
    store.ingest(save(table(SAMPLES["cp1252"], plain_rows=40).encode(encoding)))
    assert texts(store)[-1] == SAMPLES["cp1252"]


def test_a_guess_is_shown_with_its_line_and_its_cure(store, save):
    path = save(table("Привет", plain_rows=2).encode("cp1251"))
    (guess,) = store.ingest(path, dry_run=True).guesses
    assert "taken for cp1252, by which line 4 has 'Ï' 'â'" in guess
    assert "--encoding" in guess
    assert (store.ingest(path, encoding="cp1251").guesses, texts(store)[-1]) == ((), "Привет")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_unicode_is_no_guess(store, save, encoding):
    assert store.ingest(save(table("a café").encode(encoding))).guesses == ()


def test_the_wiki_names_a_guess_too(store):
    (guess,) = store.wiki.add("cafe.md", "# Coffee\n\nI don’t like a café au lait.".encode("cp1252")).guesses
    assert guess.startswith("cafe.md: Its encoding was taken for cp1252, by which line 3 has 'é' '’'.")


@pytest.mark.parametrize("text", ["plain", "\x1b[32mgreen\x1b[0m"])
@pytest.mark.parametrize("end", ["", "\x1a"])
def test_ascii_is_read_as_utf_8_in_colour_too(store, save, text, end):
    assert store.ingest(save(table(text) + end)).encodings == {"utf-8": 1}


def test_a_stray_control_code_changes_no_letter(store, save):
    text = "50% of C:\\x ~ " + "and so on " * 30 + "\a\b\f end"
    assert (store.ingest(save(table(text))).guesses, texts(store)) == ((), [text])


def test_what_is_not_text_is_refused_with_the_cure(store, save):
    with pytest.raises(InvalidInput, match=r"not a text file.*--encoding"):
        store.ingest(save(bytes(range(256)) * 8))


def test_a_folder_whose_ignore_file_is_not_text_is_not_read(store, save):
    save(bytes(range(256)) * 8, "notes/.gitignore")
    with pytest.raises(InvalidInput, match="gitignore is not text"):
        store.ingest(save("# Private", "notes/diary.md").parent)


def test_ascii_is_never_taken_for_an_escape_code(store, save):
    assert store.ingest(save(table("a ~{ab~} +AOk- b"))).encodings == {"utf-8": 1}
    assert texts(store) == ["a ~{ab~} +AOk- b"]


def test_the_user_s_word_overrides_it_inside_archives_too(store, save):
    report = store.ingest(save(gzip.compress(table("é").encode("cp1252"))), encoding="Windows-1251")
    assert (texts(store), report.encodings) == (["й"], {"cp1251": 1})


def test_bytes_that_do_not_fit_are_reported(store, save):
    report = store.ingest(save(table("é").encode() + b"Ben,caf\xe9 noir\n"), encoding="utf-8")
    assert texts(store) == ["é", "caf\ufffd noir"]
    assert "line 3: From here on, some bytes are not utf-8" in report.problems[0]


@pytest.mark.parametrize("name", ["klingon", "zip", "rot13", "idna", "a\0b"])
def test_what_is_no_encoding_is_refused(store, save, name):
    with pytest.raises(InvalidInput, match="Unknown encoding"):
        store.ingest(save(table("a")), encoding=name)


def test_an_encoding_that_cannot_begin_is_refused(store, save):
    with pytest.raises(InvalidInput, match="utf-16"):
        store.ingest(save(table("a")), encoding="utf-16")


@pytest.mark.parametrize("before", [250_000, 2**18 - 1, 2**21 - 2, 2**21 + 5])
def test_utf_8_may_begin_anywhere_in_one_long_line(store, save, before):
    start = '[{"role": "user", "content": "'
    store.ingest(save(start.replace("{", "{" + " " * (before - len(start))) + 'Zoë’s café"}]'))
    assert texts(store) == ["Zoë’s café"]


def test_a_code_page_that_begins_past_what_is_examined_is_reported(store, save):
    report = store.ingest(save(b"[{" + b" " * 2**21 + b'"role": "user", "content": "caf\xe9 noir"}]'))
    assert "some bytes are not utf-8" in report.problems[0]


def test_a_whole_file_s_late_damage_is_reported_too():
    doubts = []
    assert text_of(b"so\n" * 2**20 + b"caf\xe9 noir", doubts.append).endswith("caf\ufffd noir")
    assert doubts == ["From line 1,048,577 on, some bytes are not utf-8, and read as \ufffd. Save it as UTF-8."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_wiki_knows_an_export_that_was_saved_again(store, save, encoding):
    data = "<!-- Exported by Engrain -->\n# Memory\n\nI live in Porto.".encode(encoding)
    assert store.wiki.ingest(save(data, "notes/memory.md").parent).other_files == 1
    with pytest.raises(InvalidInput, match="own Markdown or CSV export"):
        store.wiki.add("memory.md", data)
