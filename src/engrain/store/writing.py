"""Changes to one scope, in SQL that SQLite and PostgreSQL share."""

import os
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from engrain.records import Emotion, Level
from engrain.store import encoding
from engrain.store.counting import SqlCounter
from engrain.store.protocol import Row, Space, Turn
from engrain.store.reading import NO_VECTORS
from engrain.store.snapshots import SnapshotTable

_INSERT = f"""INSERT INTO records (scope, seq, id, changed, body, terms, space, uses, last_used,
    {", ".join(encoding.COLUMNS)}) VALUES ({", ".join("?" * (9 + len(encoding.COLUMNS)))})"""
_UPDATE = f"""UPDATE records SET changed = ?, body = ?, {", ".join(f"{name} = ?" for name in encoding.COLUMNS)}
    WHERE scope = ? AND seq = ?"""


class SqlWriter(SqlCounter, SnapshotTable):
    _change = 0
    """The scope's counter as this transaction will leave it; 0 until something is written."""

    @abstractmethod
    def _next_content_id(self) -> int: ...

    @abstractmethod
    def _shred(self, content_ids: Collection[int]) -> None: ...

    @abstractmethod
    def _store_vectors(self, space: Space, vectors: Mapping[int, bytes]) -> Sequence[int | None]:
        """Returns what each record's `vectors` column is to hold."""

    @abstractmethod
    def _shred_vectors(self, seqs: Collection[int]) -> None: ...

    @abstractmethod
    def expect_scrub(self) -> None: ...

    def insert(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        change = self._advance()
        sql = "UPDATE scopes SET last_seq = last_seq + ? WHERE scope = ? RETURNING last_seq"
        ((last,),) = self._execute(sql, (len(rows), self._scope))
        bodies = self._stash([encoding.body(row) for row in rows])
        terms = self._stash([row.terms or b"" for row in rows])
        values = []
        for seq, (row, body, term) in enumerate(zip(rows, bodies, terms, strict=True), last - len(rows) + 1):
            row.seq, row.terms, record = seq, None, row.record
            last_used = record.last_used and encoding.microseconds(record.last_used)
            space = NO_VECTORS if record.text and record.level is not Level.LINK else None
            head = (self._scope, seq, record.id, change, body, term, space, record.uses, last_used)
            values.append(head + encoding.columns(row))
        self._execute_many(_INSERT, values)
        self._changed.update(row.seq for row in rows)
        self._insert_supports(rows)

    def update(self, row: Row) -> None:
        change, where = self._advance(), (self._scope, row.seq)
        self._changing([row.seq])
        ((body, terms, stored),) = self._execute(
            """SELECT r.body, r.terms, c.data FROM records r JOIN contents c ON c.scope = r.scope AND c.id = r.body
            WHERE r.scope = ? AND r.seq = ?""",
            where,
        )
        if (data := encoding.body(row)) != stored:
            self._shred([body])
            (body,) = self._stash([data])
        self._execute(_UPDATE, (change, body, *encoding.columns(row), *where))
        if row.terms is not None:
            self._drop_blocks_of([row.seq])
            self._shred([terms])
            self._shred_vectors([row.seq])
            self._execute(
                "UPDATE records SET terms = ?, vectors = NULL, space = ? WHERE scope = ? AND seq = ?",
                (*self._stash([row.terms]), NO_VECTORS, *where),
            )
            row.terms = None
        self._execute("DELETE FROM supports WHERE scope = ? AND seq = ?", where)
        self._insert_supports([row])

    def delete(self, seqs: Collection[int]) -> None:
        if not seqs:
            return
        change = self._advance()
        self._changing(seqs)
        chosen = (self._scope, self._list(seqs))
        self._drop_blocks_of(seqs)
        self._shred_records(seqs)
        for table in ("records", "keys", "supports"):
            self._execute(f"DELETE FROM {table} WHERE scope = ? AND seq {self.AMONG}", chosen)
        self._execute(f"DELETE FROM supports WHERE scope = ? AND source {self.AMONG}", chosen)
        self._execute_many("INSERT INTO removals VALUES (?, ?, ?)", [(self._scope, change, seq) for seq in seqs])

    def clear(self) -> None:
        self._shred_records(self._column("SELECT seq FROM records WHERE scope = ?"))
        self._shred(self._column("SELECT name FROM scopes WHERE scope = ?"))
        self._drop_counts()
        for table in ("records", "keys", "supports", "turns", "removals", "tallies", "snapshots", "scopes"):
            self._execute(f"DELETE FROM {table} WHERE scope = ?", (self._scope,))
        self._change = 0
        self.expect_scrub()

    def file(self, keys: Collection[tuple[int, int]]) -> None:
        self._changing(seq for _, seq in keys)
        sql = "INSERT INTO keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        self._execute_many(sql, [(self._scope, key, seq) for key, seq in keys])

    def unfile(self, seq: int) -> None:
        self._changing([seq])
        found = self._column("SELECT key FROM keys WHERE scope = ? AND seq = ?", seq)
        sql = "DELETE FROM keys WHERE scope = ? AND key = ? AND seq = ?"
        self._execute_many(sql, [(self._scope, key, seq) for key in found])

    def put_turns(self, turns: Sequence[Turn]) -> None:
        self._execute_many(
            """INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (scope, session, position)
            DO UPDATE SET key = excluded.key, detail = excluded.detail, seq = excluded.seq""",
            [(self._scope, turn.session, turn.position, turn.key, turn.detail, turn.seq or 0) for turn in turns],
        )

    def drop_turns(self, seqs: Collection[int]) -> None:
        self._execute(f"DELETE FROM turns WHERE scope = ? AND seq {self.AMONG}", (self._scope, self._list(seqs)))

    def put_vectors(self, space: Space, vectors: Mapping[int, bytes]) -> None:
        if not vectors:
            return
        change = self._advance()
        self._changing(vectors)
        self._shred_vectors(vectors.keys())
        stored = zip(vectors, self._store_vectors(space, vectors), strict=True)
        self._execute_many(
            "UPDATE records SET changed = ?, vectors = ?, space = ? WHERE scope = ? AND seq = ?",
            [(change, content, space.key, self._scope, seq) for seq, content in stored],
        )

    def put_emotions(self, estimates: Mapping[int, Emotion]) -> None:
        self._execute_many(
            "UPDATE records SET valence = ?, arousal = ?, dominance = ?, feeling = ? WHERE scope = ? AND seq = ?",
            [(*encoding.emotion_columns(estimate), self._scope, seq) for seq, estimate in estimates.items()],
        )

    def add_tallies(self, amounts: Mapping[str, int]) -> None:
        self._execute_many(
            """INSERT INTO tallies VALUES (?, ?, ?)
            ON CONFLICT (scope, name) DO UPDATE SET value = tallies.value + excluded.value""",
            [(self._scope, name, amount) for name, amount in amounts.items()],
        )

    def add_uses(self, uses: Mapping[str, tuple[int, datetime]], *, with_facts: bool = True) -> None:
        for id, (count, last) in uses.items():
            used = self._column("SELECT seq FROM records WHERE scope = ? AND id = ?", id)
            used += self.dependents(used) if with_facts else []
            self._changing(used)
            self._execute(
                f"""UPDATE records SET uses = uses + ?, last_used = ?
                WHERE scope = ? AND seq {self.AMONG} AND (id = ? OR level = 'fact')""",
                (count, encoding.microseconds(last), self._scope, self._list(used), id),
            )

    def _advance(self) -> int:
        if not self._change:
            sql = """UPDATE scopes SET counter = counter + 1, counted = counted + 1 WHERE scope = ?
                RETURNING counter, counted"""
            found = self._execute(sql, (self._scope,))
            if not found:
                epoch = int.from_bytes(os.urandom(7)) + 1
                (name,) = self._stash([self._name.encode()])
                self._execute("INSERT INTO scopes VALUES (?, ?, ?, 1, 0, 1)", (self._scope, name, epoch))
            elif found[0][1] is None:  # A copy of the scope was cut off.
                self.recount()
            self._change = found[0][0] if found else 1
        return self._change

    def _stash(self, contents: Sequence[bytes]) -> range:
        first = self._next_content_id()
        self._execute_many(
            "INSERT INTO contents (scope, id, data) VALUES (?, ?, ?)",
            [(self._scope, id, data) for id, data in enumerate(contents, first)],
        )
        return range(first, first + len(contents))

    def _shred_records(self, seqs: Collection[int]) -> None:
        sql = f"SELECT body, terms FROM records WHERE scope = ? AND seq {self.AMONG}"
        self._shred([id for ids in self._execute(sql, (self._scope, self._list(seqs))) for id in ids])
        self._shred_vectors(seqs)

    def _insert_supports(self, rows: Sequence[Row]) -> None:
        self._execute_many(
            "INSERT INTO supports VALUES (?, ?, ?, ?, ?, ?)",
            [
                (self._scope, row.seq, place, support.seq, support.start, support.end)
                for row in rows
                for place, support in enumerate(row.supports)
            ],
        )
