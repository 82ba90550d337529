"""Holds a fork back until the process has no SQLite file open.

SQLite keeps one table of the file locks that a process holds. A child inherits the table but not the locks, so even
its new connections would believe themselves protected while another process removes the log under them.
See https://sqlite.org/howtocorrupt.html, "Carrying an open database connection across a fork()".
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from weakref import WeakSet

from engrain.forking import notice_fork, renew_in_child

_LEAST_PAUSE_SECONDS = 0.1


class Pool(Protocol):
    location: str
    timeout: float
    closed: bool

    def close_idle(self) -> None: ...

    def forget_parent(self) -> None: ...


class ForkGate:
    """Every use of a connection passes through it. A fork waits for those inside, and keeps others out."""

    def __init__(self) -> None:
        self._pools: WeakSet[Pool] = WeakSet()
        self.stranded: set[str] = set()
        """The files that were in use when this process was forked, and that it can therefore never use."""
        self._start()
        renew_in_child(self, ForkGate._in_child)

    def _start(self) -> None:
        self.lock = threading.RLock()
        self._changed = threading.Condition(self.lock)
        self._inside: list[tuple[int, Pool]] = []
        self._forks_since: dict[int, float] = {}

    def watch(self, pool: Pool) -> None:
        """Has the pool's idle connections closed before each fork, for as long as it lives."""
        notice_fork()
        with self.lock:
            self._pools.add(pool)

    def locations(self) -> set[str]:
        """Returns where the stores are that have not been closed."""
        notice_fork()
        with self.lock:
            return {pool.location for pool in self._pools if not pool.closed}

    @contextmanager
    def using(self, pool: Pool) -> Iterator[None]:
        notice_fork()
        thread = threading.get_ident()
        lock, changed, inside = self.lock, self._changed, self._inside
        with lock:
            if self._forks_since and not self._is_inside(thread):
                # Not for ever: this thread may hold a lock that one inside needs. Each pause is longer than the last.
                waited = time.monotonic() - min(self._forks_since.values())
                changed.wait_for(lambda: not self._forks_since, max(waited, _LEAST_PAUSE_SECONDS))
            inside.append((thread, pool))
        try:
            yield
        finally:
            if inside is self._inside:
                with lock:
                    inside.remove((thread, pool))
                    if self._forks_since and not inside:
                        changed.notify_all()

    def before_fork(self) -> None:
        notice_fork()
        thread = threading.get_ident()
        self.lock.acquire()
        self._forks_since[thread] = time.monotonic()
        # A thread that forks from inside would wait for itself.
        if self._inside and not self._is_inside(thread):
            self._changed.wait_for(lambda: not self._inside, max(pool.timeout for _, pool in self._inside))
        for pool in self._pools:
            pool.close_idle()

    def after_fork_in_parent(self) -> None:
        self._forks_since.pop(threading.get_ident(), None)
        self._changed.notify_all()
        self.lock.release()

    def _in_child(self) -> None:
        self.stranded |= {pool.location for _, pool in self._inside}
        self._start()
        for pool in self._pools:
            pool.forget_parent()

    def _is_inside(self, thread: int) -> bool:
        return any(thread == other for other, _ in self._inside)


gate = ForkGate()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gate.before_fork, after_in_parent=gate.after_fork_in_parent)
