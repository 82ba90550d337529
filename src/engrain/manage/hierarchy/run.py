"""One pass over a scope: what is due, and the batches in which its summaries are committed."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import NamedTuple

from engrain.core.keys import Rank, rank_of
from engrain.core.scope import Scope
from engrain.errors import ErasureIncomplete
from engrain.inputs import Progress
from engrain.manage.hierarchy.drafts import Draft, draft, fingerprint
from engrain.manage.hierarchy.narration import Narrator
from engrain.records import CURRENT, Function, Level
from engrain.store.protocol import IndexRow, Reader, Row
from engrain.write.transaction import Change, changing

IMAGINED = 2**60
"""Where the seqs of the rows that a dry run would have made begin."""

_WATERMARK = "organised"
_BATCH_MEMBERS = 2000
# What a model wrote is dear, so less of it is left to lose.
_BATCH_MEMBERS_NARRATED = 100
_ROWS_AT_ONCE = 500


@dataclass(frozen=True, kw_only=True, slots=True)
class Organised:
    """Domains and the overview count as themes."""

    episodes_made: int = 0
    episodes_changed: int = 0
    episodes_removed: int = 0
    themes_made: int = 0
    themes_changed: int = 0
    themes_removed: int = 0
    problems: tuple[str, ...] = ()


class Revision(NamedTuple):
    """Summaries that give way to new groups of members, in one commit."""

    rank: Rank
    old: Sequence[Row]
    groups: Sequence[Sequence[int]]


class Run:
    """The state of one pass. A dry run keeps what it would have written, and reads it back as if it had."""

    def __init__(self, scope: Scope, *, dry_run: bool, progress: Progress | None) -> None:
        self.scope = scope
        self._dry_run, self._progress = dry_run, progress
        with self.read() as reader:
            self._start = self._expected = reader.version()
            self._watermark = reader.tallies().get(_WATERMARK, 0)
            self.is_due = self._watermark != self._start.counter
            # Nothing says whose members an erased summary left behind, so then all rows are looked at.
            self.since = 0 if self.is_due and reader.removed(self._watermark) else self._watermark
            self._suspects = set(reader.summaries_touched(self._watermark) if self.is_due else ())
        self._space = scope.store.space() if self.is_due else None
        self.dimensions = self._space.dimensions if self._space else 0
        chat = None if dry_run else scope.chat()
        self._narrator = Narrator(chat) if chat else None
        self.freed: set[int] = set()
        """The rows that this run made, or took from their summary, and has not placed since."""
        self.orphans: set[int] = set()
        """The members of the summaries that went because something under them shrank."""
        self.placed: set[int] = set()
        self.gone: set[int] = set()
        self._imagined: dict[int, tuple[Row, IndexRow]] = {}
        self._counts = Counter[str]()
        self._problems: list[str] = []
        self._pending: list[Revision] = []
        self._pending_members = 0
        self._overtaken = False

    def read(self) -> AbstractContextManager[Reader]:
        return self.scope.read()

    def tell(self, stage: str, done: int, total: int) -> None:
        """Reports progress to the caller."""
        if self._progress and total:
            self._progress(stage, done, total)

    def rows(self, seqs: Collection[int]) -> dict[int, Row]:
        with self.read() as reader:
            rows = {row.seq: row for row in reader.rows([seq for seq in seqs if seq not in self.gone])}
        return rows | {seq: self._imagined[seq][0] for seq in seqs if seq in self._imagined}

    def indexed(self, seqs: Collection[int]) -> dict[int, IndexRow]:
        with self.read() as reader:
            rows = {row.seq: row for row in reader.indexed([seq for seq in seqs if seq not in self.gone])}
        return rows | {seq: self._imagined[seq][1] for seq in seqs if seq in self._imagined}

    def imagined(self, rank: Rank) -> list[int]:
        """Returns the seqs of the summaries of that rank that a dry run would have made."""
        return [seq for seq, (row, _) in self._imagined.items() if rank_of(row) is rank]

    def stale(self, rank: Rank) -> Iterator[tuple[Row, list[int]]]:
        """Yields the summaries whose members have changed, each with those that still hold."""
        seqs = sorted(self._suspects)
        for start in range(0, len(seqs), _ROWS_AT_ONCE):
            rows = self.rows(seqs[start : start + _ROWS_AT_ONCE]).values()
            summaries = [row for row in rows if rank_of(row) is rank and row.record.status in CURRENT]
            self._suspects.difference_update(row.seq for row in summaries)
            members = self.rows({support.seq for summary in summaries for support in summary.supports})
            for summary in summaries:
                held = [row for support in summary.supports if (row := members.get(support.seq)) and belongs(row)]
                if fingerprint(held) != summary.detail["print"]:
                    yield summary, [row.seq for row in held]

    def revise(self, rank: Rank, old: Sequence[Row], groups: Sequence[Sequence[int]]) -> None:
        """Queues the replacement of the `old` summaries by one for each group."""
        self._pending.append(Revision(rank, old, groups))
        self._pending_members += sum(map(len, groups))
        if self._pending_members >= (_BATCH_MEMBERS_NARRATED if self._narrator else _BATCH_MEMBERS):
            self.flush()

    def flush(self) -> None:
        """Drafts and commits the queued revisions."""
        revisions, self._pending, self._pending_members = self._pending, [], 0
        seqs = {seq for revision in revisions for group in revision.groups for seq in group}
        rows, indexed = self.rows(seqs), self.indexed(seqs)
        plans = [plan for revision in revisions if any(plan := self._plan(revision, rows, indexed))]
        if plans and self._dry_run:
            with self.read() as reader:
                for drafts, spare in plans:
                    self._account(reader, drafts, spare)
                    self._imagine(drafts, indexed)
        elif plans:
            with changing(self.scope) as change:
                self._commit(change, plans)

    def finish(self) -> None:
        """Moves the watermark past this run's own writes, unless another writer's lie among them."""
        if self._dry_run:
            return
        if not self._overtaken:
            with self.scope.write() as writer:
                if (version := writer.version()).epoch == self._start.epoch:
                    reached = version.counter if version == self._expected else self._start.counter
                    writer.add_tallies({_WATERMARK: reached - writer.tallies().get(_WATERMARK, 0)})
        try:
            self.scope.store.scrub()
        except ErasureIncomplete as error:
            self._problems.append(str(error))

    def report(self) -> Organised:
        narrated = self._narrator.problems() if self._narrator else []
        return Organised(**self._counts, problems=(*narrated, *self._problems))

    def _plan(
        self, revision: Revision, rows: dict[int, Row], indexed: dict[int, IndexRow]
    ) -> tuple[list[Draft], list[Row]]:
        """Returns what to write and what to remove. A group takes the id of the summary that it shares most with."""
        drafts, spare = [], list(revision.old)
        for group in sorted(revision.groups, key=len, reverse=True):
            if not (members := [rows[seq] for seq in group if seq in rows and seq in indexed and belongs(rows[seq])]):
                continue
            seqs = {member.seq for member in members}
            heir = max(spare, key=lambda old: len(seqs & members_of(old)), default=None)
            heir = heir if heir and seqs & members_of(heir) else None
            spare = [old for old in spare if old is not heir]
            if heir is None or heir.detail["print"] != fingerprint(members):
                drafts.append(self._draft(revision.rank, members, indexed, heir))
        return sorted(drafts, key=lambda each: (each.row.record.at, each.members[0].seq)), spare

    def _draft(self, rank: Rank, members: list[Row], indexed: dict[int, IndexRow], heir: Row | None) -> Draft:
        if rank is Rank.THEME:
            members.sort(key=lambda member: (member.record.at, member.seq))
        elif rank is not Rank.EPISODE:
            members.sort(key=lambda member: (-member.detail.get("under", 1), member.seq))
        return draft(
            rank,
            members,
            [indexed[member.seq] for member in members],
            replaces=heir,
            dimensions=self.dimensions,
            now=self.scope.now(),
            narrator=self._narrator,
        )

    def _commit(self, change: Change, plans: Sequence[tuple[list[Draft], list[Row]]]) -> None:
        writer = change.writer
        version = writer.version()
        undisturbed = version == self._expected
        new: list[Draft] = []
        vectors: list[Draft] = []
        for drafts, spare in plans:
            if not undisturbed and not (version.epoch == self._start.epoch and _is_unchanged(writer, drafts, spare)):
                self._overtaken = True
                continue
            # Not through `change`: to those who listen for erasures, upkeep is none.
            writer.delete(self._account(writer, drafts, spare))
            for each in drafts:
                each.row.terms = each.terms
                if each.replaces:
                    each.row.seq = each.replaces.seq
                    each.row.record = replace(each.row.record, pinned=each.replaces.record.pinned)
                    change.save(each.row)
                else:
                    new.append(each)
            vectors += drafts
        change.add([each.row for each in new])
        self.freed.update(each.row.seq for each in new)
        if self._space and self._space.key == version.space:
            writer.put_vectors(self._space, {each.row.seq: each.vectors for each in vectors if each.vectors})
        if undisturbed:
            self._expected = writer.version()

    def _account(self, reader: Reader, drafts: Sequence[Draft], spare: Sequence[Row]) -> list[int]:
        """Notes what a plan frees and places, and returns the seqs that must go.

        All above a summary that loses a member goes too: it may hold words that erasing would no longer reach.
        """
        heirs = [(each.replaces, each.row) for each in drafts if each.replaces]
        shrunk = [old for old, row in heirs if not members_of(old) <= members_of(row)]
        doomed = {row.seq: row for row in spare}
        below = [*spare, *shrunk]
        while below := [row for row in reader.rows(reader.dependents([row.seq for row in below])) if _is_summary(row)]:
            doomed.update((row.seq, row) for row in below)
        doomed = {seq: row for seq, row in doomed.items() if seq not in self.gone}
        loosened = {seq for row in (*doomed.values(), *shrunk) for seq in members_of(row)}
        taken = {seq for each in drafts for seq in members_of(each.row)}
        self.gone.update(doomed)
        self.orphans.update(seq for row in doomed.values() if row not in spare for seq in members_of(row))
        self.placed -= loosened
        self.placed |= taken
        self.freed.update(loosened)
        self.freed.difference_update(taken, doomed)
        if heirs:
            self._suspects.update(reader.dependents([old.seq for old, _ in heirs]))
        self._counts.update(f"{row.record.level}s_removed" for row in doomed.values() if rank_of(row))
        self._counts.update(f"{each.row.record.level}s_{'changed' if each.replaces else 'made'}" for each in drafts)
        return list(doomed)

    def _imagine(self, drafts: Sequence[Draft], indexed: dict[int, IndexRow]) -> None:
        for each in drafts:
            seq = each.row.seq = each.replaces.seq if each.replaces else IMAGINED + len(self._imagined)
            like = indexed[each.members[0].seq]
            level = each.row.record.level.value
            self._imagined[seq] = each.row, like._replace(seq=seq, level=level, terms=each.terms, vectors=each.vectors)
            if not each.replaces:
                self.freed.add(seq)


def members_of(summary: Row) -> set[int]:
    return {support.seq for support in summary.supports}


def belongs(row: Row) -> bool:
    """Returns whether the row may be a member of a summary. What expires may not, for the summary would outlive it."""
    record = row.record
    return record.status in CURRENT and record.expires is None and record.function is not Function.WORKING


def _is_summary(row: Row) -> bool:
    return row.derived and row.record.level not in (Level.FACT, Level.LINK, Level.STEP)


def _is_unchanged(reader: Reader, drafts: Sequence[Draft], spare: Sequence[Row]) -> bool:
    """Returns whether nothing that a plan was made from has been forgotten, erased or changed since."""
    read = [*spare, *(row for each in drafts for row in (*each.members, each.replaces) if row)]
    now = {row.seq: (row.record.id, row.record.text) for row in reader.rows([row.seq for row in read]) if belongs(row)}
    return all(now.get(row.seq) == (row.record.id, row.record.text) for row in read)
