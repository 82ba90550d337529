"""Puts off what is slow or optional until its first use."""

import importlib
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from engrain.extras import missing_extra
from engrain.forking import abandon, renew_in_child

_T = TypeVar("_T")


class Lazy(Generic[_T]):
    """Makes a value once, however many threads ask for it. A failure is not kept.

    A forked child makes its own: a client's sockets and a model's threads are the parent's.
    """

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._value: _T | None = None
        self._making = threading.Lock()
        renew_in_child(self, Lazy._forget)

    def get(self) -> _T:
        with self._making:
            if self._value is None:
                self._value = self._make()
            return self._value

    def _forget(self) -> None:
        abandon(self._value)
        self._value, self._making = None, threading.Lock()


def head_start(work: Callable[[], object]) -> None:
    """Begins on another thread what its caller will ask for later. It then meets any failure itself."""

    def attempt() -> None:
        with suppress(Exception):
            work()

    # Python refuses new threads while it exits, and a pool refuses work as soon as the main thread has ended.
    with suppress(RuntimeError):
        threading.Thread(target=attempt, name="engrain-load").start()


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(f"This model cannot be loaded ({error}). It", extra) from error
