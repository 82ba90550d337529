"""Applies tombstones in a merge: the export's to the scope, and the scope's to the export."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.core.usage import Usage
from engrain.drafts import draft_folder
from engrain.exchange import entries
from engrain.exchange.merge import Merge
from engrain.index.cache import IndexCache
from engrain.store import open_store
from engrain.store.protocol import Row
from engrain.write import fingerprints, scope_tombstones
from engrain.write.erase import erase_struck, erase_unmarked
from engrain.write.scope_tombstones import ScopeTombstone
from engrain.write.transaction import changing


class Holding(NamedTuple):
    """The fingerprints that hold against an export of one scope."""

    erased: set[int]
    """Of records that were erased one by one."""
    emptied: set[int]
    """Of those that went with the whole scope."""


class Staged(NamedTuple):
    scope: Scope
    lost: int
    """How many records were left out, but for the `refused`."""
    refused: int
    """How many were left out for having gone with their scope."""


def tombstones_of(scope: Scope) -> set[int]:
    with scope.read() as reader:
        return fingerprints.stored(scope.store, reader)


def keep_tombstones(scope: Scope, tombstones: Iterable[int]) -> None:
    with changing(scope) as change:
        fingerprints.put(change, tombstones)


def take_tombstones(scope: Scope, theirs: Collection[int], *, dry_run: bool = False) -> int:
    """Erases what was erased in the other store, and keeps its tombstones. Returns how many records went."""
    ours = tombstones_of(scope)
    if not (holding := fingerprints.against({*theirs, *ours}, known=ours)):
        return 0
    seqs = [row.seq for row in fingerprints.struck(entries.rows_of(scope), holding)]
    return len(erase_struck(scope, seqs, set(theirs) - ours, dry_run=dry_run))


def take_scope_tombstones(scope: Scope, theirs: Sequence[ScopeTombstone], *, dry_run: bool) -> int:
    """Erases what went with the scope in the other store, and keeps the tombstones. Returns how many records went."""
    known = {each.id for each in scope_tombstones.stored(scope.store, scope.name)}
    if not (new := [each for each in theirs if each.id not in known]):
        return 0
    with nullcontext() if dry_run else scope.erasing():
        count = _empty(scope, set[int]().union(*(each.fingerprints for each in new)), dry_run=dry_run)
        # Last, since what a store has beside a scope's tombstone counts as stored after it.
        scope_tombstones.keep(scope.store, () if dry_run else new)
    return count


@contextmanager
def staged(scope: Scope, batches: Iterable[Sequence[Row]], holding: Holding) -> Iterator[Staged]:
    """Yields a temporary store's scope with the rows, less what the tombstones erase.

    Erasing a fact cuts its messages and rewords their other facts. That is done here, apart, so that the erased words
    never enter the real store.
    """
    settings = scope.settings
    with (
        draft_folder(Path(gettempdir()), store=scope.store.location) as folder,
        closing(open_store(folder / "staged.db", busy_timeout=settings.busy_timeout)) as store,
    ):
        runtime = Runtime(
            store=store, settings=settings, clock=scope.runtime.clock, indexes=IndexCache(store, budget_bytes=0),
            vectoriser=None, llm=None, reranker=None, usage=Usage(store),
        )  # fmt: skip
        merge = Merge(stage := Scope(runtime, scope.name), dry_run=False)
        for batch in batches:
            merge.take(batch)
        merge.finish()
        lost = merge.skipped + take_tombstones(stage, holding.erased)
        yield Staged(stage, lost, _empty(stage, holding.emptied, dry_run=False))


def _empty(scope: Scope, emptied: set[int], *, dry_run: bool) -> int:
    seqs = [row.seq for row in fingerprints.struck(entries.rows_of(scope), emptied)] if emptied else []
    return erase_unmarked(scope, seqs, dry_run=dry_run) if seqs else 0
