import gzip
import io
import itertools
import re
import sys
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from engrain import InvalidInput, Memory
from engrain.wiki import files
from engrain.wiki.pdf import read_pdf
from engrain.wiki.readers import read_document


def pdf(*lines, password=None, pages=None):
    """A line is a text in the body's font, or a size and a text, or those and its height on the page."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})
    for on_page in pages or [lines]:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/Font"): DictionaryObject({NameObject("/F"): font})}
        )
        height, drawn = 700, []
        for line in on_page:
            size, text, *at = (12, line) if isinstance(line, str) else line
            height -= 14 if size == 12 else 2 * size
            drawn.append(f"BT /F {size} Tf 50 {at[0] if at else height} Td ({text}) Tj ET")
            height -= 0 if size == 12 else size
        content = ContentStream(None, writer)
        content.set_data(" ".join(drawn).encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def text_of(name, data):
    return "\n\n".join(section.text for section in read_document(name, data).sections)


def turned(data, *angles):
    writer = PdfWriter(clone_from=io.BytesIO(data))
    for page, angle in zip(writer.pages, angles, strict=True):
        page.rotate(angle)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_pdf_s_page_that_is_not_upright_is_reported(angle):
    data = pdf(pages=[["Kelp grows in cold water."], ["Otters eat the urchins."]])
    blocks, problem = read_pdf(turned(data, 0, angle))
    assert blocks[0].text == "Kelp grows in cold water."
    assert "upside down were left out or misread: 1, from page 2. Rotate" in problem


def test_a_pdf_that_is_all_sideways_is_not_taken_for_a_scan():
    lines = ["Kelp grows in cold and shallow water near the coast, where the light is good."] * 9
    with pytest.raises(InvalidInput, match="sideways"):
        read_pdf(turned(pdf(*lines), 90))


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_cited_by_page(memory, password):
    memory.wiki.add(
        "kelp.pdf", pdf("Kelp forests grow in cold and shal-", "low water near the coast.", password=password)
    )
    page = memory.wiki.page("kelp")
    assert "Kelp forests grow in cold and shallow water near the coast.[^1]" in page.text
    assert page.citations[0].heading == "Page 1"


def test_a_pdf_gives_its_title_sections_and_matter_and_not_its_furniture(memory):
    cover = [
        (26, "Farming Kelp"),
        "Copyright (C) 2019 The Harbour Press. Permission is granted to copy and share this text.",
        "Anyone who alters the text must say so plainly on the first page of every copy made.",
    ]
    first = [
        (9, "Chapter 1: Seeding 2", 770),
        (18, "1 Seeding"),
        "Growers seed their ropes with kelp spores in a hatchery during the last weeks of summer.",
        "The seeded ropes go out to sea in the autumn, when the water has cooled enough for the",
    ]
    second = [
        (9, "Chapter 2: Harvest 3", 770),
        "young blades to outgrow the weeds that would otherwise smother them before the winter.",
        (18, "2 Harvest"),
        "The kelp is cut in the spring, before snails and other small animals settle on the blades.",
        "",
        "00 4d 49 4d 45 2d 4d 61 67 69 63 00 0a 5b 35 30 3a 74 65 78 74 2f 78 2d 64 69 66 66 5d 0a.",
    ]
    data = pdf(pages=[cover, first, second])
    memory.wiki.add("k.pdf", data)
    page = memory.wiki.page("Farming Kelp")
    assert [line for line in page.text.splitlines() if line[:2] == "##"] == ["## 1 Seeding", "## 2 Harvest"]
    assert "cooled enough for the young blades" in page.text
    assert not any(word in page.text for word in ("Copyright", "alters", "4d"))
    assert page.citations[-1].heading == "Farming Kelp › 2 Harvest › Page 3"
    assert "Chapter" not in text_of("k.pdf", data)
    assert "Harbour Press" in memory.wiki.search("copyright")[0].record.text


@pytest.mark.parametrize(
    ("path", "sections"),
    [
        # LiteParse takes these for cells of a table, and for items of a list or lines of code.
        ("zlib1g-dev/crc-doc.1.0.pdf.gz", ["3 CRC tricks and tips", "4 Efficient software implementation"]),
        ("bzip2/manual.pdf.gz", ["2. How to use bzip2", "2.6. RECOVERING DATA FROM DAMAGED FILES", "4. Miscellanea"]),
    ],
)
def test_a_real_pdf_has_every_numbered_section_once(path, sections):
    if not (file := Path("/usr/share/doc", path)).exists():
        pytest.skip("Debian's documentation is not installed.")
    headings = [block.text for block in read_pdf(gzip.decompress(file.read_bytes()))[0] if block.kind == "heading"]
    assert set(sections) <= set(headings)
    numbers = [tuple(map(int, re.findall(r"\d+", each.split()[0]))) for each in headings if each[0].isdigit()]
    for before, number in itertools.pairwise(numbers):
        assert number in [(*before, 1), *((*before[:depth], before[depth] + 1) for depth in range(len(before)))]


def test_a_heading_of_two_lines_is_one_and_a_signature_is_none():
    said = "The ropes are seeded in a hatchery, and go out to sea when the water has cooled."
    lines = [said, (18, "1 Seeding the ropes"), (18, "and nets"), said, said, (16, "int seed_rope (int length)"), said]
    blocks, _ = read_pdf(pdf(pages=[[(26, "Farming Kelp"), said, said], lines]))
    assert [block.text for block in blocks if block.kind == "heading"] == [
        "Farming Kelp",
        "1 Seeding the ropes and nets",
    ]


def test_a_pdf_beyond_the_limit_of_pages_is_refused_and_not_cut_short(monkeypatch):
    monkeypatch.setattr("engrain.wiki.pdf.MAX_PAGES", 1)
    with pytest.raises(InvalidInput, match="2 pages; the limit is 1"):
        read_document("a.pdf", pdf(pages=[["One."], ["Two."]]))


def test_html_is_cut_down_to_its_main_content_with_every_heading(memory):
    matter = "".join(
        f"<div><h1>{name}<a href='#x'>¶</a></h1><p>In {name} the growers row out to their ropes every\n     morning, "
        f"and they note how far the kelp has grown since the last visit in {name}.</p></div>"
        for name in ("March", "April", "May", "June")
    )
    html = f"""<title>The kelp year | Harbour News</title>
        <div class="menu"><a href="/">Front page</a> <a href="/s">Subscribe to our weekly letter today</a></div>
        <h1>The kelp year</h1><div class="post-content">{matter}<dl><dt>holdfast<dd><p>The root of a kelp.</dl></div>
        <div class="sidebar"><p>Our sponsor sells the finest rubber boots on the whole of the coast.</p></div>"""
    sections = read_document("a.html", html.encode()).sections
    assert [section.heading for section in sections] == [
        ("The kelp year", each) for each in ("March", "April", "May", "June")
    ]
    text = text_of("a.html", html.encode())
    assert ("every morning" in text, "holdfast: The root" in text) == (True, True)
    assert not any(word in text for word in ("Subscribe", "sponsor", "Harbour News"))


@pytest.mark.parametrize(
    ("path", "title", "has", "lacks"),
    [
        (
            "zlib1g-dev/crc-doc.1.0.pdf.gz",
            "Everything we know about CRC",
            "## 1 Definition of CRC",
            r"(?m)^#.*[=$]|\\mod",
        ),
        (
            "shared-mime-info/shared-mime-info-spec.pdf",
            "Shared MIME-info Database",
            "MIME system",
            r"4d 49|DO NOT EDIT",
        ),
        ("base-passwd/users-and-groups.html", "Users and Groups", "master versions", r"Copyright|WARRANTY|License"),
    ],
)
def test_debians_manuals_give_pages_of_their_matter(path, title, has, lacks):
    if not (file := Path("/usr/share/doc", path)).exists():
        pytest.skip(f"There is no {file}.")
    data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    with Memory(":memory:", embedder="none") as memory:
        memory.wiki.add(file.name.removesuffix(".gz"), data)
        (page,) = memory.wiki.pages(type="summary")
    assert page.title.startswith(title)
    assert has in page.text
    assert not re.search(lacks, page.text)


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
