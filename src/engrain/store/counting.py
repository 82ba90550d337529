"""Keeps a scope's counts, groups and sessions in step with its rows, in the transaction that changes them.

A writer calls `_changing` before it changes a row. `settle` then stores the difference between what those rows
counted for and what they count for now.
"""

import json
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from typing import Any

from engrain.records import CURRENT, Level
from engrain.store.groups import PERIODS, groups_of, key_of
from engrain.store.reading import PROTECTED, SqlReader

TABLES = ("record_counts", "record_groups", "group_members", "sessions")

_BATCH = 5000
_DAY_OF_1970 = date(1970, 1, 1).toordinal()
_FILED = "(SELECT COUNT(*) FROM keys k WHERE k.scope = r.scope AND k.key = ? AND k.seq = r.seq)"


@dataclass(slots=True)
class _Share:
    """What some rows count for."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    members: set[tuple[int, int, int]] = field(default_factory=set)
    """Each is a family, a group and a seq."""
    messages: set[tuple[int, int, int]] = field(default_factory=set)
    """Each is a session, a seq and a time."""


class SqlCounter(SqlReader):
    def __init__(self, scope: str, key: Callable[..., int]) -> None:
        super().__init__(scope, key)
        self._changed: set[int] = set()
        self._before = _Share()

    @abstractmethod
    def _execute_many(self, sql: str, parameters: Iterable[Sequence[object]]) -> None: ...

    def settle(self) -> None:
        if not self._changed:
            return
        seqs, before, after = self._changed, self._before, _Share()
        self._changed, self._before = set(), _Share()
        self._add_share(after, seqs)
        after.counts.subtract(before.counts)
        self._store_counts(after.counts)
        self._store_groups(after.members - before.members, before.members - after.members)
        self._store_sessions(after.messages - before.messages, before.messages - after.messages)

    def recount(self) -> None:
        """Counts the whole scope anew."""
        self._drop_counts()
        for last in self._column("UPDATE scopes SET counted = counter WHERE scope = ? RETURNING last_seq"):
            done = 0
            while done < last:
                done = self.count_batch(done, last)

    def count_batch(self, after: int, last: int) -> int:
        """Counts the next rows after that seq, which count for nothing yet. Returns the seq that it came to."""
        end = min(after + _BATCH, last)
        self._changed.update(range(after + 1, end + 1))
        self.settle()
        return end

    def _drop_counts(self) -> None:
        self._changed, self._before = set(), _Share()
        for table in TABLES:
            self._execute(f"DELETE FROM {table} WHERE scope = ?", (self._scope,))

    def _changing(self, seqs: Iterable[int]) -> None:
        """Notes what the rows count for, unless they have changed already since the last `settle`."""
        if new := set(seqs) - self._changed:
            self._changed |= new
            self._add_share(self._before, new)

    def _add_share(self, share: _Share, seqs: Collection[int]) -> None:
        waiting = (self._key("unread"), self._key("unreviewed", Level.MESSAGE), self._key("unreviewed", Level.FACT))
        found = self._execute(
            f"""SELECT r.seq, r.session, r.at, r.at_offset, r.uses, r.importance, {PROTECTED},
                CASE WHEN r.level IN ('fact', 'link')
                    THEN (SELECT c.data FROM contents c WHERE c.scope = r.scope AND c.id = r.body) END,
                r.level, r.kind, r.status, r.function, r.form, r.space, {_FILED},
                CASE WHEN r.level = 'message' THEN {_FILED} ELSE {_FILED} END
            FROM records r WHERE r.scope = ? AND r.seq {self.AMONG}""",
            (*waiting, self._scope, self._list(seqs)),
        )
        counts, days, alike = share.counts, Counter[tuple[int, str]](), Counter[tuple[Any, ...]]()
        family_key, group_key = cache(partial(self._key, "family")), cache(partial(key_of, self._key))
        for seq, session, at, offset, uses, importance, protected, body, *sort in found:
            alike[tuple(sort)] += 1
            level, _, status, function = sort[:4]
            if status not in CURRENT:
                continue
            if level != "link":
                days[_DAY_OF_1970 + (at // 1_000_000 + offset) // 86400, level] += 1
            if level == "message" and session and status == "active" and function != "working":
                share.messages.add((session, seq, at))
            if level == "fact":
                counts["use", "0 0 1" if protected else f"{uses} {importance if uses else 0} 0"] += 1
            if body is not None:
                for family, name in groups_of(level, json.loads(body)):
                    share.members.add((family_key(*family), group_key(name), seq))
        for (*sort, space, unread, unreviewed), count in alike.items():
            counts["sort", " ".join(sort)] += count
            counts["backlog", "unread"] += unread * count
            counts["backlog", "unreviewed"] += unreviewed * count
            if space is not None:
                counts["space", str(space)] += count
        for (day, level), count in days.items():
            for period, start_of in PERIODS.items():
                counts[period, f"{start_of(date.fromordinal(day)).toordinal()} {level}"] += count

    def _store_counts(self, amounts: Counter[tuple[str, str]]) -> None:
        self._execute_many(
            """INSERT INTO record_counts VALUES (?, ?, ?, ?)
            ON CONFLICT (scope, family, name) DO UPDATE SET size = record_counts.size + excluded.size""",
            [(self._scope, *name, amount) for name, amount in amounts.items() if amount],
        )
        self._execute_many(
            "DELETE FROM record_counts WHERE scope = ? AND family = ? AND name = ? AND size = 0",
            [(self._scope, *name) for name, amount in amounts.items() if amount < 0],
        )

    def _store_groups(self, came: set[tuple[int, int, int]], went: set[tuple[int, int, int]]) -> None:
        one = "scope = ? AND family = ? AND key = ?"
        self._execute_many(
            "INSERT INTO group_members VALUES (?, ?, ?, ?)", [(self._scope, *each) for each in sorted(came)]
        )
        self._execute_many(
            f"DELETE FROM group_members WHERE {one} AND seq = ?", [(self._scope, *each) for each in went]
        )
        amounts = Counter((self._scope, family, key) for family, key, _ in came)
        amounts.subtract((self._scope, family, key) for family, key, _ in went)
        self._execute_many(
            f"""INSERT INTO record_groups VALUES (?, ?, ?, ?,
                COALESCE((SELECT seq FROM group_members WHERE {one} ORDER BY seq DESC LIMIT 1), 0))
            ON CONFLICT (scope, family, key)
            DO UPDATE SET size = record_groups.size + excluded.size, last_seq = excluded.last_seq""",
            [(*group, amount, *group) for group, amount in amounts.items()],
        )
        self._execute_many(
            f"DELETE FROM record_groups WHERE {one} AND size = 0",
            [group for group, amount in amounts.items() if amount < 0],
        )

    def _store_sessions(self, came: set[tuple[int, int, int]], went: set[tuple[int, int, int]]) -> None:
        if not (came or went):
            return
        # Each session's parts, as (last_at, last_seq, first_seq, size).
        parts = defaultdict(list)
        for session, seq, at in came:
            parts[session].append((at, seq, seq, 1))
        shrunk = {session for session, _, _ in went}
        chosen = f"FROM sessions WHERE scope = ? AND session {self.AMONG}", (self._scope, self._list({*parts, *shrunk}))
        for session, *span in self._execute(
            f"DELETE {chosen[0]} RETURNING session, last_at, last_seq, first_seq, size", chosen[1]
        ):
            parts[session].append(tuple(span))
        spans = []
        for session, its_parts in parts.items():
            times, lasts, firsts, sizes = zip(*its_parts, strict=True)
            span = [max(times), max(lasts), min(firsts), sum(sizes)]
            if session in shrunk:
                (span,) = self._execute(
                    """SELECT MAX(at), MAX(seq), MIN(seq), COUNT(*) FROM records WHERE scope = ? AND seq BETWEEN ? AND ?
                    AND session = ? AND level || status = 'messageactive' AND function <> 'working'""",
                    (self._scope, min(firsts), max(lasts), session),
                )
            if span[-1]:
                spans.append((self._scope, session, *span))
        self._execute_many("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", spans)
