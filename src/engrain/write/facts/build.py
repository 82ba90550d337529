"""Builds the rows of facts from claims."""

from collections.abc import Iterable, Mapping
from datetime import datetime, time, timedelta
from typing import Any

from engrain.claims.claim import Claim, Mood
from engrain.claims.referents import narrowed, quotation
from engrain.records import Function, Kind, Level, Record, record_of, revised
from engrain.store.protocol import Row, Support
from engrain.text.dates import Days
from engrain.write.importance import importance_of
from engrain.write.parses import Parses
from engrain.write.transaction import new_id

_YEARS = range(100, 9900)
_EXPERIENCES = (Kind.EVENT, Kind.OBSERVATION, Kind.PROCEDURE, Kind.EMOTIONAL)


def speaker_of(record: Record) -> str:
    return record.name or "user"


def said_in(message: Row) -> str:
    """Returns the text that spans count from."""
    return message.record.text if message.whole_text is None else message.whole_text


def prepare_facts(parses: Parses, claims: Iterable[Claim], text: str, at: datetime, speaker: str | None) -> None:
    """Parses the words of the facts that `extracted` will make of a text's claims."""
    for claim in claims:
        parses.prepare(quotation(claim, text), at, speaker, junk=True)


def extracted(message: Row, claim: Claim, parses: Parses) -> Row:
    """Returns the fact that a claim in the message makes. Its support needs the message's seq: see `standing_on`."""
    source = message.record
    fields = wording(message, claim) | {"role": source.role, "confidence": claim.confidence}
    row = _row(source.scope, claim, source.at, source.recorded_at, fields, parses)
    row.derived = True
    return row


def standing_on(message: Row, claim: Claim) -> Support:
    return Support(message.seq, message.record.id, claim.start, claim.end)


def given(scope: str, claim: Claim, now: datetime, fields: Mapping[str, Any], parses: Parses) -> Row:
    """Returns the fact that a caller states. What the caller gives wins over what was understood."""
    chosen: dict[str, Any] = understood(claim) | {"confidence": claim.confidence} | dict(fields)
    row = _row(scope, claim, chosen.pop("at", now), now, chosen, parses)
    if "topic" in fields:
        row.detail["exact"] = True
    return row


def understood(claim: Claim) -> dict[str, Any]:
    return {
        "kind": claim.kind,
        "lasting": claim.lasting,
        "topic": claim.topic,
        "subject": claim.subject or None,
        "value": claim.value or None,
        "entities": tuple(dict.fromkeys([name for name, _ in claim.entities] + _ends_of_edges(claim))),
    }


def wording(message: Row, claim: Claim) -> dict[str, Any]:
    """Returns the fields that a fact takes from the message it quotes."""
    source = message.record
    quoted = {"text": quotation(claim, said_in(message)), "name": source.name, "session": source.session}
    return understood(claim) | quoted | {"metadata": source.metadata}


def claim_at(claim: Claim, message: Row, support: Support) -> Claim:
    """Returns the claim as that span of the message states it, with nothing from its earlier wording."""
    text = said_in(message)
    return narrowed(claim, text, support.start or 0, len(text) if support.end is None else support.end)


def set_claim(row: Row, claim: Claim) -> None:
    row.parsed, row.detail["claim"] = claim, claim.to_json()


def period(at: datetime, days: Days | None, claim: Claim) -> dict[str, Any]:
    """Returns a fact's times.

    A fact holds from when it occurred, if that is known and past, else from when it was said.
    """
    if days is None or days[0].year not in _YEARS or days[1].year not in _YEARS:
        return {"occurred": days, "valid_from": at, "valid_to": None}
    first, last = (datetime.combine(day, time.min, at.tzinfo) for day in days)
    bounded = claim.mood in (Mood.PAST, Mood.TEMPORARY) and claim.kind != "event" and not claim.negated
    return {"occurred": days, "valid_from": min(first, at), "valid_to": last + timedelta(days=1) if bounded else None}


def _row(scope: str, claim: Claim, at: datetime, now: datetime, fields: dict[str, Any], parses: Parses) -> Row:
    times = period(at, parses.occurred(fields["text"], at), claim)
    fields.setdefault("function", Function.EXPERIENTIAL if fields["kind"] in _EXPERIENCES else Function.FACTUAL)
    fields["emotion"] = fields.get("emotion") or parses.emotion(fields["text"])
    record = record_of(id=new_id(), scope=scope, level=Level.FACT, at=at, recorded_at=now, **times, **fields)
    row = Row(record=record, lineage=record.id)
    if "importance" in fields:
        row.detail["rated"] = True
    else:
        row.record = revised(record, importance=importance_of(record))
    set_claim(row, claim)
    return row


def _ends_of_edges(claim: Claim) -> list[str]:
    return [name for subject, _, target in claim.edges for name in (subject, target)]
