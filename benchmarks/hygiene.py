"""How much junk is quarantined, how much else is, and how well emotion is estimated.

The emotion weights are fitted on EmoBank. For sentences that the fit has seen, the figures here are too good:
tools/fit_emotion.py prints the cross-validated ones.
"""

import json
import lzma
from collections.abc import Sequence
from pathlib import Path
from statistics import correlation
from typing import Any

from common import cached_embedder, cases, gold, parser, report

from engrain import Memory, Settings
from engrain.write.screen.junk import score_junk


def noise(name: str, labelled: Sequence[dict[str, Any]]) -> None:
    outcomes: dict[bool, list[bool]] = {True: [], False: []}
    with Memory(":memory:", embedder="none") as memory:
        for number, case in enumerate(labelled):
            outcomes[case["junk"]].append(memory.scoped(str(number)).remember(case["text"]).status == "quarantined")
    junk, rest = outcomes[True], outcomes[False]
    report(f"junk quarantined, {name}", sum(junk) / len(junk), least=0.8, note=f"{sum(junk)} of {len(junk)}")
    report(f"others quarantined, {name}", sum(rest) / len(rest), most=0.03, note=f"{sum(rest)} of {len(rest)}")


def ordinary_replies(data: Path) -> None:
    replies, evidence = set(), set()
    for history in gold(data, "longmemeval"):
        needed = {ref for question in history.questions for ref in question.evidence}
        replies |= {message.text for message in history.messages if message.role == "assistant"}
        evidence |= {message.text for message in history.messages if message.ref in needed}
    junk = {text for text in replies if score_junk(text).score >= Settings().quarantine_threshold}
    # Reading a gold set redacts it, as it does any message.
    redacted = sum("[redacted: " in text for text in replies)
    for what, count in (("quarantined", len(junk)), ("redacted", redacted)):
        note = f"{count} of {len(replies)}"
        report(f"LongMemEval replies {what}, %", 100 * count / len(replies), most=0.1, note=note)
    report("LongMemEval evidence quarantined", len(junk & evidence), most=0)


def emotion(data: Path, cache: Path | None) -> None:
    with lzma.open(data / "cases/emobank.jsonl.xz", "rt", encoding="utf-8") as lines:
        rated = [json.loads(line) for line in lines]
    with cached_embedder(cache) as embedder, Memory(":memory:", embedder=embedder) as memory:
        felt = [memory.scoped(str(number)).remember(case["text"]).emotion for number, case in enumerate(rated)]
    for name, least in (("valence", 0.6), ("arousal", 0.4)):
        r = correlation([getattr(one, name) for one in felt], [case[name] for case in rated])
        report(f"Pearson r, {name}", r, least=least, note=f"of {len(rated)}; too good if the fit saw them")


def events(cache: Path | None) -> None:
    labelled = cases(Path(__file__).parent, "events")
    with cached_embedder(cache) as default:
        for name, embedder in (("default embedder", default), ("no embedder", "none")):
            with Memory(":memory:", embedder=embedder) as memory:
                felt = [memory.scoped(str(n)).remember(case["text"]).emotion for n, case in enumerate(labelled)]
            leanings = [one.valence * case["sign"] for one, case in zip(felt, labelled, strict=True) if case["sign"]]
            right, clear = (sum(leaning > margin for leaning in leanings) for margin in (0, 0.15))
            note = f"{right} of {len(leanings)}; {clear} by more than 0.15"
            report(f"events with the right sign, {name}", right / len(leanings), least=0.8, note=note)


def main() -> None:
    given = parser(__doc__).parse_args()
    if (given.data / "cases/noise.jsonl").exists():
        noise("given cases", cases(given.data, "noise"))
    noise("development cases", cases(Path(__file__).parent, "noise"))
    noise("unseen cases", cases(Path(__file__).parent, "noise-unseen"))
    ordinary_replies(given.data)
    events(given.cache)
    emotion(given.data, given.cache)


if __name__ == "__main__":
    main()
