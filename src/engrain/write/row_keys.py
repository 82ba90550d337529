"""Which keys a row is filed under."""

from collections.abc import Iterator
from pathlib import PurePath

from engrain.claims.keys import BELIEFS, filed_under
from engrain.core import keys
from engrain.core.keys import rank_key, rank_of
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Function, Kind, Level, Status
from engrain.store.protocol import Row, Store
from engrain.write import backlog
from engrain.write.facts import questions


def still_holds(fact: Row) -> bool:
    """Returns whether the fact is current or has only faded, and so can be restated or replaced."""
    faded = fact.detail.get("faded") and not fact.detail.get("forgotten")
    return fact.record.status in CURRENT or bool(faded)


def is_readable(row: Row) -> bool:
    """Whether it is a person's message that can state facts. What an assistant or a tool says states none."""
    record = row.record
    stands = record.status in CURRENT or record.status is Status.QUARANTINED
    return (
        record.level is Level.MESSAGE and record.role == "user" and record.function is not Function.WORKING and stands
    )


def keys_of(store: Store, row: Row) -> Iterator[int]:
    record = row.record
    if row.lineage != record.id:
        yield keys.lineage(store, row.lineage)
    if record.topic:
        yield keys.topic(store, record.topic)
    if record.metadata:
        yield from keys.of_metadata(store, record.metadata)
    for name in record.entities:
        yield keys.entity(store, name)
    for name in row.detail.get("alias", ())[:2]:
        yield keys.alias(store, name)
    if "unread" in row.detail and is_readable(row):
        yield keys.unread(store)
    yield from backlog.keys_of(store, row)
    if rank := rank_of(row):
        yield rank_key(store, rank)
    if record.function is Function.WORKING:
        yield keys.working(store)
    if "vector" in row.detail:
        yield keys.latent(store, row.detail["dimensions"])
    if "item" in row.detail:
        yield from (keys.item(store, None), keys.item(store, row.detail["item"]["key"]))
    if "job" in row.detail:
        yield from (keys.jobs(store), keys.jobs(store, row.detail["job"]["id"]))
    if "exported_to" in row.detail:
        yield keys.export_folders(store)
    if "fingerprint" in row.detail:
        yield keys.cut(store, row.detail["fingerprint"])
    if "ingest" in row.detail:
        yield keys.imports(store)
    if "document" in row.detail:
        yield from _manifest_keys(store, row)
    if record.level is Level.PASSAGE:
        yield keys.passages(store, row.session_key, retired="retired_at" in row.detail)
    if record.level is Level.STEP:
        yield from (keys.steps(store), keys.steps(store, "session", record.session or ""))
        files = {str(path).rpartition("/")[2] for path in record.metadata.get("files", ())}
        yield from (keys.steps(store, "file", name) for name in files)
    if record.level is Level.FACT:
        yield keys.gist(store, record)
        if lender := claim_in(row).borrowed_from:
            yield keys.borrows(store, lender)
        yield from claim_keys(store, row)
        if still_holds(row):
            names = questions.names_of(record, claim_in(row), own_topic="exact" in row.detail)
            yield from (keys.question(store, name) for name in set(names))


def _manifest_keys(store: Store, manifest: Row) -> Iterator[int]:
    note = manifest.detail["document"]
    ways: list[tuple[str, ...]] = [("path", note["path"])]
    if manifest.record.status in CURRENT:
        ways += [(), ("digest", note["digest"]), *(("folder", str(one)) for one in PurePath(note["path"]).parents)]
    return (keys.document(store, note["collection"], *by) for by in ways)


def claim_keys(store: Store, fact: Row) -> Iterator[int]:
    """Yields the keys by which other facts find this one."""
    record = fact.record
    yield keys.wording(store, record)
    current = still_holds(fact)
    if current or record.status is Status.SUPERSEDED:
        names = {*filed_under(claim_in(fact), record.text), *([keys.folded(record.topic)] if record.topic else [])}
        names |= {BELIEFS} if record.kind is Kind.BELIEF else set()
        yield from (keys.claim(store, name, current=current) for name in names)
