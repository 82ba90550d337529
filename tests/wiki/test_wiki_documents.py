"""Documents are listed, replaced, removed and added again, and the pages follow."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.fakes import ScriptedLLM

from engrain import Memory

HERON = "# Heron\n\nHeron is a library that counts the birds on a river from photographs."
OTTER = "# Otter\n\nOtter is a small server that sends the weather to boats at sea."


def names(wiki):
    return [source.name for source in wiki.sources()]


def shown(wiki):
    return {page.name: page.text for page in wiki.pages()}


def page_id(memory, name):
    (record,) = memory.browse(level="page", where={"page": name}, status=None).items
    return record.id


def test_sources_are_listed_a_part_at_a_time(wiki):
    first = wiki.sources(limit=2)
    assert [*first, *wiki.sources(limit=2, after=first[-1].name)] == wiki.sources()
    assert (len(first), len(wiki.sources())) == (2, 3)


def test_a_second_readme_is_kept_beside_the_first_and_each_can_be_revised(memory):
    wiki = memory.wiki
    wiki.add("README.md", HERON)
    (problem,) = wiki.add("README.md", OTTER).problems
    assert "kept as README (2).md" in problem
    assert wiki.add("README.md", OTTER.replace("weather", "tides")).sources == ("README (2).md",)
    assert wiki.add("README.md", HERON.replace("birds", "fish")).sources == ("README.md",)
    assert ("fish" in wiki.page("Heron").text, "tides" in wiki.page("Otter").text) == (True, True)
    assert names(wiki) == ["README (2).md", "README.md"]


@pytest.mark.parametrize(
    ("old", "new", "replace", "count"),
    [
        (HERON, OTTER, True, 1),
        (HERON, f"{HERON} It is quick.", False, 2),
        (HERON, HERON, False, 1),
        (HERON, HERON.replace("# Heron", "# Egret"), None, 1),
        ("The ferry leaves at nine.", "Tickets cost four pounds.", None, 1),
    ],
)
def test_what_replaces_a_document(memory, old, new, replace, count):
    memory.wiki.add("README.md", old)
    memory.wiki.add("README.md", new, replace=replace)
    assert len(memory.wiki.sources()) == count
    assert new.rpartition("\n")[2] in str([record.text for record in memory.records(level="passage")])


@pytest.mark.parametrize("given", ["docs", "docs/README.md"])
def test_a_file_does_not_take_the_place_of_another_that_has_gone(memory, tmp_path, given):
    for project, text in (("heron", HERON), ("otter", OTTER)):
        (file := tmp_path / project / "docs/README.md").parent.mkdir(parents=True)
        file.write_text(text)
        memory.wiki.ingest(tmp_path / project / given)
        file.unlink()
    memory.wiki.add(names(memory.wiki)[0], "The third has no title.")
    assert {"Heron", "Otter"} < {source.title for source in memory.wiki.sources()}


def test_a_file_that_moved_is_still_one_source(memory, tmp_path):
    (file := tmp_path / "README.md").write_text(HERON)
    memory.wiki.ingest(file)
    (tmp_path / "kept").mkdir()
    memory.wiki.ingest(file.rename(tmp_path / "kept/README.md"))
    assert (names(memory.wiki), memory.wiki.lint().stale) == (["README.md"], ())


def test_documents_added_at_once_get_plain_names_and_true_counts(memory):
    def add(number):
        return memory.wiki.add(f"shelf{number}.md", f"Shelf {number} holds jam.")

    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(add, range(12)))
    assert [report.created for report in reports] == [(f"summaries/shelf{number}",) for number in range(12)]


@pytest.mark.parametrize("way", ["source", "page", "passage"])
def test_a_removed_document_is_gone_and_can_be_added_again(memory, wiki, location, way):
    before = shown(wiki)
    text = "# Quokka\n\nA quokka waits for the tide on the beach at Port Halden."
    wiki.add("quokka.md", text)
    with_it = shown(wiki)
    if way == "source":
        wiki.erase("quokka.md")
    else:
        id = (
            page_id(memory, "summaries/Quokka")
            if way == "page"
            else wiki.search("quokka beach", page_types=["passage"])[0].record.id
        )
        going = {record.id for record in memory.preview_erase(id).erased}
        assert {record.id for record in memory.erase(id)} == going
    assert (shown(wiki), len(wiki.sources()), memory.check()) == (before, 3, [])
    assert not any(b"quokka" in path.read_bytes().lower() for path in Path(location).parent.glob("memory.db*"))
    assert wiki.add("quokka.md", text).problems == ()
    assert shown(wiki) == with_it


def test_a_document_given_again_says_that_an_erased_passage_stays_out(memory, wiki, notes):
    memory.erase(wiki.search("Sailors plan their week")[0].record.id)
    (problem,) = wiki.ingest(notes / "tides.md", force=True).problems
    assert "stays out" in problem


def test_an_erased_topic_is_not_made_again_and_its_sources_stay(memory, wiki):
    synthesis = wiki.synthesize("large ships").name
    for name in ("entities/Port Halden", synthesis):
        memory.erase(page_id(memory, name))
    wiki.add("ferry.md", "Large ships leave Port Halden every morning at nine.")
    wiki.compile(force=True)
    assert (wiki.page("Port Halden"), wiki.page(synthesis), len(wiki.sources())) == (None, None, 4)
    assert (wiki.lint().broken, wiki.lint().stale) == ((), ())
    assert wiki.synthesize("large ships").name == synthesis


def test_a_forgotten_page_hides_no_other_and_restore_brings_it_back(memory, wiki):
    before = shown(wiki)
    memory.forget(id := page_id(memory, "summaries/Tides"))
    assert before.keys() - shown(wiki).keys() == {"summaries/Tides"}
    memory.restore(id)
    assert shown(wiki) == before


def test_pages_follow_any_run_of_forgetting_and_restoring(memory, wiki, vault, written):
    wiki.write(vault)
    before, chance = shown(wiki), random.Random(7)
    passages, hidden = [record.id for record in memory.records(level="passage")], set()
    for id in chance.choices(passages, k=12):
        (memory.restore if id in hidden else memory.forget)(id)
        hidden ^= {id}
        assert wiki.lint(vault).stale == ()
        assert hidden.isdisjoint(citation.passage for page in wiki.pages() for citation in page.citations)
    for id in hidden:
        memory.restore(id)
    assert str(shown(wiki)).casefold() == str(before).casefold()


def test_a_broken_schema_does_not_stop_an_erasure(tmp_path, notes, caplog):
    (schema := tmp_path / "schema.toml").write_text("[summary]")
    with Memory(":memory:", embedder="none", settings={"wiki_schema": str(schema)}) as memory:
        memory.wiki.ingest(notes)
        passage = memory.wiki.search("Sailors")[0].record.id
        schema.write_text("[")
        memory.erase(passage)
        assert "Sailors" not in str(list(memory.records(status=None)))
    assert "wait for its next change" in caplog.text


@pytest.mark.parametrize("note", ["Buy oat milk", "Who has the oat bin's key?", "- [ ] oat milk"])
def test_a_one_line_note_can_be_seen_and_searched(memory, note):
    memory.wiki.add("todo.md", note)
    assert "oat" in memory.wiki.page(memory.wiki.sources()[0].page).text
    assert memory.wiki.search("oat")[0].source == "todo.md"


def test_a_hit_shows_the_words_that_matched_late_in_a_passage(memory):
    memory.wiki.add("log.md", "The boat left the quay on time. " * 60 + "At dusk a **narwhal** surfaced.")
    found = memory.wiki.search("narwhal", explain=True)[0].explanation
    assert [found.passage[start:end] for start, end in found.marks] == ["narwhal"]


def test_a_models_pages_follow_an_erasure_and_it_is_not_shown_the_erased_words(location, notes):
    def echo(call):
        lines = re.findall(r"\[(\d+)\] \(.*?\) (.*)", call.prompt)
        return {"statements": [{"text": text, "lines": [int(number)]} for number, text in lines]}

    llm = ScriptedLLM(default=echo)
    with Memory(location, embedder="none", llm=llm) as memory:
        memory.wiki.ingest(notes)
        asked = len(llm.calls)
        memory.erase(memory.wiki.search("Sailors")[0].record.id)
        assert memory.wiki.page("summaries/Tides").by_model
        assert not any(
            word in str((llm.calls[asked:], shown(memory.wiki)["summaries/Tides"])) for word in ("Sailors", "Sourdough")
        )


def test_a_real_small_model_rewrites_a_replaced_document_or_says_why_not(llama_url, tmp_path, monkeypatch):
    # Left to itself, so small a model rambles to the limit.
    monkeypatch.setattr("engrain.wiki.writing._MAX_TOKENS", 120)
    with Memory(tmp_path / "m.db", embedder="none") as memory:
        memory.wiki.add("README.md", HERON)
    with Memory(tmp_path / "m.db", embedder="none", llm=f"openai:any@{llama_url}/v1") as memory:
        report = memory.wiki.add("README.md", OTTER, replace=True)
        (page,) = memory.wiki.pages(type="summary")
        assert page.by_model != any(re.search("quotes? (its|their) sources", problem) for problem in report.problems)
        assert "weather" in memory.get(page.citations[0].passage).text
        assert "birds" not in str(list(memory.records(status=None)))


def test_pages_cite_the_sources_of_a_renamed_folder_by_their_new_names(wiki, notes):
    names = [page.name for page in wiki.pages()]
    wiki.ingest(moved := notes.rename(notes.with_name("papers")))
    assert [page.name for page in wiki.pages()] == names and all(source.page for source in wiki.sources())
    cited = {each.source for page in wiki.pages() for each in page.citations}
    assert cited == {source.name for source in wiki.sources()} and "papers/tides.md" in cited
    (moved / "tides.md").write_text("Changed")
    citing = [page.name for page in wiki.pages() if any(each.source == "papers/tides.md" for each in page.citations)]
    assert [each.page for each in wiki.lint().stale] == [f"{name}.md" for name in citing] and len(citing) > 1


def test_a_forgotten_summary_stays_hidden_when_its_source_moves(memory, wiki, notes):
    (summary,) = memory.browse(level="page", where={"page": "summaries/Harbours"}).items
    memory.forget(summary.id)
    wiki.ingest(notes.rename(notes.with_name("papers")))
    wiki.compile(force=True)
    assert (wiki.page("summaries/Harbours"), wiki.lint().stale) == (None, ())
    memory.restore(summary.id)
    assert {each.source for each in wiki.page("summaries/Harbours").citations} == {"papers/harbours.md"}
