"""Stores what another memory held, as facts. Each leaves a turn, so that it is imported once, even if it is erased."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from engrain import inputs
from engrain.claims.claim import Claim
from engrain.claims.judge import Verdict
from engrain.core.scope import Scope
from engrain.records import CURRENT
from engrain.sources.formats.items import Remembered
from engrain.sources.formats.times import Times
from engrain.store.protocol import Row, Turn
from engrain.write.facts import disputes
from engrain.write.facts.build import given
from engrain.write.facts.reconcile import Reconciler
from engrain.write.facts.remember import checked_fields, read_claim
from engrain.write.parses import Parses
from engrain.write.transaction import Change, claim_reader, rehearsed
from engrain.write.versions import supersede


class Checked(NamedTuple):
    key: int
    """Of its id, or without one of its words."""
    words: int
    claim: Claim
    fields: dict[str, Any]


def checked(scope: Scope, item: Remembered, times: Times) -> Checked | None:
    """Returns the memory, checked and read by the reader; `None` if it is empty."""
    said = checked_fields(scope, text=item.text)["text"]
    if not said:
        return None
    about = checked_fields(scope, topic=item.about or None).get("topic", "")
    text = said if not about or said.startswith(f"{about} ") else f"{about}: {said}"
    at, expires = times.read(item.at), times.read(item.expires)
    fields = checked_fields(scope, text=text, at=at, expires=expires, metadata=item.metadata)
    typed = {name: kind or None for name, kind in (item.entities or {}).items()}
    claim = read_claim(scope, said if item.triple else "", item.triple, typed or None)
    if not item.triple:
        read = claim_reader(scope).read_note(said, about or "user")
        claim = replace(read, end=len(text), entities=tuple((dict(read.entities) | dict(claim.entities)).items()))
    words = scope.store.key("memory", fields["text"])
    key = words if item.id is None else scope.store.key("memory id", inputs.storable(item.id))
    return Checked(key, words, claim, fields)


def store(scope: Scope, batch: Sequence[Checked], *, dry_run: bool) -> int:
    """Returns how many were new."""
    parses = Parses(scope.settings)
    for one in batch:
        parses.prepare(one.fields["text"], one.fields.get("at") or scope.now(), junk=True)
    return rehearsed(scope, partial(_place, batch=batch), dry_run=dry_run, parses=parses)


def _place(change: Change, batch: Sequence[Checked]) -> int:
    session = change.store.key("memories")
    known: dict[int, list[Turn]] = {one.key: [] for one in batch}
    for turn in sorted(change.writer.turns(known, session)):
        known[turn.key].append(turn)
    reconciler = Reconciler(change, _ruling)
    placed: dict[tuple[int, int], Row] = {}
    added = 0
    for key, words, claim, fields in batch:
        if (key, words) not in placed and not any(turn.seq is None or turn.detail == words for turn in known[key]):
            fact = given(change.scope, claim, change.now, fields, change.parses)
            placed[key, words] = row = reconciler.place(fact)
            added += row is fact
    reconciler.finish()
    for (key, _), row in placed.items():
        for earlier in change.rows([turn.seq or 0 for turn in known[key]]):
            _keep_the_later(change, earlier, row)
    marks = enumerate(placed.items(), change.writer.session_length(session))
    change.writer.put_turns([Turn(session, at, key, words, row.seq) for at, ((key, words), row) in marks])
    return added


def _keep_the_later(change: Change, one: Row, other: Row) -> None:
    """Supersedes the earlier of two facts, as the same id with other text is a new version."""
    old, new = sorted((one, other), key=lambda row: row.record.at)
    if old is not new and old.record.status in CURRENT and new.record.status in CURRENT:
        supersede(change, old, new)
        disputes.refresh(change, old)


def _ruling(earlier: Row, later: Row) -> Verdict | None:
    """Returns the verdict on two imported facts.

    Two users do not contradict each other; and where a source has no times, all that it lists holds.
    """
    one, other = earlier.record, later.record
    if one.metadata.get("source") != other.metadata.get("source"):
        return None
    undated = one.at == one.recorded_at and other.at == other.recorded_at
    return Verdict.UNRELATED if undated or one.metadata.get("user_id") != other.metadata.get("user_id") else None
