"""A verb does not cut a list, or fall back on a default, in silence."""

import os
import sqlite3
from pathlib import Path

import pytest
from support import chats

from engrain import InvalidInput, Memory
from engrain.manage.reflect import MOST_GOALS


@pytest.mark.parametrize("blank", ["", " "])
@pytest.mark.parametrize("variable", ["ENGRAIN_SCOPE", "ENGRAIN_DB", "ENGRAIN_CONFIG"])
def test_an_empty_variable_erases_nothing(engrain, monkeypatch, tmp_path, variable, blank):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    engrain("remember", "A fact")
    with monkeypatch.context() as patch:
        patch.setenv(variable, blank)
        assert f"{variable} is set, but empty" in engrain.error("erase-scope", "-y")
    assert engrain.texts("records") == ["A fact"]


def test_a_flag_overrides_an_empty_variable(engrain, monkeypatch, db):
    monkeypatch.setenv("ENGRAIN_SCOPE", "")
    monkeypatch.setenv("ENGRAIN_DB", "")
    assert engrain.json("remember", "A fact", "--scope", "ana", "--db", db)["scope"] == "ana"


def test_an_empty_scope_in_the_settings_file_is_refused(engrain):
    Path(os.environ["ENGRAIN_CONFIG"]).write_text('scope = ""')
    assert "scope is empty" in engrain.error("erase-scope", "-y")


def test_an_empty_store_variable_is_refused_by_the_library_too(monkeypatch):
    monkeypatch.setenv("ENGRAIN_DB", "")
    with pytest.raises(InvalidInput, match="ENGRAIN_DB is set, but empty"):
        Memory(embedder="none")


def test_a_server_does_not_start_with_an_empty_admin_token(engrain, monkeypatch):
    monkeypatch.setenv("ENGRAIN_ADMIN_TOKEN", "")
    assert "ENGRAIN_ADMIN_TOKEN is set, but empty" in engrain.error("serve", "--port", 0)


@pytest.mark.parametrize("as_json", [[], ["--json"]])
@pytest.mark.parametrize(
    "verb",
    [
        "recall tide",
        "working recent",
        "working search tide",
        "graph entities",
        "graph neighbours Ana",
        "wiki search tide",
    ],
)
def test_a_list_that_is_cut_says_how_to_get_the_rest(engrain, db, verb, as_json):
    with Memory(db, embedder="none") as memory:
        for place in ("Porto", "Bergen", "Cork", "Brest"):
            memory.working.add(f"The tide is high in {place}")
            memory.graph.link("Ana", "visited", place)
            memory.wiki.add(f"{place}.md", f"# {place}\n\nThe tide in {place} floods the quay twice a day.")
    assert "Raise --limit" in engrain(*verb.split(), "--limit", 2, *as_json).stderr
    assert engrain(*verb.split(), "--limit", 100, *as_json).stderr == ""


@pytest.mark.parametrize("verb", ["imports", "work sessions"])
def test_a_cut_list_of_imports_or_sessions_says_so_too(engrain, db, tmp_path, verb):
    with Memory(db, embedder="none") as memory:
        for name in ("first", "second"):
            events = [event | {"sessionId": name} for event in chats.claude_code([f"the {name} task", "Done."])]
            (path := tmp_path / f"{name}.jsonl").write_text(
                chats.json_lines(events).replace('"uuid": "', f'"uuid": "{name}')
            )
            memory.ingest(path)
    assert "Raise --limit" in engrain(*verb.split(), "--limit", 1).stderr
    assert engrain(*verb.split(), "--limit", 2).stderr == ""


def test_reflect_says_where_the_other_goals_are(engrain, db):
    with Memory(db, embedder="none") as memory:
        memory.remember("Finish marker", kind="goal")
        assert engrain("reflect").stderr == ""
        for number in range(MOST_GOALS):
            memory.remember(f"marker{number}", kind="goal")
    assert "engrain records" in engrain("reflect").stderr


@pytest.mark.parametrize(
    ("version", "affected"),
    [(version, True) for version in ("3.40.1", "3.44.5", "3.45.1", "3.50.6", "3.51.2")]
    + [(version, False) for version in ("3.44.6", "3.50.7", "3.51.3", "3.53.0")],
)
def test_doctor_warns_of_the_wal_reset_bug_without_failing(engrain, monkeypatch, version, affected):
    monkeypatch.setattr(sqlite3, "sqlite_version", version)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", tuple(map(int, version.split("."))))
    warnings = engrain.json("doctor")["warnings"]
    assert [f"{version} has the WAL-reset bug" in warning for warning in warnings] == [True] * affected
    assert ("WAL-reset" in engrain("doctor").stdout) == affected
