"""Lists, counts and an idle `tend` do as much work in a large scope as in a small one. Nothing here is timed."""

import random
import runpy
import sqlite3
import sys
from collections import defaultdict
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import psycopg
import pytest
from support.counts import assert_counts_agree
from support.postgres import run

from engrain import Memory
from engrain.records import CURRENT
from engrain.store import postgres

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SIZES = {"small": 700, "large": 4200}
WORDS = [a + b + c for a in "bdfgk" for b in ("ar", "ul", "ix", "om") for c in ("n", "p", "t", "v", "z")]


@pytest.fixture(scope="module")
def lists():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCHMARKS)
        yield runpy.run_path(str(BENCHMARKS / "lists.py"))
        del sys.modules["common"]


def chat():
    rng = random.Random(1)
    for number in count():
        said = {"role": "user", "name": rng.choice(["Ana", "Bo"]), "content": " ".join(rng.sample(WORDS, 6))}
        yield said | {"session": str(number // 20), "at": datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number)}


@pytest.fixture(scope="module")
def filled(lists, tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "memory.db"
    for scope, records in SIZES.items():
        with Memory(path, scope=scope, embedder="none") as memory:
            lists["fill"](memory, chat(), records)
    return path


def grown(lists, opened, work):
    """Returns the calls that do more work in the large scope."""
    found = {}
    for name, call in lists["CALLS"].items():
        costs = []
        for scope in SIZES:
            with opened(scope) as memory:
                before = len(work)
                call(memory)
                costs.append(sum(work[before:]))
        assert costs[0] > 0
        # Six times the records. Its themes are larger, and the small scope does not fill the sample of `stats`.
        if costs[1] > (3 if name == "stats" else 2.2) * costs[0] + 20:
            found[name] = costs
    return found


def test_sqlite_takes_no_more_steps_in_a_memory_that_has_read_nothing(lists, filled, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert grown(lists, lambda scope: Memory(filled, scope=scope, embedder="none"), steps) == {}


def test_postgres_looks_at_no_more_rows(lists, filled, postgres_url, monkeypatch):
    with Memory(filled, embedder="none") as memory:
        memory.copy_to(postgres_url)
    run(postgres_url, "ANALYZE")
    rows, execute = [], postgres._execute

    def seen(plan):
        own = (1 + plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
        return own + sum(map(seen, plan.get("Plans", ())))

    def explaining(connection, sql, parameters):
        if sql.startswith("SELECT") and "scope = ?" in sql:
            # Tables this small may be cheaper to read whole, which says nothing of large ones.
            connection.execute("SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off")
            explain = f"EXPLAIN (ANALYZE, FORMAT JSON) {sql.replace('?', '%s')}"
            rows.append(seen(psycopg.ClientCursor(connection).execute(explain, parameters).fetchone()[0][0]["Plan"]))
        return execute(connection, sql, parameters)

    monkeypatch.setattr(postgres, "_execute", explaining)
    with Memory(postgres_url, embedder="none") as memory:
        assert grown(lists, lambda scope: nullcontext(memory.scoped(scope)), rows) == {}


@pytest.mark.parametrize(
    ("search", "speaker"), [("barn", None), ("barn", "bo"), ("1", None), ("", "Ana"), ("zzz", None)]
)
def test_topics_are_searched_a_page_at_a_time(filled, search, speaker):
    with Memory(filled, scope="large", embedder="none") as memory:
        expected = defaultdict(list)
        for fact in reversed(list(memory.records(level="fact", status=None))):
            matches = search in (fact.topic or "") or search in fact.text.split()
            if matches and fact.status in CURRENT and (speaker or fact.name).lower() == fact.name.lower():
                expected[fact.topic or ""].append(fact.id)
        pages = [memory.topics(search, speaker=speaker, limit=7)]
        while pages[-1].next:
            pages.append(memory.topics(search, speaker=speaker, limit=7, cursor=pages[-1].next))
    found = [(topic.name, topic.count, [fact.id for fact in topic.facts]) for page in pages for topic in page.items]
    assert found == [(name, len(ids), ids[:5]) for name, ids in expected.items()]
    assert (len(pages) > 1) == (search != "zzz")


def test_the_counts_are_those_of_the_records(filled):
    with Memory(filled, scope="large", embedder="none", clock=lambda: datetime.now(UTC) + timedelta(90)) as memory:
        assert_counts_agree(memory)
        retention = [fact.retention for fact in memory.records(level="fact")]
        assert len(retention) > 600
        assert memory.stats().retention == pytest.approx(sum(retention) / len(retention), abs=0.03)
