"""Lists a scope's imports, and undoes one."""

from collections.abc import Collection, Sequence

from engrain import inputs
from engrain.core import keys
from engrain.core.events import EventName
from engrain.core.paging import first_page
from engrain.core.scope import Scope
from engrain.errors import NotFound
from engrain.exchange.entries import NOT_EXPORTED
from engrain.inputs import Progress
from engrain.read.browse import page_size, position
from engrain.records import CURRENT, Level, Status
from engrain.reports import Import, Ingested, Listing
from engrain.serialise import from_json
from engrain.sources.journal import UNDONE
from engrain.store.protocol import Row, Selection
from engrain.write import lifecycle, provenance
from engrain.write.documents import store
from engrain.write.erase import remove
from engrain.write.facts.build import said_in
from engrain.write.forget import reopen
from engrain.write.transaction import Change, changing
from engrain.write.vectors import fill_vectors
from engrain.write.versions import history

# One transaction: small enough that other writers wait little.
_BATCH = 250


def imports(scope: Scope, limit: int, cursor: str | None) -> Listing[Import]:
    limit, after = page_size(limit), position(cursor)
    wanted = Selection({"level": [Level.LINK]}, keys=[keys.imports(scope.store)], newest_first=True)
    with scope.read() as reader:
        page = first_page(reader.select(wanted, after, limit + 1), limit, lambda row: row.seq)
    return Listing(items=tuple(map(_described, page.items)), next=page.next)


def undo(scope: Scope, id: str, progress: Progress | None) -> int:
    """Returns how many records went. The note goes last, so that a second call finishes an interrupted one."""
    with scope.write() as writer:
        row = writer.row(inputs.name(id, "The id"))
        if row is None or "ingest" not in row.detail:
            raise NotFound(f"The scope {scope.name!r} has no import {id!r}. `imports` lists those that it has.")
        # Files that were imported no longer count as unchanged since.
        writer.add_tallies({UNDONE: 1})
    note = row.detail["ingest"]
    seqs = [seq for start, stop in note["added"] for seq in range(start, stop)][::-1]
    removed, rewritten = 0, list[int]()
    for start in range(0, len(seqs), _BATCH):
        with changing(scope) as change:
            _take_back(change, change.rows(seqs[start : start + _BATCH]))
        removed += len(change.told(EventName.ERASED))
        rewritten += change.rewritten
        if progress:
            progress("Undoing", min(start + _BATCH, len(seqs)), len(seqs))
    with changing(scope) as change:
        _bring_back(change, change.rows(note["retired"]))
        change.writer.delete([row.seq])
        change.writer.expect_scrub()
    scope.store.scrub()
    fill_vectors(scope, [*rewritten, *change.rewritten])
    return removed


def _described(row: Row) -> Import:
    note = row.detail["ingest"]
    report = None if note["report"] is None else from_json(Ingested, note["report"] | {"id": row.record.id})
    return Import(id=row.record.id, name=note["name"], at=row.record.at, report=report)


def _take_back(change: Change, added: Sequence[Row]) -> None:
    """Removes the rows without tombstones, so that they can be imported again, and revives what they replaced."""
    change.erasing = True
    change.writer.expect_scrub()
    rows = [row for row in added if {"document", *NOT_EXPORTED}.isdisjoint(row.detail)]
    # The edits of a message go with it, but not a version that was there before it.
    messages = (row for row in rows if row.record.level is Level.MESSAGE)
    rows += [later for row in messages for later in history(change, row) if later.seq > row.seq]
    stated = change.rows(change.writer.dependents([row.seq for row in rows]))
    replaced = {
        old.seq: old.record.superseded_by
        for row in (*rows, *stated)
        for old in history(change, row)
        if old.record.superseded_by
    }
    # A message that has lost words to an erasure keeps its tombstone, or the next import would bring them back.
    change.writer.drop_turns([row.seq for row in rows if provenance.GAP not in said_in(row)])
    for row in sorted(rows, key=lambda row: -row.seq):
        remove(change, row)
    for old in change.rows(replaced):
        if old.record.superseded_by != replaced[old.seq]:
            _succeed_anew(change, old)
    _settle_documents(change, rows)


def _succeed_anew(change: Change, old: Row) -> None:
    """Revives a record whose successor has gone, or has it hold until the next one."""
    for successor in change.by_id(filter(None, [old.record.superseded_by])):
        change.save(old, valid_to=max(old.record.valid_from, successor.record.valid_from))
        provenance.refresh_sources(change, old)
    if not old.record.superseded_by:
        _revive(change, old)


def _bring_back(change: Change, retired: Sequence[Row]) -> None:
    for passage in retired:
        if not any(version.record.status in CURRENT for version in history(change, passage)):
            _revive(change, passage)
    _settle_documents(change, retired)


def _revive(change: Change, row: Row) -> None:
    """Makes it current, with the facts that ended only because it did. One that was forgotten meanwhile stays so."""
    if row.record.status is not Status.SUPERSEDED:
        return
    reopen(change, row)
    for fact in change.dependents(row) if row.record.level in provenance.QUOTED else ():
        if (
            fact.record.level is Level.FACT
            and fact.record.status is Status.SUPERSEDED
            and not fact.record.superseded_by
        ):
            reopen(change, fact)


def _settle_documents(change: Change, rows: Collection[Row]) -> None:
    """Brings the manifests of the passages among the rows in line with what their documents now have."""
    places = (row.record.metadata for row in rows if row.record.level is Level.PASSAGE)
    for collection, path in {(place.get("collection"), place.get("path")) for place in places}:
        if not (isinstance(collection, str) and isinstance(path, str)):
            continue
        if document := store.document_at(change, collection, path):
            manifest = document.row
            if store.passages_of(change.store, change.writer, document):
                # It no longer is what its file was.
                manifest.detail["document"]["digest"] = ""
                lifecycle.activate(change, manifest)
            elif change.writer.find(keys.passages(change.store, manifest.session_key, retired=True), newest=1):
                lifecycle.close(change, manifest)
            else:
                change.delete([manifest])
