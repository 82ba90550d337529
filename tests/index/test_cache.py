from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.fakes import HashEmbedder
from support.indexing import seqs

from engrain import Memory
from engrain.index.cache import IndexCache
from engrain.index.scope import ScopeIndex
from engrain.store.sqlite import SqliteStore


@pytest.fixture
def writer(tmp_path):
    with Memory(tmp_path / "memory.db", embedder=HashEmbedder()) as memory:
        yield memory


@pytest.fixture
def store(writer, tmp_path):
    """A second connection, as another process would have."""
    with closing(SqliteStore(str(tmp_path / "memory.db"))) as opened:
        yield opened


def found(cache, text, scope="default"):
    with cache.open(scope) as index:
        return len(seqs(index, text, limit=1000))


def test_it_follows_another_writer_without_starting_over(writer, store):
    cache = IndexCache(store, budget_bytes=10**8)
    writer.remember("The invoice is paid")
    with cache.open("default") as first:
        pass
    kayak = writer.remember("The kayak is red")
    assert found(cache, "kayak") == 1
    writer.forget(kayak.id)
    assert found(cache, "kayak") == 0
    writer.restore(kayak.id)
    assert found(cache, "kayak") == 1
    writer.erase(kayak.id)
    assert found(cache, "kayak") == 0
    with cache.open("default") as last:
        assert last is first


def test_it_knows_which_records_are_instructions_that_hold(writer, store):
    cache = IndexCache(store, budget_bytes=10**8)
    writer.remember("The invoice is paid")
    rule = writer.remember("Quote prices in euros", kind="instruction")
    with cache.open("default") as index:
        assert index.records.seq[index.instructions].tolist() == seqs(index, "euros")
    writer.forget(rule.id)
    with cache.open("default") as index:
        assert not len(index.instructions)


def test_an_erased_scope_starts_empty(writer, store):
    cache = IndexCache(store, budget_bytes=10**8)
    writer.remember("The kayak is red")
    assert found(cache, "kayak") == 1
    writer.erase_scope()
    writer.remember("The invoice is paid")
    assert (found(cache, "kayak"), found(cache, "invoice")) == (0, 1)


def test_idle_scopes_make_room_and_come_back(writer, store):
    cache = IndexCache(store, budget_bytes=60_000)
    for number in range(10):
        writer.scoped(f"user/{number}").remember("The kayak is red")
        assert found(cache, "kayak", f"user/{number}") == 1
        assert 0 < cache.nbytes <= 60_000
    assert found(cache, "kayak", "user/0") == 1
    for number in range(10):
        cache.drop(f"user/{number}")
    assert cache.nbytes == 0


def test_an_interrupted_catch_up_leaves_no_half_index(writer, store, monkeypatch):
    cache = IndexCache(store, budget_bytes=10**8)
    writer.remember("The invoice is paid")
    assert found(cache, "invoice") == 1
    writer.remember("The kayak is red")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(ScopeIndex, "_show", interrupt)
        found(cache, "kayak")
    assert (found(cache, "kayak"), found(cache, "invoice")) == (1, 1)


def test_threads_see_their_own_writes_while_scopes_are_evicted(writer, store):
    cache = IndexCache(store, budget_bytes=1)

    def write_then_read(number):
        scope = f"user/{number % 3}"
        writer.scoped(scope).retain([{"role": "user", "content": f"Locker {1000 + number}"}], session=str(number))
        return found(cache, str(1000 + number), scope)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_then_read, range(40))) == [1] * 40
