"""What is in the working buffer."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.records import CURRENT
from engrain.settings import Settings
from engrain.store.protocol import Row


def held(scope: Scope) -> list[Row]:
    """Returns the buffer's items as of now, oldest first."""
    with scope.read(snapshot=False) as reader:
        rows = reader.rows(reader.find(keys.working(scope.store)))
    gone = {row.seq for row in leaving(scope.settings, rows, scope.now())} if rows else set()
    return [row for row in rows if row.seq not in gone and row.record.status in CURRENT]


def leaving(settings: Settings, rows: Sequence[Row], now: datetime) -> list[Row]:
    """Returns the items whose time is up, or that newer ones have pushed out."""
    overflow, oldest = len(rows) - settings.working_items, now - lifetime(settings)
    return [row for place, row in enumerate(rows) if place < overflow or row.record.at <= oldest]


def lifetime(settings: Settings) -> timedelta:
    return timedelta(minutes=min(settings.working_minutes, 10**7))
