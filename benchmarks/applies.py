"""How often `context` gives a standing fact that applies to a request, and one that only looks as if it did."""

import statistics
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from common import Message, cached_embedder, cases, gold, parser, report, retain

from engrain import Memory
from engrain.evaluate.gold import History

CASES_A_SCOPE = 10
CHATTER = 200


def chatter(history: History) -> list[Message]:
    """Returns the first messages of the history's first speaker, as the user's."""
    own = [message for message in history.messages if message.name == history.messages[0].name]
    return [{"content": message.text, "session": message.session, "at": message.at} for message in own[:CHATTER]]


def fill(memory: Memory, group: Sequence[dict[str, Any]], later: list[Message]) -> None:
    for number, case in enumerate(group):
        retain(memory, [{"content": case["said"], "session": f"case {number}", "at": "2023-06-01"}])
    retain(memory, later)
    memory.tend()


def main() -> None:
    options = parser(__doc__).parse_args()
    every = cases(options.data, "applies")
    groups = [every[start : start + CASES_A_SCOPE] for start in range(0, len(every), CASES_A_SCOPE)]
    given: dict[bool, list[bool]] = {True: [], False: []}
    with cached_embedder(options.cache) as embedder:
        for group, history in zip(groups, cycle(gold(options.data, "realtalk")), strict=False):
            with Memory(":memory:", embedder=embedder) as memory:
                fill(memory, group, chatter(history))
                for case in group:
                    given[case["applies"]].append(case["key"] in memory.context(case["prompt"]).text)
    report("given when it applies", statistics.fmean(given[True]), least=0.7, note=f"{len(given[True])} cases")
    report("look-alikes given", statistics.fmean(given[False]), most=0.2, note=f"{len(given[False])} cases")


if __name__ == "__main__":
    main()
