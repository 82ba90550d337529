"""Stores a fact that the caller states."""

import base64
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

from engrain import inputs
from engrain.claims.claim import Claim
from engrain.claims.judge import Verdict
from engrain.claims.triples import claim_of_triple
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Form, Function, Kind, Level, Record, Status
from engrain.store.detail import Detail
from engrain.store.protocol import Row
from engrain.text.emotion import given_emotion
from engrain.write.assisted import review
from engrain.write.facts import beliefs, build, disputes
from engrain.write.facts.reconcile import Reconciler
from engrain.write.facts.update import new_copy
from engrain.write.facts.wording import same_wording
from engrain.write.parses import Parses
from engrain.write.screen.redaction import screened
from engrain.write.transaction import Change, claim_reader, rehearsed
from engrain.write.vectors import fill_vectors

_MOST_ENTITIES = 100


def checked_fields(scope: Scope, **given: Any) -> dict[str, Any]:
    """Returns the record fields that the caller gave, cleaned and without their secrets."""
    checks: Mapping[str, Any] = {
        "text": inputs.text,
        "kind": lambda value, what: inputs.choice(value, Kind, what),
        "topic": inputs.name,
        "at": scope.moment,
        "expires": lambda value, what: scope.moment(value, what, end_of_day=True),
        "importance": inputs.fraction,
        "confidence": inputs.fraction,
        "resistance": inputs.fraction,
        "pinned": inputs.switch,
        "lasting": inputs.switch,
        "function": lambda value, what: inputs.choice(value, Function, what),
        "form": lambda value, what: inputs.choice(value, Form, what),
        "metadata": inputs.metadata,
        "emotion": given_emotion,
    }
    checked = {name: checks[name](value, name) for name, value in given.items() if value is not None}
    return {name: screened(scope.settings, value) for name, value in checked.items()}


def read_claim(scope: Scope, text: str, triple: object, entities: object) -> Claim:
    if triple is None:
        claim = claim_reader(scope).read_note(text)
    else:
        parts = inputs.several(triple)
        if len(parts) != 3:
            raise InvalidInput('triple must be (subject, predicate, value), such as ("Ana", "works_at", "Halden").')
        subject, predicate, value = (inputs.name(part, "A part of the triple") for part in parts)
        # Read as a pair, so that a predicate such as "password" tells what its value is.
        ((predicate, value),) = screened(scope.settings, {predicate: value}).items()
        claim = claim_of_triple(text, screened(scope.settings, subject), predicate, value)
    if entities is None:
        return claim
    typed = entities.items() if isinstance(entities, Mapping) else ((name, None) for name in inputs.several(entities))
    known = dict(claim.entities)
    for name, kind in typed:
        name = screened(scope.settings, inputs.name(name, "An entity's name"))
        kind = known.get(name, "concept") if kind is None else inputs.name(kind, "An entity's type")
        known[name] = screened(scope.settings, kind)
    if len(known) > _MOST_ENTITIES:
        raise InvalidInput(f"A fact may name {_MOST_ENTITIES} entities, not {len(known)}. Split it.")
    return replace(claim, entities=tuple(known.items()))


