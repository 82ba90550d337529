"""How often `ask` says that it does not know: to questions that a chat cannot answer, and to those that it can."""

import statistics

from common import cached_embedder, cases, gold, parser, report, retain

from engrain import Memory


def main() -> None:
    options = parser(__doc__).parse_args()
    unanswerable = cases(options.data, "unanswerable")
    with cached_embedder(options.cache) as embedder:
        for name in ("realtalk", "locomo"):
            refused, answered = [], []
            for history in gold(options.data, name):
                with Memory(":memory:", embedder=embedder) as memory:
                    retain(memory, history.given)
                    own = [case["query"] for case in unanswerable if case["history"] == history.name]
                    refused += [not memory.ask(query).known for query in own]
                    for question in history.questions:
                        found = {ref for hit in memory.recall(question.query, now=question.at) for ref in hit.refs[:1]}
                        if found.intersection(question.evidence):
                            answered.append(memory.ask(question.query, now=question.at).known)
            if refused:
                report(f"{name}: unknown, without an answer", statistics.fmean(refused), least=0.7)
            note = f"{len(answered)} questions"
            report(f"{name}: known, with evidence in the first 10", statistics.fmean(answered), least=0.9, note=note)


if __name__ == "__main__":
    main()
