import json

import pytest
from click.testing import CliRunner

from engrain.cli import command
from engrain.wiki.lint import lint_notes

TARGET = "# Top\n\n## What's next?\n\nA paragraph. ^block-1\n"


def broken(text):
    notes = {"a/From.md": text, "b/c/My Page.md": TARGET, "Café.md": "---\naliases: [Bistro]\n---\n"}
    return [(each.target, each.line) for each in lint_notes(notes, ["img/pic.png"]).broken]


@pytest.mark.parametrize(
    "text",
    [
        "[[My Page]] [[my page.md|label]] [[b/c/My Page]] [[c/My Page]] [[../b/c/My Page]] [[Cafe\u0301]]",
        "[[My Page#Top]] [[My Page#Top#What's next]] [[My Page#^block-1]] ![[pic.png|100x145]]",
        "# Here\n[[#Here]] [x](../b/c/My%20Page.md#whats-next) [x](<My Page.md>) [x](https://example.org/a)",
        "| a |\n|---|\n| [[My Page\\|label]] |",
        "`[[code]]` \\[[escaped]] %% [[comment]] %% <!-- [[comment]] -->\n\n```\n[[fenced]]\n```\n\n    [[indented]]",
    ],
)
def test_links_that_resolve(text):
    assert broken(text) == []


@pytest.mark.parametrize("target", ["Gone", "Bistro", "x/My Page", "Page", "pic", "My Page#Gone", "My Page#^no", "#No"])
def test_links_that_do_not(target):
    assert broken(f'---\nup: "[[{target}]]"\n---\n\n- one\n  [[{target}|label]]') == [(target, 2), (target, 6)]


def test_orphans_and_suggestions():
    found = lint_notes(
        {"index.md": "[[Ships]]", "Ships.md": "They sail to Port Halden.", "Port Halden.md": "[[Port Halden]]"}
    )
    assert [each.page for each in found.orphans] == ["Port Halden.md"]
    assert [(each.page, each.target) for each in found.suggestions] == [("Ships.md", "Port Halden.md")]


def engrain(*args, status=0):
    result = CliRunner().invoke(command, ["--embedder", "none", "wiki", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_command_lints_anyones_vault(notes):
    (notes / ".trash").mkdir()
    (notes / ".trash/old.md").write_text("[[Nowhere]]")
    assert "harbours.md:2: broken [[Ines Varga]]" in engrain("lint", notes, status=1)
    (notes / "Ines Varga.md").touch()
    assert "3 pages: 0 broken links" in engrain("lint", notes)
    assert "not a folder" in engrain("lint", notes / "missing", status=1)


def test_the_verbs(notes, vault):
    (notes / "empty.md").touch()
    assert "notes/empty.md: It is empty." in engrain("ingest", notes, status=3)
    assert "notes/tides.md" in engrain("sources")
    assert engrain("pages", "--type", "entity") == "entities/Port Halden\n"
    assert engrain("page", "Port Halden").startswith("# Port Halden")
    assert "no page" in engrain("page", "Gone", status=1)
    assert json.loads(engrain("search", "sourdough", "--json"))[0]["source"] == "notes/deep/bread.txt"
    assert "notes/harbours.md" in engrain("search", "lantern")
    assert "zorblatt" in engrain("ask", "What lantern do pilots carry?")
    assert engrain("synthesize", "tide").startswith("# Tide")
    assert "Wrote" in engrain("write", vault)
    assert "1 removed" in engrain("erase", "notes/deep/bread.txt")
    assert "0 updated" in engrain("compile")
    assert "0 broken links, 0 orphans, 0 stale" in engrain("lint", vault)
