"""The stored snapshot of an index. Blocks are made tiny here, so that a few dozen rows fill several."""

import logging
import os
import random
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from support.fakes import HashEmbedder
from support.indexing import index_of, matches, row
from support.postgres import run

from engrain import InvalidInput, Memory, NotFound, StoreBusy
from engrain.api.memory import scope_of
from engrain.cli import command
from engrain.index import blocks, manifest, upkeep, vectors
from engrain.index.cache import IndexCache
from engrain.index.remote import RemoteVectors, SignVectors
from engrain.store import open_store
from engrain.store.reading import SqlReader
from engrain.store.snapshots import Range
from engrain.text.analysis import term_hash

EMBEDDER = HashEmbedder()
WORDS = ["heron", "weir", "kayak", "invoice", "harbour", "lantern", "orchard", "saddle", "velvet", "quarry", "ferry"]
FACTS = ["I live in Lisbon.", "I moved to Porto.", "I work at Siemens.", "I have a dog named Rex."]
START = datetime(2025, 1, 1, tzinfo=UTC)
BLOCK, SLACK, FRESH = 32, 8, 2

on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(manifest, "BLOCK_SEQS", BLOCK)
    monkeypatch.setattr(blocks, "_MOST_PART_BYTES", 14 * len(EMBEDDER.embed(["heron"])[0]))
    monkeypatch.setattr(upkeep, "SLACK", SLACK)
    monkeypatch.setattr(upkeep, "FRESH", FRESH)
    monkeypatch.setattr("engrain.index.postings._RUNS_AT_ONCE", 50)


@pytest.fixture
def rows_read(monkeypatch):
    """The seqs of the rows that were read one by one for an index."""
    read, original = [], SqlReader._index_rows

    def noting(*arguments, **options):
        for each in original(*arguments, **options):
            read.append(each.seq)
            yield each

    monkeypatch.setattr(SqlReader, "_index_rows", noting)
    return read


def said(rng, count):
    """Messages that the reader leaves alone, some of several passages, in a few sessions with long pauses."""
    return [
        {
            "role": "assistant",
            "name": rng.choice([None, "Ana", "Bo Lind"]),
            "content": " ".join([*rng.choices(WORDS, k=rng.choice([2, 3, 5, 5, 8, 200])), f"w{rng.randrange(10**6)}"]),
            "session": f"s{rng.randrange(4)}",
            "at": START + timedelta(minutes=rng.randrange(3000)),
        }
        for _ in range(count)
    ]


def fill(location, count=100, seed=0):
    with Memory(location, embedder=EMBEDDER) as memory:
        return memory.retain(said(random.Random(seed), count)).messages


@contextmanager
def cold(location, *, derived=False, writing=True, budget=10**9):
    """Yields the index as a new process gets it. Without `writing`, as one that finds the store busy does."""
    with closing(open_store(location)) as store:
        if not writing:
            store.write_within = busy
        with IndexCache(store, budget_bytes=budget).open("default", derived=derived) as index:
            yield index


def busy(*_):
    raise StoreBusy("It is busy.")


def rebuilt(location, *, derived=False):
    with closing(open_store(location)) as store, store.read("default") as reader:
        index = index_of(list(reader.index_rows(0, derived=derived)))
        index.instructions = index.locate(reader.instructions())
    return index


def ranking(index):
    asked = [*(f"{one} {other}" for one, other in zip(WORDS[:4], WORDS[4:], strict=False)), "Ana's kayak", *FACTS[:2]]
    return [matches(index, text, EMBEDDER, limit=30) for text in asked]


def contents(index):
    tables = [table for table in (index.records, index.passages, index.vectors) if table is not None]
    columns = {name: getattr(table, name).tobytes() for table in tables for name, _ in table.COLUMNS}
    terms = np.array([term_hash(word) for word in (*WORDS[:3], "lisbon", "absent")])
    columns["postings"] = sorted(zip(*index.postings.find(terms, np.full(len(terms), 10**6)), strict=True))
    columns["counts"] = index.postings.count(terms).tolist()
    columns["held"] = index.postings.hold_any(terms[2:], np.arange(index.passages.size)).tolist()
    return columns, list(index.speakers), index.visible, index.visible_terms, index.embedded


