"""Who this is: standing instructions and the strongest facts, in the same bytes until a fact changes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engrain.core.scope import Scope
from engrain.read.context import lines
from engrain.read.context.budget import Packer, token_counter
from engrain.read.salience import salience
from engrain.records import Hit, Kind, Profile, Record
from engrain.store.protocol import Reader, Row
from engrain.text.english import vocabulary
from engrain.text.english.chatter import CHATTER
from engrain.text.passages import passages
from engrain.text.terms import terms, words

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
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 250, 3000
# What each line already taken leaves of the next about the same person, and of the same person and kind.
_SAME_PERSON, _SAME_KIND = 0.95, 0.93
_SAID_ALREADY = 0.6
_MISSES = 10

_NOT_OF_A_PERSON = (Kind.OBSERVATION, Kind.TASK)
_RULE = re.compile(
    r"^\W*(?:(?:please|and|also|you(?: should| must)?)\W+)*(?:always|never|don.t ever|do not ever)\b"
    r"|\b(?:from now on|going forward|in (?:the )?future|call me|(?:whenever|every time) (?:I|you))\b",
    re.I,
)
# Said to an assistant, these reach past the request in hand.
_HABIT = re.compile(r"\b(?:always|never|by default|(?:your|all|keep) (?:answers|replies|responses))\b", re.I)
# One task may take a few sessions, so a request must come back on several days too.
_SEVERAL = 3
_MOST_SOURCES, _READ_CHARACTERS = 50, 500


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
    standing = {row.seq for row in rows if row.record.pinned or row.record.kind is Kind.INSTRUCTION}
    packer = Packer(max_tokens, token_counter(scopes[0].settings), order=_place)
    packer.fill(_by_worth(rows, standing), lambda row: [_line(row.record)], misses=_MISSES)
    text, tokens = packer.finish()
    return Profile(text=text, records=tuple(line.item.record for line in packer.lines), tokens=tokens)


def _candidates(scope: Scope, limit: int) -> list[Row]:
    with scope.read() as reader:
        # Tastes are many and rank high, so plain facts get a search of their own.
        seqs = {seq for kinds in ((), (Kind.FACT,)) for seq in reader.strongest(scope.now(), limit, kinds=kinds)}
        return admitted(reader, [row for row in reader.rows(seqs) if row.record.text])


def _by_worth(rows: Sequence[Row], standing: set[int]) -> Iterator[Row]:
    """Instructions and pinned facts, then the rest with people and kinds taking turns."""
    telling = {row.seq: set(terms(row.record.text[:1000])) - CHATTER for row in rows}
    queues: dict[tuple[str | None, Kind], list[Row]] = {}
    factors = salience(rows)
    worth = {row.seq: row.record.importance * _KINDS[row.record.kind] * factors[row.seq] for row in rows}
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
    return record.kind is not Kind.INSTRUCTION, record.name or "", list(_KINDS).index(record.kind), record.at, row.seq


def _line(record: Record) -> str:
    return lines.line(Hit(record=record, score=1, why={}), passages(record.text)[:1])


def admitted(reader: Reader, facts: Sequence[Row]) -> list[Row]:
    among_people = len({row.record.name for row in facts if row.derived and row.record.name}) > 1
    return [row for row in facts if _belongs(reader, row, among_people=among_people)]


def _belongs(reader: Reader, row: Row, *, among_people: bool) -> bool:
    record = row.record
    if record.pinned or not row.derived:
        return True
    if record.kind in _NOT_OF_A_PERSON:
        return False
    if record.metadata.get("collection"):
        return True  # Someone wrote it into a file of things to remember.
    text = record.text[:_READ_CHARACTERS]
    if record.kind is not Kind.INSTRUCTION:
        return record.lasting or _is_of_the_speaker(row, text)
    # Where people talk to each other, an imperative is advice to a friend unless it is worded as a rule.
    return bool(_RULE.search(text)) or (not among_people and (bool(_HABIT.search(text)) or _recurs(reader, row)))


def _is_of_the_speaker(row: Row, text: str) -> bool:
    record, claim = row.record, row.detail.get("claim", {})
    speaker = (record.name or "user").casefold()
    edges = [kind for subject, kind, _ in claim.get("edges", ()) if subject.casefold().startswith(speaker)]
    roots = {word.partition("'")[0] for word in words(text)}
    # A language model states a fact in the third person.
    personal = not roots.isdisjoint(vocabulary.FIRST_PERSON) or text.casefold().removeprefix("the ").startswith(speaker)
    if record.kind is Kind.PREFERENCE:
        return personal or bool(edges)
    if claim.get("mood") in ("temporary", "hedged", "planned"):
        return False
    return personal and bool(edges or claim.get("slots") or claim.get("relation") == "goal" or _RULE.search(text))


def _recurs(reader: Reader, row: Row) -> bool:
    if len(row.supports) < _SEVERAL:
        return False
    said = [source.record for source in reader.rows([support.seq for support in row.supports[-_MOST_SOURCES:]])]
    return min(len({each.session for each in said}), len({each.at.date() for each in said})) >= _SEVERAL
