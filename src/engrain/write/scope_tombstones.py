"""The tombstones of whole scopes, so that another device's export does not bring an erased scope back.

One has the fingerprints of the rows that went. It holds only against a store or an export that does not have it yet.
What is stored with it in hand came later, so a scope can be restored or filled again.
"""

import secrets
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from engrain.records import Level
from engrain.store.protocol import ERASED_SCOPES, Reader, Selection, Store, Turn, Writer
from engrain.write import fingerprints

_ROWS_A_PAGE = 1000
# The key of the turns that list them. Each one's fingerprints are the turns of the session that its id names.
_LISTED = 1


class ScopeTombstone(NamedTuple):
    id: int
    scope: int
    """`hash_of` its scope's name."""
    fingerprints: frozenset[int]


def hash_of(scope: str) -> int:
    """Returns what stands for the name in every store."""
    return int.from_bytes(blake2b(scope.encode(), digest_size=8, person=b"scope").digest()) >> 1


def new(scope: str, erased: Iterable[int]) -> list[ScopeTombstone]:
    """Returns a tombstone for those fingerprints, or none if there are none."""
    held = frozenset(erased)
    return [ScopeTombstone(secrets.randbits(63), hash_of(scope), held)] if held else []


def fingerprints_in(reader: Reader, after: int = 0) -> tuple[set[int], int]:
    """Returns the fingerprints of the rows beyond that seq, and the last seq.

    What is derived needs none, since it falls with its sources.
    """
    found = set[int]()
    while rows := reader.select(Selection({"level": list(Level)}), after, _ROWS_A_PAGE):
        found.update(
            each for row in rows if not (row.derived and row.supports) for each in fingerprints.of_row(row, {})
        )
        after = rows[-1].seq
    return found, after


def stored(store: Store, scope: str | None) -> list[ScopeTombstone]:
    """Returns the scope's, or with `None` those of all scopes, in a stable order."""
    with store.read(ERASED_SCOPES) as reader:
        listed = reader.turns([_LISTED], None if scope is None else hash_of(scope))
        return [
            ScopeTombstone(id, of, frozenset(turn.position for turn in reader.session_turns(id)))
            for of, id in sorted((turn.session, turn.position) for turn in listed)
        ]


def put(writer: Writer, tombstones: Iterable[ScopeTombstone]) -> None:
    """Stores those that are new. The writer must be that of `ERASED_SCOPES`."""
    for id, scope, erased in tombstones:
        if all(turn.position != id for turn in writer.session_turns(scope)):
            held = [Turn(id, fingerprint, id, None, None) for fingerprint in sorted(erased)]
            writer.put_turns([Turn(scope, id, _LISTED, None, None), *held])


def keep(store: Store, tombstones: Iterable[ScopeTombstone]) -> None:
    if given := list(tombstones):
        with store.write(ERASED_SCOPES) as writer:
            put(writer, given)
