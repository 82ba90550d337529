"""Recall@10, and the evidence inside a context of 1,000 tokens, on the public gold sets."""

from itertools import islice

from common import cached_embedder, gold, parser, report

from engrain.evaluate.run import Trial, evaluate

TARGETS = {"locomo": (0.79, 0.83), "realtalk": (0.73, 0.75), "prefeval": (0.7, 0.7), "longmemeval": (0.88, None)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--histories", type=int, help="take only the first of each set")
    options = arguments.parse_args()
    with cached_embedder(options.cache) as embedder:
        for name, (recall, in_budget) in TARGETS.items():
            histories = list(islice(gold(options.data, name), options.histories))
            scores = evaluate(histories, Trial(embedder=embedder, baselines=False))["engrain"].overall
            report(f"{name}: recall@10", scores.recall, least=recall, note=f"{scores.questions} questions")
            if in_budget:
                note = f"{scores.in_line:.3f} within one line; {scores.tokens:.0f} tokens"
                report(f"{name}: inside the context", scores.in_budget, least=in_budget, note=note)


if __name__ == "__main__":
    main()
