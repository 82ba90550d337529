"""Archives what has expired, faded or outgrown its tier. Nothing is deleted, and `restore` brings any of it back."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from engrain.core import retention
from engrain.core.scope import Scope
from engrain.records import CURRENT, Function, Level, Record, Tier
from engrain.settings import Settings
from engrain.store.encoding import microseconds
from engrain.store.protocol import Hold
from engrain.write import lifecycle
from engrain.write.facts import disputes
from engrain.write.transaction import changing

# Importance times retention. A fact of middling importance gets here in a little over three half-lives.
_TOO_WEAK = 0.05
_BATCH = 500


def archive_the_weak(scope: Scope, *, dry_run: bool) -> list[Record]:
    """Archives the records that are due, and returns them."""
    now = scope.now()
    days = scope.settings.message_days
    with scope.read() as reader:
        holds = reader.holds(now, messages_before=now - timedelta(days=min(days, 36_500)) if days else None)
        due = sorted(set(_due(scope.settings, holds, now)))
        if dry_run:
            return [row.record for row in reader.rows(due) if row.record.function is not Function.WORKING]
    uses = {hold.seq: hold.uses for hold in holds}
    archived = []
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
                    archived.append(row.record)
    return archived


def _due(settings: Settings, holds: Sequence[Hold], now: datetime) -> Iterator[int]:
    """Yields the seqs of the records that have expired, faded, or are the weakest of a tier that is over capacity."""
    present = microseconds(now)
    kept: dict[Tier, list[tuple[float, int]]] = {tier: [] for tier in Tier}
    for hold in holds:
        if hold.expires is not None and hold.expires <= present:
            yield hold.seq
        elif hold.protected:
            continue
        elif hold.level == Level.MESSAGE:
            yield hold.seq
        else:
            left = retention.retention_of(settings, hold, now)
            # What matters little from the start still gets one half-life in which to prove useful.
            if hold.importance * left < _TOO_WEAK and left < 0.5:
                yield hold.seq
            else:
                tier = retention.tier(settings, hold.uses, hold.importance, protected=False)
                kept[tier].append((hold.importance * left, hold.seq))
    for tier, capacity in ((Tier.SHORT, settings.short_tier_capacity), (Tier.MEDIUM, settings.medium_tier_capacity)):
        if capacity:
            yield from (seq for _, seq in sorted(kept[tier])[:-capacity])
