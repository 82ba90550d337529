"""Has the reader read stored messages, and records their facts.

A message is committed first, marked as unread. So it is safe and searchable at once, the model runs under no lock, and
whatever an interruption leaves is finished by a later call.
"""

import logging
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

from engrain.claims.claim import Claim, Said
from engrain.core import keys
from engrain.core.events import EventName
from engrain.core.scope import Scope
from engrain.errors import ModelError, StoreError
from engrain.inputs import Progress
from engrain.records import CURRENT, Level, Status
from engrain.store.protocol import Reader, Row
from engrain.write import provenance
from engrain.write.facts.build import prepare_facts, said_in, speaker_of
from engrain.write.facts.candidates import order_said
from engrain.write.facts.reconcile import Reconciler
from engrain.write.facts.record import record_facts, retire_facts_of
from engrain.write.facts.renew import Renewal
from engrain.write.importance import SMALL_TALK
from engrain.write.ordering import by_time
from engrain.write.parses import Parses
from engrain.write.row_keys import is_readable
from engrain.write.transaction import Change, claim_reader, rehearsed
from engrain.write.versions import versions

_log = logging.getLogger("engrain")

# One transaction: enough for the model's batches to form, and little enough to lose to an interruption.
_BATCH = 256
_TURNS_SEEN = 4


@dataclass(slots=True)
class Read:
    """What reading some messages came to."""

    messages: int = 0
    added: int = 0
    renewed: int = 0
    removed: int = 0
    reopened: int = 0
    """Facts that are new, were read anew, are no facts after all, and had been retired wrongly."""
    rewritten: list[int] = field(default_factory=list)
    """The seqs of the facts that need vectors."""
    problems: tuple[str, ...] = ()


def mark_unread(row: Row) -> None:
    """Marks a person's message as waiting for the reader."""
    if row.record.role == "user":
        row.detail["unread"] = True


def read_waiting(scope: Scope, *, progress: Progress | None = None) -> Read:
    """Reads every message that waits."""
    with scope.read() as reader:
        # As Python's own numbers, a large import's would take 15 MB beside the models.
        seqs = array("q", reader.find(keys.unread(scope.store)))
    return read_messages(scope, seqs, progress=progress)


def read_messages(scope: Scope, seqs: Collection[int], *, progress: Progress | None = None) -> Read:
    """Reads those of the messages that this reader has not. A failure is reported, since they are already stored."""
    read = Read()
    try:
        # A faint change is kept only if it finds what it changes. One batch is sorted as it is read.
        ordered = array("q", by_time(scope, seqs) if len(seqs) > _BATCH else seqs)
        for start in range(0, len(ordered), _BATCH):
            _read_batch(scope, list(ordered[start : start + _BATCH]), read)
            if progress:
                progress("Finding facts", min(start + _BATCH, len(ordered)), len(ordered))
    except (ModelError, StoreError) as error:
        read.problems = (f"{error} The messages are stored and searchable; `tend` finds the facts of new ones.",)
        _log.warning("%s", read.problems[0])
    return read


def said_by(reader: Reader, message: Row) -> Said:
    """Returns a message as the reader takes it: with the turn before it, and without its forgotten spans."""
    text = message.record.text
    if message.whole_text is not None:
        text = message.whole_text
        forgotten = [row for row in reader.rows(reader.dependents([message.seq])) if provenance.hides(row)]
        for start, end in (span for row in forgotten for span in provenance.spans_in(message, row)):
            text = f"{text[:start]}{' ' * (end - start)}{text[end:]}"
    record = message.record
    turns = reader.rows(reader.messages_before(message, _TURNS_SEEN)) if message.session_key else []
    # Named people who chat have no assistant among them.
    between_people = bool(record.name and turns) and all(turn.record.role == "user" for turn in turns)
    between_people = between_people and (len(turns) == _TURNS_SEEN or any(t.record.name != record.name for t in turns))
    said = Said(text, speaker_of(record), between_people=between_people)
    before = max(turns, key=lambda turn: (turn.record.at, turn.seq), default=None)
    if before and before.record.status in CURRENT and before.record.role in ("user", "assistant"):
        return said._replace(before=before.record.text, before_id=before.lineage)
    return said


