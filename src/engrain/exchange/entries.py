"""A row as one line of an export, and back. Fields that have their default are left out."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import MISSING, fields
from datetime import UTC, date, datetime
from typing import Any, cast

from engrain import inputs
from engrain.core.paging import row_pages
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.records import EMOTION_LABELS, Emotion, Form, Function, Kind, Level, Record, Status
from engrain.serialise import to_json
from engrain.store.detail import Detail
from engrain.store.protocol import Row, Support

FORMAT = 1
NOT_EXPORTED = frozenset({"job", "ingest", "exported_to"})
"""The keys of `Row.detail` that mark a store's own notes."""
# What a record stands on mostly comes before it, so a reader can resolve sources as it goes.
LEVELS = (Level.MESSAGE, Level.PASSAGE, Level.FACT, Level.EPISODE, Level.THEME, Level.PAGE, Level.STEP, Level.LINK)
IN_SESSIONS = (Level.MESSAGE, Level.STEP)

_WORKED_OUT = ("scope", "sources", "tier", "retention")
_DEFAULTS = {
    field.name: field.default if field.default_factory is MISSING else field.default_factory()
    for field in fields(Record)
    if field.name not in _WORKED_OUT
}


def rows_of(scope: Scope) -> Generator[Row, None, None]:
    """Yields what an export holds of the scope, in its order, as of one moment."""
    with scope.read() as reader:
        for level in LEVELS:
            for page in row_pages(reader, level=level, status=None):
                yield from (row for row in page if NOT_EXPORTED.isdisjoint(row.detail))


def entry_of(row: Row) -> dict[str, Any]:
    record = row.record
    entry = {name: value for name, default in _DEFAULTS.items() if (value := getattr(record, name)) != default}
    if record.level is not Level.LINK:
        entry["emotion"] = record.emotion
    sources = [[each.id] if each.start is None else [each.id, each.start, each.end] for each in row.supports]
    inner = {
        "sources": sources,
        "lineage": None if row.lineage == record.id else row.lineage,
        "derived": row.derived,
        "outdated_at": row.outdated_at,
        "whole_text": row.whole_text,
        # A message's comes from its session's name, and a passage's mark from its text, by the store's own key.
        "group": None if record.level in IN_SESSIONS else row.session_key and f"{row.session_key:x}",
        "detail": {name: note for name, note in sorted(row.detail.items()) if name != "mark"},
    }
    return dict(to_json(entry | {name: value for name, value in inner.items() if value}))


def row_of(entry: Mapping[str, Any], scope: str) -> Row:
    """Returns the row that an export's entry stands for.

    Its supports have no seqs yet. A file may have been edited, so every field is checked.
    """
    if missing := [name for name, default in _DEFAULTS.items() if default is MISSING and entry.get(name) is None]:
        raise InvalidInput(f'It has no "{missing[0]}".')
    try:
        given = {name: _READERS[name](entry[name], name) for name in _DEFAULTS if entry.get(name) is not None}
        supports = [Support(0, _id(id, "A source"), *map(_place, span)) for id, *span in entry.get("sources", ())]
        record = Record(scope=scope, **given)
        return Row(
            record=record,
            lineage=_id(entry.get("lineage") or record.id, "lineage"),
            supports=supports,
            session_key=(int(entry.get("group", "0"), 16) + 2**63) % 2**64 - 2**63,
            derived=inputs.switch(entry.get("derived", False), "derived"),
            outdated_at=_time(entry["outdated_at"], "outdated_at") if "outdated_at" in entry else None,
            whole_text=_text(entry["whole_text"], "whole_text") if "whole_text" in entry else None,
            detail=cast(Detail, inputs.metadata(entry.get("detail"), "detail", limit=10 * inputs.MAX_TEXT)),
        )
    except InvalidInput:
        raise
    except (TypeError, ValueError, KeyError) as error:
        raise InvalidInput(f"It is not a whole record ({error}).") from error


def _id(value: object, what: str) -> str:
    if not (isinstance(value, str) and value.isascii() and value.isalnum() and len(value) <= 64):
        raise InvalidInput(f"{what} is not the id of a record: {repr(value)[:60]}.")
    return value


def _text(value: object, what: str) -> str:
    inputs.text(value, what, limit=2 * inputs.MAX_TEXT)
    return inputs.storable(str(value))


def _time(value: object, what: str) -> datetime:
    return inputs.moment(value, what, UTC)


def _place(value: object) -> int:
    return min(inputs.count(value, "A span's end"), 2**31 - 1)


def _days(value: Any, what: str) -> tuple[date, date]:
    first, last = map(date.fromisoformat, value)
    return first, last


def _signed(value: Any, what: str) -> float:
    return inputs.fraction(abs(value), what) * (-1 if value < 0 else 1)


def _emotion(value: Any, what: str) -> Emotion:
    label, estimated = _text(value["label"], what), bool(value.get("estimated"))
    if estimated and label not in EMOTION_LABELS:
        raise InvalidInput(f"{label!r} is not the label of an estimated emotion.")
    arousal, dominance = (inputs.fraction(value[name], name) for name in ("arousal", "dominance"))
    valence = _signed(value["valence"], "valence")
    return Emotion(valence=valence, arousal=arousal, dominance=dominance, label=label, estimated=estimated)


def _role(value: object, what: str) -> str:
    if value not in ("user", "assistant", "tool"):
        raise InvalidInput(f"role must be user, assistant or tool, not {repr(value)[:60]}.")
    return str(value)


_Reader = Callable[[Any, str], Any]


def _each(read: _Reader) -> _Reader:
    return lambda values, what: tuple(read(value, what) for value in inputs.several(values))


def _one_of(options: Any) -> _Reader:
    return lambda value, what: inputs.choice(value, options, what)


_READERS: dict[str, _Reader] = {
    **dict.fromkeys(("id", "superseded_by"), _id),
    **dict.fromkeys(("text", "name", "session", "ref", "topic", "subject", "value"), _text),
    **dict.fromkeys(("at", "recorded_at", "valid_from", "valid_to", "expires", "last_used", "renewed_at"), _time),
    **dict.fromkeys(("importance", "confidence", "resistance", "junk_score"), inputs.fraction),
    **dict.fromkeys(("pinned", "lasting"), inputs.switch),
    **dict.fromkeys(("supporting", "contradicting"), _each(_id)),
    **dict.fromkeys(("entities", "junk_reasons"), _each(_text)),
    "level": _one_of(Level),
    "kind": _one_of(Kind),
    "status": _one_of(Status),
    "function": _one_of(Function),
    "form": _one_of(Form),
    "role": _role,
    "occurred": _days,
    "compatibility": _signed,
    "emotion": _emotion,
    "uses": lambda value, what: min(inputs.count(value, what), 2**62),
    "metadata": inputs.metadata,
}
