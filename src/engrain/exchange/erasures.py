"""Applies tombstones in a merge: the export's to the scope, and the scope's to the export."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import gettempdir

from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.core.usage import Usage
from engrain.drafts import draft_folder
from engrain.exchange import entries
from engrain.exchange.merge import Merge
from engrain.index.cache import IndexCache
from engrain.store import open_store
from engrain.store.protocol import Row
from engrain.write import fingerprints
from engrain.write.erase import erase_struck
from engrain.write.transaction import changing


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


@contextmanager
def staged(scope: Scope, batches: Iterable[Sequence[Row]], tombstones: Collection[int]) -> Iterator[tuple[Scope, int]]:
    """Yields a temporary store's scope with the rows, less what the tombstones erase; and how many records went.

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
        yield stage, merge.skipped + take_tombstones(stage, tombstones)
