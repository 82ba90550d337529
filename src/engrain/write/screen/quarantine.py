"""Keeps junk out of recall. A record that has reasons but is not quarantined was restored, and is left alone."""

from collections.abc import Callable
from typing import Any

from engrain.core import keys
from engrain.records import Level, Status
from engrain.settings import Settings
from engrain.store.protocol import Row
from engrain.write.screen.junk import Junk
from engrain.write.transaction import Change, revise

_LONGEST_VALUE = 3


def is_scored(settings: Settings, level: Level, role: str | None) -> bool:
    """Returns whether such a record can be quarantined. A person's own message never is."""
    return settings.quarantine_threshold <= 1 and (level is Level.FACT or (level is Level.MESSAGE and role != "user"))


def verdict(
    settings: Settings, text: str, level: Level, role: str | None, score_junk: Callable[[str], Junk]
) -> dict[str, Any]:
    """Returns the record fields that quarantine the text, or no fields if it is not junk."""
    if not is_scored(settings, level, role):
        return {}
    score, reasons = score_junk(text)
    if not reasons or score < settings.quarantine_threshold:
        return {}
    return {"status": Status.QUARANTINED, "junk_score": score, "junk_reasons": reasons}


def was_restored(row: Row) -> bool:
    return bool(row.record.junk_reasons) and Status.QUARANTINED not in (row.record.status, row.detail.get("was"))


def held_back(change: Change, fact: Row) -> Row | None:
    """Stores a new fact in quarantine if it is junk, and returns the row that holds it there."""
    record = fact.record
    fields = verdict(change.settings, record.text, record.level, record.role, change.parses.junk)
    # Under a topic that the caller chose, a word such as "Green" or "Done" is the value, and says enough.
    if not fields or (fact.detail.get("exact") and len(record.text.split()) <= _LONGEST_VALUE):
        return None
    twins = change.find(keys.wording(change.store, record), newest=20)
    if any(map(was_restored, twins)):
        revise(fact, **fields | {"status": record.status})
        return None
    for twin in twins:
        if twin.record.status is Status.QUARANTINED and twin.derived == fact.derived:
            twin.supports += [support for support in fact.supports if support not in twin.supports]
            change.save(twin)
            return twin
    revise(fact, **fields)
    change.add([fact])
    return fact
