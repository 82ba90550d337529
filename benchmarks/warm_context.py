"""The CPU time of a warm `context` against that of a warm `recall`, for questions and for requests."""

import statistics
import time
from collections.abc import Callable

from common import cases, gold, parser, report, retain

from engrain import Memory


def cpu(call: Callable[[str], object], prompt: str) -> float:
    started = time.process_time()
    call(prompt)
    return time.process_time() - started


def main() -> None:
    options = parser(__doc__).parse_args()
    history = next(gold(options.data, "realtalk"))
    prompts = {
        "questions": [question.query for question in history.questions],
        "requests": [case["prompt"] for case in cases(options.data, "applies") if case["applies"]],
    }
    with Memory(":memory:") as memory:
        retain(memory, history.given)
        for name, asked in prompts.items():
            times = [(cpu(memory.recall, prompt), cpu(memory.context, prompt)) for prompt in asked]
            recall, context = (statistics.median(column) for column in zip(*times, strict=True))
            report(f"context against recall, {name}", context / recall, most=12, note=f"{1000 * context:.0f} ms")


if __name__ == "__main__":
    main()
