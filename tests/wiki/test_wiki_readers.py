import io
import sys

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from engrain import InvalidInput
from engrain.wiki import files
from engrain.wiki.readers import read_document


def pdf(*lines, password=None):
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = DictionaryObject(
        {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    )
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET".encode())
    page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def text_of(name, data):
    return "\n\n".join(section.text for section in read_document(name, data).sections)


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_cited_by_page(memory, password):
    memory.wiki.add(
        "kelp.pdf", pdf("Kelp forests grow in cold and shal-", "low water near the coast.", password=password)
    )
    page = memory.wiki.page("kelp")
    assert "Kelp forests grow in cold and shallow water near the coast.[^1]" in page.text
    assert page.citations[0].heading == "Page 1"


def test_html_loses_its_furniture_and_keeps_its_text(memory):
    html = """<head><title>Kelp</title><style>p {}</style></head><nav>Home</nav><script>alert(1)</script>
        <p>Kelp is a <a href="x.html">large seaweed</a> that divers tag as &lt;blink&gt; or [[kelp]]_1.</p>"""
    memory.wiki.add("page.html", html)
    assert memory.wiki.page("Kelp").text.startswith("# Kelp\n\nKelp is a large seaweed that divers tag as &lt;blink>")
    assert not any(word in text_of("page.html", html.encode()) for word in ("alert", "Home", "x.html"))


def test_html_is_read_in_its_declared_encoding():
    html = '<meta charset="windows-1251"><p>Прилив</p>'
    assert {text_of("a.html", html.encode(code)) for code in ("cp1251", "utf-8", "utf-16")} == {"# a\n\nПрилив"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.html"])
def test_a_file_reads_the_same_however_it_was_saved(name, encoding):
    text = "---\ntags: [café]\n---\nThe café opens at nine.\n\n## Menu\n\nSoup.\n"
    assert text_of(name, text.replace("\n", "\r\n").encode(encoding)) == text_of(name, text.encode())


def test_pasted_spaces_and_terminal_codes_read_as_clean_text():
    assert text_of("a.md", "#\u00a0Log\n\n\x1b[32mDone\x1b[0m.\0\n".encode()) == "# Log\n\nDone."


def test_code_and_tables_are_not_split():
    code, table = "```\n" + "# not a heading\n" * 400 + "```", "| a | b |\n|---|---|" + "\n| one | two |" * 300
    sections = read_document("a.md", f"# A\n\n{code}\n\n{table}\n".encode()).sections
    assert all(any(whole in section.text for section in sections) for whole in (code, table))


def test_bad_files_are_named_and_the_rest_go_in(memory, notes, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 5000)
    bad = {
        "empty.md": (b" \n", "empty"),
        "binary.md": (bytes(range(256)) * 4, "binary"),
        "large.txt": (b"word " * 2000, "limit"),
        "locked.pdf": (pdf("Hidden.", password="key"), "encrypted"),
        "scan.pdf": (pdf(), "no text"),
        "torn.pdf": (pdf("Torn.")[:200], "damaged"),
        "front.md": (b"---\na: [b\n---\nThe body of this note still goes in.", "front matter"),
    }
    for name, (data, _) in bad.items():
        (notes / name).write_bytes(data)
    (notes / "photo.png").write_bytes(b"\x89PNG")
    report = memory.wiki.ingest(notes)
    problems = dict(problem.split(": ", 1) for problem in report.problems)
    assert len(problems) == len(bad)
    assert all(reason in problems[f"notes/{name}"] for name, (_, reason) in bad.items())
    assert (len(report.sources), report.other_files) == (4, 1)
    assert "still goes in" in memory.wiki.page("front").text


def test_a_missing_extra_is_named(memory, notes, monkeypatch):
    monkeypatch.setitem(sys.modules, "markdownify", None)
    (notes / "page.html").write_text("<p>Text.</p>")
    report = memory.wiki.ingest(notes)
    assert ("[wiki]" in report.problems[0], len(report.sources)) == (True, 3)


def test_what_cannot_be_a_source_is_refused(memory, tmp_path):
    (tmp_path / "a.docx").touch()
    for path in (tmp_path / "missing", tmp_path / "a.docx", "", None):
        with pytest.raises(InvalidInput):
            memory.wiki.ingest(path)
    for name, content in (("a", ""), ("", "Text."), ("a", 1)):
        with pytest.raises(InvalidInput):
            memory.wiki.add(name, content)
    assert memory.scopes() == []


def test_secrets_reach_no_page(memory):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    memory.wiki.add("keys.md", f"# Key {key}\n\n## About {key}\n\nThe deploy job signs in with {key} every night.")
    assert memory.wiki.pages()
    assert key[4:] not in f"{memory.wiki.pages()}{memory.wiki.sources()}{list(memory.records())}"
