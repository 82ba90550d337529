"""Look-ups in one scope, in SQL that SQLite and PostgreSQL share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, ClassVar

from engrain.records import Level
from engrain.store import encoding
from engrain.store.protocol import Count, Hold, IndexRow, Row, Selection, SessionSpan, Support, Turn, Version

NO_VECTORS = 0
_DAYS_TO_1970 = 719_163
_TWO_BYTES = "substr(c.data, 1, 2)"
_EPOCH_DAY = 719_163
_HOUR = 3_600_000_000
_SPACE = "(SELECT CAST(value AS BIGINT) FROM meta WHERE name = 'space')"

_ROWS = f"""SELECT r.seq, r.id, c.data, r.uses, r.last_used, {", ".join(f"r.{name}" for name in encoding.COLUMNS)}
    FROM records r JOIN contents c ON c.scope = r.scope AND c.id = r.body WHERE r.scope = ?"""
# A turn whose record is gone is its tombstone.
_TURNS = """SELECT t.session, t.position, t.key, t.detail,
    (SELECT r.seq FROM records r WHERE r.scope = t.scope AND r.seq = t.seq) FROM turns t"""
# Two ranges, because neither database would use the index for <>.
_WITHOUT_VECTORS = f"""SELECT seq FROM records WHERE scope = ? AND space < COALESCE({_SPACE}, -1)
    UNION ALL SELECT seq FROM records WHERE scope = ? AND space > COALESCE({_SPACE}, -1)"""


class SqlReader(ABC):
    AMONG: ClassVar[str]
    """Follows a column to test it against the one parameter that `_list` makes."""
    TURNS_BY_KEY: ClassVar[str] = ""
    """A hint for a planner that would rather read a whole session than look up each key."""
    VECTORS: ClassVar[str]
    """Selects the vectors of the record `r`."""

    def __init__(self, scope: str, scope_key: int) -> None:
        self._name = scope
        self._scope = scope_key

    @abstractmethod
    def _execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]: ...

    @abstractmethod
    def _stream(self, sql: str, parameters: Sequence[object]) -> Iterable[Any]:
        """Does what `_execute` does, without holding the whole result."""

    @abstractmethod
    def _list(self, values: Collection[int]) -> object: ...

    def version(self) -> Version:
        ((epoch, counter, space),) = self._execute(
            f"SELECT s.epoch, s.counter, {_SPACE} FROM (SELECT 1) one LEFT JOIN scopes s ON s.scope = ?",
            (self._scope,),
        )
        return Version(epoch or 0, counter or 0, space or NO_VECTORS)

    def index_rows(self, since: int, *, derived: bool = False, vectors: bool = True) -> Iterator[IndexRow]:
        # A first load walks the table in order; a catch-up must start from the change index instead.
        recent = "AND r.seq IN (SELECT seq FROM records WHERE scope = ? AND changed > ?)" if since else ""
        conditions = f"AND r.derived = {int(derived)} AND r.level <> 'link' {recent}"
        return self._index_rows(conditions, *((self._scope, since) if since else ()), vectors=vectors)

    def indexed(self, seqs: Collection[int]) -> list[IndexRow]:
        return list(self._index_rows(f"AND r.seq {self.AMONG}", self._list(seqs))) if seqs else []

    def summaries_touched(self, since: int) -> list[int]:
        changed = "SELECT seq FROM records WHERE scope = ? AND changed > ?"
        sql = f"""SELECT seq FROM records WHERE scope = ? AND derived = 1 AND level IN ('episode', 'theme')
            AND seq IN ({changed} UNION SELECT seq FROM supports WHERE scope = ? AND source IN ({changed}))"""
        return sorted(self._column(sql, self._scope, since, self._scope, self._scope, since))

    def unplaced(self, level: Level, *, since: int = 0, after: int = 0, ignoring: int = 0) -> list[tuple[int, int]]:
        recent = "AND r.seq IN (SELECT seq FROM records WHERE scope = ? AND changed > ?)" if since else ""
        above = Level.EPISODE if level is Level.MESSAGE else Level.THEME
        return self._execute(
            f"""SELECT r.session, r.seq FROM records r WHERE r.scope = ? {recent} AND r.seq > ? AND r.level = ?
            AND r.status IN ('active', 'disputed') AND r.expires IS NULL AND r.function <> 'working'
            AND NOT (r.level = 'fact' AND r.derived = 1 AND r.kind = 'observation') AND NOT EXISTS (
                SELECT 1 FROM supports s WHERE s.scope = r.scope AND s.source = r.seq AND s.seq + 0 <> ?
                AND (SELECT p.level FROM records p WHERE p.scope = s.scope AND p.seq = s.seq AND p.derived = 1) = ?
            ) ORDER BY r.seq""",
            (self._scope, *((self._scope, since) if since else ()), after, level.value, ignoring, above.value),
        )

    def strongest(self, now: datetime, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        among = f"AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        found: set[int] = set()
        for standing in ("AND (pinned = 1 OR kind = 'instruction')", ""):
            sql = f"""SELECT seq FROM records WHERE scope = ? AND level = 'fact' {standing} {among}
                AND status IN ('active', 'disputed') AND function <> 'working' AND valid_to IS NULL
                AND (expires IS NULL OR expires > ?) ORDER BY importance DESC, seq DESC LIMIT ?"""
            found.update(self._column(sql, *map(str, kinds), encoding.microseconds(now), limit))
        return sorted(found)

    def instructions(self) -> list[int]:
        # The condition on `pinned` and the order are there so that the index of standing facts serves.
        found = self._execute(
            """SELECT r.seq, s.source FROM records r LEFT JOIN supports s ON s.scope = r.scope AND s.seq = r.seq
            WHERE r.scope = ? AND r.level = 'fact' AND (r.pinned = 1 OR r.kind = 'instruction')
            AND r.kind = 'instruction' AND r.status IN ('active', 'disputed') AND r.valid_to IS NULL
            ORDER BY r.importance""",
            (self._scope,),
        )
        return sorted({seq for pair in found for seq in pair if seq is not None})

    def episode_beside(self, episode: Row, *, later: bool) -> int | None:
        side, order = (">", "ASC") if later else ("<", "DESC")
        found = self._column(
            f"""SELECT seq FROM records WHERE scope = ? AND level = 'episode' AND status = 'active'
            AND (at, seq) {side} (?, ?) ORDER BY at {order}, seq {order} LIMIT 1""",
            *(encoding.microseconds(episode.record.at), episode.seq),
        )
        return next(iter(found), None)

    def removed(self, since: int) -> list[int]:
        return self._column("SELECT seq FROM removals WHERE scope = ? AND changed > ?", since)

    def rows(self, seqs: Collection[int]) -> list[Row]:
        return self._rows(f"AND r.seq {self.AMONG} ORDER BY r.seq", self._list(seqs)) if seqs else []

    def row(self, id: str) -> Row | None:
        return next(iter(self._rows("AND r.id = ?", id)), None)

    def select(self, selection: Selection, after: int | None, limit: int) -> list[Row]:
        tests: list[tuple[str, Sequence[object]]] = [
            (f"r.{name} IN ({', '.join('?' * len(values)) or 'NULL'})", [str(value) for value in values])
            for name, values in selection.columns.items()
        ]
        if "level" not in selection.columns:
            tests.append(("r.level <> 'link'", ()))
        for key in selection.keys:
            tests.append(("r.seq IN (SELECT seq FROM keys WHERE scope = ? AND key = ?)", (self._scope, key)))
        if (session := selection.session) is not None:
            tests.append(("r.seq IN (SELECT seq FROM turns WHERE scope = ? AND session = ?)", (self._scope, session)))
        if selection.seqs is not None:
            tests.append((f"r.seq {self.AMONG}", (self._list(selection.seqs),)))
        beyond, order = ("<", "DESC") if selection.newest_first else (">", "ASC")
        if after is not None:
            tests.append((f"r.seq {beyond} ?", (after,)))
        conditions = "".join(f"AND {sql} " for sql, _ in tests)
        values = [value for _, values in tests for value in values]
        return self._rows(f"{conditions}ORDER BY r.seq {order} LIMIT ?", *values, limit)

    def topics(self) -> list[tuple[int, str]]:
        sql = """SELECT r.seq, c.data FROM records r JOIN contents c ON c.scope = r.scope AND c.id = r.body
            WHERE r.scope = ? AND r.level = 'fact' AND r.status IN ('active', 'disputed') ORDER BY r.seq"""
        return [(seq, encoding.topic_in(body)) for seq, body in self._stream(sql, (self._scope,))]

    def turns_around(self, message: Row, before: int, after: int) -> list[int]:
        in_session = "FROM turns WHERE scope = ? AND session = ?"
        places = self._column(f"SELECT position {in_session} AND seq = ?", message.session_key, message.seq)
        sql = f"SELECT seq {in_session} AND position BETWEEN ? AND ? ORDER BY position"
        return self._column(sql, message.session_key, places[0] - before, places[0] + after) if places else []

    def daily_counts(self) -> list[tuple[int, str, int]]:
        # Counted from the year 1, because both databases divide towards zero.
        sql = f"""SELECT (at / 1000000 + at_offset + {_DAYS_TO_1970 * 86400}) / 86400, level, COUNT(*) FROM records
            WHERE scope = ? AND status IN ('active', 'disputed') AND level <> 'link' GROUP BY 1, 2"""
        return self._execute(sql, (self._scope,))

    def find(self, key: int, *, newest: int | None = None) -> list[int]:
        sql = "SELECT seq FROM keys WHERE scope = ? AND key = ? ORDER BY seq"
        return self._column(sql, key) if newest is None else self._column(f"{sql} DESC LIMIT ?", key, newest)[::-1]

    def find_any(self, keys: Collection[int]) -> list[tuple[int, int]]:
        sql = f"SELECT key, seq FROM keys WHERE scope = ? AND key {self.AMONG} ORDER BY key, seq"
        return self._execute(sql, (self._scope, self._list(keys))) if keys else []

    def dependents(self, seqs: Collection[int]) -> list[int]:
        sql = f"SELECT seq FROM supports WHERE scope = ? AND source {self.AMONG}"
        return sorted(set(self._column(sql, self._list(seqs))))

    def latest_message(self, first: datetime, last: datetime) -> Row | None:
        found = self._column(
            """SELECT seq FROM records WHERE scope = ? AND level = 'message' AND at BETWEEN ? AND ?
            ORDER BY at DESC, seq DESC LIMIT 1""",
            encoding.microseconds(first),
            encoding.microseconds(last),
        )
        return next(iter(self.rows(found)), None)

    def messages_before(self, message: Row, count: int) -> list[int]:
        at = encoding.microseconds(message.record.at)
        return self._column(
            """SELECT seq FROM records WHERE scope = ? AND level = 'message' AND at >= ? AND (at, seq) < (?, ?)
            AND session = ? ORDER BY at DESC, seq DESC LIMIT ?""",
            *(at - _HOUR, at, message.seq, message.session_key, count),
        )

    def turns(self, keys: Collection[int], session: int | None = None) -> list[Turn]:
        within, extra = ("", ()) if session is None else ("AND t.session = ?", (session,))
        sql = f"{_TURNS} {self.TURNS_BY_KEY} WHERE t.scope = ? AND t.key {self.AMONG} {within}"
        return [Turn._make(turn) for turn in self._execute(sql, (self._scope, self._list(keys), *extra))]

    def session_turns(self, session: int, start: int = 0) -> list[Turn]:
        sql = f"{_TURNS} WHERE t.scope = ? AND t.session = ? AND t.position >= ? ORDER BY t.position"
        return [Turn._make(turn) for turn in self._execute(sql, (self._scope, session, start))]

    def sessions(self, before: tuple[int, int] | None, limit: int) -> list[SessionSpan]:
        earlier = "HAVING (MAX(at), MAX(seq)) < (?, ?)" if before else ""
        sql = f"""SELECT MAX(at), MAX(seq), MIN(seq), COUNT(*) FROM records
            WHERE scope = ? AND level = 'message' AND status = 'active' AND function <> 'working' AND session <> 0
            GROUP BY session {earlier} ORDER BY 1 DESC, 2 DESC LIMIT ?"""
        return [SessionSpan._make(span) for span in self._execute(sql, (self._scope, *(before or ()), limit))]

    def session_length(self, session: int) -> int:
        (last,) = self._column("SELECT MAX(position) FROM turns WHERE scope = ? AND session = ?", session)
        return 0 if last is None else int(last) + 1

    def without_vectors(self) -> list[int]:
        return sorted(self._column(_WITHOUT_VECTORS, self._scope))

    def counts(self) -> list[Count]:
        groups = "level, kind, status, function, form"
        sql = f"SELECT {groups}, COUNT(*) FROM records WHERE scope = ? GROUP BY {groups}"
        return [Count._make(count) for count in self._execute(sql, (self._scope,))]

    def seqs(self, **columns: str | Collection[str] | Collection[int]) -> list[int]:
        wanted = {name: [values] if isinstance(values, str) else list(values) for name, values in columns.items()}
        tests = "".join(f" AND {name} IN ({', '.join('?' * len(values)) or 'NULL'})" for name, values in wanted.items())
        parameters = [each if isinstance(each, int) else str(each) for values in wanted.values() for each in values]
        return self._column(f"SELECT seq FROM records WHERE scope = ?{tests} ORDER BY seq", *parameters)

    def labels(self, name: str, since: int) -> list[tuple[Any, int]]:
        sql = f"SELECT {name}, seq FROM records WHERE scope = ? AND {name} IS NOT NULL"
        if not since:
            return self._execute(sql, (self._scope,))
        recent = "AND seq IN (SELECT seq FROM records WHERE scope = ? AND changed > ?)"
        return self._execute(f"{sql} {recent}", (self._scope, self._scope, since))

    def metadata(self, seqs: Collection[int]) -> Iterator[tuple[int, dict[str, Any]]]:
        sql = f"""SELECT r.seq, c.data FROM records r JOIN contents c ON c.scope = r.scope AND c.id = r.body
            WHERE r.scope = ? AND r.seq {self.AMONG}"""
        found = self._stream(sql, (self._scope, self._list(seqs))) if seqs else ()
        return ((seq, encoding.metadata_in(body)) for seq, body in found)

    def holds(self, now: datetime, *, messages_before: datetime | None = None) -> list[Hold]:
        before = -(2**62) if messages_before is None else encoding.microseconds(messages_before)
        found = self._execute(
            f"""SELECT seq, level, kind, importance, uses, expires, pinned + lasting > 0 OR kind = 'instruction',
                recorded_at, (COALESCE(occurred_to, 1) - {_EPOCH_DAY}) * {24 * _HOUR},
                COALESCE(renewed_at, 0), COALESCE(last_used, 0)
            FROM records WHERE scope = ? AND status IN ('active', 'disputed') AND (level = 'fact' OR expires <= ?
                OR level = 'message' AND at < ? AND COALESCE(renewed_at, at) < ? AND COALESCE(last_used, at) < ?)""",
            (self._scope, encoding.microseconds(now), before, before, before),
        )
        return [Hold._make((*row[:5], max(row[7:]), row[5], bool(row[6]))) for row in found]

    def vectors(self, seqs: Collection[int]) -> dict[int, bytes]:
        sql = f"""SELECT r.seq, {self.VECTORS} FROM records r
            WHERE r.scope = ? AND r.seq {self.AMONG} AND r.space + 0 = {_SPACE}"""
        return dict(self._execute(sql, (self._scope, self._list(seqs))))

    def tallies(self) -> dict[str, int]:
        return dict(self._execute("SELECT name, value FROM tallies WHERE scope = ?", (self._scope,)))

    def _column(self, sql: str, *parameters: object) -> list[Any]:
        """Returns the one column of a statement whose first parameter is the scope."""
        return [value for (value,) in self._execute(sql, (self._scope, *parameters))]

    def _index_rows(self, conditions: str, *parameters: object, vectors: bool = True) -> Iterator[IndexRow]:
        found = self._stream(
            f"""SELECT r.seq, r.level, r.kind, r.status, r.role, r.session, r.at, r.at_offset, r.occurred_from,
                r.occurred_to, r.valid_from, r.valid_to, r.expires, r.importance, c.data,
                CASE WHEN r.space = {_SPACE} THEN {self.VECTORS if vectors else _TWO_BYTES} END
            FROM records r JOIN contents c ON c.scope = r.scope AND c.id = r.terms
            WHERE r.scope = ? {conditions} ORDER BY r.seq""",
            (self._scope, *parameters),
        )
        return map(IndexRow._make, found)

    def _rows(self, conditions: str, *parameters: object) -> list[Row]:
        found = self._execute(f"{_ROWS} {conditions}", (self._scope, *parameters))
        supports = self._supports([values[0] for values in found if values[5] != Level.MESSAGE])
        return [encoding.decode(self._name, values, supports.get(values[0], [])) for values in found]

    def _supports(self, seqs: Collection[int]) -> dict[int, list[Support]]:
        supports = defaultdict(list)
        if seqs:
            sql = f"""SELECT s.seq, s.source, r.id, s.span_start, s.span_end
                FROM supports s JOIN records r ON r.scope = s.scope AND r.seq = s.source
                WHERE s.scope = ? AND s.seq {self.AMONG} ORDER BY s.seq, s.place"""
            for seq, *support in self._execute(sql, (self._scope, self._list(seqs))):
                supports[seq].append(Support(*support))
        return supports
