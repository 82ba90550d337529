"""Stores a fact that the caller states, and new versions of records."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, time
from typing import Any

from engrain import inputs
from engrain.errors import InvalidInput
from engrain.records import CURRENT, Kind, Level, Record
from engrain.runtime import Runtime
from engrain.store import keys
from engrain.store.protocol import Row
from engrain.text.dates import Days, occurred
from engrain.write.change import changing, existing, new_id
from engrain.write.vectors import fill_vectors
from engrain.write.versions import supersede


def checked_fields(runtime: Runtime, **given: Any) -> dict[str, Any]:
    """The record fields that the caller gave, cleaned."""
    checks: Mapping[str, Any] = {
        "text": inputs.statement,
        "kind": lambda value, what: inputs.choice(value, Kind, what),
        "topic": lambda value, what: inputs.statement(value, what, limit=inputs.MAX_NAME),
        "at": runtime.moment,
        "expires": lambda value, what: runtime.moment(value, what, end_of_day=True),
        "importance": inputs.fraction,
        "confidence": inputs.fraction,
        "pinned": inputs.switch,
        "metadata": inputs.metadata,
    }
    return {name: checks[name](value, name) for name, value in given.items() if value is not None}


def remember(runtime: Runtime, scope: str, fields: dict[str, Any]) -> Record:
    with changing(runtime, scope) as change:
        at = fields.pop("at", change.now)
        days = occurred(fields["text"], at)
        record = Record(
            id=new_id(),
            scope=scope,
            level=Level.FACT,
            at=at,
            recorded_at=change.now,
            occurred=days,
            valid_from=valid_from(at, days),
            kind=fields.get("kind", Kind.FACT),
            **{name: value for name, value in fields.items() if name != "kind"},
        )
        twins = change.writer.rows(change.writer.find(keys.wording(change.store, record)))
        row = next((twin for twin in twins if twin.record.status in CURRENT), None)
        if row is None:
            change.add([row := Row(record=record, lineage=record.id)])
        else:
            del fields["text"]
            change.save(row, **fields | {"metadata": {**row.record.metadata, **record.metadata}})
    fill_vectors(runtime, scope, change.rewritten)
    return row.record


def update(runtime: Runtime, scope: str, id: str, fields: dict[str, Any]) -> Record:
    if not fields:
        raise InvalidInput("Nothing to update. Give new text, or a field such as importance.")
    with changing(runtime, scope) as change:
        old = existing(change.writer, id, scope)
        before = old.record
        if before.status not in CURRENT:
            successor = f"update its successor {before.superseded_by}, or " if before.superseded_by else ""
            raise InvalidInput(f"{id} is {before.status}: {successor}restore it first.")
        reworded = fields.get("text", before.text) != before.text
        if reworded or "at" in fields:
            at = fields.setdefault("at", change.now if before.level is Level.FACT else before.at)
            days = occurred(fields.get("text", before.text), at)
            fields |= {
                "occurred": days,
                "valid_from": valid_from(at, days) if before.level is Level.FACT else at,
            }
        record = replace(before, id=new_id(), recorded_at=change.now, **fields)
        new = Row(record=record, lineage=old.lineage, session_key=old.session_key)
        change.add([new])
        supersede(change, old, new)
    fill_vectors(runtime, scope, change.rewritten)
    return new.record


def valid_from(at: datetime, days: Days | None) -> datetime:
    """A fact holds from when it occurred, if that is known, else from when it was said."""
    return datetime.combine(days[0], time.min, at.tzinfo) if days and 100 <= days[0].year < 9900 else at
