"""Look-ups in one scope, in SQL that SQLite and PostgreSQL share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar

from engrain.records import Level
from engrain.store import encoding
from engrain.store.groups import Family
from engrain.store.protocol import (
    Backlog,
    Count,
    Group,
    Hold,
    IndexRow,
    Row,
    Selection,
    SessionSpan,
    Support,
    Turn,
    Use,
    Version,
)

NO_VECTORS = 0
PROTECTED = "(pinned + lasting > 0 OR kind = 'instruction')"
_TWO_BYTES = "substr(c.data, 1, 2)"
_EPOCH_DAY = 719_163
_HOUR = 3_600_000_000
_SPACE = "(SELECT CAST(value AS BIGINT) FROM meta WHERE name = 'space')"

_ROWS = f"""SELECT r.seq, r.id, c.data, r.uses, r.last_used, {", ".join(f"r.{name}" for name in encoding.COLUMNS)}
    FROM records r JOIN contents c ON c.scope = r.scope AND c.id = r.body WHERE r.scope = ?"""
_HOLDS = f"""SELECT seq, level, kind, importance, uses, expires, {PROTECTED}, at, recorded_at,
    (COALESCE(occurred_to, 1) - {_EPOCH_DAY}) * {24 * _HOUR}, renewed_at, last_used FROM records WHERE scope = ?"""
# The index `records_by_sort` is on this and `seq + 0`.
_SORT = "level || status || kind"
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

    def __init__(self, scope: str, key: Callable[..., int]) -> None:
        self._name = scope
        self._key = key
        self._scope = key("scope", scope)

    @abstractmethod
    def settle(self) -> None:
        """Brings the counts up to date with this transaction's changes. Call it before they are read or committed."""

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
        beyond, order, edge = ("<", "DESC", 2**62) if selection.newest_first else (">", "ASC", 0)
        page, bounds = f"AND seq {beyond} ? ORDER BY seq {order} LIMIT ?", (edge if after is None else after, limit)
        sorts = self._sorts(selection.columns, links="level" in selection.columns)
        lists = self._lists_of(selection)
        if not sorts:
            return []
        if lists:
            # The first list is walked in order, and each of its rows is looked up in the others.
            lists.append((f"records WHERE scope = ? AND {_SORT} IN ({', '.join('?' * len(sorts))})", sorts))
            table, _, conditions = lists[0][0].partition(" ")
            tests = "".join(f" AND (SELECT 1 FROM {sql} AND seq = l.seq LIMIT 1) = 1" for sql, _ in lists[1:])
            sql = f"SELECT seq FROM {table} l {conditions}{tests} {page}"
            values = [value for _, its_values in lists for value in (self._scope, *its_values)]
        else:
            of_a_sort = f"SELECT seq FROM records WHERE scope = ? AND {_SORT} = ? {page.replace('seq', 'seq + 0')}"
            one = f"SELECT seq FROM ({of_a_sort}) one"
            sql = f"SELECT seq FROM ({' UNION ALL '.join([one] * len(sorts))}) every WHERE TRUE {page}"
            values = [value for sort in sorts for value in (self._scope, sort, *bounds)]
        rows = self.rows([seq for (seq,) in self._execute(sql, (*values, *bounds))])
        return rows[::-1] if selection.newest_first else rows

    def groups(self, family: Family, after: Group | None, limit: int, *, largest: bool = False) -> list[Group]:
        self.settle()
        columns = Group._fields if largest else Group._fields[1:]
        beyond = f"AND ({', '.join(columns)}) < ({', '.join('?' * len(columns))})" if after else ""
        sql = f"""SELECT size, last_seq, key FROM record_groups WHERE scope = ? AND family = ? {beyond}
            ORDER BY {" DESC, ".join(columns)} DESC LIMIT ?"""
        values = (self._scope, self._key("family", *family), *(after[-len(columns) :] if after else ()), limit)
        return [Group._make(group) for group in self._execute(sql, values)]

    def members(self, family: Family, group: int, *, newest: int | None = None) -> list[int]:
        self.settle()
        sql = "SELECT seq FROM group_members WHERE scope = ? AND family = ? AND key = ? ORDER BY seq DESC LIMIT ?"
        return self._column(sql, self._key("family", *family), group, 2**62 if newest is None else newest)[::-1]

    def group_sizes(self, family: Family, groups: Collection[int]) -> dict[int, int]:
        self.settle()
        sql = f"SELECT key, size FROM record_groups WHERE scope = ? AND family = ? AND key {self.AMONG}"
        return dict(self._execute(sql, (self._scope, self._key("family", *family), self._list(groups))))

    def turns_around(self, message: Row, before: int, after: int) -> list[int]:
        in_session = "FROM turns WHERE scope = ? AND session = ?"
        places = self._column(f"SELECT position {in_session} AND seq = ?", message.session_key, message.seq)
        sql = f"SELECT seq {in_session} AND position BETWEEN ? AND ? ORDER BY position"
        return self._column(sql, message.session_key, places[0] - before, places[0] + after) if places else []

    def period_counts(self, period: str) -> list[tuple[int, str, int]]:
        return [(int(day), level, size) for (day, level), size in self._counted(period)]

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

    def session_turns(self, session: int, start: int = 0, limit: int | None = None) -> list[Turn]:
        sql = f"{_TURNS} WHERE t.scope = ? AND t.session = ? AND t.position >= ? ORDER BY t.position LIMIT ?"
        found = self._execute(sql, (self._scope, session, start, 2**62 if limit is None else limit))
        return [Turn._make(turn) for turn in found]

    def sessions(self, before: tuple[int, int] | None, limit: int) -> list[SessionSpan]:
        self.settle()
        earlier = "AND (last_at, last_seq) < (?, ?)" if before else ""
        sql = f"""SELECT last_at, last_seq, first_seq, size FROM sessions WHERE scope = ? {earlier}
            ORDER BY last_at DESC, last_seq DESC LIMIT ?"""
        return [SessionSpan._make(span) for span in self._execute(sql, (self._scope, *(before or ()), limit))]

    def session_length(self, session: int) -> int:
        (last,) = self._column("SELECT MAX(position) FROM turns WHERE scope = ? AND session = ?", session)
        return 0 if last is None else int(last) + 1

    def without_vectors(self) -> list[int]:
        return sorted(self._column(_WITHOUT_VECTORS, self._scope))

    def counts(self) -> list[Count]:
        return [Count._make((*sort, size)) for sort, size in self._counted("sort")]

    def uses(self) -> list[Use]:
        counted = self._counted("use")
        return [Use(int(uses), float(weight), protected == "1", size) for (uses, weight, protected), size in counted]

    def backlog(self) -> Backlog:
        space = self.version().space or None
        waiting = {name: size for (name,), size in self._counted("backlog")}
        vectors = sum(size for (its_space,), size in self._counted("space") if int(its_space) != space)
        return Backlog(vectors, waiting.get("unread", 0), waiting.get("unreviewed", 0))

    def seqs(self, **columns: str | Collection[str] | Collection[int]) -> list[int]:
        wanted: dict[str, list[Any]] = {
            name: [values] if isinstance(values, str) else list(values) for name, values in columns.items()
        }
        order = "seq"
        if wanted and wanted.keys() <= {"level", "status"}:
            wanted, order = {_SORT: self._sorts(wanted, links=True)}, "seq + 0"
        tests = "".join(f" AND {name} IN ({', '.join('?' * len(values)) or 'NULL'})" for name, values in wanted.items())
        parameters = [each if isinstance(each, int) else str(each) for values in wanted.values() for each in values]
        return self._column(f"SELECT seq FROM records WHERE scope = ?{tests} ORDER BY {order}", *parameters)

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

    def holds(self, now: datetime, *, messages_before: datetime | None = None, since: int = 0) -> list[Hold]:
        before = -(2**62) if messages_before is None else encoding.microseconds(messages_before)
        recent = "AND seq IN (SELECT seq FROM records WHERE scope = ? AND changed > ?)" if since else ""
        return self._holds(
            f"""{recent} AND status IN ('active', 'disputed') AND (level = 'fact' OR expires <= ?
            OR level = 'message' AND at < ? AND COALESCE(renewed_at, at) < ? AND COALESCE(last_used, at) < ?)""",
            *((self._scope, since) if since else ()),
            *(encoding.microseconds(now), before, before, before),
        )

    def sample_of_holds(self, limit: int) -> list[Hold]:
        # The index `facts_shuffled` covers this. Multiples of the golden ratio spread evenly over any run of seqs.
        return self._holds(
            """AND level || status IN ('factactive', 'factdisputed')
            ORDER BY (seq * 2654435769) & 4294967295 LIMIT ?""",
            limit,
        )

    def vectors(self, seqs: Collection[int]) -> dict[int, bytes]:
        sql = f"""SELECT r.seq, {self.VECTORS} FROM records r
            WHERE r.scope = ? AND r.seq {self.AMONG} AND r.space + 0 = {_SPACE}"""
        return dict(self._execute(sql, (self._scope, self._list(seqs))))

    def tallies(self) -> dict[str, int]:
        return dict(self._execute("SELECT name, value FROM tallies WHERE scope = ?", (self._scope,)))

    def _column(self, sql: str, *parameters: object) -> list[Any]:
        """Returns the one column of a statement whose first parameter is the scope."""
        return [value for (value,) in self._execute(sql, (self._scope, *parameters))]

    def _counted(self, family: str) -> list[tuple[list[str], int]]:
        """Returns the counts of one of the families in `store.counting`, each with the parts of its name."""
        self.settle()
        sql = "SELECT name, size FROM record_counts WHERE scope = ? AND family = ?"
        return [(name.split(), size) for name, size in self._execute(sql, (self._scope, family))]

    def _sorts(self, columns: Mapping[str, Collection[str]], *, links: bool) -> list[str]:
        """Returns the values of `_SORT` that the scope's rows have, and that the columns allow."""
        allowed = (
            count
            for count in self.counts()
            if (links or count.level != Level.LINK)
            and all(getattr(count, name) in values for name, values in columns.items())
        )
        return sorted({count.level + count.status + count.kind for count in allowed})

    def _lists_of(self, selection: Selection) -> list[tuple[str, Sequence[object]]]:
        """Returns each list that a selected row must be in, as a table with conditions, and their values."""
        lists: list[tuple[str, Sequence[object]]] = []
        if selection.seqs is not None:
            lists.append((f"records WHERE scope = ? AND seq {self.AMONG}", [self._list(selection.seqs)]))
        if selection.session is not None:
            in_session = "seq IN (SELECT seq FROM turns WHERE scope = ? AND session = ?)"
            lists.append((f"records WHERE scope = ? AND {in_session}", [self._scope, selection.session]))
        if selection.group:
            family, group = selection.group
            in_group = "group_members WHERE scope = ? AND family = ? AND key = ?"
            lists.append((in_group, [self._key("family", *family), group]))
        return lists + [("keys WHERE scope = ? AND key = ?", [key]) for key in selection.keys]

    def _holds(self, conditions: str, *parameters: object) -> list[Hold]:
        holds = []
        for *head, expires, protected, at, recorded, last_day, renewed, used in self._execute(
            f"{_HOLDS} {conditions}", (self._scope, *parameters)
        ):
            fresh, said = max(recorded, last_day, renewed or 0, used or 0), max(at, renewed or at, used or at)
            holds.append(Hold._make((*head, fresh, expires, bool(protected), said)))
        return holds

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
