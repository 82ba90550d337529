"""The manual's examples run, its links lead somewhere, and it names every public call and setting."""

import inspect
import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from engrain import Memory, Record, Settings
from engrain.read.recall.request import Options

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, output, id=page.name)
    for page in PAGES
    for code, output in re.findall(r"```python\n((?:(?!```).)*)```\n\n```text\n(.*?)```", page.read_text("utf-8"), re.S)
]


@pytest.mark.parametrize(("code", "output"), EXAMPLES)
def test_an_example_prints_what_the_page_shows(code, output, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out == output


def test_the_readmes_first_command_finds_the_current_home(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    first = re.search(r"```sh\n(.*)\n", PAGES[0].read_text("utf-8"))[1]
    steps = [shlex.split(step)[1:] for step in first.split(" && ") if step.startswith(".venv/bin/engrain")]
    outputs = [
        subprocess.check_output([sys.executable, "-m", "engrain", *step], cwd=tmp_path, text=True) for step in steps
    ]
    assert "Added 60 messages" in outputs[0]
    assert "Lisbon" in outputs[1].splitlines()[1]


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