def remember(
    scope: Scope,
    claim: Claim,
    fields: dict[str, Any],
    *,
    supports: object = None,
    contradicts: object = None,
    vector: object = None,
) -> Record:
    if "resistance" in fields and fields.setdefault("kind", Kind.BELIEF) is not Kind.BELIEF:
        raise InvalidInput('Only a belief has a resistance. Pass kind="belief", or leave it out.')
    if fields.get("function") is Function.WORKING:
        raise InvalidInput("Use memory.working.add for the working buffer.")
    latent = {} if vector is None else _latent(vector)
    if latent:
        fields.setdefault("form", Form.LATENT)
    elif fields.get("form") is Form.LATENT:
        raise InvalidInput('A "latent" record needs its vector. Pass vector=[…].')
    elif not fields["text"]:
        raise InvalidInput("text is empty. Give some text.")
    # They are read at each rehearsal, and may be iterators.
    backed_ids, opposed_ids = ([] if ids is None else list(inputs.several(ids)) for ids in (supports, contradicts))

    def store(change: Change) -> tuple[Row, list[int]]:
        backed, opposed = _facts_named(change, backed_ids), _facts_named(change, opposed_ids)
        named = {row.record.id for row in (*backed, *opposed)}
        row = _with_vector(change, claim, fields, latent) if latent else state(change, claim, fields, named)
        if row.record.status is not Status.QUARANTINED:
            _weigh_in(change, row, backed, opposed)
        return row, change.rewritten

    parses = Parses(scope.settings)
    parses.prepare(fields["text"], fields.get("at") or scope.now(), junk=True)
    row, rewritten = rehearsed(scope, store, parses=parses)
    fill_vectors(scope, rewritten, in_hand=[row])
    return scope.as_it_stands(review(scope, [row.seq]).facts.get(row.seq, row.record))


def state(change: Change, claim: Claim, fields: Mapping[str, Any], unjudged: Container[str] = ()) -> Row:
    """Places the fact, and returns the row that holds it. The caller has said how it bears on those `unjudged`."""

    def ruling(earlier: Row, later: Row) -> Verdict | None:
        return Verdict.UNRELATED if earlier.record.id in unjudged or later.record.id in unjudged else None

    fact = build.given(change.scope, claim, change.now, fields, change.parses)
    for twin in change.shown(change.find(keys.wording(change.store, fact.record), newest=20)):
        if twin.derived and twin.record.status in CURRENT and same_wording(twin.record, fact.record):
            # The caller now vouches for it, so it must outlive the message it came from.
            new_copy(change, twin, {}, derived=False)
    reconciler = Reconciler(change, ruling)
    row = reconciler.place(fact)
    reconciler.finish()
    chosen = {name: value for name, value in fields.items() if name not in ("text", "at")}
    if row is not fact:
        if "exact" in fact.detail:
            row.detail["exact"] = fact.detail["exact"]
        if set(claim.entities) - set(claim_in(row).entities) or set(claim.edges) - set(claim_in(row).edges):
            build.set_claim(row, claim)
            chosen["entities"] = fact.record.entities
        change.save(row, **chosen | {"metadata": {**row.record.metadata, **fact.record.metadata}})
    if row.record.kind is Kind.BELIEF and row.record.resistance is None:
        change.save(row, resistance=beliefs.DEFAULT_RESISTANCE)
    return row


def _latent(vector: object) -> Detail:
    numbers = inputs.vector(vector)
    return {"vector": base64.b64encode(numbers.astype("<f4").tobytes()).decode(), "dimensions": len(numbers)}


def _with_vector(change: Change, claim: Claim, fields: Mapping[str, Any], latent: Detail) -> Row:
    """Stores a fact with the caller's vector, and returns its row.

    The vector is what it says, so its text neither merges it with another record nor retires one.
    """
    fact = build.given(change.scope, claim, change.now, fields, change.parses)
    fact.detail |= latent
    for twin in change.shown(change.find(keys.wording(change.store, fact.record), newest=20)):
        same = twin.detail.get("vector") == latent["vector"] and twin.record.metadata == fact.record.metadata
        if same and twin.record.status in CURRENT:
            return twin
    change.add([fact])
    return fact


def _facts_named(change: Change, ids: Sequence[object]) -> list[Row]:
    rows = [change.existing(id) for id in ids]
    for row in rows:
        if row.record.level is not Level.FACT:
            raise InvalidInput(f"{row.record.id} is a {row.record.level}. Evidence is for or against a fact.")
    return rows


def _weigh_in(change: Change, row: Row, backed: Sequence[Row], opposed: Sequence[Row]) -> None:
    for other in backed:
        if other is not row and row.record.id not in other.record.supporting:
            beliefs.support(change, other, row)
    for other in opposed:
        if other.record.kind is Kind.BELIEF and other is not row:
            beliefs.contradict(change, other, row)
        elif other is not row:
            disputes.dispute(change, other, row)
