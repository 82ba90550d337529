"""PostgreSQL beside SQLite: the same hits, the time of a warm recall, and recall with the vectors left in pgvector."""

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from common import cached_embedder, gold, median_ms, parser, report, retain, seconds

from engrain import Memory


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("url", help="an empty database")
    options = arguments.parse_args()
    histories = [
        (name, history)
        for name in ("realtalk", "locomo", "prefeval", "musique")
        for history in gold(options.data, name)
    ]
    with TemporaryDirectory() as folder:
        file = Path(folder, "memory.db")
        with cached_embedder(options.cache) as embedder:
            for location in (file, options.url):
                with Memory(location, embedder=embedder) as memory:
                    for name, history in histories:
                        retain(memory.scoped(f"{name}/{history.name}"), history.given)
        with (
            Memory(file) as sqlite,
            Memory(options.url) as postgres,
            Memory(options.url, settings={"index_megabytes": 0}) as remote,
        ):
            stores = (sqlite, postgres, remote)
            times, recalls, differing = ([], [], []), ([], [], []), 0
            for name, history in histories:
                scopes = [store.scoped(f"{name}/{history.name}") for store in stores]
                for question in history.questions:
                    found = [
                        [hit.refs[:1] for hit in scope.recall(question.query, now=question.at)] for scope in scopes
                    ]
                    differing += found[0] != found[1]
                    for shares, refs in zip(recalls, found, strict=True):
                        shares.append(sum((ref,) in refs for ref in question.evidence) / len(question.evidence))
                for question in history.questions[:30]:
                    for spent, scope in zip(times, scopes, strict=True):
                        spent.append(seconds(scope.recall, question.query))
    local, served, scanned = map(median_ms, times)
    report("questions whose hits differ", differing, most=0, note=f"of {len(recalls[0]):,}")
    report("warm recall, PostgreSQL / SQLite", served / local, most=1.5, note=f"{served:.2f} ms / {local:.2f} ms")
    gap = abs(statistics.fmean(recalls[2]) - statistics.fmean(recalls[0]))
    report("change in recall@10 with pgvector's scan", gap, most=0.02, note=f"{scanned:.2f} ms a recall")


if __name__ == "__main__":
    main()
