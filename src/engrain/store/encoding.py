"""Turns a row into column values and back."""

import json
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from operator import attrgetter
from typing import Any

from engrain.records import (
    EMOTION_LABELS,
    NOT_ESTIMATED,
    Emotion,
    Form,
    Function,
    Kind,
    Level,
    Status,
    record_from,
)
from engrain.store.protocol import Row, Support

COLUMNS = (
    "level", "kind", "status", "role", "session", "at", "at_offset", "recorded_at", "occurred_from", "occurred_to",
    "valid_from", "valid_to", "expires", "importance", "confidence", "pinned", "lineage", "superseded_by",
    "derived", "outdated_at", "valence", "arousal", "dominance", "feeling", "function", "form", "lasting",
    "renewed_at",
)  # fmt: skip

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_BODY_TUPLES = ("entities", "supporting", "contradicting", "junk_reasons")
_BODY_FIELDS = (
    "text",
    "name",
    "session",
    "ref",
    "topic",
    "subject",
    "value",
    "compatibility",
    "junk_score",
    "metadata",
    *_BODY_TUPLES,
)
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_body_values = attrgetter(*_BODY_FIELDS)
_from_json = json.JSONDecoder().raw_decode
_LEVELS = {level.value: level for level in Level}
_KINDS = {kind.value: kind for kind in Kind}
_FUNCTIONS = {function.value: function for function in Function}
_FORMS = {form.value: form for form in Form}
_STATUSES = {status.value: status for status in Status}


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def columns(row: Row) -> tuple[object, ...]:
    """Returns the values of `COLUMNS`."""
    record = row.record
    first, last = record.occurred or (None, None)
    return (
        str(record.level),
        str(record.kind),
        str(record.status),
        record.role,
        row.session_key,
        microseconds(record.at),
        int((record.at.utcoffset() or timedelta()).total_seconds()),
        microseconds(record.recorded_at),
        first and first.toordinal(),
        last and last.toordinal(),
        microseconds(record.valid_from),
        record.valid_to and microseconds(record.valid_to),
        record.expires and microseconds(record.expires),
        record.importance,
        record.confidence,
        int(record.pinned),
        None if row.lineage == record.id else row.lineage,
        record.superseded_by,
        int(row.derived),
        row.outdated_at and microseconds(row.outdated_at),
        *emotion_columns(record.emotion if record.emotion.estimated else NOT_ESTIMATED),
        str(record.function),
        str(record.form),
        int(record.lasting),
        record.renewed_at and microseconds(record.renewed_at),
    )


def emotion_columns(estimate: Emotion) -> tuple[int, int, int, int]:
    """Estimates are whole thousandths. They change with the vectors, so they stay out of the body."""
    label = EMOTION_LABELS.index(estimate.label)
    return round(estimate.valence * 1000), round(estimate.arousal * 1000), round(estimate.dominance * 1000), label


def body(row: Row) -> bytes:
    """Returns everything in the row that a user wrote."""
    fields = {name: value for name, value in zip(_BODY_FIELDS, _body_values(row.record), strict=True) if value}
    if row.record.resistance is not None:
        fields["resistance"] = row.record.resistance
    if not (felt := row.record.emotion).estimated:
        fields["emotion"] = {name: getattr(felt, name) for name in ("valence", "arousal", "dominance", "label")}
    if row.whole_text is not None:
        fields["whole_text"] = row.whole_text
    if row.detail:
        fields["detail"] = row.detail
    return _to_json(fields).encode()


def metadata_in(body: bytes) -> dict[str, Any]:
    metadata: dict[str, Any] = _from_json(body.decode())[0].get("metadata", {})
    return metadata


def decode(scope: str, values: tuple[Any, ...], supports: list[Support]) -> Row:
    """Reads `seq, id, body, uses, last_used` followed by `COLUMNS`."""
    (seq, id, data, uses, last_used, level, kind, status, role, session, at, offset, recorded_at, first, last,
     valid_from, valid_to, expires, importance, confidence, pinned, lineage, superseded_by, derived,
     outdated_at, valence, arousal, dominance, feeling, function, form, lasting, renewed_at) = values  # fmt: skip
    fields = _from_json(data.decode())[0]
    whole_text, detail = fields.pop("whole_text", None), fields.pop("detail", {})
    for name in _BODY_TUPLES:
        if name in fields:
            fields[name] = tuple(fields[name])
    given = fields.get("emotion")
    epoch = _epoch_in(offset)
    said = epoch + at * _MICROSECOND
    fields.setdefault("text", "")
    fields["id"], fields["scope"], fields["role"] = id, scope, role
    fields["level"], fields["kind"], fields["status"] = _LEVELS[level], _KINDS[kind], _STATUSES[status]
    fields["function"], fields["form"] = _FUNCTIONS[function], _FORMS[form]
    fields["at"], fields["recorded_at"] = said, _EPOCH + recorded_at * _MICROSECOND
    fields["valid_from"] = said if valid_from == at else epoch + valid_from * _MICROSECOND
    fields["importance"], fields["confidence"], fields["uses"] = importance, confidence, uses
    fields["pinned"], fields["lasting"], fields["superseded_by"] = bool(pinned), bool(lasting), superseded_by
    fields["emotion"] = Emotion(**given) if given else _estimate(valence, arousal, dominance, feeling)
    # Most rows have none of the rest.
    if first is not None:
        fields["occurred"] = (date.fromordinal(first), date.fromordinal(last))
    if supports:
        fields["sources"] = tuple(dict.fromkeys(support.id for support in supports))
    if valid_to is not None:
        fields["valid_to"] = epoch + valid_to * _MICROSECOND
    if expires is not None:
        fields["expires"] = epoch + expires * _MICROSECOND
    if renewed_at is not None:
        fields["renewed_at"] = _EPOCH + renewed_at * _MICROSECOND
    if last_used is not None:
        fields["last_used"] = _EPOCH + last_used * _MICROSECOND
    return Row(
        record=record_from(fields),
        seq=seq,
        lineage=lineage or id,
        session_key=session,
        supports=supports,
        derived=bool(derived),
        outdated_at=None if outdated_at is None else epoch + outdated_at * _MICROSECOND,
        detail=detail,
        whole_text=whole_text,
    )


@lru_cache(maxsize=4096)
def _estimate(valence: int, arousal: int, dominance: int, feeling: int) -> Emotion:
    label = EMOTION_LABELS[feeling]
    return Emotion(
        valence=valence / 1000, arousal=arousal / 1000, dominance=dominance / 1000, label=label, estimated=True
    )


@lru_cache(maxsize=128)
def _epoch_in(offset: int) -> datetime:
    return _EPOCH.astimezone(timezone(timedelta(seconds=offset))) if offset else _EPOCH
