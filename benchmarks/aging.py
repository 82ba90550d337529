"""Recall@10 as retained, after `tend`, and after a year in which nothing is used and `tend` runs each quarter."""

import statistics
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from common import cached_embedder, gold, parser, report, retain

from engrain import Embedder, Memory
from engrain.evaluate.gold import History


def recalls(memory: Memory, history: History, now: datetime) -> list[float]:
    found = (
        (question, {hit.refs[0] for hit in memory.recall(question.query, now=question.at or now) if hit.refs})
        for question in history.questions
    )
    return [len(question.evidence & refs) / len(question.evidence) for question, refs in found]


def stages(history: History, embedder: Embedder) -> Iterator[list[float]]:
    start = now = datetime.now(UTC)
    with Memory(":memory:", embedder=embedder, clock=lambda: now) as memory:
        retain(memory, history.given)
        yield recalls(memory, history, start)
        memory.tend()
        yield recalls(memory, history, start)
        for _ in range(4):
            now += timedelta(days=92)
            memory.tend()
        yield recalls(memory, history, start)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--histories", type=int, help="take only the first of each set")
    options = arguments.parse_args()
    with cached_embedder(options.cache) as embedder:
        for name in ("locomo", "realtalk", "prefeval"):
            runs = [list(stages(history, embedder)) for history in islice(gold(options.data, name), options.histories)]
            fresh, *later = (statistics.fmean(share for run in runs for share in run[stage]) for stage in range(3))
            for when, recall in zip(("tend", "a year"), later, strict=True):
                report(f"{name}: change after {when}", abs(recall - fresh), most=0.01, note=f"from {fresh:.3f}")


if __name__ == "__main__":
    main()
