"""Pins the rules to the cases that they were developed on. Take a case off the known faults once it passes."""

import json
from pathlib import Path

from engrain import Memory

CASES = Path(__file__).parents[2] / "benchmarks" / "cases" / "updates.jsonl"
KNOWN_FAULTS = Path(__file__).with_name("update_faults.txt")


def passes(memory, case):
    for message in case["messages"]:
        memory.retain([message])
    facts = list(memory.records(level="fact", status=None))
    if not case["retired"]:
        return not any(fact.status in ("superseded", "disputed") for fact in facts)
    retired = [fact.text.casefold() for fact in facts if fact.status == "superseded"]
    return all(any(value.casefold() in text for text in retired) for value in case["retired"])


def failing():
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    with Memory(":memory:", embedder="none") as memory:
        failed = [case for number, case in enumerate(cases) if not passes(memory.scoped(str(number)), case)]
    return [" | ".join(message["content"] for message in case["messages"]) for case in failed]


def test_only_the_known_cases_fail():
    assert failing() == KNOWN_FAULTS.read_text(encoding="utf-8").splitlines()
