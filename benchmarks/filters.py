"""A recall whose filter matches 1% of the records, against the same recall without one.

The first 5,000 messages are real text with its vectors. The rest repeat them, and are put straight into the store.
"""

import random
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from common import cached_embedder, median_ms, messages, parser, queries, report, retain

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.records import revised
from engrain.store.protocol import Row
from engrain.write.transaction import changing, new_id

ORIGINALS, QUERIES, PAGE = 5000, 40, 10
START = datetime(2024, 1, 1, tzinfo=UTC)


def metadata(n: int) -> dict[str, object]:
    return {
        "n": n,
        "due": (START + timedelta(minutes=n)).isoformat(),
        "team": f"t{n % 100}",
        "region": n % 10,
        "plan": n // 10 % 10,
        "tags": [f"tag{n % 100}", "all"],
        "subject": f"Order {n} [q{n % 100}]",
    }


def filters(count: int, k: int) -> dict[str, dict[str, object]]:
    """Returns options of `recall` that each match a hundredth of the records, and another for each `k`."""
    low, high = k * count // 100, (k + 1) * count // 100
    return {
        "$eq": {"where": {"team": f"t{k}"}},
        "two $eq, each 10%": {"where": {"region": k % 10, "plan": k // 10}},
        "range of numbers": {"where": {"n": {"$gte": low, "$lt": high}}},
        "range of times": {"where": {"due": {"$gte": metadata(low)["due"], "$lt": metadata(high)["due"]}}},
        "$not": {"where": {"$not": {"$or": [{"n": {"$lt": low}}, {"n": {"$gte": high}}]}}},
        "$contains in a list": {"where": {"tags": {"$contains": f"tag{k}"}}},
        "$contains in text": {"where": {"subject": {"$contains": f"[q{k}]"}}},
        "session": {"session": f"s{k}"},
    }


def fill(memory: Memory, data: Path, count: int) -> None:
    originals = scope_of(memory.scoped("originals"))
    # As the assistant's, so that no time goes into reading them for facts.
    retain(memory.scoped("originals"), [each | {"role": "assistant"} for each in messages(data, ORIGINALS)])
    with originals.read() as reader:
        seqs = reader.seqs(level="message", status="active")
        sources = list(zip(reader.rows(seqs), reader.indexed(seqs), strict=True))
    for start in range(0, count, len(sources)):
        rows, vectors = [], []
        for n, (row, entry) in zip(range(start, count), sources, strict=False):
            session = f"s{n * 100 // count}"
            record = revised(row.record, id=new_id(), scope=memory.scope, session=session, metadata=metadata(n))
            key = originals.store.key("session", session)
            rows.append(Row(record=record, lineage=record.id, session_key=key, terms=entry.terms))
            vectors.append(entry.vectors)
        with changing(scope_of(memory)) as change:
            change.add(rows)
            by_seq = {row.seq: vector for row, vector in zip(rows, vectors, strict=True)}
            change.writer.put_vectors(change.store.space(), by_seq)


def timed(memory: Memory, query: str, **options: object) -> float:
    started = time.process_time()
    hits = memory.recall(query, limit=PAGE, **options)
    if len(hits) < PAGE:
        raise SystemExit(f"Only {len(hits)} hits for {query!r} with {options}.")
    return time.process_time() - started


def main() -> None:
    arguments = parser(__doc__, messages=100_000)
    arguments.add_argument("--store", type=Path, help="a file that keeps the store between runs")
    options = arguments.parse_args()
    asked, count = random.Random(0).sample(queries(options.data), QUERIES), options.messages
    with TemporaryDirectory() as folder:
        path = options.store or Path(folder, "memory.db")
        if not path.exists():
            with cached_embedder(options.cache) as embedder, Memory(path, embedder=embedder) as memory:
                fill(memory, options.data, count)
        with Memory(path) as memory:
            print(f"The first recall: {timed(memory, asked[0]):.2f} s")
            for name, chosen in filters(count, 99).items():
                first = timed(memory, asked[0], **chosen)
                pairs = [
                    (timed(memory, query, **filters(count, k)[name]), timed(memory, query))
                    for k, query in enumerate(asked)
                ]
                narrow, plain = map(median_ms, zip(*pairs, strict=True))
                note = f"{narrow:.1f} ms / {plain:.1f} ms; at first {first:.2f} s"
                report(f"filtered / unfiltered: {name}", narrow / plain, most=2, note=note)


if __name__ == "__main__":
    main()
