"""Parses the marked-up messages that the reader is trained on. Run it on files to check them and count their labels."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

RELATIONS = """name age birthday residence origin employer occupation team manager work school major status partner
family friend colleague pet health allergy medication diet speaks identity possession vehicle device home finance
contact schedule routine hobby membership travel book media likes dislikes provider project uses dependency config
layout command convention ownership failure style todo plan opinion feeling other""".split()
FLAGS = "other project past ended planned temporary hedged ref event constraint preference instruction".split()
ENTITY_TYPES = "person pet org place event product title tool project file".split()
ROLES = ["v", "s", "r", "tie"]
CHANGES = "coexists restates replaces ends corrects supports undermines".split()
APPLIES, ANSWERS = ("applies", "irrelevant"), ("answers", "unanswered")
VERDICTS = [*CHANGES, *APPLIES, *ANSWERS]

_BRACKET = re.compile(r"\[\[([a-z ]+)\||\{\{([a-z ]+)\||\]\](?!\])|\}\}(?!\})")


@dataclass
class Mark:
    """A labelled range of a message. A span's first label is its relation."""

    start: int
    end: int
    labels: list[str]


@dataclass
class Message:
    """A message with its spans and inner marks, and the turn before it."""

    text: str
    spans: list[Mark] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    before: Message | None = None


@dataclass
class Block:
    """A message, and later messages with their verdicts on its first span."""

    said: Message
    later: list[tuple[str, Message]] = field(default_factory=list)
    others: list[tuple[Message, str, Message]] = field(default_factory=list)
    """Other earlier messages, each with its verdict by one of the later ones."""


def parse_message(line: str) -> Message:
    """Returns the message that a marked-up line stands for."""
    line = line.replace("\\n", "\n")
    message = Message("")
    span: Mark | None = None
    mark: Mark | None = None
    position = 0
    for bracket in _BRACKET.finditer(line):
        message.text += line[position : bracket.start()]
        position, here = bracket.end(), len(message.text)
        if bracket[1]:
            if span or mark:
                raise ValueError("a span opens inside a span or a mark")
            span = Mark(here, here, bracket[1].split())
            _check(span.labels[:1], [*RELATIONS, "quoted"])
            _check(span.labels[1:], FLAGS)
        elif bracket[2]:
            if mark:
                raise ValueError("marks do not nest")
            mark = Mark(here, here, bracket[2].split())
            _check(mark.labels, ROLES + ENTITY_TYPES)
        elif bracket[0] == "}}" and mark:
            message.marks.append(Mark(mark.start, here, mark.labels))
            mark = None
        elif bracket[0] == "]]" and span and not mark:
            message.spans.append(Mark(span.start, here, span.labels))
            span = None
        else:
            message.text += bracket[0]
    if span or mark:
        raise ValueError("a span or a mark is not closed")
    message.text += line[position:]
    return message


def _check(labels: list[str], known: list[str]) -> None:
    for label in labels:
        if label not in known:
            raise ValueError(f"unknown label {label!r} here")


def read_blocks(path: Path, errors: list[str]) -> Iterator[Block]:
    """Yields the blocks of a file. A faulty line is left out and described in `errors`."""
    block: Block | None = None
    before: Message | None = None
    for number, line in enumerate([*path.read_text(encoding="utf-8").splitlines(), ""], 1):
        head, _, rest = line.partition(": ")
        if block and (not line.strip() or head == "said"):
            yield block
            block = None
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if line.startswith("< "):
                before = parse_message(line[2:])
                continue
            if head != "said" and head.removeprefix("but ") not in VERDICTS:
                raise ValueError("a line begins with '< ', 'said: ', a verdict, or 'but ' and a verdict")
            message = parse_message(rest)
            message.before = before
            if head == "said":
                block = Block(message)
            elif head.startswith("but "):
                if not (block and block.later and (_states(message) or head.endswith(ANSWERS))):
                    raise ValueError("a 'but' line needs a span, and a later line above it")
                block.others.append((message, head.removeprefix("but "), block.later[-1][1]))
            elif block and (_states(block.said) or head in ANSWERS):
                block.later.append((head, message))
            else:
                raise ValueError("a verdict needs a 'said' line with a span above it")
        except ValueError as error:
            errors.append(f"{path}:{number}: {error}")
        before = None


def _states(message: Message) -> bool:
    return any(span.labels != ["quoted"] for span in message.spans)


def main() -> int:
    """Prints the faulty lines and the label counts of the files named."""
    errors: list[str] = []
    verdicts: Counter[str] = Counter()
    relations: Counter[str] = Counter()
    messages = 0
    for name in sys.argv[1:]:
        for block in read_blocks(Path(name), errors):
            verdicts.update(verdict for verdict, _ in block.later)
            verdicts.update(f"but {verdict}" for _, verdict, _ in block.others)
            for message in [block.said, *(later for _, later in block.later)]:
                messages += 1
                relations.update([span.labels[0] for span in message.spans] or ["(nothing kept)"])
    print(*errors, f"{messages} messages", dict(verdicts.most_common()), dict(relations.most_common()), sep="\n")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