def _read_batch(scope: Scope, seqs: Sequence[int], read: Read) -> None:
    model = claim_reader(scope)
    with scope.read() as reader:
        messages = sorted(filter(is_readable, reader.rows(seqs)), key=order_said)
    if not messages:
        return
    version = model.version()
    due = [row for row in messages if _is_due(row, version)]
    if not due:
        return
    with scope.read() as reader:
        said = [said_by(reader, row) for row in due]
    readings = list(zip(due, said, model.read(said), strict=True))
    parses = Parses(scope.settings)
    for row, _, found in readings:
        prepare_facts(parses, found, said_in(row), row.record.at, row.record.name)
    change, renewal, count = rehearsed(scope, partial(_record, readings=readings, version=version), parses=parses)
    read.messages += count
    read.added += len(change.told(EventName.ADDED))
    read.renewed += renewal.renewed
    read.removed += renewal.removed
    read.reopened += renewal.reopened
    read.rewritten += change.rewritten


def _is_due(message: Row, version: str) -> bool:
    return is_readable(message) and ("unread" in message.detail or message.detail.get("reader") != version)


def _record(
    change: Change, readings: Sequence[tuple[Row, Said, list[Claim]]], version: str
) -> tuple[Change, Renewal, int]:
    reconciler = Reconciler(change)
    renewal = Renewal(change, reconciler)
    seqs = [row.seq for row, _, _ in readings]
    stored = {row.seq: row for row in change.rows(seqs)}
    stating = change.rows(change.writer.dependents(seqs))
    have_facts = {support.seq for row in stating if row.record.level is Level.FACT for support in row.supports}
    done = []
    for seen, said, claims in readings:
        # While the model ran, the message may have been erased, partly forgotten or read by another process.
        message = stored.get(seen.seq)
        if message is None or message.record.text != seen.record.text or not _is_due(message, version):
            continue
        lacking = reconciler.verdicts_lacking()
        claims = [claim for claim in claims if _still_stands(change, claim, said)]
        unstated = renewal.renew(message, claims) if message.seq in have_facts else claims
        facts = record_facts(reconciler, message, unstated, change.parses)
        _mark_read(change, message, facts, version)
        # If this is the last rehearsal, the message is read again with the verdicts that it lacked.
        if reconciler.verdicts_lacking() > lacking:
            mark_unread(message)
            change.save(message)
        done.append(message)
    reconciler.finish()
    for message in done:
        if message.lineage != message.record.id:
            every = [change.held(row) for row in versions(change.store, change.writer, message)]
            retire_facts_of(change, [row for row in every if row.record.status is Status.SUPERSEDED])
    return change, renewal, len(done)


def _still_stands(change: Change, claim: Claim, said: Said) -> bool:
    """Returns whether the claim holds no gap of an erasure, nor words of a turn that has since lost them."""
    if provenance.GAP in said.text[claim.start : claim.end] + claim.question + claim.referent:
        return False
    if not claim.borrowed_from:
        return True
    first = change.by_id([claim.borrowed_from])
    lenders = versions(change.store, change.writer, first[0]) if first else []
    return any(row.record.status in CURRENT and row.record.text == said.before for row in lenders)


def _mark_read(change: Change, message: Row, facts: Sequence[Row], version: str) -> None:
    record = message.record
    own = [fact.record for fact in facts if fact.supports[0].seq == message.seq]
    message.detail.pop("unread", None)
    message.detail["reader"] = version
    importance = max((fact.record.importance for fact in facts), default=SMALL_TALK)
    change.save(
        message,
        # So that `as_of` finds the message for as long back as one of its facts holds.
        valid_from=min([record.valid_from, *(fact.valid_from for fact in own)]),
        importance=importance if record.importance == SMALL_TALK else record.importance,
    )