def assert_as_rebuilt(location, **options):
    for derived in (False, True):
        with cold(location, derived=derived, **options) as index:
            expected = rebuilt(location, derived=derived)
            assert contents(index) == contents(expected)
            assert ranking(index) == ranking(expected)


def execute(location, sql, *parameters, write=False):
    with closing(open_store(location)) as store, store.statements(write=write) as execute:
        return execute(sql, parameters)


def stored_parts(location):
    return [bytes(data) for (data,) in execute(location, "SELECT data FROM snapshots WHERE first_seq > 0")]


def stored_terms(location):
    with closing(open_store(location)) as store, store.read("default") as reader:
        parts = [
            list(reader.block(seqs, 1, derived=derived))
            for derived in (0, 1)
            for seqs in reader.blocks(derived=derived)
        ]
    return {term for each in parts for term in blocks.decode(each)[0]["terms"].tolist()}


def rows_for_a_cold_start(location, rows_read):
    rows_read.clear()
    with cold(location, writing=False):
        return len(rows_read)


def change_at_random(memory, rng):
    with scope_of(memory).read() as reader:
        (chosen,) = reader.rows([rng.choice(reader.seqs(level=rng.choice([("message",), ("message", "fact")])))])
    id, action = chosen.record.id, rng.randrange(12)
    with suppress(NotFound, InvalidInput):
        if action < 3:
            memory.retain(said(rng, rng.choice([1, 5, 30])), embed=action > 0)
        elif action == 3:
            memory.retain([{"role": "user", "content": rng.choice(FACTS)}], session=f"u{rng.random()}")
        elif action == 4:
            expires = rng.choice([None, "2040-01-01"])
            memory.remember(rng.choice(FACTS), kind=rng.choice(["fact", "instruction"]), expires=expires)
        elif action == 5:
            memory.update(id, " ".join(rng.sample(WORDS, 3)))
        elif action == 6:
            memory.update(id, importance=rng.random())
        elif action in (7, 8):
            memory.forget(id)
            if action == 8:
                memory.restore(id)
        elif action in (9, 10):
            memory.erase(id)
        else:
            memory.tend()


@pytest.mark.parametrize(("location", "seed"), [("sqlite", 0), ("postgres", 1)], indirect=["location"])
def test_a_snapshot_that_has_caught_up_ranks_as_a_rebuilt_index(location, seed, rows_read):
    rng, spared = random.Random(seed), 0
    fill(location, 60, seed)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.retain([{"role": "user", "content": fact} for fact in FACTS])
        for _ in range(8):
            for _ in range(5):
                change_at_random(memory, rng)
            spared += rebuilt(location).records.size - 1 - rows_for_a_cold_start(location, rows_read)
            assert_as_rebuilt(location, writing=rng.random() < 0.5)
        assert memory.check() == []
    assert spared > 100


@on_sqlite
def test_a_loaded_index_goes_on_following_the_store(location):
    fill(location)
    rng = random.Random(3)
    with Memory(location, embedder=EMBEDDER) as memory:
        scope, expected = scope_of(memory), rebuilt(location)
        with scope.index() as loaded, scope.read() as reader:
            since = reader.version().counter
        for _ in range(15):
            change_at_random(memory, rng)
        with scope.read() as reader:
            expected.remove(reader.removed(since))
            expected.put(list(reader.index_rows(since)))
            expected.instructions = expected.locate(reader.instructions())
        with scope.index() as index:
            assert index is loaded
            assert ranking(index) == ranking(expected)


def test_a_writer_leaves_a_snapshot_when_it_closes(location, rows_read):
    fill(location)
    assert rows_for_a_cold_start(location, rows_read) <= SLACK


