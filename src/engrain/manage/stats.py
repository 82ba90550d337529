"""Counts what a scope holds."""

from collections import Counter
from dataclasses import fields

from engrain.core import retention
from engrain.core.scope import Scope
from engrain.models.chat import Usage
from engrain.models.edition import Edition
from engrain.records import CURRENT, Level
from engrain.reports import Stats
from engrain.store.protocol import Reader

_SAMPLE = 300


def stats(scope: Scope) -> Stats:
    store, settings, now = scope.store, scope.settings, scope.now()
    scope.runtime.usage.flush()
    with scope.read() as reader:
        counts = sorted(count for count in reader.counts() if count.level != Level.LINK)
        facts, tiers = reader.sample_of_holds(_SAMPLE), retention.tier_sizes(settings, reader, now)
        backlog, usage = reader.backlog(), _llm_usage(reader)

    def by(column: str) -> dict[str, int]:
        total = Counter[str]()
        for count in counts:
            if column == "status" or count.status in CURRENT:
                total[getattr(count, column)] += count.records
        return dict(total)

    retained = sum(retention.retention_of(settings, hold, now) for hold in facts)
    space = store.space()
    return Stats(
        scope=scope.name,
        records=sum(count.records for count in counts),
        statuses=by("status"),
        levels=by("level"),
        kinds=by("kind"),
        functions=by("function"),
        forms=by("form"),
        tiers={tier.value: count for tier, count in sorted(tiers.items())},
        retention=round(retained / len(facts), 3) if facts else 1.0,
        pending_vectors=backlog.vectors,
        embedder=Edition.parse(space.name).name if space else None,
        dimensions=space.dimensions if space else None,
        store_bytes=store.size(),
        pending_reviews=backlog.unreviewed,
        unread_messages=backlog.unread,
        **usage,
    )


def _llm_usage(reader: Reader) -> dict[str, int]:
    """Returns the scope's totals, under the names that `Stats` gives them."""
    tallies = reader.tallies()
    return {name: tallies.get(name, 0) for name in (f"llm_{field.name}" for field in fields(Usage))}
