"""Recall@10 on BEAM by kind of question, and how often a changed value ranks above the old one.

The failures of every second chat, from the first, were read when the rules were chosen, so the halves are also given.
"""

import json
import lzma
from collections import defaultdict
from statistics import fmean

from common import cached_embedder, parser, report, retain

from engrain import Memory

TARGETS = {
    "all": 0.72,
    "instruction_following": 0.7,
    "summarization and event_ordering": 0.35,
    "new value first": 0.7,
}


def figures(memory: Memory, question: dict[str, list[str] | str]) -> dict[str, float]:
    refs = [hit.refs[0] if hit.refs else None for hit in memory.recall(question["query"], now=question.get("at"))]
    recall = len(set(refs) & set(question["evidence"])) / len(question["evidence"])
    found = {name: recall for name in TARGETS if name == "all" or question["category"] in name}
    if question.get("old") and question.get("new"):
        first = next((ref for ref in refs if ref in (*question["old"], *question["new"])), None)
        found["new value first"] = first in question["new"]
    return found


def main() -> None:
    options = parser(__doc__).parse_args()
    found: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    with cached_embedder(options.cache) as embedder, lzma.open(options.data / "gold" / "beam.jsonl.xz") as lines:
        for number, history in enumerate(map(json.loads, lines)):
            with Memory(":memory:", embedder=embedder) as memory:
                retain(memory, history["messages"])
                for question in history["questions"]:
                    for name, figure in figures(memory, question).items():
                        found[name][number % 2].append(figure)
    for name, target in TARGETS.items():
        read, unread = found[name]
        note = f"{len(read + unread)} questions; read half {fmean(read):.3f}, unread half {fmean(unread):.3f}"
        report(f"beam: {name}", fmean(read + unread), least=target, note=note)


if __name__ == "__main__":
    main()