def test_so_does_one_that_only_imports_and_exits(tmp_path, monkeypatch):
    monkeypatch.undo()
    program = """import sys, engrain
messages = [{"role": "assistant", "content": f"Locker {number}"} for number in range(1500)]
engrain.Memory(sys.argv[1], embedder="none").retain(messages, embed=False)"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "memory.db"], check=True)
    with closing(open_store(tmp_path / "memory.db")) as store, store.read("default") as reader:
        assert reader.blocks(derived=False) == [Range(1, 1500 - upkeep.FRESH)]
    assert list(tmp_path.iterdir()) == [tmp_path / "memory.db"]


def test_a_writer_that_stays_open_keeps_up_as_it_goes(tmp_path, monkeypatch, rows_read):
    monkeypatch.setattr(upkeep, "BACKLOG", 50)
    with Memory(location := tmp_path / "memory.db", embedder=EMBEDDER) as memory:
        for seed in range(8):
            memory.retain(said(random.Random(seed), 20))
            assert rows_for_a_cold_start(location, rows_read) <= 50 + SLACK + FRESH


def test_short_lived_writers_keep_up_and_never_pay_for_a_whole_scope(tmp_path, rows_read):
    fill(location := tmp_path / "memory.db", 200)
    for seed in range(1, 15):
        fill(location, 1, seed)
        assert rows_for_a_cold_start(location, rows_read) <= SLACK + FRESH
    execute(location, "DELETE FROM snapshots", write=True)
    rows_read.clear()
    fill(location, 1, 15)
    assert 0 < len(rows_read) <= 3 * BLOCK


@on_sqlite
def test_a_search_makes_a_missing_snapshot(location, rows_read):
    fill(location)
    execute(location, "DELETE FROM snapshots", write=True)
    assert rows_for_a_cold_start(location, rows_read) == 100
    assert_as_rebuilt(location)
    assert rows_for_a_cold_start(location, rows_read) <= SLACK


def test_tend_makes_it_or_says_why_not(tmp_path, monkeypatch):
    fill(location := tmp_path / "memory.db", 40)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.tend()
        execute(location, "DELETE FROM snapshots", write=True)
        with monkeypatch.context() as patch:
            patch.setattr(scope_of(memory).store, "write_within", busy)
            (problem,) = memory.tend().problems
        assert "search index of 'default' was not saved" in problem
        assert not memory.tend().problems
        assert stored_parts(location)


def test_doctor_tells_of_one_that_is_far_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "BACKLOG", 50)
    fill(location := tmp_path / "memory.db")
    doctor = partial(CliRunner().invoke, command, ["--db", str(location), "--embedder", "none", "doctor"])
    assert "search index" not in doctor().output
    execute(location, "DELETE FROM snapshots", write=True)
    assert "The saved search index is behind in 'default'" in doctor().output


def test_a_store_in_memory_or_a_small_scope_has_none(tmp_path):
    fill(tmp_path / "memory.db", SLACK)
    assert execute(tmp_path / "memory.db", "SELECT COUNT(*) FROM snapshots") == [(0,)]
    with Memory(":memory:", embedder=EMBEDDER) as memory:
        memory.retain(said(random.Random(0), 40))
        assert memory.recall("heron")
        with scope_of(memory).read() as reader:
            assert not reader.blocks(derived=False)


@pytest.mark.parametrize(("first_seq", "part"), [(0, 0), (33, 0), (33, 1), (33, 3)])
@pytest.mark.parametrize("harm", ["flipped", "cut", "gone"])
def test_a_damaged_part_is_made_again(tmp_path, first_seq, part, harm, rows_read):
    fill(location := tmp_path / "memory.db", 70)
    where = f"WHERE derived = 0 AND first_seq = {first_seq} AND part = {part}"
    ((data,),) = execute(location, f"SELECT data FROM snapshots {where}")
    middle = len(data) // 2
    harmed = data[:middle] + (b"" if harm == "cut" else bytes([data[middle] ^ 1]) + data[middle + 1 :])
    if harm == "gone":
        execute(location, f"DELETE FROM snapshots {where}", write=True)
    else:
        execute(location, f"UPDATE snapshots SET data = ? {where}", harmed, write=True)
    with cold(location) as index:
        assert contents(index) == contents(rebuilt(location))
    assert rows_for_a_cold_start(location, rows_read) <= SLACK


def test_a_table_that_cannot_be_read_costs_only_time(location, caplog):
    fill(location)
    execute(location, "ALTER TABLE snapshots RENAME TO elsewhere", write=True)
    with caplog.at_level(logging.WARNING, "engrain"):
        assert_as_rebuilt(location)
    assert "built from the records" in caplog.text


@on_sqlite
def test_one_of_another_layout_is_made_again(location, monkeypatch, rows_read):
    fill(location)
    monkeypatch.setattr(blocks, "LAYOUT", blocks.LAYOUT + 1)
    monkeypatch.setattr(manifest, "BLOCK_SEQS", 24)
    assert rows_for_a_cold_start(location, rows_read) == 100
    assert_as_rebuilt(location)
    with closing(open_store(location)) as store, store.read("default") as reader:
        assert reader.blocks(derived=False)[:4] == [(1, 24), (25, 48), (49, 72), (73, 96)]


@on_sqlite
def test_so_is_one_whose_manifest_has_another_shape(location, rows_read):
    fill(location)
    with closing(open_store(location)) as store, store.write("default") as writer:
        writer.put_block(Range(0, 0), [blocks.sealed(b'[[1], {"later": true}]')], writer.version(), derived=False)
    assert rows_for_a_cold_start(location, rows_read) == 100
    assert_as_rebuilt(location)


def test_the_same_rows_give_the_same_block_until_its_edition_is_raised():
    body = [1, 2**20, 2**21, 2**20, 0, 2**22]
    terms = row(1, "", name="Ana").terms
    terms = terms[: len(terms) - len(blocks.analysis.body(terms))] + np.array(body, "<u4").tobytes()
    rows = [
        row(1, "", session=7, occurred_from=3, occurred_to=4)._replace(terms=terms, vectors=bytes(range(120, 136))),
        row(2, "", status="superseded", level="fact", role="tool", expires=9)._replace(terms=terms),
    ]
    block = sorted((name, array.tolist()) for name, array in blocks.block_of(rows).items())
    assert (blocks._EDITION, sha256(repr(block).encode()).hexdigest()[:12]) == (3, "3f35e54f0815")


def test_every_kind_of_column_comes_back_as_it_was():
    rng = np.random.default_rng(0)
    extremes = np.array([np.iinfo(np.int64).min, -1, 0, 255, 256, 2**32, np.iinfo(np.int64).max])
    block = {f"of {count}": rng.choice(rng.choice(extremes, count), 300) for count in range(1, 30)}
    block |= {"wide": rng.integers(0, 2**63, 300), "narrow": np.arange(300), "floats": rng.random(300).round(1)}
    block |= {"truths": rng.random(300) < 0.5, "empty": np.zeros(0, np.int32), "one": np.array([7])}
    decoded, _ = blocks.decode(blocks.encode(block))
    assert {name: decoded[name].tolist() for name in decoded} == {name: block[name].tolist() for name in block}


@on_sqlite
def test_reembedding_renews_it(location, rows_read):
    fill(location)
    with Memory(location, embedder="none") as memory:
        memory.reembed(HashEmbedder(name="other"))
    assert rows_for_a_cold_start(location, rows_read) <= SLACK
    with closing(open_store(location)) as store:
        store.set_space(store.space()._replace(key=5), replace=True)
    with cold(location) as index:
        assert index.vectors is None


def test_an_erased_scope_leaves_none_and_its_name_starts_afresh(location):
    fill(location)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.retain(said(random.Random(1), 20))
        memory.erase_scope()
    assert execute(location, "SELECT COUNT(*) FROM snapshots") == [(0,)]
    fill(location, 50, seed=2)
    assert_as_rebuilt(location)


def test_a_backup_and_a_copy_start_quickly_and_go_their_own_ways(location, tmp_path, rows_read):
    fill(location)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.backup(tmp_path / "backup.db")
        memory.copy_to(tmp_path / "copy.db")
    assert rows_for_a_cold_start(tmp_path / "copy.db", rows_read) <= SLACK
    assert rows_for_a_cold_start(tmp_path / "backup.db", rows_read) <= (100 if "://" in location else SLACK)
    for seed, each in enumerate((location, tmp_path / "backup.db", tmp_path / "copy.db"), 1):
        fill(each, 20, seed)
        assert_as_rebuilt(each)


@on_sqlite
def test_a_copy_whose_snapshot_was_not_saved_is_whole_and_says_so(location, tmp_path, monkeypatch, caplog):
    def busy(*_):
        raise StoreBusy("Another process is writing.")

    fill(location, 50)
    with Memory(location, embedder=EMBEDDER) as memory, monkeypatch.context() as patch:
        patch.setattr(upkeep, "_make_block", busy)
        assert memory.copy_to(tmp_path / "copy.db") >= 50
    (warning,) = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert "'default' was not saved" in warning and "Another process is writing." in warning
    assert_as_rebuilt(tmp_path / "copy.db")


def test_a_search_does_not_wait_for_a_writer(location):
    fill(location)
    execute(location, "DELETE FROM snapshots", write=True)
    with closing(open_store(location)) as store, store.write("default"), ThreadPoolExecutor(1) as pool:
        pool.submit(assert_as_rebuilt, location).result(timeout=20)
    assert not stored_parts(location)


@pytest.mark.parametrize("pragma", ["query_only = ON", "max_page_count = 1"])
def test_a_file_that_is_read_only_or_full_is_searched_all_the_same(tmp_path, pragma):
    fill(location := tmp_path / "memory.db")
    with closing(sqlite3.connect(location, isolation_level=None)) as connection:
        connection.executescript("DELETE FROM snapshots; VACUUM")
    with Memory(location, embedder=EMBEDDER) as memory:
        with scope_of(memory).store._connections.writer() as connection:
            connection.execute(f"PRAGMA {pragma}")
        assert memory.recall("heron")
        assert memory.check() == []
    assert not stored_parts(location)


def test_so_is_a_read_only_database(postgres_url):
    fill(postgres_url)
    run(postgres_url, "DELETE FROM engrain.snapshots WHERE first_seq = 33")
    assert_as_rebuilt(
        f"{postgres_url}{'&' if '?' in postgres_url else '?'}options=-cdefault_transaction_read_only%3Don"
    )
    assert not execute(postgres_url, "SELECT 1 FROM snapshots WHERE first_seq = 33")


def test_searchers_that_make_it_at_once_beside_an_eraser_agree(location):
    records = fill(location, 150)
    execute(location, "DELETE FROM snapshots", write=True)

    def search():
        with cold(location):
            pass

    with Memory(location, embedder=EMBEDDER) as memory, ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(search) for _ in range(6)]
        for record in records[::20]:
            memory.erase(record.id)
            assert term_hash(record.text.split()[-1]) not in stored_terms(location)
        for each in searches:
            each.result()
    assert_as_rebuilt(location)


@on_sqlite
def test_a_forked_child_leaves_its_parents_upkeep_alone_and_does_its_own(location, rows_read):
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.retain(said(random.Random(0), 40))
        for writes in (False, True):
            if not (child := os.fork()):
                try:
                    if writes:
                        memory.retain(said(random.Random(1), 5))
                    memory.close()
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            assert bool(stored_parts(location)) == writes
    assert_as_rebuilt(location)


def test_a_large_scope_starts_with_its_signs_and_loads_the_rest_once_that_pays(location, monkeypatch):
    monkeypatch.setattr(vectors, "_MOST_SCANNED", 50)
    records = fill(location)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.forget(records[3].id)
        expected = ranking(rebuilt(location))
        for signs_only in (True, False):
            with scope_of(memory).index() as index:
                assert isinstance(index.vectors, SignVectors) == signs_only
                assert ranking(index) == expected


def test_vectors_past_the_budget_are_not_loaded_from_it(postgres_url):
    fill(postgres_url)
    with cold(postgres_url, budget=0) as index:
        assert isinstance(index.vectors, RemoteVectors)
        found, expected = ranking(index), ranking(rebuilt(postgres_url))
    assert [each[0].score for each in found] == pytest.approx([each[0].score for each in expected], abs=1e-3)


SECRET = "The vault opens to zanzibar"


def bytes_on_disk(location):
    return b"".join(path.read_bytes() for path in Path(location).parent.glob("memory.db*"))


def store_a_secret(location):
    """Returns its id, and the bytes of its vector."""
    fill(location, 40)
    with Memory(location, embedder=EMBEDDER) as memory:
        (record,) = memory.retain([{"role": "assistant", "content": SECRET}], session="secret").messages
    for seed in range(1, 5):
        fill(location, 15, seed)
    vector = vectors.quantise(EMBEDDER.embed([SECRET])).tobytes()
    assert any(vector in part for part in stored_parts(location))
    assert term_hash("zanzibar") in stored_terms(location)
    return record.id, vector


def assert_gone(location, vector):
    assert not any(vector in part for part in stored_parts(location))
    assert term_hash("zanzibar") not in stored_terms(location)
    if "://" not in location:
        # A page may end in the middle of it.
        assert vector[:32] not in bytes_on_disk(location) and vector[32:] not in bytes_on_disk(location)


@pytest.mark.parametrize("way", ["erase", "erase_matching", "erase_scope"])
def test_an_erasure_reaches_it_before_it_returns(location, way):
    id, vector = store_a_secret(location)
    with Memory(location, embedder=EMBEDDER) as memory:
        getattr(memory, way)(**{"erase": {"id": id}, "erase_matching": {"session": "secret"}}.get(way, {}))
        assert_gone(location, vector)


@on_sqlite
def test_erasing_a_fact_reaches_both_indexes_and_the_words_cut_from_its_message(location):
    with Memory(location, embedder=EMBEDDER) as memory:
        (fact,) = memory.retain([{"role": "user", "content": "I live in Lisbon. How is your day going?"}]).facts
        memory.retain(said(random.Random(0), 40))
    assert execute(location, "SELECT COUNT(*) FROM snapshots WHERE first_seq = 1 AND part = 0") == [(2,)]
    assert term_hash("lisbon") in stored_terms(location)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.erase(fact.id)
        assert term_hash("lisbon") not in stored_terms(location)
        assert "your day" in memory.recall("How is your day going?")[0].record.text


def test_no_piece_of_a_dropped_block_stays_in_the_file(tmp_path):
    location, rng, dropped = tmp_path / "memory.db", random.Random(0), []
    fill(location, 10)
    with closing(open_store(location)) as store:
        # Small blocks that come and go have SQLite move rows between pages.
        kept = {}
        for _ in range(6):
            with store.write("default") as writer:
                for seq in rng.sample(range(100, 400), 100):
                    dropped += [kept[seq]] if seq in kept else []
                    kept[seq] = rng.randbytes(rng.randrange(16, 900))
                    assert writer.put_block(Range(seq, seq), [kept[seq]], writer.version(), derived=False)
                writer.expect_scrub()
        store.scrub()
        left = bytes_on_disk(location)
    assert sum(data[:16] in left for data in kept.values()) > 0.9 * len(kept)
    assert not [data for data in dropped if data[:16] in left or data[-16:] in left]


@pytest.mark.parametrize("way", ["erase", "erase_scope"])
def test_a_block_that_was_being_made_during_an_erasure_is_not_stored(location, monkeypatch, way):
    id, vector = store_a_secret(location)
    execute(location, "DELETE FROM snapshots", write=True)
    encode, erased = blocks.encode, threading.Event()

    def erasing_meanwhile(block):
        if term_hash("zanzibar") in block["terms"] and not erased.is_set():
            erased.set()
            other.erase(id) if way == "erase" else other.erase_scope()
        return encode(block)

    monkeypatch.setattr(blocks, "encode", erasing_meanwhile)
    with Memory(location, embedder=EMBEDDER) as other, cold(location) as index:
        assert erased.is_set()
        assert not index.postings.count(np.array([term_hash("zanzibar")])).any()
        assert_gone(location, vector)


@on_sqlite
def test_an_erasure_costs_a_cold_start_one_block_at_most(location, rows_read):
    records = fill(location, 150)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.erase(records[40].id)
        assert rows_for_a_cold_start(location, rows_read) == BLOCK - 1 + FRESH
    assert rows_for_a_cold_start(location, rows_read) <= SLACK


@on_sqlite
def test_an_erasure_of_many_blocks_makes_them_again_at_once(location, monkeypatch, rows_read):
    monkeypatch.setattr(upkeep, "BACKLOG", 2 * BLOCK)
    fill(location, 150)
    with Memory(location, embedder=EMBEDDER) as memory:
        memory.erase_matching(session="s1")
        assert rows_for_a_cold_start(location, rows_read) <= BLOCK + SLACK
