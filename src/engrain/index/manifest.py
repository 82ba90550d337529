"""The list of a snapshot's blocks, and of what has happened to the scope since they were made."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from engrain.index import blocks
from engrain.index.assembly import Size
from engrain.store.protocol import Version
from engrain.store.snapshots import MANIFEST, Range, SnapshotTable

# A block of so many seqs is made in about a fifth of a second, and a million messages need a few hundred.
BLOCK_SEQS = 8192


@dataclass(slots=True)
class Manifest:
    """One index's snapshot, as of one `version` of its scope."""

    derived: bool
    version: Version
    blocks: dict[Range, Size] = field(default_factory=dict)
    """A range that has no row of this index is listed too, but nothing is stored for it."""
    stale: set[int] = field(default_factory=set)
    """The seqs that were written after their block was made. A new text, or none, would have dropped the block."""
    changes: int = 0
    """How many changes, to either index, were looked through to bring the stored manifest up to this version."""

    @classmethod
    def read(cls, reader: SnapshotTable, *, derived: bool) -> Self:
        """Returns the stored manifest, caught up with the reader, or an empty one if none can be used."""
        manifest = cls(derived, reader.version())
        with suppress(blocks.Damaged):
            for stored in reader.block(MANIFEST, 1, derived=derived):
                # Of another release's manifest, only the stamp is sure to stand where it does here.
                stamp, *rest = json.loads(bytes(blocks.unsealed(stored)))
                if stamp == manifest._stamp() and rest[0] <= manifest.version.counter:
                    manifest._catch_up(reader, *rest)
        return manifest

    def write(self, writer: SnapshotTable) -> None:
        """Stores it. It must have been read in the same transaction."""
        listed = [(*seqs, *size) for seqs, size in self.blocks.items()]
        data = json.dumps([self._stamp(), self.version.counter, listed, sorted(self.stale)]).encode()
        writer.put_block(MANIFEST, [blocks.sealed(data)], self.version, derived=self.derived)

    def drop(self, seqs: Range) -> None:
        """Takes the blocks that overlap the range off the list."""
        self.blocks = {
            block: size for block, size in self.blocks.items() if block.last < seqs.first or seqs.last < block.first
        }
        self._forget_uncovered()

    def stretches(self, last_seq: int) -> Iterator[tuple[Range, Size | None]]:
        """Yields all seqs up to the last, in order: each block with its size, and what lies between with `None`."""
        done = 0
        for block in sorted(self.blocks):
            yield from ((gap, None) for gap in ranges_of(done + 1, block.first - 1))
            yield block, self.blocks[block]
            done = block.last
        yield from ((gap, None) for gap in ranges_of(done + 1, last_seq))

    def arrears(self, last_seq: int) -> Counter[int]:
        """Returns for each block, by its number, how many rows up to that seq a process has to read one by one."""
        arrears = Counter(map(number_of, self.stale))
        for seqs, size in self.stretches(last_seq):
            if size is None:
                arrears[number_of(seqs.first)] += seqs.last - seqs.first + 1
        return arrears

    def _stamp(self) -> list[int]:
        return [blocks.LAYOUT, BLOCK_SEQS, self.version.epoch, self.version.space]

    def _catch_up(self, reader: SnapshotTable, counter: int, listed: list[list[int]], stale: list[int]) -> None:
        stored = set(reader.blocks(derived=self.derived))
        sizes = {Range(*block[:2]): Size(*block[2:]) for block in listed}
        self.blocks = {seqs: size for seqs, size in sizes.items() if seqs in stored or not size.records}
        self.stale = set(stale)
        if self.blocks and counter < self.version.counter:
            changes = reader.changes(counter, Range(1, max(self.blocks).last), derived=self.derived)
            self.stale.update(seq for seq, held in changes if held)
            self.changes = len(changes)
        # A block that has changed much counts as missing, which keeps the list short.
        counts = Counter(map(number_of, self.stale))
        self.blocks = {
            seqs: size for seqs, size in self.blocks.items() if counts[number_of(seqs.first)] <= BLOCK_SEQS // 8
        }
        self._forget_uncovered()

    def _forget_uncovered(self) -> None:
        ends = {number_of(block.first): block.last for block in self.blocks}
        self.stale = {seq for seq in self.stale if seq <= ends.get(number_of(seq), 0)}


def number_of(seq: int) -> int:
    """Returns the number of the block that a seq belongs to."""
    return (seq - 1) // BLOCK_SEQS


def range_of(number: int, last_seq: int) -> Range:
    """Returns the seqs of the block with that number, as far as the last."""
    return Range(number * BLOCK_SEQS + 1, min((number + 1) * BLOCK_SEQS, last_seq))


def ranges_of(first: int, last: int) -> Iterator[Range]:
    """Yields the seqs from the first to the last, cut where blocks end."""
    while first <= last:
        end = range_of(number_of(first), last).last
        yield Range(first, end)
        first = end + 1
