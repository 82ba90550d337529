"""What a forked child must do with its parent's state.

A child has a copy of every lock, socket and cache, but only the thread that forked. A lock that another thread held
stays held for ever, and a socket is shared with the parent.
"""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

_T = TypeVar("_T")

_renewals: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()
_pid = os.getpid()


class Lock:
    """A reentrant lock that is free in a forked child. It suits state that is sound whenever the fork comes."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        renew_in_child(self, Lock._free)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _free(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()


def renew_in_child(owner: _T, renew: Callable[[_T], object]) -> None:
    """Calls `renew(owner)` in each forked child, for as long as `owner` lives. `renew` must not refer to `owner`."""
    _renewals[owner] = renew


def notice_fork() -> None:
    """Runs the renewals, once in each child. Stores call it too, since uWSGI forks without telling Python."""
    global _pid
    if _pid != os.getpid():
        _pid = os.getpid()
        for owner, renew in list(_renewals.items()):
            renew(owner)


def abandon(inherited: object) -> None:
    """Keeps an object alive even at exit. To destroy it would wait for the parent's threads, or undo their work."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=notice_fork)
