import random
from datetime import UTC, datetime, timedelta

from engrain import Kind, Level, Memory
from engrain.api.memory import scope_of
from engrain.search.filters import passes, record_mask
from engrain.search.query import Filters
from engrain.store.protocol import Selection

START = datetime(2025, 1, 1, tzinfo=UTC)
KINDS = [Kind.FACT, Kind.GOAL, Kind.PREFERENCE]


def test_the_index_and_the_records_are_filtered_alike():
    chance = random.Random(7)

    def day():
        return START + timedelta(days=chance.randrange(40))

    def maybe(value):
        return chance.choice([None, None, value])

    with Memory(":memory:", embedder="none", clock=lambda: START) as memory:
        for number in range(40):
            fact = memory.remember(
                f"Locker {number} holds the paddles.", topic=f"locker {number % 25}", kind=chance.choice(KINDS),
                at=day(), expires=maybe(day()), importance=chance.randrange(5) / 4,
            )  # fmt: skip
            if number % 9 == 0:
                memory.forget(fact.id)
        scope = scope_of(memory)
        with scope.read() as reader:
            rows = reader.select(Selection({}), None, 100)
        sizes = set()
        for _ in range(200):
            filters = Filters(
                present=day(), as_of=maybe(day()), since=maybe(day()), until=maybe(day()),
                kinds=maybe(frozenset(chance.sample(KINDS, 2))), levels=maybe(frozenset({Level.FACT})),
                min_importance=maybe(chance.randrange(5) / 4),
            )  # fmt: skip
            with scope.index() as index:
                kept = index.records.seq[record_mask(index, filters)].tolist()
            assert kept == [row.seq for row in rows if passes(row.record, filters)], filters
            sizes.add(len(kept))
    assert len(sizes) > 10
