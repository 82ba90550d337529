"""Edits a record at the caller's wish: a change, a correction, or only a pin."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engrain.claims.claim import Claim
from engrain.claims.triples import claim_of_triple
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, NOT_ESTIMATED, Level, Record, Status
from engrain.store.protocol import Row
from engrain.write import backlog, choices, provenance
from engrain.write.assisted import review
from engrain.write.documents import tombstones
from engrain.write.facts import disputes
from engrain.write.facts.build import given, period, speaker_of
from engrain.write.facts.reconcile import Reconciler
from engrain.write.facts.record import retire_facts_of
from engrain.write.messages import reading
from engrain.write.parses import Parses
from engrain.write.screen import quarantine
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change, claim_reader, new_id, rehearsed, revise
from engrain.write.vectors import fill_vectors
from engrain.write.versions import origin, pass_turn, supersede

_LONGEST_VALUE = 60


def update(scope: Scope, id: str, fields: Mapping[str, Any], *, correction: bool = False) -> Record:
    if not fields:
        raise InvalidInput("Nothing to update. Give new text, or a field such as importance.")
    if fields.get("text") == "":
        raise InvalidInput("text is empty. To remove the record, forget or erase it.")
    claim, parses = _read_ahead(scope, id, fields, correction=correction)

    def edit(change: Change) -> tuple[Row, list[int]]:
        old = _editable(change, id)
        if fields.get("text", old.record.text) == old.record.text:
            return _with_same_words(change, old, fields), change.rewritten
        if claim:
            return _reworded_fact(change, old, claim, fields, correction=correction), change.rewritten
        return _reworded_message(change, old, dict(fields)), change.rewritten

    new, seqs = rehearsed(scope, edit, parses=parses)
    if "unread" in new.detail:
        seqs += reading.read_messages(scope, [new.seq]).rewritten
        with scope.read() as reader:
            new = reader.row(new.record.id) or new
    fill_vectors(scope, seqs, in_hand=[new])
    review(scope, seqs)
    return new.record


def _editable(change: Change, id: str) -> Row:
    row = change.existing(id)
    record = row.record
    if record.status not in CURRENT:
        successor = f"update its successor {record.superseded_by}, or " if record.superseded_by else ""
        raise InvalidInput(f"{id} is {record.status}: {successor}restore it first.")
    if record.level not in (Level.MESSAGE, Level.FACT):
        raise InvalidInput(f"{id} is a {record.level}. Only messages and facts can be updated.")
    return row


def _read_ahead(scope: Scope, id: str, fields: Mapping[str, Any], *, correction: bool) -> tuple[Claim | None, Parses]:
    """Parses the new version's text before the lock is taken. Also returns its claim, if it is a fact's new text."""
    with scope.read() as reader:
        record = scope.existing(reader, id).record
    rewords_fact = "text" in fields and record.level is Level.FACT
    at = fields.get("at") or (scope.now() if rewords_fact and not correction else record.at)
    parses = Parses(scope.settings)
    parses.prepare(fields.get("text", record.text), at, record.name, junk=True)
    return claim_reader(scope).read_note(fields["text"], speaker_of(record)) if rewords_fact else None, parses


def _with_same_words(change: Change, old: Row, fields: Mapping[str, Any]) -> Row:
    """Returns a new copy, or the row itself where nothing differs but its pin, which is no part of what it says."""
    differing = {name for name, value in fields.items() if getattr(old.record, name) != value}
    # To name the topic that was read is still to choose it.
    differing |= {"topic"} if "topic" in fields and "exact" not in old.detail else set()
    if differing - {"pinned"}:
        return new_copy(change, old, fields, derived=old.derived)
    if differing:
        choices.note(change, [old], "pinned_at")
        change.save(old, pinned=fields["pinned"])
    return old


def new_copy(change: Change, old: Row, fields: Mapping[str, Any], *, derived: bool) -> Row:
    """Makes a version with the same words. It takes over the whole period, and all that stood on the old one."""
    fields = dict(fields)
    if "at" in fields:
        days = change.parses.occurred(old.record.text, fields["at"])
        is_fact = old.record.level is Level.FACT
        fields |= period(fields["at"], days, claim_in(old)) if is_fact else {"valid_from": fields["at"]}
        fields["occurred"] = days
    detail = old.detail | {"origin": origin(old)}
    if "topic" in fields:
        detail["exact"] = True
    record = replace(old.record, id=new_id(), recorded_at=change.now, **fields)
    new = replace(old, record=record, seq=0, supports=list(old.supports), detail=detail, derived=derived)
    change.add([new])
    pass_turn(change, old, new)
    for row in change.dependents(old):
        row.supports = [s._replace(seq=new.seq, id=record.id) if s.seq == old.seq else s for s in row.supports]
        change.save(row)
    old.detail["copied"] = True
    supersede(change, old, new, until=old.record.valid_from)
    disputes.unlink(change, old, successor=new)
    if old.record.supporting or old.record.contradicting:
        change.save(old, supporting=(), contradicting=())
    return new


def _reworded_fact(change: Change, old: Row, claim: Claim, fields: Mapping[str, Any], *, correction: bool) -> Row:
    """Returns the caller's own statement: from now on, or as a correction from when and where the old one was said."""
    before = old.record
    kept = ("kind", "name", "importance", "pinned", "expires", "resistance", "metadata")
    inherited = {name: getattr(before, name) for name in (*kept, *(["topic"] if old.detail.get("exact") else []))}
    inherited |= {} if before.emotion.estimated else {"emotion": before.emotion}
    inherited |= {"at": before.at, "role": before.role, "session": before.session} if correction else {}
    was = claim_in(old)
    if was.subject and was.relation and (claim.dangling or not claim.topic) and len(fields["text"]) <= _LONGEST_VALUE:
        # "Porto, near the river" states no relation of its own: it is a new value for the old one.
        value = claim.value or next((name for name, _ in claim.entities), "") or fields["text"].partition(",")[0]
        claim = replace(claim_of_triple(fields["text"], was.subject, was.relation, value), speaker=was.speaker)
        inherited["topic"] = before.topic
    new = given(
        change.scope, claim, change.now, {**inherited, "confidence": before.confidence, **fields}, change.parses
    )
    if correction:
        new.detail["correction"], new.supports = True, list(old.supports)
        if "at" not in fields and new.record.occurred in (None, before.occurred):
            revise(new, occurred=before.occurred, valid_from=before.valid_from, valid_to=before.valid_to)
    if junk := quarantine.held_back(change, new):
        junk.detail["rewords"] = before.id
        change.save(junk)
        return junk
    new.lineage = old.lineage
    change.add([new])
    give_way(change, old, new)
    Reconciler(change, may_retire=False).contest(new)
    return new


