"""The manual's links lead somewhere, and it names every public call and setting."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

from engrain import Memory, Record, Settings
from engrain.read.recall.request import Options

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading).strip().lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    links = [link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose)]
    targets = [(page.parent / file if file else page, anchor) for file, _, anchor in links]
    assert [
        (path.name, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_api_page_names_every_call_option_field_and_setting():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [
        *(name for name in dir(Memory) if not name.startswith("_")),
        *list(inspect.signature(Memory.remember).parameters)[2:],
        *Options.__optional_keys__,
        *(field.name for kind in (Record, Settings) for field in fields(kind)),
    ]
    assert [name for name in names if not re.search(rf"`{name}\b", page)] == []


def test_nothing_says_to_install_engrain_by_its_bare_name():
    """The name is not ours on PyPI."""
    kinds = {"docs": "*.md", "examples": "*.py", "src": "*.py", "js/src": "*.ts"}
    files = [ROOT / "README.md", *(file for folder, kind in kinds.items() for file in (ROOT / folder).rglob(kind))]
    bare = re.compile(r"pip install +(-\S+ +)*['\"]?engrain\b(?!(\[[^]]*\])? @)")
    assert bare.search("pip install -q 'engrain[server]'")
    assert [file.name for file in files if bare.search(file.read_text("utf-8"))] == []


def test_the_readmes_figures_are_those_of_the_benchmarks():
    summary = PAGES[0].read_text("utf-8").partition("## How well it recalls")[2].partition("\n## ")[0]
    figure = re.compile(r"[\d.]+ ms|\b0\.\d+")
    assert figure.findall(summary)
    assert set(figure.findall(summary)) <= set(figure.findall((ROOT / "docs/benchmarks.md").read_text("utf-8")))
