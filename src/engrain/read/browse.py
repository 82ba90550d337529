"""Looks through a scope without a query, a page at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date, timedelta
from typing import Any

from engrain import inputs
from engrain.core import keys
from engrain.core.paging import first_page
from engrain.core.scope import Scope
from engrain.core.where import matching, parse_where
from engrain.errors import InvalidInput
from engrain.read import lookup
from engrain.records import CURRENT, Kind, Level, Record, Status
from engrain.reports import Growth, Listing, Topic
from engrain.store.protocol import Reader, Row, Selection

_FACTS_SHOWN = 5
_MOST = 100_000
_CURSOR = re.compile("[0-9]{1,18}")
_PERIODS: Mapping[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
    "year": lambda day: day.replace(month=1, day=1),
}


def browse(scope: Scope, limit: int, cursor: str | None, **wanted: Any) -> Listing[Record]:
    limit, after = page_size(limit), position(cursor)
    scope.runtime.usage.flush()
    matched = matching(scope, where) if (where := parse_where(wanted["where"])) else None
    with scope.read() as reader:
        rows = reader.select(_selection(scope, reader, matched, **wanted), after, limit + 1)
    page = first_page(rows, limit, lambda row: row.seq)
    return Listing(items=tuple(scope.as_it_stands(row.record) for row in page.items), next=page.next)


def topics(scope: Scope, search: str, speaker: str | None, limit: int, cursor: str | None) -> Listing[Topic]:
    limit, after = page_size(limit), position(cursor)
    worded = lookup.facts_with(scope, search := inputs.text(search, "The search", limit=inputs.MAX_NAME))
    theirs = None if speaker is None else lookup.facts_by(scope, speaker)
    search = _spaced(keys.folded(search))
    with scope.read() as reader:
        groups = defaultdict(list)
        for seq, topic in reversed(reader.topics()):
            if theirs is None or seq in theirs:
                groups[keys.folded(topic)].append(seq)
        matching = (
            seqs if search in _spaced(name) else [n for n in seqs if n in worded] for name, seqs in groups.items()
        )
        left = [seqs for seqs in matching if seqs and (after is None or seqs[0] < after)]
        page = first_page(left, limit, lambda seqs: seqs[0])
        shown = [seq for seqs in page.items for seq in seqs[:_FACTS_SHOWN]]
        records = {row.seq: scope.as_it_stands(row.record) for row in reader.rows(shown)}
    found = tuple(
        Topic(name=records[seqs[0]].topic or "", count=len(seqs), facts=tuple(records[n] for n in seqs[:_FACTS_SHOWN]))
        for seqs in page.items
    )
    return Listing(items=found, next=page.next)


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
    if not isinstance(by, str) or by not in _PERIODS:
        raise InvalidInput(f"by must be one of {', '.join(_PERIODS)}; not {by!r}.")
    periods = defaultdict[date, Counter[str]](Counter)
    with scope.read() as reader:
        for day, level, count in reader.daily_counts():
            periods[_PERIODS[by](date.fromordinal(day))][level] += count
    total, found = 0, []
    for start, levels in sorted(periods.items()):
        total += levels.total()
        found.append(Growth(start=start, levels=dict(sorted(levels.items())), total=total))
    return found


def _selection(scope: Scope, reader: Reader, matched: Collection[int] | None, **wanted: Any) -> Selection:
    """Checks the caller's filters, and returns them as the store takes them."""
    columns = {
        name: inputs.choices(wanted[name], options, name)
        for name, options in (("level", Level), ("kind", Kind), ("status", Status))
        if wanted[name] is not None
    }
    topic, session = inputs.label(wanted["topic"], "topic"), inputs.label(wanted["session"], "session")
    seqs: Collection[int] | None = None
    if wanted["topic"] is not None and topic is None:
        seqs = {seq for seq, name in reader.topics() if not name}
    if wanted["sources_of"] is not None:
        sources = {support.seq for support in scope.existing(reader, wanted["sources_of"]).supports}
        seqs = sources if seqs is None else sources.intersection(seqs)
    if matched is not None:
        seqs = matched if seqs is None else {seq for seq in seqs if seq in matched}
    filed = [keys.topic(scope.store, topic)] if topic else []
    if session and list(columns.get("level", ())) == [Level.STEP]:  # Steps have no turns in their session.
        filed, session = [*filed, keys.steps(scope.store, "session", session)], None
    return Selection(
        columns=columns,
        keys=filed,
        session=None if session is None else scope.store.key("session", session),
        seqs=seqs,
        newest_first=inputs.switch(wanted["newest_first"], "newest_first"),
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
