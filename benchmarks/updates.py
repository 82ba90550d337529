"""Measures how well facts follow what changes, with no language model.

Each English case is retained, a message a call, on top of 100 REALTALK messages. Real histories have no labels, so
there retirements and disputes are only counted; read them with --show.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import cached_embedder, gold, parser, report, retain

from engrain import Memory, Record
from engrain.models.protocols import Embedder

_BACKGROUND = 100
_OWN = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Outcome:
    case: dict[str, Any]
    superseded: list[str]
    disputed: list[str]
    first_hit: str

    @property
    def caught(self) -> bool:
        return all(any(_holds(text, value) for text in self.superseded) for value in self.case["retired"])

    @property
    def fresh_first(self) -> bool:
        return any(_holds(self.first_hit, value) for value in self.case["current"])

    @property
    def right(self) -> bool:
        if not self.case["retired"]:
            return not self.superseded and not self.disputed
        return self.caught and (self.fresh_first or not self.case["current"])


def _holds(text: str, value: str) -> bool:
    return value.casefold() in text.casefold()


def _facts(memory: Memory, status: str) -> dict[str, Record]:
    return {fact.id: fact for fact in memory.records(level="fact", status=status)}


def _tried(case: dict[str, Any], memory: Memory) -> Outcome:
    before = {status: _facts(memory, status) for status in ("superseded", "disputed")}
    for message in case["messages"]:
        retain(memory, [message])
    superseded, disputed = (
        [fact.text for id, fact in _facts(memory, status).items() if id not in known]
        for status, known in before.items()
    )
    hits = memory.recall(case["query"]) if case["current"] and case["retired"] else []
    return Outcome(case, superseded, disputed, hits[0].record.text if hits else "")


def outcomes(path: Path, background: Sequence[Any], embedder: Embedder) -> Iterator[Outcome]:
    with TemporaryDirectory() as folder:
        prepared, copy = Path(folder) / "prepared.db", Path(folder) / "case.db"
        with Memory(prepared, embedder=embedder) as memory:
            retain(memory, background)
        for line in path.read_text(encoding="utf-8").splitlines():
            if (case := json.loads(line)).get("lang", "en") == "en":
                shutil.copy(prepared, copy)
                with Memory(copy, embedder=embedder) as memory:
                    yield _tried(case, memory)


def _share(flags: Iterable[object]) -> tuple[float, str]:
    truths = [bool(flag) for flag in flags]
    return sum(truths) / max(len(truths), 1), f"{sum(truths)} of {len(truths)}"


def report_cases(name: str, found: list[Outcome]) -> None:
    changes = [each for each in found if each.case["retired"]]
    steady = [each for each in found if not each.case["retired"]]
    figures = (
        ("caught", (each.caught for each in changes), {"least": 0.75}),
        ("wrongly retired", (each.superseded for each in steady), {"most": 0.03}),
        ("wrongly disputed", (each.disputed for each in steady), {"most": 0.1}),
        ("fresh first", (each.fresh_first for each in changes if each.case["current"]), {"least": 0.8}),
    )
    for claim, flags, target in figures:
        share, note = _share(flags)
        report(f"{name}: {claim}", share, note=note, **target)


def count_in_histories(data: Path, name: str, most: int, *, show: bool) -> None:
    messages = facts = retired = disputed = 0
    for history in islice(gold(data, name), most):
        with Memory(":memory:", embedder="none") as memory:
            retain(memory, history.given)
            stated = {fact.id: fact for fact in memory.records(level="fact", status=None)}
        messages += sum(message.role == "user" for message in history.messages)
        facts += len(stated)
        retired += sum(fact.status == "superseded" for fact in stated.values())
        disputed += sum(fact.status == "disputed" for fact in stated.values())
        for fact in stated.values() if show else ():
            if fact.status in ("superseded", "disputed"):
                successor = stated.get(fact.superseded_by or "")
                print(f"  {fact.status}: {fact.text!r}", f"by {successor.text!r}" if successor else "")
    print(f"{name}: {messages} messages of users, {facts} facts, {retired} retired, {disputed} disputed")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cases", type=Path, nargs="*", help="files of cases, in place of the usual ones")
    options.add_argument("--histories", type=int, default=20, help="how many of each set to count in (%(default)s)")
    options.add_argument("--show", action="store_true", help="print the failed cases and what histories retire")
    given = options.parse_args()
    usual = sorted(path for folder in (given.data / "cases", _OWN) for path in folder.glob("updates*.jsonl"))
    background = next(gold(given.data, "realtalk")).given[:_BACKGROUND]
    with cached_embedder(given.cache) as embedder:
        for path in usual if given.cases is None else given.cases:
            found = list(outcomes(path, background, embedder))
            report_cases(f"{path.parent.parent.name}/{path.stem}", found)
            for each in found if given.show else ():
                if not each.right:
                    said = [message["content"] for message in each.case["messages"]]
                    print(f"  {said} retired {each.superseded}, disputed {each.disputed}, first {each.first_hit!r}")
    for name in ("realtalk", "longmemeval") if given.histories else ():
        count_in_histories(given.data, name, given.histories, show=given.show)


if __name__ == "__main__":
    main()
