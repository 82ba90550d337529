"""Puts off what is slow or optional until its first use."""

import importlib
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from engrain.extras import missing_extra

_T = TypeVar("_T")


class Lazy(Generic[_T]):
    """Makes a value once, however many threads ask for it. A failure is not kept."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._value: _T | None = None
        self._making = threading.Lock()

    def get(self) -> _T:
        with self._making:
            if self._value is None:
                self._value = self._make()
            return self._value


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(f"This model cannot be loaded ({error}). It", extra) from error
