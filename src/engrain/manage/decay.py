"""Archives what has expired, faded or outgrown its tier. Nothing is deleted, and `restore` brings any of it back."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from engrain.core import retention
from engrain.core.scope import Scope
from engrain.records import CURRENT, Function, Level, Record, Tier
from engrain.settings import Settings
from engrain.store.encoding import microseconds
from engrain.store.protocol import Hold, Reader
from engrain.write import lifecycle
from engrain.write.facts import disputes
from engrain.write.transaction import changing

# Importance times retention. A fact of middling importance gets here in a little over three half-lives.
_TOO_WEAK = 0.05
_BATCH = 500
_DAY = 86_400_000_000
_LOOK_AHEAD = timedelta(days=30)
# Tallies that spare a run the rows that the last one saw: the counter that it had reached, the time until which none
# of those rows is due, and a hash of the settings that this holds for.
_REACHED, _QUIET_UNTIL, _RULES = "decay_reached", "decay_quiet_until", "decay_rules"


def archive_the_weak(scope: Scope, *, dry_run: bool) -> list[Record]:
    """Archives the records that are due, and returns them."""
    now, settings = scope.now(), scope.settings
    horizon, lifetime = now + _LOOK_AHEAD, _message_lifetime(settings)
    rules = scope.store.key("decay", repr((sorted(settings.half_lives.items()), lifetime))) % 2**48
    with scope.read() as reader:
        version, noted = reader.version(), reader.tallies()
        is_quiet = noted.get(_RULES) == rules and microseconds(now) < noted[_QUIET_UNTIL]
        since = noted[_REACHED] if is_quiet and not _is_over_capacity(settings, reader, now) else 0
        if since == version.counter:
            return []
        holds = reader.holds(horizon, messages_before=horizon - lifetime if lifetime else None, since=since)
        due = sorted(set(_due(settings, holds, now)))
        if dry_run:
            return [row.record for row in reader.rows(due) if row.record.function is not Function.WORKING]
    uses = {hold.seq: hold.uses for hold in holds}
    archived = {}
    for start in range(0, len(due), _BATCH):
        with changing(scope) as change:
            for row in change.rows(due[start : start + _BATCH]):
                record = row.record
                if (
                    record.status in CURRENT
                    and record.uses == uses[row.seq]
                    and record.function is not Function.WORKING
                ):
                    lifecycle.fade(change, row)
                    disputes.refresh(change, row)
                    archived[row.seq] = row.record
    left = (hold for hold in holds if hold.seq not in archived)
    until = min([noted[_QUIET_UNTIL] if since else microseconds(horizon), *(_due_at(settings, hold) for hold in left)])
    with scope.write() as writer:
        # A scope that was erased meanwhile must be left with nothing.
        if writer.version().epoch == version.epoch:
            had, marks = writer.tallies(), {_REACHED: version.counter, _QUIET_UNTIL: max(until, 0), _RULES: rules}
            writer.add_tallies({name: value - had.get(name, 0) for name, value in marks.items()})
    return list(archived.values())


def _message_lifetime(settings: Settings) -> timedelta:
    return timedelta(days=min(settings.message_days, 36_500))


def _capacities(settings: Settings) -> dict[Tier, int]:
    every = {Tier.SHORT: settings.short_tier_capacity, Tier.MEDIUM: settings.medium_tier_capacity}
    return {tier: capacity for tier, capacity in every.items() if capacity}


def _is_over_capacity(settings: Settings, reader: Reader, now: datetime) -> bool:
    capacities = _capacities(settings).items()
    return any(retention.tier_sizes(settings, reader, now)[tier] > capacity for tier, capacity in capacities)


def _due_at(settings: Settings, hold: Hold) -> int:
    """Returns the first moment at which the record has expired or faded, if it is not used before then."""
    ends = [2**62 if hold.expires is None else hold.expires]
    if not hold.protected and hold.level == Level.MESSAGE and (lifetime := _message_lifetime(settings)):
        ends.append(hold.said + lifetime // timedelta(microseconds=1) + 1)
    if not hold.protected and hold.level == Level.FACT:
        # What matters little from the start still gets one half-life in which to prove useful.
        fall = max(hold.importance / _TOO_WEAK, 2)
        days = retention.stability(settings, hold.kind, hold.uses) * math.log(fall)
        ends.append(hold.fresh + int(min(days * _DAY, 2**62)) + 1)
    return min(ends)


def _due(settings: Settings, holds: Sequence[Hold], now: datetime) -> Iterator[int]:
    """Yields the seqs of the records that have expired, faded, or are the weakest of a tier that is over capacity."""
    present = microseconds(now)
    kept: dict[Tier, list[tuple[float, int]]] = {tier: [] for tier in Tier}
    for hold in holds:
        if _due_at(settings, hold) <= present:
            yield hold.seq
        elif hold.level == Level.FACT and not hold.protected:
            tier = retention.tier(settings, hold.uses, hold.importance, protected=False)
            kept[tier].append((hold.importance * retention.retention_of(settings, hold, now), hold.seq))
    for tier, capacity in _capacities(settings).items():
        yield from (seq for _, seq in sorted(kept[tier])[:-capacity])
