"""Counts what `context` returns as used, in batches, so that a read never waits for a write."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from engrain.core.delay import Delayed
from engrain.errors import StoreError
from engrain.store.protocol import Store

logger = logging.getLogger("engrain")

_DELAY_SECONDS = 5.0


class Usage:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pending = Delayed(self._save)

    def note(self, used: Iterable[tuple[str, str]], now: datetime) -> None:
        """Counts one use of each record, given as its scope and id. A timer saves the counts soon after."""
        self._pending.add(((scope, id, now) for scope, id in used), _DELAY_SECONDS)

    def flush(self) -> None:
        """Saves the counts now. A failure of the store is logged, and not raised."""
        self._pending.flush()

    def _save(self, used: list[tuple[str, str, datetime]]) -> None:
        by_scope = defaultdict[str, dict[str, tuple[int, datetime]]](dict)
        for scope, id, now in used:
            count, _ = by_scope[scope].get(id, (0, now))
            by_scope[scope][id] = count + 1, now
        for scope, uses in by_scope.items():
            try:
                with self._store.write(scope) as writer:
                    writer.add_uses(uses)
            except StoreError as error:
                logger.warning("Use counts were not saved. %s", error)
