"""The forgetting curve and the tiers. Both are worked out when a record is read, so time rewrites nothing."""

import math
from collections import Counter
from datetime import UTC, datetime, time, timedelta

from engrain.records import Kind, Level, Record, Tier, revised
from engrain.settings import Settings
from engrain.store.encoding import microseconds
from engrain.store.protocol import Hold, Reader, Use

# Days in which an unused fact falls to half strength. Instructions never do.
HALF_LIVES: dict[str, float] = {
    Kind.EMOTIONAL: 45,
    Kind.OBSERVATION: 45,
    Kind.EVENT: 60,
    Kind.TASK: 90,
    Kind.GOAL: 180,
    Kind.FACT: 180,
    Kind.PREFERENCE: 365,
    Kind.PROCEDURE: 365,
    Kind.CONSTRAINT: 730,
    Kind.BELIEF: 730,
}

_DAY = timedelta(days=1)


def retention(settings: Settings, kind: str, uses: int, idle_days: float) -> float:
    """Returns exp(-t/S) for t idle days. Each use adds to the stability S as much as it began with."""
    return math.exp(-max(idle_days, 0) / stability(settings, kind, uses))


def stability(settings: Settings, kind: str, uses: int) -> float:
    """Returns the S of `retention`, in days."""
    return (settings.half_lives.get(kind) or HALF_LIVES[kind]) / math.log(2) * (1 + uses)


def retention_of(settings: Settings, hold: Hold, now: datetime) -> float:
    """Returns the retention of a record of which only the `Hold` was read."""
    idle = timedelta(microseconds=microseconds(now) - hold.fresh)
    return 1.0 if hold.protected else retention(settings, hold.kind, hold.uses, idle / _DAY)


def tier(settings: Settings, uses: int, importance: float, *, protected: bool) -> Tier:
    """Returns the tier that those uses and that importance earn."""
    if protected:
        return Tier.LONG
    if importance < settings.least_importance or uses < settings.medium_tier_uses:
        return Tier.SHORT
    return Tier.MEDIUM if uses < settings.long_tier_uses else Tier.LONG


def tier_sizes(settings: Settings, reader: Reader, now: datetime) -> Counter[Tier]:
    """Returns how many current facts each tier has."""
    uses = reader.uses()
    if not settings.medium_tier_uses:  # The importance of unused facts then matters, and the counts leave it out.
        facts = (hold for hold in reader.holds(now) if hold.level == Level.FACT)
        uses = [Use(hold.uses, hold.importance, hold.protected, 1) for hold in facts]
    sizes = Counter[Tier]()
    for use in uses:
        sizes[tier(settings, use.uses, use.importance, protected=use.protected)] += use.facts
    return sizes


def is_protected(record: Record) -> bool:
    """Returns whether the record never fades."""
    return record.pinned or record.lasting or record.kind is Kind.INSTRUCTION


def as_it_stands(settings: Settings, record: Record, now: datetime) -> Record:
    """Returns the record with its tier and its retention at that moment. Only facts fade."""
    protected = is_protected(record)
    place = tier(settings, record.uses, record.importance, protected=protected)
    if protected or record.level is not Level.FACT:
        return record if place is record.tier else revised(record, tier=place)
    due = record.occurred and datetime.combine(record.occurred[1], time.min, UTC)
    fresh = max(filter(None, (record.recorded_at, due, record.renewed_at, record.last_used)))
    return revised(record, tier=place, retention=retention(settings, record.kind, record.uses, (now - fresh) / _DAY))
