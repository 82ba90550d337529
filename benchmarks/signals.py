"""What each group of signals contributes: recall@10 with its weights set to zero, and the others as they are."""

import statistics

from common import cached_embedder, gold, parser, retain

from engrain import Memory
from engrain.search.ranker import GROUPS, shipped_ranker

SETS = ("locomo", "realtalk", "prefeval", "musique")


def main() -> None:
    options = parser(__doc__).parse_args()
    membership = shipped_ranker().membership
    with cached_embedder(options.cache) as embedder, Memory(":memory:", embedder=embedder) as memory:
        asked = {name: [] for name in SETS}
        for name in SETS:
            for history in gold(options.data, name):
                retain(scope := memory.scoped(f"{name}/{history.name}"), history.given)
                asked[name] += [(scope, question) for question in history.questions]

        def recall(name: str) -> float:
            found = (
                (question, {hit.refs[0] for hit in scope.recall(question.query, now=question.at) if hit.refs})
                for scope, question in asked[name]
            )
            return statistics.fmean(len(question.evidence & refs) / len(question.evidence) for question, refs in found)

        print("| Without |", " | ".join(SETS), "|")
        whole = {name: recall(name) for name in SETS}
        print("| nothing |", " | ".join(f"{whole[name]:.3f}" for name in SETS), "|", flush=True)
        for row, group in enumerate(GROUPS):
            kept, membership[row] = membership[row].copy(), 0
            print(f"| {group} |", " | ".join(f"{recall(name) - whole[name]:+.3f}" for name in SETS), "|", flush=True)
            membership[row] = kept


if __name__ == "__main__":
    main()
