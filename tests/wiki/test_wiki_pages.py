import asyncio
import re
import subprocess
import sys

import pytest
from support.fakes import HashEmbedder, ScriptedLLM

from engrain import AsyncMemory, InvalidInput, Memory, ModelUnavailable, NotFound
from engrain.api.wiki import Wiki


def test_pages_gather_what_sources_share(wiki):
    names = {page.name for page in wiki.pages()}
    assert names >= {"summaries/Tides", "summaries/Harbours", "summaries/bread", "concepts/Tides", "index"}
    assert [page.title for page in wiki.pages(type="entity")] == ["Port Halden"]
    page = wiki.page("tides")
    assert page.text.startswith("# Tides\n\nA tide is the regular rise and fall of the sea.[^1]")
    assert {citation.source for citation in page.citations} == {"notes/tides.md", "notes/harbours.md"}
    assert "entities/Port Halden" in page.links
    assert wiki.page("nothing") is None


def test_every_statement_cites_a_passage_that_has_its_words(memory, wiki):
    for page in wiki.pages(type="summary"):
        lines = [line for line in page.text.partition("## See also")[0].splitlines() if line and line[0] not in "#["]
        assert lines
        for line in lines:
            word, number = re.search(r"(\w+)\W*\[\^(\d+)\]$", line).groups()
            assert word in memory.get(page.citations[int(number) - 1].passage).text


def test_a_second_ingest_does_no_work(location, notes, vault):
    embedder, llm = HashEmbedder(), ScriptedLLM(default=first_line)
    with Memory(location, embedder=embedder, llm=llm, settings={"wiki_folder": str(vault)}) as memory:
        memory.wiki.ingest(notes)

        def state():
            files = {path: path.stat().st_mtime_ns for path in vault.rglob("*")}
            return len(embedder.embedded), len(llm.calls), files, list(memory.records())

        before = state()
        report = memory.wiki.ingest(notes)
        assert (report.unchanged, report.sources, report.created, report.updated) == (3, (), (), ())
        assert memory.wiki.ingest(notes / "deep" / "bread.txt", force=True).updated == ()
        assert state() == before
        assert memory.stats().pending_vectors == 0


def test_a_change_rebuilds_only_the_pages_that_stood_on_it(memory, wiki, notes):
    (notes / "deep/bread.txt").write_text("Rye bread keeps for a week when it is wrapped in a clean cloth.")
    report = wiki.ingest(notes)
    assert (report.created, report.updated, report.removed) == ((), ("summaries/bread",), ())
    assert not any("Sourdough" in record.text for record in memory.records(status=None))

    (notes / "harbours.md").unlink()
    assert set(wiki.ingest(notes).removed) == {"summaries/Harbours", "entities/Port Halden", "concepts/Tides"}
    assert [source.name for source in wiki.sources()] == ["notes/deep/bread.txt", "notes/tides.md"]


def test_folders_of_one_name_keep_their_own_sources(wiki, tmp_path):
    other = tmp_path / "other" / "notes"
    other.mkdir(parents=True)
    (other / "tides.md").write_text("# Tides\n\nThe lake is too small to have a tide that anyone could measure.")
    assert wiki.ingest(other).sources == ("other/notes/tides.md",)
    assert len(wiki.sources()) == 4
    assert "Moon" in wiki.page("summaries/Tides").text
    assert "lake" in wiki.page("summaries/Tides (2)").text


def test_no_page_is_a_stop_word_or_only_a_title(memory):
    for number in range(3):
        text = f"# The\n\n## About this\n\nAll of [[the]] work that we did in room {number} is done on Monday."
        memory.wiki.add(f"{number}.md", text)
    memory.wiki.add("bare.md", "# Only a title\n\n![[picture.png]]")
    memory.wiki.add("form.md", '---\ntype: a\ngenre: b\nrating: 1\ncreated: "{{date}}"\n---\n')
    assert {page.type for page in memory.wiki.pages()} == {"summary", "index"}
    assert [source.name for source in memory.wiki.sources() if not source.page] == ["bare.md", "form.md"]


def test_other_scripts_get_pages(memory):
    memory.wiki.add("一.md", "# 潮汐\n\n潮汐是海水在月球引力下的周期性涨落现象。")
    memory.wiki.add("二.md", "# 港口\n\n大型船舶需要等待潮汐才能安全进入较浅的港口。")
    assert len(memory.wiki.page("concepts/潮汐").citations) == 2


def test_a_synthesis_follows_its_sources(wiki):
    page = wiki.synthesize("large ships and the tide")
    assert page.type == "synthesis"
    wiki.add("canal.md", "Large ships pass the canal at any tide, because its locks hold the water.")
    assert "canal.md" in {citation.source for citation in wiki.page(page.name).citations}
    assert wiki.erase(page.name).removed == (page.name,)
    assert wiki.compile(force=True).created == ()
    with pytest.raises(NotFound):
        wiki.synthesize("quantum chromodynamics")


def test_a_schema_replaces_the_types(notes, tmp_path):
    schema = tmp_path / "schema.toml"
    schema.write_text(
        '[summary]\nfolder = "read/notes"\ninstructions = "Be terse."\n[gear]\ntopics = ["zorblatt lantern", "sextant"]'
    )
    llm = ScriptedLLM(default=first_line)
    with Memory(":memory:", embedder="none", llm=llm, settings={"wiki_schema": str(schema)}) as memory:
        created = memory.wiki.ingest(notes).created
        assert created == ("gear/zorblatt lantern", "read/notes/bread", "read/notes/Harbours", "read/notes/Tides")
        assert "Be terse." in llm.calls[0].system
        for bad in ('[summary]\nfolder = "../out"', "[odd]", "[index]", "summary = 1", "[", ""):
            schema.write_text(bad)
            with pytest.raises(InvalidInput, match="schema"):
                memory.wiki.add("new.md", "This one must not be stored while the schema is broken.")
        assert len(memory.wiki.sources()) == 3


