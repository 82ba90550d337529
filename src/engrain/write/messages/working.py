"""The short-term buffer. Its items are messages whose function is "working", so every process sees them."""

from collections.abc import Sequence

from engrain.claims.claim import Said
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.working import leaving, lifetime
from engrain.records import Function, Kind, Level, Record
from engrain.store.protocol import Row
from engrain.write import backlog
from engrain.write.erase import remove
from engrain.write.facts.build import extracted, prepare_facts
from engrain.write.importance import SMALL_TALK
from engrain.write.messages import reading
from engrain.write.messages.parse import Message
from engrain.write.parses import Parses
from engrain.write.transaction import Change, changing, claim_reader, new_id, revise
from engrain.write.vectors import fill_vectors


def add(scope: Scope, message: Message, importance: float | None) -> Record:
    rated = importance is not None or message.role != "user"
    claims = [] if rated else claim_reader(scope).read([Said(message.text, message.name or "user")])[0]
    parses = Parses(scope.settings)
    parses.prepare(message.text, scope.now(), message.name)
    prepare_facts(parses, claims, message.text, scope.now(), message.name)
    with changing(scope, parses=parses) as change:
        now = change.now
        record = Record(
            id=new_id(),
            scope=scope.name,
            text=message.text,
            level=Level.MESSAGE,
            kind=Kind.OBSERVATION,
            function=Function.WORKING,
            at=now,
            recorded_at=now,
            valid_from=now,
            occurred=parses.occurred(message.text, now),
            role=message.role,
            name=message.name,
            metadata=message.metadata,
            importance=SMALL_TALK,
        )
        row = Row(record=record, lineage=record.id)
        if importance is None:
            stated = [extracted(row, claim, parses).record.importance for claim in claims if not claim.tentative]
            importance = max(stated, default=SMALL_TALK)
        # An important item has no end, so it is not lost even if nothing ever comes to promote it.
        expires = None if importance >= change.settings.least_importance else now + lifetime(change.settings)
        revise(row, importance=importance, expires=expires, valid_from=now)
        change.add([row])
        promoted = _release(change, leaving(change.settings, change.find(keys.working(change.store)), now))
    _read_and_embed(scope, promoted, change.rewritten)
    return row.record


def settle(scope: Scope, *, everything: bool = False, dry_run: bool = False) -> list[Record]:
    """Lets go of the items whose time is up, or of all. Returns those that were promoted."""
    with scope.read() as reader:
        rows = reader.rows(reader.find(keys.working(scope.store)))
    going = rows if everything else leaving(scope.settings, rows, scope.now())
    if dry_run or not going:
        return [row.record for row in going if row.record.expires is None]
    with changing(scope) as change:
        still = [row for row in change.rows([row.seq for row in going]) if row.record.function is Function.WORKING]
        promoted = _release(change, still)
    _read_and_embed(scope, promoted, change.rewritten)
    return [row.record for row in promoted]


def _read_and_embed(scope: Scope, promoted: Sequence[Row], rewritten: Sequence[int]) -> None:
    read = reading.read_messages(scope, [row.seq for row in promoted])
    fill_vectors(scope, [*rewritten, *read.rewritten])


def _release(change: Change, rows: Sequence[Row]) -> list[Row]:
    promoted = []
    for row in rows:
        if row.record.expires is not None:
            remove(change, row)
            continue
        reading.mark_unread(row)
        if change.assisted:
            backlog.mark(row)
        change.save(row, function=Function.EXPERIENTIAL)
        promoted.append(row)
    return promoted
