"""Which facts belong in a profile: those that say who someone is, or are meant to stand. In doubt, none."""

import re
from collections.abc import Sequence

from engrain.records import Kind
from engrain.store.protocol import Reader, Row
from engrain.text import vocabulary
from engrain.text.terms import words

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