def give_way(change: Change, old: Row, new: Row) -> None:
    """Supersedes a fact with the caller's rewording. After a correction it never held, and its words are hidden."""
    if corrected := "correction" in new.detail:
        old.detail["corrected"] = True
        tombstones.bury(change, old)
        drop_summaries(change, old)
    supersede(change, old, new, until=old.record.valid_from if corrected else None)
    disputes.refresh(change, old)
    provenance.refresh_sources(change, old)
    provenance.refresh_replies(change, old)


def _reworded_message(change: Change, old: Row, fields: dict[str, Any]) -> Row:
    at = fields.get("at", old.record.at)
    if old.record.emotion.estimated:
        fields.setdefault("emotion", NOT_ESTIMATED)
    times = {"recorded_at": change.now, "occurred": change.parses.occurred(fields["text"], at), "valid_from": at}
    fresh: dict[str, Any] = {"status": Status.ACTIVE, "junk_score": 0.0, "junk_reasons": (), "compatibility": 0.0}
    fresh |= quarantine.verdict(change.settings, fields["text"], Level.MESSAGE, old.record.role, change.parses.junk)
    record = replace(old.record, id=new_id(), **fresh, **times, **fields)
    new = Row(record=record, lineage=old.lineage, session_key=old.session_key)
    reading.mark_unread(new)
    if change.assisted:
        backlog.mark(new)
    change.add([new])
    pass_turn(change, old, new)
    supersede(change, old, new, until=old.record.valid_from)
    if "unread" not in new.detail:
        retire_facts_of(change, [old])
    return new
