import os
import sqlite3
import stat
import sys

import pytest
from support.postgres import run
from support.shorthand import facts, turns

from engrain import InvalidInput, Memory, MissingExtra, StoreError
from engrain.api.memory import scope_of
from engrain.store import open_store, schema


def test_the_file_and_its_logs_are_private(tmp_path):
    with Memory(tmp_path / "new" / "memory.db", embedder="none") as memory:
        memory.remember("A fact")
        assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "new").iterdir()} == {0o600}


def test_the_default_path_is_engrain_db():
    with Memory(embedder="none") as memory:
        memory.remember("A fact")
    with Memory(os.environ["ENGRAIN_DB"], embedder="none") as memory:
        assert facts(memory) == ["A fact"]


def test_a_file_that_is_not_a_store_is_left_alone(tmp_path):
    notes, foreign = tmp_path / "notes.txt", tmp_path / "other.db"
    notes.write_text("my notes\n" * 50)
    connection = sqlite3.connect(foreign)
    connection.execute("CREATE TABLE records (x)")
    connection.close()
    before = notes.read_bytes(), foreign.read_bytes()
    for path in (notes, foreign):
        with pytest.raises(StoreError, match="not an Engrain store"):
            Memory(path)
    assert (notes.read_bytes(), foreign.read_bytes()) == before
    assert sorted(tmp_path.iterdir()) == [notes, foreign]


def test_a_file_of_one_byte_is_left_alone(tmp_path):
    (path := tmp_path / "x").write_text("x")
    with pytest.raises(StoreError, match="not an Engrain store"):
        Memory(path)
    assert path.read_text() == "x"


def test_a_foreign_schema_is_left_alone(postgres_url):
    run(postgres_url, "CREATE SCHEMA engrain; CREATE TABLE engrain.records (x int)")
    with pytest.raises(StoreError, match="not an Engrain store"):
        Memory(postgres_url)


@pytest.mark.parametrize(
    ("path", "error", "complaint"),
    [
        (".", StoreError, "is a folder"),
        ("", InvalidInput, "Give a file"),
        ("mysql://u:secret@h/db", InvalidInput, "postgresql://"),
        (3, InvalidInput, "not int"),
    ],
)
def test_a_bad_path_is_explained(path, error, complaint):
    with pytest.raises(error, match=complaint) as raised:
        Memory(path)
    assert "secret" not in str(raised.value)


def test_a_failed_connection_does_not_show_the_password(postgres_url):
    with pytest.raises(StoreError, match="does not exist") as raised:
        Memory(postgres_url.replace("@", ":secret@") + "_missing")
    assert "secret" not in str(raised.value)


def test_postgres_without_its_extra_names_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "engrain.store.postgres", None)
    with pytest.raises(MissingExtra, match=r"pip install .*\[postgres\]"):
        Memory("postgresql:///memory")


def test_migrations_run_once_keep_the_data_and_bar_older_versions(location, monkeypatch):
    with Memory(location, embedder="none") as memory:
        memory.remember("A fact")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["CREATE TABLE later (x INTEGER)"]])
        for _ in range(2):
            with Memory(location, embedder="none") as memory:
                assert facts(memory) == ["A fact"]
    with pytest.raises(StoreError, match="Upgrade Engrain"):
        Memory(location)


def test_a_migration_that_fails_leaves_the_store_as_it_was(location, monkeypatch):
    with Memory(location, embedder="none") as memory:
        memory.remember("A fact")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["DELETE FROM records", "NOT SQL"]])
        with pytest.raises(StoreError):
            Memory(location)
    with Memory(location, embedder="none") as memory:
        assert facts(memory) == ["A fact"]


def test_a_closed_store_says_so_and_a_view_does_not_close_it(location):
    with Memory(location, embedder="none") as memory:
        with memory.scoped("other") as view:
            view.remember("A fact")
        assert memory.scopes() == ["other"]
    memory.close()
    for call in (memory.stats, lambda: view.retain(turns("hello")), lambda: view.recall("fact")):
        with pytest.raises(StoreError, match="closed"):
            call()


def test_a_callers_own_store_stays_theirs_to_close(location):
    store = open_store(location, busy_timeout=1)
    with Memory(store, embedder="none") as memory:
        memory.remember("A fact")
    assert store.scopes() == ["default"]
    store.close()


def test_check_finds_damage(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="none") as memory:
        memory.retain(turns("I live in Berlin."))
        assert memory.check() == []
        connection = sqlite3.connect(tmp_path / "memory.db", isolation_level=None)
        connection.execute("DELETE FROM records WHERE level = 'message'")
        connection.execute("UPDATE contents SET data = zeroblob(3) WHERE id IN (SELECT body FROM records)")
        connection.close()
        assert memory.check() == ["1 records have lost their text", "1 sources name a missing record"]


def test_a_store_opens_with_no_wait_for_locks(location):
    with Memory(location, embedder="none", settings={"busy_timeout": 0}) as memory:
        memory.remember("A fact")
        assert facts(memory) == ["A fact"]


def test_a_commit_goes_through_the_drives_cache(tmp_path):
    with (
        Memory(tmp_path / "memory.db", embedder="none") as memory,
        scope_of(memory).store.statements(write=True) as ask,
    ):
        assert ask("PRAGMA fullfsync", ()) + ask("PRAGMA synchronous", ()) == [(1,), (2,)]


def test_a_running_process_of_the_first_format_cannot_leave_the_counts_wrong(location):
    with Memory(location, embedder="none") as memory:
        memory.remember("Blue", topic="colour")
        store = scope_of(memory).store
        # How it writes to a scope, erases one and begins one.
        for sql in (
            "UPDATE scopes SET counter = counter + 1",
            "DELETE FROM scopes",
            "INSERT INTO scopes VALUES (1, 1, 1, 1, 0)",
        ):
            refused = pytest.raises(StoreError, match=r"restart_with_the_new_engrain|5 values")
            with refused, store.statements(write=True) as execute:
                execute(sql, ())
        # As a copy that was cut off is left.
        with store.statements(write=True) as execute:
            execute("UPDATE scopes SET counted = NULL", ())
            execute("DELETE FROM record_counts", ())
        memory.remember("Tea", topic="drink")
        assert memory.stats().records == 2
