"""Words the work log as lines of a block, and fits them into a budget."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from engrain.core.scope import Scope
from engrain.read.context.budget import Packer, token_counter
from engrain.read.work.steps import Repair, Step
from engrain.records import Context, Hit
from engrain.store.protocol import Row
from engrain.text import block
from engrain.text.passages import sentences

_SHORTEST = 60
_COMMAND, _ERROR = 160, 160
_LONG_QUOTATION = re.compile(r'(?<=[ =])"([^"]{40})[^"]{20,600}"')
_DECORATION = re.compile(r"\*\*|^#{1,6} |```[a-z]{0,12}", re.MULTILINE)
# "Perfect!" and "You're absolutely right!" tell nothing.
_EXCLAMATION = re.compile(r"(?:[\w',]{1,12} ){0,2}[\w']{1,12}!\s+")


class _Item(NamedTuple):
    place: Any
    rows: Sequence[Row]
    score: float


class Block:
    """Lines that each stand on some rows. Add the most wanted first; they are shown by their `place`."""

    def __init__(self, scope: Scope, max_tokens: int, given: Collection[str] = ()) -> None:
        """No line is added whose records were all `given` before."""
        self._given = given
        self._packer = Packer[_Item](max_tokens, token_counter(scope.settings), order=lambda item: item.place)
        self._said: set[str] = set()

    def add(self, place: Any, rows: Sequence[Row], label: str, wordings: Iterable[str], score: float = 1.0) -> bool:
        """Adds the first wording that fits, dated by the last of the rows. Returns whether one did."""
        if all(row.record.id in self._given for row in rows):
            return False
        head = f"{rows[-1].record.at.date()} {label}"
        texts = [block.inert(f"{head}: {text}") for text in wordings if text]
        if not texts or texts[0] in self._said:
            return False
        self._said.add(texts[0])
        return self._packer.add(_Item(place, rows, score), texts)

    def add_said(self, place: Any, row: Row, limit: int, *, label: str = "", score: float = 1.0) -> bool:
        """Adds the start of a message or a fact, in at most `limit` characters."""
        label = label or row.record.role or row.record.kind
        return self.add(place, [row], label, shortening(said(row), limit), score)

    def shows(self, row: Row) -> bool:
        return any(shown.record.id == row.record.id for line in self._packer.lines for shown in line.item.rows)

    def context(self) -> Context:
        text, tokens = self._packer.finish()
        lines = self._packer.lines
        rows = {row.record.id: (row, line.item.score) for line in lines for row in line.item.rows}
        ranked = sorted(rows.values(), key=lambda pair: -pair[1])
        hits = tuple(Hit(record=row.record, score=score, why={"work": 1.0}) for row, score in ranked)
        evidence = sum(line.tokens * line.item.score for line in lines)
        return Context(text=text, hits=hits, tokens=tokens, density=min(1.0, evidence / max(tokens, 1)))


def said(row: Row) -> str:
    """Returns a record's text, without the exclamation that an assistant opens with."""
    text = row.record.text
    exclaimed = _EXCLAMATION.match(text) if row.record.role == "assistant" else None
    return text[exclaimed.end() :] if exclaimed and len(text) > 2 * exclaimed.end() else text


def opening(text: str, limit: int) -> str:
    """Returns the start of a text on one line, without its markup. It ends with a sentence where it can."""
    text = " ".join(_DECORATION.sub("", text[: 4 * limit]).split())
    if len(text) <= limit:
        return text
    ends = [end for _, end in sentences(text[: limit + 20]) if limit // 2 <= end <= limit]
    return f"{text[: ends[-1]] if ends else text[:limit].rsplit(' ', 1)[0]} …"


def shortening(text: str, limit: int) -> Iterator[str]:
    """Yields ever shorter openings of the text."""
    yield opening(text, limit)
    while (limit := limit // 2) >= _SHORTEST:
        yield opening(text, limit)


def listings(items: Sequence[str], most: int, separator: str = ", ") -> Iterator[str]:
    """Yields lists of ever fewer of the last items, each saying how many it leaves out."""
    size = min(most, len(items))
    while size:
        more = f" and {len(items) - size} more" if len(items) > size else ""
        yield separator.join(items[-size:]) + more
        size //= 2


def code(command: str) -> str:
    """Returns a command in backticks. If it is long, a long quotation in it, such as a message, is cut short first."""
    if len(command) > _COMMAND // 2:
        command = _LONG_QUOTATION.sub(r'"\1…"', command)
    return f"`{_clipped(command, _COMMAND)}`"


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit].rsplit(' ', 1)[0]} …"


def ran(steps: Iterable[Step]) -> list[str]:
    """Returns the commands that did more than look, each once and with how its last run ended."""
    last = {step.core: step for step in steps if step.invocations}
    return [code(core) + _ending(step) for core, step in last.items()]


def _ending(step: Step) -> str:
    if step.commit:
        return f" (committed {step.commit.partition(' ')[0]})"
    return "" if step.passed else " (failed)" if step.failed else " (unfinished)"


def failure(step: Step, *, lines: int = 2) -> Iterator[str]:
    """Yields the command with so many lines of its error, and then with fewer."""
    errors = [_clipped(error, _ERROR) for error in step.error.split("\n")[:lines] if error]
    for count in range(len(errors), 0, -1):
        yield f"{code(step.core)}: {' / '.join(errors[:count])}"
    yield code(step.core)


def remedy(repair: Repair) -> str:
    """Returns what made a command pass, as the rest of a sentence that tells of its failure."""
    done = [f"editing {listed}" for listed in listings(repair.files, 4)][:1]
    done += [f"running {listed}" for listed in listings([code(each) for each in repair.commands], 3)][:1]
    reworded = f" as {code(repair.success.core)}" if repair.success.core != repair.failure.core else ""
    if done:
        return f"passed{reworded} after {' and '.join(done)}"
    return f"passed{reworded}" if reworded else "passed when run again"


def repaired(repair: Repair) -> Iterator[str]:
    """Yields the failure with its remedy, ever shorter."""
    return (f"{wording} → {remedy(repair)}" for wording in failure(repair.failure, lines=1))
