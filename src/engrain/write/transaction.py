"""One transaction on one scope. Every write goes through here."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from engrain.claims.judge import Pair
from engrain.core import keys
from engrain.core.events import EventName
from engrain.core.fence import hidden_in
from engrain.core.retention import as_it_stands
from engrain.core.scope import Scope
from engrain.records import NOT_ESTIMATED, Level, Record, revised
from engrain.store.protocol import Row, Writer
from engrain.text.analysis import bare_terms
from engrain.write.parses import Parses
from engrain.write.row_keys import keys_of
from engrain.write.screen.redaction import screened

if TYPE_CHECKING:
    from engrain.claims.reader import ClaimReader

_T = TypeVar("_T")

_REHEARSALS = 4
# Their words are screened as they are read, because spans and hashes count on the text that is stored.
_SCREENED_ON_READING = (Level.MESSAGE, Level.FACT, Level.LINK)


class _RolledBack(Exception):
    pass


class Change:
    """Keeps a row's terms and keys in step with it, and gathers the events to send once it is committed.

    Read rows through it, not through `writer`: it holds one object for each, so no step undoes another's work.
    """

    def __init__(self, scope: Scope, writer: Writer, parses: Parses) -> None:
        self.store = scope.store
        self.settings = scope.settings
        self.assisted = scope.llm is not None
        """Whether a language model is to review what is new."""
        self._scope = scope
        self.scope = scope.name
        self.writer = writer
        self.now = scope.now()
        self.parses = parses
        self.rewritten: list[int] = []
        """The seqs of rows whose text is new, and so need vectors."""
        self.erasing = False
        """Whether what is deleted is so at the user's wish, and not as housekeeping."""
        self.chances: dict[Pair, dict[str, float]] = {}
        """What the reader said of pairs of facts before the transaction began."""
        self.unjudged: dict[Pair, None] = {}
        """The pairs whose chances were wanted and missing."""
        self.afterwards: list[Callable[[Scope], None]] = []
        """What to do once the change is committed and its lock is free."""
        self._held: dict[int, Row] = {}
        self._deleted = 0
        self._changed_wiki = False
        self._events: defaultdict[EventName, dict[str, Row]] = defaultdict(dict)

    @property
    def touched(self) -> int:
        """How many rows it has read, written or deleted."""
        return len(self._held) + self._deleted

    @cached_property
    def hidden(self) -> frozenset[int]:
        """The seqs of the rows that the caller's fence hides, which a write must not select."""
        fence = self._scope.fence
        # Not from the readers' cache, which would keep what a rollback undoes.
        return hidden_in(self.store, fence, self.writer) if fence and fence.guards(self._scope.name) else frozenset()

    def shown(self, rows: Iterable[Row]) -> list[Row]:
        """Returns the rows that the caller's fence lets it read."""
        return [row for row in rows if row.seq not in self.hidden]

    def rows(self, seqs: Collection[int]) -> list[Row]:
        """Returns the rows that exist with those seqs, in order of `seq`."""
        for row in self.writer.rows([seq for seq in seqs if seq not in self._held]):
            self._held[row.seq] = row
        return [self._held[seq] for seq in sorted(set(seqs)) if seq in self._held]

    def by_id(self, ids: Iterable[str]) -> list[Row]:
        """Returns the rows that exist with those ids, in the order given."""
        return [self.held(row) for id in ids if (row := self.writer.row(id))]

    def existing(self, id: object) -> Row:
        return self.held(self._scope.existing(self.writer, id))

    def find(self, key: int, *, newest: int | None = None) -> list[Row]:
        return self.rows(self.writer.find(key, newest=newest))

    def dependents(self, row: Row) -> list[Row]:
        return self.rows(self.writer.dependents([row.seq]))

    def sources(self, row: Row) -> list[Row]:
        return self.rows([support.seq for support in row.supports])

    def held(self, row: Row) -> Row:
        """Returns this transaction's own object for a row that was read through `writer`."""
        return self._held.setdefault(row.seq, row)

    def add(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if row.record.level not in _SCREENED_ON_READING:
                self._redact(row)
            if row.record.emotion is NOT_ESTIMATED:
                self._estimate_emotion(row.record)
            row.terms = row.terms or self.terms_of(row)
            if len(row.supports) != len(row.record.sources):
                revise(row)
        self.writer.insert(rows)
        self._count_wiki_change(rows)
        self.writer.file([(key, row.seq) for row in rows for key in keys_of(self.store, row)])
        self._held.update((row.seq, row) for row in rows)
        self.rewritten += [row.seq for row in rows if row.record.text and row.record.level is not Level.LINK]
        self.tell(EventName.ADDED, *rows)

    def save(self, row: Row, **fields: Any) -> None:
        """Stores the row, with these fields of its record replaced. One not yet added is only revised."""
        before = row.record
        revise(row, **fields)
        if not row.seq:
            return
        if (row.record.text, row.record.name) != (before.text, before.name):
            if row.record.level not in _SCREENED_ON_READING:
                self._redact(row)
            self._estimate_emotion(row.record)
            row.terms = self.terms_of(row)
            self.rewritten.append(row.seq)
        self.writer.update(row)
        self._count_wiki_change([row])
        self.writer.unfile(row.seq)
        self.writer.file([(key, row.seq) for key in keys_of(self.store, row)])

    def reindex(self, row: Row) -> None:
        """Makes the row's terms anew and drops its vectors."""
        row.terms = self.terms_of(row)
        self.rewritten.append(row.seq)
        self.save(row)

    def delete(self, rows: Sequence[Row]) -> None:
        self.writer.delete([row.seq for row in rows])
        self._count_wiki_change(rows)
        self._deleted += len(rows)
        for row in rows:
            self._held.pop(row.seq, None)
        if self.erasing:
            self.tell(EventName.ERASED, *rows)

    def tell(self, event: EventName, *rows: Row) -> None:
        """Adds the rows, manifests aside, to the event that is sent after the commit."""
        self._events[event].update((row.record.id, row) for row in rows if "document" not in row.detail)

    def told(self, event: EventName) -> list[Record]:
        """Returns the records of that event so far, as they now are."""
        return [as_it_stands(self.settings, row.record, self.now) for row in self._events[event].values()]

    def terms_of(self, row: Row) -> bytes:
        """Returns the row's packed search terms. A note's first passage also gets its file name, often its title."""
        terms = self.parses.terms(row.record.text, row.record.name)
        return terms + bare_terms(row.detail["file name"]) if "file name" in row.detail else terms

    def _count_wiki_change(self, rows: Sequence[Row]) -> None:
        """Raises the tally by which the wiki's stored lists know that they are behind."""
        if not self._changed_wiki and any(map(_is_of_wiki, rows)):
            self._changed_wiki = True
            self.writer.add_tallies({keys.WIKI_CHANGES: 1})

    def _estimate_emotion(self, fresh: Record) -> None:
        """Sets the record's emotion from its words, to serve until it has vectors.

        It changes the frozen record in place: no caller holds it yet, and a copy costs more than the estimate.
        """
        if fresh.emotion.estimated and fresh.level is not Level.LINK:
            object.__setattr__(fresh, "emotion", self.parses.emotion(fresh.text))

    def _redact(self, row: Row) -> None:
        record = row.record
        kept = (self.parses.redacted(record.text), *screened(self.settings, (record.topic, record.metadata)))
        if kept != (record.text, record.topic, record.metadata):
            revise(row, text=kept[0], topic=kept[1], metadata=kept[2])
            row.terms = None


@contextmanager
def changing(scope: Scope, *, dry_run: bool = False, parses: Parses | None = None) -> Iterator[Change]:
    """Yields a `Change`, then commits it and sends its events. With `dry_run` it is rolled back.

    No model may run inside: the scope, and on SQLite the whole file, is locked against other writers. For the same
    reason, new texts come already parsed, in `parses`.
    """
    try:
        with scope.write() as writer:
            change = Change(scope, writer, parses or Parses(scope.settings))
            yield change
            if dry_run:
                raise _RolledBack
    except _RolledBack:
        return
    _follow_commit(scope, change)


@contextmanager
def changing_together(scopes: Sequence[Scope], parses: Parses) -> Iterator[list[Change]]:
    """Yields a `Change` for each of these scopes of one store, and commits all of them or none."""
    with scopes[0].store.write_together([scope.name for scope in scopes]) as writers:
        changes = [Change(scope, writer, parses) for scope, writer in zip(scopes, writers, strict=True)]
        yield changes
    for scope, change in zip(scopes, changes, strict=True):
        _follow_commit(scope, change)


def _is_of_wiki(row: Row) -> bool:
    place = row.record.metadata if row.record.level is Level.PASSAGE else row.detail.get("document", {})
    return row.record.level is Level.PAGE or place.get("collection") in (keys.WIKI, keys.WIKI_SYNTHESES)


def _follow_commit(scope: Scope, change: Change) -> None:
    if change.erasing:
        scope.runtime.indexes.purge_fields(scope.name)
    scope.runtime.follower.changed(scope)
    for name in EventName:
        if scope.runtime.events.is_heard(scope.name, name) and (records := change.told(name)):
            scope.emit(name, records)
    for step in change.afterwards:
        step(scope)
    scope.snapshots.wrote(scope.name, change.touched, erasing=change.erasing)


def rehearsed(scope: Scope, work: Callable[[Change], _T], *, dry_run: bool = False, parses: Parses | None = None) -> _T:
    """Does work that sets facts against each other, in one transaction and with no model under the lock.

    While the work wants verdicts that it lacks, it is rolled back, the reader gives them, and it is done again. So it
    must change nothing but the store. If other writers keep bringing new facts, the last verdicts follow the commit.
    """
    chances: dict[Pair, dict[str, float]] = {}
    for rehearsals_left in reversed(range(_REHEARSALS + 1)):
        with changing(scope, dry_run=dry_run, parses=parses) as change:
            change.chances = chances
            result = work(change)
            if again := bool(change.unjudged and rehearsals_left):
                raise _RolledBack
        if not again:
            break
        pairs = list(change.unjudged)
        chances.update(zip(pairs, claim_reader(scope).judge(pairs), strict=True))
    return result


def claim_reader(scope: Scope) -> "ClaimReader":
    """Returns the trained reader that the settings name."""
    from engrain.claims.reader import ClaimReader

    return ClaimReader(scope.settings.reader)


def revise(row: Row, **fields: Any) -> None:
    sources = tuple(dict.fromkeys(support.id for support in row.supports))
    row.record = revised(row.record, sources=sources, **fields)


def new_id() -> str:
    """Returns an id that is unique across stores. It begins with the time, so new ids land together in the index."""
    return f"{int(time.time()):08x}{os.urandom(7).hex()}"
