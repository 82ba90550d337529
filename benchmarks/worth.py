"""Measures which real messages give facts: those labelled as worth keeping should, and small talk should not.

A line of DATA/cases/worth.jsonl names a message of a gold set by `set`, `history` and `id`, with a `label` ("keep" or
"skip") and the words (`key`) of which its fact must hold one. Each session is retained up to its last labelled message.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import cases, gold, parser, report, retain

from engrain import Memory


def outcomes(data: Path) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Yields each case with the texts of its message's facts."""
    labelled: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for case in cases(data, "worth"):
        labelled[case["set"]][case["history"]][case["id"]] = case
    for name, histories in labelled.items():
        for history in (history for history in gold(data, name) if history.name in histories):
            wanted = histories[history.name]
            last = {said["session"]: at for at, said in enumerate(history.given) if said["id"] in wanted}
            with Memory(":memory:", embedder="none") as memory:
                retain(memory, [said for at, said in enumerate(history.given) if at <= last.get(said["session"], -1)])
                facts = list(memory.records(level="fact", status=None))
                for message in memory.records(level="message", status=None):
                    if message.ref in wanted:
                        yield wanted[message.ref], [fact.text for fact in facts if message.id in fact.sources]


def main() -> None:
    found = list(outcomes(parser(__doc__).parse_args().data))
    kept = [
        any(key.casefold() in text.casefold() for key in case["key"] for text in texts)
        for case, texts in found
        if case["label"] == "keep"
    ]
    chatted = [bool(texts) for case, texts in found if case["label"] == "skip"]
    report("worth keeping, and kept", sum(kept) / len(kept), least=0.85, note=f"{sum(kept)} of {len(kept)}")
    report(
        "small talk that gives a fact", sum(chatted) / len(chatted), most=0.06, note=f"{sum(chatted)} of {len(chatted)}"
    )


if __name__ == "__main__":
    main()
