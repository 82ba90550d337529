"""Who this is: standing instructions and the strongest facts, in the same bytes until a fact changes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engrain.core.scope import Scope
from engrain.read.context import lines
from engrain.read.context.budget import Packer, token_counter
from engrain.read.salience import comes_first, is_defining, salience
from engrain.records import Hit, Kind, Profile, Record
from engrain.store.protocol import Row
from engrain.text.english.chatter import CHATTER
from engrain.text.passages import passages
from engrain.text.terms import terms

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
    Kind.EMOTIONAL: 0.4,
    Kind.OBSERVATION: 0.4,
}
_TOKENS_A_CANDIDATE = 2
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 250, 3000
# What each line already taken leaves of the next about the same person, and of the same person and kind.
_SAME_PERSON, _SAME_KIND = 0.95, 0.93
_SAID_ALREADY = 0.6
_MISSES = 10


def profile(scopes: Sequence[Scope], max_tokens: int) -> Profile:
    limit = min(max(max_tokens // _TOKENS_A_CANDIDATE, _FEWEST_CANDIDATES), _MOST_CANDIDATES)
    rows: list[Row] = []
    for number, scope in enumerate(scopes):
        said = {(row.record.name, row.record.text) for row in rows}
        # Each scope numbers its own rows, so they are told apart by new numbers.
        rows += [
            replace(row, seq=row.seq * len(scopes) + number)
            for row in _candidates(scope, limit)
            if (row.record.name, row.record.text) not in said
        ]
    standing = {row.seq for row in rows if comes_first(row)}
    packer = Packer(max_tokens, token_counter(scopes[0].settings), order=_place)
    packer.fill(_by_worth(rows, standing), lambda row: [profile_line(row.record)], misses=_MISSES)
    text, tokens = packer.finish()
    return Profile(text=text, records=tuple(line.item.record for line in packer.lines), tokens=tokens)


def _candidates(scope: Scope, limit: int) -> list[Row]:
    with scope.read() as reader:
        # Tastes are many and rank high, so plain facts get a search of their own.
        seqs = {seq for kinds in ((), (Kind.FACT,)) for seq in reader.strongest(scope.now(), limit, kinds=kinds)}
        return [row for row in reader.rows(seqs) if row.record.text and is_defining(row)]


def _by_worth(rows: Sequence[Row], standing: set[int]) -> Iterator[Row]:
    """Yields the standing facts, then the rest with people and kinds taking turns."""
    telling = {row.seq: set(terms(row.record.text[:1000])) - CHATTER for row in rows}
    queues: dict[tuple[str | None, Kind], list[Row]] = {}
    worth = {row.seq: row.record.importance * _KINDS[row.record.kind] * salience(row) for row in rows}
    for row in sorted(rows, key=lambda row: (row.seq in standing, worth[row.seq], row.seq)):
        queues.setdefault((row.record.name, row.record.kind), []).append(row)
    people, groups = Counter[str | None](), Counter[tuple[str | None, Kind]]()
    known: dict[str | None, set[str]] = {name: set() for name, _ in queues}

    def promise(group: tuple[str | None, Kind]) -> tuple[bool, float]:
        row = queues[group][-1]
        return row.seq in standing, worth[row.seq] * _SAME_PERSON ** people[group[0]] * _SAME_KIND ** groups[group]

    while queues:
        group = max(queues, key=promise)
        row = queues[group].pop()
        if not queues[group]:
            del queues[group]
        own = telling[row.seq]
        repeats = row.derived and not row.record.lasting and len(own & known[group[0]]) >= _SAID_ALREADY * len(own)
        if row.seq in standing or not repeats:
            people[group[0]] += 1
            groups[group] += 1
            known[group[0]] |= own
            yield row


def _place(row: Row) -> tuple[object, ...]:
    record = row.record
    return not comes_first(row), record.name or "", list(_KINDS).index(record.kind), record.at, row.seq


def profile_line(record: Record) -> str:
    return lines.line(Hit(record=record, score=1, why={}), passages(record.text)[:1])
