"""PostgreSQL as administrators and hosting services set it up."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, urlsplit

import psycopg
import pytest
from support.fakes import HashEmbedder
from support.postgres import run
from support.shorthand import facts

from engrain import Memory, StoreError
from engrain.api.memory import scope_of


def with_default(url, name, value):
    return f"{url}?options=" + quote(f"-c {name}=" + value.replace(" ", r"\ "))


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(query).fetchall()


def use_thoroughly(url):
    """Several memories create the store at once, and then write, search, tend and erase."""

    def work(number):
        with Memory(url, scope="zoë/東京", embedder=HashEmbedder()) as memory:
            for step in range(6):
                record = memory.remember(f"Café 東京 w{number}s{step}")
                assert memory.recall(f"w{number}s{step}")[0].record.text == record.text
            assert memory.tend().problems == ()
            memory.erase(record.id)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    with Memory(url, scope="zoë/東京", embedder=HashEmbedder()) as memory:
        scope_of(memory).store.compact()
        assert (memory.scopes(), memory.check()) == (["zoë/東京"], [])
        assert sorted(facts(memory)) == [f"Café 東京 w{number}s{step}" for number in range(3) for step in range(5)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("default_transaction_isolation", "repeatable read"),
        ("default_transaction_isolation", "serializable"),
        ("search_path", "nowhere"),
        ("client_encoding", "LATIN1"),
    ],
)
def test_the_servers_defaults_do_not_matter(postgres_url, name, value):
    use_thoroughly(with_default(postgres_url, name, value))


@pytest.mark.parametrize(("default", "ours"), [("off", "local"), ("remote_apply", "remote_apply")])
def test_a_commit_waits_for_the_disk(postgres_url, default, ours):
    with (
        Memory(with_default(postgres_url, "synchronous_commit", default), embedder="none") as memory,
        scope_of(memory).store.statements(write=True) as execute,
    ):
        assert execute("SHOW synchronous_commit", ()) == [(ours,)]


def test_the_tend_lock_outlasts_an_idle_timeout_and_does_not_hold_vacuum_back(postgres_url):
    url = with_default(postgres_url, "idle_in_transaction_session_timeout", "500")
    with Memory(url, embedder="none") as memory, scope_of(memory).store.exclusive("default", wait=True):
        time.sleep(0.7)
        holders = """SELECT backend_xmin, backend_xid FROM pg_stat_activity JOIN pg_locks USING (pid)
            WHERE locktype = 'advisory' AND datname = current_database()"""
        assert ask(postgres_url, holders) == [(None, None)]


def test_a_statement_timeout_is_named(postgres_url):
    Memory(postgres_url, embedder="none").close()
    with (
        Memory(with_default(postgres_url, "statement_timeout", "500"), embedder="none") as memory,
        scope_of(memory).store.write("default"),
        pytest.raises(StoreError, match="statement_timeout"),
    ):
        memory.remember("Too late")


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_another_encoding_holds_any_text(postgres_url, encoding):
    name = f"engrain_test_{uuid.uuid4().hex}"
    run(postgres_url, f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    try:
        use_thoroughly(urlsplit(postgres_url)._replace(path=f"/{name}").geturl())
    finally:
        run(postgres_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def role(postgres_url):
    """The name of a role with no rights, and the address that connects as it."""
    name, parts = f"engrain_test_{uuid.uuid4().hex}", urlsplit(postgres_url)
    run(postgres_url, f"CREATE EXTENSION IF NOT EXISTS vector; CREATE ROLE {name} LOGIN PASSWORD 'test'")
    yield name, parts._replace(netloc=f"{name}:test@{parts.netloc.rpartition('@')[2]}").geturl()
    run(postgres_url, f"DROP OWNED BY {name}; DROP ROLE {name}")


def test_a_role_needs_only_a_schema_and_is_told_how_to_get_one(postgres_url, role):
    name, url = role
    cure = f"CREATE SCHEMA engrain AUTHORIZATION {name}"
    with pytest.raises(StoreError, match=cure):
        Memory(url, embedder="none")
    run(postgres_url, cure)
    use_thoroughly(url)


def test_a_role_without_rights_to_the_store_is_told_so(postgres_url, role):
    Memory(postgres_url, embedder="none").close()
    with pytest.raises(StoreError, match=r"permission denied.*owner of the schema"):
        Memory(role[1], embedder="none")


@pytest.fixture
def pooled_url(postgres_url):
    """The database behind a PgBouncer that pools by transaction."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgbouncer is not installed.")
    server = urlsplit(postgres_url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    login = f"dbname={server.path[1:]} user={server.username}" + (
        f" password={server.password}" if server.password else ""
    )
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
        config.write(
            f"[databases]\npooled = host={server.hostname} port={server.port or 5432} {login}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )
        config.flush()
        Path(config.name).chmod(0o644)
        # It refuses to run as root.
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([program, *user, config.name], stderr=subprocess.PIPE, text=True) as pooler:
            try:
                assert any("process up" in line for line in pooler.stderr)
                yield f"postgresql://anyone@127.0.0.1:{port}/pooled"
            finally:
                pooler.kill()


def test_a_transaction_pooler_serves_and_its_other_clients_see_nothing_of_ours(postgres_url, pooled_url):
    state = """SELECT current_setting('search_path'), current_setting('lock_timeout'), current_setting('jit'),
        (SELECT COUNT(*) FROM pg_prepared_statements),
        (SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""
    use_thoroughly(pooled_url)
    assert [ask(pooled_url, state) for _ in range(8)] == [ask(postgres_url, state)] * 8


def test_the_tend_lock_holds_behind_a_transaction_pooler(pooled_url):
    with Memory(pooled_url, embedder="none", settings={"busy_timeout": 1}) as memory:
        with scope_of(memory).store.exclusive("default", wait=False) as had:
            memory.remember("A fact")
            assert had
            assert "Another process is tending" in memory.tend().problems[0]
        assert (memory.tend().problems, facts(memory)) == ((), ["A fact"])
