"""Reads the reader's training data: written blocks, plain pairs, grids, and labels on real messages."""

import json
import lzma
from dataclasses import dataclass
from pathlib import Path

from markup import Block, Mark, Message, read_blocks

DATA = Path(__file__).parent / "data"


@dataclass
class Grid:
    """Facts and requests, with every pair of them judged."""

    facts: list[str]
    requests: list[str]
    applies: list[list[int]]
    """For each request, the facts that apply to it."""
    unsure: list[list[int]]

    def pairs(self, *, applying: bool) -> list[tuple[str, str]]:
        """Returns each fact with each request that it surely does, or does not, apply to."""
        return [
            (fact, request)
            for request, applies, unsure in zip(self.requests, self.applies, self.unsure, strict=True)
            for number, fact in enumerate(self.facts)
            if (number in applies) == applying and number not in unsure
        ]


@dataclass
class Corpus:
    blocks: list[Block]
    pairs: list[tuple[str, str, str]]
    """An earlier text, a later one and the verdict, with no marks."""
    real: dict[str, list[Message]]
    """Labelled real messages by speaker, in order."""
    turns: list[str]
    """Real turns of any party, to stand before a message that has none."""
    grids: list[Grid]


def load(gold: Path) -> Corpus:
    """Returns all the data. The text of real messages comes from the gold sets in that folder."""
    errors: list[str] = []
    blocks = [block for path in sorted(DATA.glob("written/*.txt")) for block in read_blocks(path, errors)]
    print(*errors, sep="\n", end="\n" * bool(errors))
    pairs = [(row["earlier"], row["later"], row["label"]) for row in _lines("pairs.jsonl")]
    messages = _gold_messages(gold)
    real: dict[str, list[Message]] = {}
    turns = []
    for row in _lines("labelled/*-[0-9]*.jsonl"):
        said, before = messages[row["set"], row["history"], row["id"]]
        message = Message(said["content"], _marks(row.get("spans", [])), _marks(row.get("marks", [])))
        if before:
            message.before = Message(before, marks=_marks(row.get("before", [])))
            turns.append(before)
        speaker = f"{row['history']}/{said['name']}" if said.get("name") else row["set"]
        real.setdefault(speaker, []).append(message)
    for row in _lines("labelled/pairs*.jsonl"):
        earlier, later = (messages[row["set"], row["history"], row[side][0]][0] for side in ("earlier", "later"))
        texts = (earlier["content"][slice(*row["earlier"][1:])], later["content"][slice(*row["later"][1:])])
        pairs.append((*texts, row["label"]))
    grids = [
        Grid(**row | {side: [_text(each, messages) for each in row[side]] for side in ("facts", "requests")})
        for row in _lines("grids/*.jsonl")
    ]
    return Corpus(blocks, pairs, real, turns, grids)


def _text(entry: str | list, messages: dict[tuple[str, str, str], tuple[dict, str]]) -> str:
    """Returns a written text as it is, and looks up a real one by its set, history, id and offsets, if any."""
    return entry if isinstance(entry, str) else messages[*entry[:3]][0]["content"][slice(*entry[3:] or [None])]


def _lines(pattern: str) -> list[dict]:
    paths = sorted(DATA.glob(pattern))
    return [json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines()]


def _marks(rows: list[list]) -> list[Mark]:
    return [Mark(start, end, labels.split()) for start, end, labels in sorted(rows)]


def _gold_messages(gold: Path) -> dict[tuple[str, str, str], tuple[dict, str]]:
    """Returns each message with the text before it in its session, by set, history and id."""
    found = {}
    for name in ("realtalk", "longmemeval"):
        with lzma.open(gold / f"{name}.jsonl.xz") as lines:
            for history in map(json.loads, lines):
                last: dict = {}
                for message in history["messages"]:
                    before = last["content"][-400:] if last.get("session") == message["session"] else ""
                    before = last["content"] if before and name == "realtalk" else before
                    if message["role"] == "user":
                        found[name, history["name"], message["id"]] = (message, before)
                    last = message
    return found
