"""Finds the corrections that a person has had to give again and again, and that should be standing rules."""

from collections.abc import Iterator, Sequence

from engrain.index.columns import Floats
from engrain.manage.hierarchy.clusters import clusters
from engrain.records import Kind, Level
from engrain.store.protocol import Row
from engrain.text.english.chatter import CHATTER
from engrain.text.english.coding import CORRECTS
from engrain.text.english.cues import FRAMING, SMALL_TALK
from engrain.text.terms import terms

_TIMES = 3
_LONGEST = 600
_LARGEST_GROUP = 100
# Corrections are terse and differ in their tone, so they need be less alike than other repeats. They must share a word.
_ALIKE, _ALIKE_BY_WORDS = 0.45, 0.3
_SHARED_BY = 0.75
_OF_CORRECTING = frozenset(terms("no nope stop wrong never always must instead told said asked sure make")) | CHATTER


def repeated_corrections(rows: Sequence[Row], points: Floats, *, by_words: bool) -> Iterator[list[Row]]:
    """Yields each group of like corrections, unless the caller has stored an instruction that covers it.

    `rows` are people's messages and callers' facts, and `points` are their features.
    """
    places = [place for place, row in enumerate(rows) if _is_correction(row)]
    rules = [_subject(row) for row in rows if row.record.level is Level.FACT and _stands(row)]
    least = _ALIKE_BY_WORDS if by_words else _ALIKE
    for members in clusters(points[places], most=_LARGEST_GROUP, least=least) if len(places) >= _TIMES else ():
        group = sorted((rows[places[member]] for member in members), key=lambda row: (row.record.at, row.seq))
        subjects = [_subject(row) for row in group]
        needed = max(_TIMES, _SHARED_BY * len(group))
        shared = {term for term in set().union(*subjects) if sum(term in each for each in subjects) >= needed}
        if shared and not any(2 * len(shared & rule) > len(shared) for rule in rules):
            yield group


def _is_correction(row: Row) -> bool:
    """Whether it is a short message to an assistant that lays down how things are to be done."""
    record = row.record
    addressed = record.level is Level.MESSAGE and record.name is None and len(record.text) <= _LONGEST
    return addressed and bool(CORRECTS.search(record.text))


def _stands(fact: Row) -> bool:
    return fact.record.pinned or fact.record.kind is Kind.INSTRUCTION


def _subject(row: Row) -> set[str]:
    return set(terms(row.record.text[:_LONGEST])) - _OF_CORRECTING - FRAMING - SMALL_TALK
