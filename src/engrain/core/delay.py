"""Work that is gathered, and done a little later on another thread."""

import atexit
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Generic, TypeVar

from engrain.forking import renew_in_child

_T = TypeVar("_T")


class Delayed(Generic[_T]):
    """Hands what was added to `work`, one batch at a time: after a delay, at a `flush`, or when the process exits."""

    def __init__(self, work: Callable[[list[_T]], object]) -> None:
        self._work = work
        self._start()
        # What is pending at a fork is the parent's to do.
        renew_in_child(self, Delayed._start)

    def _start(self) -> None:
        self._pending: list[_T] = []
        self._timer: threading.Timer | None = None
        self._adding = threading.Lock()
        self._working = threading.Lock()

    def add(self, items: Iterable[_T], seconds: float) -> None:
        """Adds the items. The delay counts from the first that is pending."""
        with self._adding:
            self._pending += items
            if self._pending and self._timer is None:
                self._timer = threading.Timer(seconds, self.flush)
                self._timer.daemon = True
                with suppress(RuntimeError):  # Python is exiting, and starts no more threads.
                    self._timer.start()
                atexit.register(self.flush)

    def flush(self) -> None:
        """Does what is pending, and returns once any batch that was under way is done too."""
        with self._working:
            with self._adding:
                pending, timer, self._pending, self._timer = self._pending, self._timer, [], None
                if timer:
                    timer.cancel()
                    atexit.unregister(self.flush)
            if pending:
                self._work(pending)
