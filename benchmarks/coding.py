"""How often a coding agent's context holds what it needs, after a real session of almost three hours."""

import statistics
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from typing import Any

from common import cached_embedder, cases, parser, report

from engrain import Memory

_TRANSCRIPT = Path("files/pi/large-session.jsonl.xz")


def passes(case: dict[str, Any], text: str) -> bool:
    if not case["expect"]:
        return not text
    return all(any(wanted.lower() in text.lower() for wanted in group) for group in case["expect"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--db", default=":memory:", help="a file that keeps the imported session between runs")
    arguments.add_argument("--no-embedder", action="store_true", help='measure with embedder="none"')
    arguments.add_argument("--show", action="store_true", help="print each block")
    options = arguments.parse_args()
    passed, sizes = defaultdict(list), []
    with (
        cached_embedder(options.cache) as embedder,
        Memory(options.db, embedder="none" if options.no_embedder else embedder) as memory,
    ):
        memory.ingest(options.data / _TRANSCRIPT)
        memory.tend()
        next_day = memory.work.sessions().items[0].last + timedelta(days=1)
        for case in cases(options.data, "coding"):
            context = memory.context(case["query"], now=next_day, preview=True)
            passed[case["category"]].append(passes(case, context.text))
            sizes += [len(context.text) / 4] if case["expect"] else []
            if options.show:
                print(f"\n{'pass' if passed[case['category']][-1] else 'FAIL'} {case}\n{context.text}")
    unrelated = passed.pop("unrelated")
    tally = ", ".join(f"{name} {sum(found)}/{len(found)}" for name, found in passed.items())
    held = statistics.fmean(each for found in passed.values() for each in found)
    report("the context holds what is expected", held, least=0.75, note=tally)
    report("handoffs that do", statistics.fmean(passed["handoff"]), least=0.66)
    report("empty contexts for unrelated prompts", statistics.fmean(unrelated), least=0.8)
    report("mean size in tokens", statistics.fmean(sizes), most=1000)


if __name__ == "__main__":
    main()
