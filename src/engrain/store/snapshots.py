"""Where the snapshot of a scope's index is kept: in blocks, each made from the rows of one range of seqs.

The store does not read a block, but it answers for erasure: no block outlives a text that it was made from. The
transaction that deletes or rewrites a row drops the row's block, and a block whose rows have changed since they were
read is refused.
"""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import NamedTuple

from engrain.store.protocol import IndexRow, Version
from engrain.store.reading import SqlReader


class Range(NamedTuple):
    """Seqs, both ends included."""

    first: int
    last: int


MANIFEST = Range(0, 0)
"""No row has this seq, so what is stored under it can list the blocks."""

PARTS = "FROM snapshots WHERE scope = ? AND derived = ? AND first_seq = ? AND last_seq = ? AND part < ? ORDER BY part"


class SnapshotTable(SqlReader):
    """One scope's blocks. Its two indexes, that of `derived` rows and that of the others, each have their own."""

    @abstractmethod
    def _padding(self) -> bytes:
        """Returns what must come before a block's bytes, for deleting it to leave none behind."""

    def in_bulk(self) -> AbstractContextManager[None]:
        """Returns a context in which much is read once, so that none of it is worth caching."""
        return nullcontext()

    def last_seq(self) -> int:
        return next(iter(self._column("SELECT last_seq FROM scopes WHERE scope = ?")), 0)

    def index_rows_in(self, seqs: Range, *, derived: bool) -> Iterator[IndexRow]:
        """Does what `index_rows` does, for a range of seqs."""
        conditions = f"AND r.seq BETWEEN ? AND ? AND r.derived = {int(derived)} AND r.level <> 'link'"
        return self._index_rows(conditions, *seqs)

    def changes(self, since: int, seqs: Range, *, derived: bool) -> list[tuple[int, bool]]:
        """Returns each seq in the range that was written after that counter, and whether the index holds its row."""
        # Adding 0 has both databases start from the index of changes.
        sql = f"""SELECT seq, derived = {int(derived)} AND level <> 'link' FROM records
            WHERE scope = ? AND changed > ? AND seq + 0 BETWEEN ? AND ?"""
        return self._execute(sql, (self._scope, since, *seqs))

    def blocks(self, *, derived: bool) -> list[Range]:
        """Returns the range of each block, in order."""
        sql = """SELECT first_seq, last_seq FROM snapshots
            WHERE scope = ? AND derived = ? AND first_seq > 0 AND part = 0 ORDER BY first_seq"""
        return [Range._make(found) for found in self._execute(sql, (self._scope, int(derived)))]

    def block(self, seqs: Range, parts: int, *, derived: bool) -> Iterable[bytes]:
        """Returns up to so many of a block's parts, from its first. Take them before the transaction ends."""
        return self._column(f"SELECT data {PARTS}", int(derived), *seqs, parts)

    def put_block(self, seqs: Range, parts: Sequence[bytes], read_at: Version, *, derived: bool) -> bool:
        """Stores a block in place of any that it overlaps, unless it is out of date. Returns whether it did."""
        now = self.version()
        if (now.epoch, now.space) != (read_at.epoch, read_at.space) or now.counter < read_at.counter:
            return False
        written = any(held for _, held in self.changes(read_at.counter, seqs, derived=derived))
        if written or any(seqs.first <= seq <= seqs.last for seq in self.removed(read_at.counter)):
            return False
        self.drop_blocks(seqs, derived=derived)
        for number, data in enumerate(parts):
            values = (self._scope, int(derived), *seqs, number, self._padding(), data)
            self._execute("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        self.__dict__.pop("_covered", None)
        return True

    def drop_blocks(self, seqs: Range, *, derived: bool) -> None:
        """Drops the blocks that overlap the range."""
        sql = "DELETE FROM snapshots WHERE scope = ? AND derived = ? AND last_seq >= ? AND first_seq <= ?"
        self._execute(sql, (self._scope, int(derived), *seqs))

    def _drop_blocks_of(self, seqs: Collection[int]) -> None:
        """Drops the blocks that hold those rows. Call it while the rows are still there."""
        if not any(self._covered):
            return
        sql = f"SELECT derived, seq FROM records WHERE scope = ? AND seq {self.AMONG} AND level <> 'link'"
        for derived, seq in self._execute(sql, (self._scope, self._list(seqs))):
            blocks = self._covered[derived]
            place = bisect_right(blocks, seq, key=lambda block: block.first) - 1
            if place >= 0 and seq <= blocks[place].last:
                self.drop_blocks(blocks.pop(place), derived=derived)

    @cached_property
    def _covered(self) -> tuple[list[Range], list[Range]]:
        """The blocks of both indexes. An erasure deletes its rows one by one, so they are looked up only once."""
        return self.blocks(derived=False), self.blocks(derived=True)
