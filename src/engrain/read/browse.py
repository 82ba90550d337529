"""Looks through a scope without a query, a page at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from heapq import merge
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from engrain import inputs
from engrain.core import keys
from engrain.core.paging import first_page, group_pages
from engrain.core.scope import Scope
from engrain.core.where import as_keys, matching, parse_where
from engrain.errors import InvalidInput
from engrain.read import lookup
from engrain.records import CURRENT, Kind, Level, Record, Status
from engrain.reports import Growth, Listing, Topic
from engrain.store import groups
from engrain.store.protocol import Group, Reader, Row, Selection

_FACTS_SHOWN = 5
_MOST = 100_000
_CURSOR = re.compile("[0-9]{1,18}")


class _Found(NamedTuple):
    """A topic, by its folded name."""

    last_seq: int
    name: str
    size: int
    shown: list[int] | None = None
    """The seqs of the facts to show, if it is found only in part."""


def browse(scope: Scope, limit: int, cursor: str | None, **wanted: Any) -> Listing[Record]:
    limit, after = page_size(limit), position(cursor)
    scope.runtime.usage.flush()
    where = parse_where(wanted["where"])
    filed = as_keys(scope.store, where) if where else []
    matched = matching(scope, where) if where and not filed else None
    with scope.read() as reader:
        rows = reader.select(_selection(scope, reader, filed, matched, **wanted), after, limit + 1)
    page = first_page(rows, limit, lambda row: row.seq)
    return Listing(items=tuple(scope.as_it_stands(row.record) for row in page.items), next=page.next)


def topics(scope: Scope, search: str, speaker: str | None, limit: int, cursor: str | None) -> Listing[Topic]:
    limit, after = page_size(limit), position(cursor)
    worded = lookup.facts_with(scope, search := inputs.text(search, "The search", limit=inputs.MAX_NAME))
    search, family = _spaced(keys.folded(search)), groups.topics(speaker)
    with scope.read() as reader:
        if speaker is not None and worded:
            worded.intersection_update(reader.members(groups.SPEAKERS, keys.group(scope.store, speaker)))
        # A topic is found whole by its name, or else in part by its facts' words.
        both = merge(
            _whole(reader, family, after, limit + 1),
            _worded(scope, reader, worded),
            key=attrgetter("last_seq"),
            reverse=True,
        )
        found = (each for each in both if (search in _spaced(each.name)) == (each.shown is None))
        left = (each for each in found if after is None or each.last_seq < after)
        page = first_page(list(islice(left, limit + 1)), limit, lambda each: each.last_seq)
        return Listing(items=tuple(_described(scope, reader, family, page.items)), next=page.next)


def _whole(reader: Reader, family: groups.Family, after: int | None, expected: int) -> Iterator[_Found]:
    """Yields the topics, the most lately changed first."""
    start = None if after is None else Group(0, after, -(2**63))
    for group, row in group_pages(reader, family, expected, after=start):
        yield _Found(row.seq, keys.folded(row.record.topic or ""), group.size)


def _worded(scope: Scope, reader: Reader, seqs: set[int]) -> Iterator[_Found]:
    """Yields the topics of those facts as if they had no others, the most lately changed first."""
    left = set(seqs)
    for seq in sorted(seqs, reverse=True):
        for row in reader.rows([seq]) if seq in left else ():
            name = keys.folded(row.record.topic or "")
            own = [each for each in reader.members(groups.topics(), keys.group(scope.store, name)) if each in left]
            # The index that gave the seqs was read a moment earlier.
            if own and own[-1] == seq:
                left.difference_update(own)
                yield _Found(seq, name, len(own), own[-_FACTS_SHOWN:])


def _described(scope: Scope, reader: Reader, family: groups.Family, page: Sequence[_Found]) -> Iterator[Topic]:
    def latest(found: _Found) -> list[int]:
        key = keys.group(scope.store, found.name)
        return [found.last_seq] if found.size == 1 else reader.members(family, key, newest=_FACTS_SHOWN)

    shown = [found.shown or latest(found) for found in page]
    records = {row.seq: scope.as_it_stands(row.record) for row in reader.rows([seq for seqs in shown for seq in seqs])}
    for found, seqs in zip(page, shown, strict=True):
        facts = tuple(records[seq] for seq in reversed(seqs))
        yield Topic(name=facts[0].topic or "", count=found.size, facts=facts)


def _spaced(topic: str) -> str:
    """Returns the topic as it is shown, with spaces for its separators, since people search for what they see."""
    return " ".join(re.split(r"[\s_/\u203a]+", topic)).strip()


def around(scope: Scope, id: str, before: int, after: int) -> list[Record]:
    before, after = (min(inputs.count(count, name), _MOST) for name, count in (("before", before), ("after", after)))
    with scope.read() as reader:
        if (message := _message_behind(reader, scope.existing(reader, id))) is None:
            return []
        seqs = reader.turns_around(message, before, after) or [message.seq]
        rows = {row.seq: row for row in reader.rows(seqs) if row.record.status in CURRENT or row.seq == message.seq}
    return [scope.as_it_stands(rows[seq].record) for seq in seqs if seq in rows]


def growth(scope: Scope, by: str) -> list[Growth]:
    if not isinstance(by, str) or by not in groups.PERIODS:
        raise InvalidInput(f"by must be one of {', '.join(groups.PERIODS)}; not {by!r}.")
    periods = defaultdict[date, Counter[str]](Counter)
    with scope.read() as reader:
        for day, level, count in reader.period_counts(by):
            periods[date.fromordinal(day)][level] += count
    total, found = 0, []
    for start, levels in sorted(periods.items()):
        total += levels.total()
        found.append(Growth(start=start, levels=dict(sorted(levels.items())), total=total))
    return found


def _selection(
    scope: Scope, reader: Reader, filed: list[int], matched: Collection[int] | None, **wanted: Any
) -> Selection:
    """Checks the caller's filters, and returns them as the store takes them."""
    columns = {
        name: inputs.choices(wanted[name], options, name)
        for name, options in (("level", Level), ("kind", Kind), ("status", Status))
        if wanted[name] is not None
    }
    topic, session = inputs.label(wanted["topic"], "topic"), inputs.label(wanted["session"], "session")
    seqs: Collection[int] | None = None
    if wanted["sources_of"] is not None:
        seqs = {support.seq for support in scope.existing(reader, wanted["sources_of"]).supports}
    if matched is not None:
        seqs = matched if seqs is None else {seq for seq in seqs if seq in matched}
    filed = [keys.topic(scope.store, topic), *filed] if topic else filed
    if session and list(columns.get("level", ())) == [Level.STEP]:  # Steps have no turns in their session.
        filed, session = [*filed, keys.steps(scope.store, "session", session)], None
    return Selection(
        columns=columns,
        keys=filed,
        session=None if session is None else scope.store.key("session", session),
        seqs=seqs,
        newest_first=inputs.switch(wanted["newest_first"], "newest_first"),
        group=(groups.topics(), keys.group(scope.store, "")) if wanted["topic"] is not None and topic is None else None,
    )


def _message_behind(reader: Reader, row: Row) -> Row | None:
    """Follows first sources down to a message."""
    seen = set()
    while row.record.level is not Level.MESSAGE:
        seen.add(row.seq)
        if not row.supports or row.supports[0].seq in seen:
            return None
        (row,) = reader.rows([row.supports[0].seq])
    return row


def page_size(limit: object) -> int:
    """Checks a caller's `limit`, and returns it."""
    if not 1 <= (size := inputs.count(limit, "limit")) <= _MOST:
        raise InvalidInput(f"limit must be from 1 to {_MOST:,}, not {size:,}.")
    return size


def position(cursor: object) -> int | None:
    """Checks a cursor, and returns the seq that it stands for."""
    if cursor is not None and not (isinstance(cursor, str) and _CURSOR.fullmatch(cursor)):
        raise InvalidInput("That is no cursor. Give the `next` of the page before, or none to begin.")
    return None if cursor is None else int(cursor)
