"""Who this is: standing instructions and the strongest facts, in the same bytes until a fact changes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from engrain.read import lines
from engrain.read.context import frame_tokens
from engrain.records import Hit, Kind, Profile, Record, Status
from engrain.runtime import Runtime
from engrain.store.protocol import Row
from engrain.text import block
from engrain.text.chatter import CHATTER
from engrain.text.passages import passages
from engrain.text.terms import terms
from engrain.text.tokens import estimate_tokens

# In the order in which they are shown, each with how much it says of who someone is.
_KINDS = {
    Kind.INSTRUCTION: 1.0,
    Kind.CONSTRAINT: 1.0,
    Kind.FACT: 1.0,
    Kind.PREFERENCE: 0.9,
    Kind.BELIEF: 0.7,
    Kind.GOAL: 0.7,
    Kind.PROCEDURE: 0.7,
    Kind.TASK: 0.5,
    Kind.EVENT: 0.5,
    Kind.OBSERVATION: 0.4,
}
_TOKENS_A_CANDIDATE = 2
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 300, 3000
# A fact with a topic was understood, and one that a caller stored was meant to be kept.
_WITH_TOPIC, _GIVEN = 1.3, 1.5
# What each line already taken leaves of the next about the same person, and of the same person and kind.
_SAME_PERSON, _SAME_KIND = 0.95, 0.93
_SAID_ALREADY = 0.6
_USUAL_CHARACTERS = 80
_MISSES = 10


def profile(runtime: Runtime, scope: str, max_tokens: int) -> Profile:
    count = runtime.settings.count_tokens or estimate_tokens
    room = max_tokens - frame_tokens(count)
    with runtime.store.read(scope) as reader:
        limit = min(max(max_tokens // _TOKENS_A_CANDIDATE, _FEWEST_CANDIDATES), _MOST_CANDIDATES)
        rows = reader.rows(reader.strongest(runtime.now(), limit))
    chosen: list[tuple[Row, str]] = []
    misses = 0
    for row in _by_worth([row for row in rows if row.record.text and row.record.status is not Status.QUARANTINED]):
        if (tokens := count(f"{(line := _line(row.record))}\n")) <= room:
            chosen.append((row, line))
            room -= tokens
        elif (misses := misses + 1) == _MISSES:
            break
    # The caller's counter need not add up line by line.
    while chosen:
        shown = sorted(chosen, key=lambda each: _place(each[0]))
        if (tokens := count(text := block.wrap(line for _, line in shown))) <= max_tokens:
            return Profile(text=text, records=tuple(row.record for row, _ in chosen), tokens=tokens)
        chosen.pop()
    return Profile()


def _by_worth(rows: Sequence[Row]) -> Iterator[Row]:
    """Instructions and pinned facts, then the rest with people and kinds taking turns."""
    telling = {row.seq: set(terms(row.record.text[:1000])) - CHATTER for row in rows}
    queues: dict[tuple[str | None, Kind], list[Row]] = {}
    worth = {row.seq: _worth(row, telling[row.seq]) for row in rows}
    for row in sorted(rows, key=lambda row: (worth[row.seq], row.seq)):
        queues.setdefault((row.record.name, row.record.kind), []).append(row)
    people, groups = Counter[str | None](), Counter[tuple[str | None, Kind]]()
    known: dict[str | None, set[str]] = {name: set() for name, _ in queues}

    def promise(group: tuple[str | None, Kind]) -> tuple[bool, float]:
        row = queues[group][-1]
        return _is_standing(row.record), worth[row.seq] * _SAME_PERSON ** people[group[0]] * _SAME_KIND ** groups[group]

    while queues:
        group = max(queues, key=promise)
        row = queues[group].pop()
        if not queues[group]:
            del queues[group]
        own = telling[row.seq]
        repeats = row.derived and not row.record.lasting and len(own & known[group[0]]) >= _SAID_ALREADY * len(own)
        if _is_standing(row.record) or not repeats:
            people[group[0]] += 1
            groups[group] += 1
            known[group[0]] |= own
            yield row


def _worth(row: Row, telling: set[str]) -> float:
    record = row.record
    worth = record.importance * _KINDS[record.kind] * (_WITH_TOPIC if record.topic else 1)
    if row.derived:
        worth *= min(1, 0.7 + 0.1 * len(telling)) * min(1, (_USUAL_CHARACTERS / len(record.text)) ** 0.3)
    return float(worth * (1 if row.derived else _GIVEN) + 10 * _is_standing(record))


def _is_standing(record: Record) -> bool:
    return record.pinned or record.kind is Kind.INSTRUCTION


def _place(row: Row) -> tuple[object, ...]:
    record = row.record
    return record.kind is not Kind.INSTRUCTION, record.name or "", list(_KINDS).index(record.kind), record.at, row.seq


def _line(record: Record) -> str:
    line = lines.line(Hit(record=record, score=1, why={}), passages(record.text)[:1])
    return f"{line} [disputed]" if record.status is Status.DISPUTED else line