def first_line(call):
    return {"statements": [{"text": re.search(r"\[1\] \(.*?\) (.*)", call.prompt)[1], "lines": [1]}]}


BREAD = "Sourdough bread rises slowly because wild yeast ferments the flour."


def test_a_models_statement_needs_a_valid_citation(location):
    statements = [
        {"text": "Wild yeast makes [[sourdough]] rise <script>slowly. [1]", "lines": [1, 9]},
        {"text": "Yeast ferments flour.", "lines": [7]},
        {"text": "Yeast is wild.", "lines": []},
        {"text": "Napoleon invented the flour sieve in Paris.", "lines": [1]},
    ]
    with Memory(location, embedder="none", llm=ScriptedLLM([{"statements": statements}])) as memory:
        (problem,) = memory.wiki.add("bread", BREAD).problems
        assert "lacks 3" in problem
    with Memory(location, embedder="none") as memory:
        assert memory.wiki.compile().updated == ()
        page = memory.wiki.page("bread")
        assert page.by_model
        assert page.text == "# bread\n\nWild yeast makes sourdough rise &lt;script>slowly.[^1]\n\n[^1]: bread\n"


def test_a_failed_model_falls_back_visibly_and_is_retried_on_request():
    llm = ScriptedLLM(["no idea"], default=first_line)
    with Memory(":memory:", embedder="none", llm=llm) as memory:
        assert "quotes its sources" in memory.wiki.add("bread", BREAD).problems[0]
        assert not memory.wiki.page("bread").by_model
        memory.wiki.add("bread", BREAD)
        assert len(llm.calls) == 1
        assert memory.wiki.compile().updated == ("summaries/bread",)
        assert memory.wiki.page("bread").by_model


def test_a_model_that_is_down_is_asked_once(notes):
    llm = ScriptedLLM([ModelUnavailable("No server.")], default=first_line)
    with Memory(":memory:", embedder="none", llm=llm) as memory:
        report = memory.wiki.ingest(notes)
        assert (len(llm.calls), len(report.problems)) == (1, 1)
        assert memory.wiki.ingest(notes).updated == report.created


def test_a_source_erased_while_the_model_writes_leaves_no_page(location):
    with Memory(location, embedder="none") as other:

        def erasing(call):
            other.wiki.erase("bread")
            return first_line(call)

        with Memory(location, embedder="none", llm=ScriptedLLM([erasing])) as memory:
            assert memory.wiki.add("bread", BREAD).created == ()
            assert list(memory.records(status=None)) == []


def test_the_wiki_is_apart_from_memory(memory, wiki, clock):
    wiki.add("diary.md", "I live in Berlin. I work at Norvik and I love olives.")
    pages = wiki.pages()
    clock.advance(days=4000)
    memory.tend()
    assert {record.level for record in memory.records(status=None)} == {"passage", "page"}
    assert wiki.pages() == pages
    assert memory.recall("tide") == []
    assert memory.scoped("other").wiki.pages() == memory.scoped("other").wiki.search("tide") == []
    assert memory.check() == []


def test_the_async_twin_has_every_method(notes):
    async def run():
        async with AsyncMemory(":memory:", embedder="none") as memory:
            assert all(hasattr(memory.wiki, name) for name in vars(Wiki) if not name.startswith("_"))
            await memory.wiki.ingest(notes)
            return await memory.wiki.search("sourdough")

    assert asyncio.run(run())[0].source == "notes/deep/bread.txt"


def test_a_context_does_not_import_the_wiki():
    script = "import engrain, sys; engrain.Memory(':memory:', embedder='none').context('Why?'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "engrain.api.memory" in modules
    assert "engrain.wiki" not in modules


def test_words_that_any_manual_uses_are_no_topics(memory):
    for name in ("Server", "Client"):
        sections = {
            "Defaults": f"The default is chosen by the {name} when it starts. You stop the {name} with Ctrl+C at once.",
            "Every scope": f"Every scope is kept apart by the {name} for as long as it runs.",
            "Erasing": f"Erasing is what the {name} does to a record that must go for good.",
            "Erasure": f"Erasure is the removal of a record from the {name} for good.",
        }
        memory.wiki.add(f"{name}.md", "".join(f"## {heading}\n\n{text}\n\n" for heading, text in sections.items()))
    titles = {page.title for page in memory.wiki.pages()}
    assert titles & {"Default", "Defaults", "Ctrl", "Every scope", "Erasing", "Erasure"} == {"Erasure"}


def test_a_word_with_a_stray_capital_is_no_entity(memory):
    for tool in ("saw", "drill"):
        memory.wiki.add(
            f"{tool}.md",
            f"""Return the {tool} to its shelf in Portugal when the work is done for the day.
The form has a box marked Return for those who return a {tool} late, or never return it at all.
Portugal is where each {tool} is made, in a small works beside the river.
MAX_SPEED is the setting that limits the {tool}, and people raise MAX_SPEED at their own risk.""",
        )
    assert [page.title for page in memory.wiki.pages(type="entity")] == ["Portugal"]
