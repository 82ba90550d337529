"""How often `context` stays empty for a prompt that has nothing to do with a real chat."""

import statistics

from common import cached_embedder, cases, gold, parser, report, retain

from engrain import Memory


def main() -> None:
    options = parser(__doc__).parse_args()
    prompts = [case["query"] for case in cases(options.data, "unrelated")]
    shares = []
    with cached_embedder(options.cache) as embedder:
        for history in gold(options.data, "realtalk"):
            with Memory(":memory:", embedder=embedder) as memory:
                retain(memory, history.given)
                shares.append(statistics.fmean(not memory.context(prompt) for prompt in prompts))
            report(f"empty contexts, {history.name}", shares[-1], least=0.9)
    report("empty contexts, overall", statistics.fmean(shares), least=0.9, note=f"{len(prompts)} prompts a history")


if __name__ == "__main__":
    main()
