"""Counts what `context` returns as used, in batches, so that a read never waits for a write."""

import atexit
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from engrain.errors import StoreError
from engrain.forking import renew_in_child
from engrain.store.protocol import Store

logger = logging.getLogger("engrain")

_DELAY_SECONDS = 5.0


class Usage:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._start()
        # What is pending at a fork is the parent's to write.
        renew_in_child(self, Usage._start)

    def _start(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._last: dict[str, datetime] = {}
        self._timer: threading.Timer | None = None
        self._counting = threading.Lock()
        self._flushing = threading.Lock()

    def note(self, used: Iterable[tuple[str, str]], now: datetime) -> None:
        """Counts one use of each record, given as its scope and id. A timer saves the counts soon after."""
        with self._counting:
            for scope, id in used:
                self._counts[scope][id] += 1
                self._last[id] = now
            if self._counts and (self._timer is None or not self._timer.is_alive()):
                self._timer = threading.Timer(_DELAY_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()
                atexit.register(self.flush)

    def flush(self) -> None:
        """Saves the counts now. A failure of the store is logged, and not raised."""
        with self._flushing:
            with self._counting:
                counts, last, timer = self._counts, self._last, self._timer
                self._counts, self._last, self._timer = defaultdict(Counter), {}, None
                if timer:
                    timer.cancel()
                    atexit.unregister(self.flush)
            for scope, uses in counts.items():
                try:
                    with self._store.write(scope) as writer:
                        writer.add_uses({id: (count, last[id]) for id, count in uses.items()})
                except StoreError as error:
                    logger.warning("Use counts were not saved. %s", error)
