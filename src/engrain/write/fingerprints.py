"""Tombstones that mean the same in every store, so that an export can carry them.

A row's fingerprints are hashes of its id and of what was said, by which another store knows its own copy. A tombstone
is a fingerprint of a row that the user erased. What fell with that row gets none: it may have more to stand on there.

An odd fingerprint holds for ever. An even one is of something that can be stored anew, such as another "yes" in the
same session, so it holds only against a store or an export that has not seen the erasure yet.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b

from engrain.core import keys
from engrain.records import Level
from engrain.store.encoding import microseconds
from engrain.store.protocol import Reader, Row, Store, Turn
from engrain.write.facts.build import said_in
from engrain.write.provenance import QUOTED
from engrain.write.transaction import Change

# As `new_id` makes it for a session that was given no name. It is another on each device.
_MADE_UP_NAME = re.compile("[0-9a-f]{22}")


def of_text(row: Row) -> int:
    """Returns the fingerprint of a message or a passage. It stays the same when a part of the text is erased."""
    if "fingerprint" in row.detail:
        return int(row.detail["fingerprint"], 16)
    record = row.record
    if item := row.detail.get("item"):
        return _hash("item", item["key"], item["value"], lasting=False)
    if record.level is Level.PASSAGE:
        return _hash("passage", re.split(r"[/\\]", str(record.metadata.get("path")))[-1], said_in(row), lasting=False)
    # A time that was left to default is the time of storing.
    at = None if record.at == record.recorded_at else microseconds(record.at)
    session = None if at and _MADE_UP_NAME.fullmatch(record.session or "") else record.session
    if record.ref is not None and session:
        return _hash("ref", session, record.ref, lasting=True)
    return _hash("said", session, record.role, record.name, said_in(row), at, lasting=at is not None)


def keep(row: Row) -> None:
    """Notes the fingerprint on a row whose text is about to be cut."""
    row.detail["fingerprint"] = f"{of_text(row):016x}"


def of_id(id: str) -> int:
    return _hash("id", id, lasting=True)


def of_row(row: Row, sources: Mapping[str, int]) -> Iterator[int]:
    """Yields all of a row's fingerprints. `sources` has, by id, `of_text` for the texts that it stands on."""
    record = row.record
    yield of_id(record.id)
    if record.level in QUOTED:
        yield of_text(row)
    elif record.level is Level.STEP and "call" in row.detail:
        yield _hash("call", row.detail["call"], lasting=True)
    elif record.level is Level.FACT and record.text:
        for source in filter(None, (sources.get(support.id) for support in row.supports)):
            yield _hash("stated", source, keys.plain(record.text), lasting=bool(source & 1))
        if not row.supports:
            yield _hash("fact", record.name, record.text, microseconds(record.at), record.metadata, lasting=False)


def struck(rows: Iterable[Row], tombstones: Collection[int]) -> Iterator[Row]:
    """Yields the rows that the tombstones stand for. Texts must come before the facts that stand on them."""
    sources = {}
    for row in rows:
        if row.record.level in QUOTED:
            sources[row.record.id] = of_text(row)
        if any(fingerprint in tombstones for fingerprint in of_row(row, sources)):
            yield row


def against(tombstones: Iterable[int], known: Collection[int]) -> set[int]:
    """Returns the tombstones that hold against a store or an export which has those `known`."""
    return {tombstone for tombstone in tombstones if tombstone & 1 or tombstone not in known}


def tombstones_for(change: Change, rows: Sequence[Row]) -> set[int]:
    """Returns the fingerprints of rows that are about to be erased, but for any that a message which stays shares."""
    texts = change.rows({support.seq for row in rows for support in row.supports})
    sources = {text.record.id: of_text(text) for text in texts if text.record.level in QUOTED}
    messages = [(row.record, said_in(row)) for row in rows if row.record.level is Level.MESSAGE]
    words = {change.store.key("said", record.role or "", record.name or "", text) for record, text in messages}
    staying = {turn.seq for turn in change.writer.turns(words) if turn.seq} - {row.seq for row in rows}
    return {each for row in rows for each in of_row(row, sources)} - set(map(of_text, change.writer.rows(staying)))


def stored(store: Store, reader: Reader) -> set[int]:
    """Returns the scope's tombstones."""
    return {turn.position for turn in reader.session_turns(keys.tombstones(store))}


def put(change: Change, tombstones: Iterable[int]) -> None:
    session = keys.tombstones(change.store)
    change.writer.put_turns([Turn(session, tombstone, session, None, None) for tombstone in tombstones])


def _hash(*parts: object, lasting: bool) -> int:
    digest = blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 2 << 1 | lasting
