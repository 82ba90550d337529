"""Dates the user's choices that change a record in place, so that in a merge the later one holds."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from engrain.store.protocol import Row
from engrain.write.transaction import Change

Choice = Literal["ruled_at", "revived_at", "pinned_at"]

NEVER = datetime.min.replace(tzinfo=UTC)


def made_at(row: Row, choice: Choice) -> datetime:
    return datetime.fromisoformat(row.detail[choice]) if choice in row.detail else NEVER


def note(change: Change, rows: Sequence[Row], choice: Choice) -> None:
    """Dates the choice after any that it undoes, even one from a device whose clock is ahead."""
    moment = max([change.now, *(made_at(row, choice) + timedelta(microseconds=1) for row in rows)])
    for row in rows:
        row.detail[choice] = moment.isoformat()
