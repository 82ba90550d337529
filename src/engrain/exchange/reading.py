"""Merges an export into a store, less what was erased in either."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import chain, groupby
from pathlib import PurePath

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange import entries
from engrain.exchange.erasures import (
    Holding,
    staged,
    take_scope_tombstones,
    take_tombstones,
    tombstones_of,
)
from engrain.exchange.header import Header, read_header
from engrain.exchange.lines import Complain, Redact, Text, body_of, in_batches, leave, numbered_lines, rows_in
from engrain.exchange.merge import Merge
from engrain.exchange.names import is_kept_for
from engrain.store.protocol import Row
from engrain.write import fingerprints, scope_tombstones
from engrain.write.erase import erase_scope


@dataclass(slots=True)
class Restored:
    added: int = 0
    skipped: int = 0
    early: int = 0
    erased: int = 0
    refused: int = 0
    """The records that were left out for having gone with their scope."""
    unembedded: dict[str, list[int]] = field(default_factory=dict)
    """By scope, the seqs of the new rows."""
    taken_from: str | None = None
    """For an export of one scope that went into the caller's, the scope that it was written from."""


def restore(
    scope: Scope,
    text: Text,
    complain: Complain,
    *,
    place: PurePath,
    redact: Redact,
    since: datetime | None,
    dry_run: bool,
    other_scopes: bool,
    on_purpose: bool,
    before_changing: Callable[[Scope], None],
) -> Restored:
    """Merges an export of one scope into `scope`, or one of a whole store into the scopes that it names.

    `place` is the file's path within what is imported. Where that is a whole export folder, each file goes into its
    own scope. With `on_purpose`, what went with its scope comes back.
    """
    first = next(numbered_lines(text()))[1]
    header, done = read_header(first, scope.name), Restored()
    if header.named is None and not other_scopes:
        raise InvalidInput("This is an export of a whole store, and would write to other scopes. Export one scope.")
    if isinstance(header.named, str) and header.named != scope.name and is_kept_for(header.named, place):
        if not other_scopes:
            complain("line 1", "It would write to another scope. Import the folder of one scope.")
            return done
        scope = scope.sibling(inputs.scope(header.named))
        header = read_header(first, scope.name)
    elif header.named is not None:
        done.taken_from = str(header.named)
    striking = held_against(scope, text, header, on_purpose=on_purpose)
    before_changing = (lambda _: None) if dry_run else before_changing
    emptied = _take_erasures(scope, header, done, before_changing, dry_run=dry_run)
    every = rows_in(scope, redact, body_of(text), None if header.named is None else scope.name, complain)
    for name, of_scope in groupby(every, lambda row: row.record.scope):
        merge = Merge(scope.sibling(name), dry_run)
        before_changing(merge.scope)
        with _without_erased(merge.scope, of_scope, striking.get(name), done) as rows:
            for batch in in_batches(rows):
                recent = [row for row in batch if since is None or row.record.at >= since]
                done.early += len(batch) - len(recent)
                merge.take(recent)
        merge.finish()
        done.added, done.skipped = done.added + merge.added, done.skipped + merge.skipped
        done.unembedded |= {} if dry_run else {name: merge.new}
    for each in () if dry_run else emptied:
        erase_scope(each, merging=True)
    return done


def _take_erasures(
    scope: Scope, header: Header, done: Restored, before_changing: Callable[[Scope], None], *, dry_run: bool
) -> list[Scope]:
    """Applies the export's tombstones. Returns the scopes that lost records for having been erased whole."""
    for name, theirs in header.tombstones.items():
        before_changing(each := scope.sibling(name))
        done.erased += take_tombstones(each, theirs, dry_run=dry_run)
    by_scope, emptied = defaultdict(list), []
    for tombstone in header.emptied:
        by_scope[tombstone.scope].append(tombstone)
    for each in map(scope.sibling, scope.store.scopes() if by_scope else ()):
        if given := by_scope.pop(scope_tombstones.hash_of(each.name), None):
            before_changing(each)
            if count := take_scope_tombstones(each, given, dry_run=dry_run):
                done.erased += count
                emptied.append(each)
    scope_tombstones.keep(scope.store, () if dry_run else chain.from_iterable(by_scope.values()))
    return emptied


def held_against(
    scope: Scope, text: Text, header: Header, complain: Complain | None = None, *, on_purpose: bool = False
) -> dict[str, Holding]:
    """Returns what holds against the export, for each scope of which it has something erased."""
    known = {(each.scope, each.id) for each in header.emptied}

    # Asked by name, since the store lists no scope of which only tombstones are left.
    @cache
    def holding(name: str) -> Holding:
        theirs = header.tombstones.get(name, set())
        unseen = (each for each in scope_tombstones.stored(scope.store, name) if (each.scope, each.id) not in known)
        return Holding(
            fingerprints.against(theirs | tombstones_of(scope.sibling(name)), known=theirs),
            set() if on_purpose else set[int]().union(*(each.fingerprints for each in unseen)),
        )

    into = None if header.named is None else scope.name
    if into and not any(holding(into)):
        return {}
    rows = rows_in(scope, leave, body_of(text), into, complain or leave)
    return {
        name: holding(name)
        for name, of_scope in groupby(rows, lambda row: row.record.scope)
        if any(holding(name)) and any(fingerprints.struck(of_scope, holding(name).erased | holding(name).emptied))
    }


@contextmanager
def _without_erased(
    scope: Scope, rows: Iterator[Row], holding: Holding | None, done: Restored
) -> Iterator[Iterator[Row]]:
    """Yields the rows as they would be had their store seen the tombstones, and counts what is left out."""
    if not holding:
        yield rows
        return
    with staged(scope, in_batches(rows), holding) as (stage, lost, refused), closing(entries.rows_of(stage)) as left:
        done.skipped, done.refused = done.skipped + lost, done.refused + refused
        yield (entries.row_of(entries.entry_of(row), stage.name) for row in left)
