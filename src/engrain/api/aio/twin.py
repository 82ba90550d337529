"""Derives an async class from a blocking one: each method runs on a worker thread."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
_S = TypeVar("_S")


class Twin(Generic[_S]):
    sync: _S
    """The same thing, for code that is not async."""


async def in_thread(call: Callable[[], _T]) -> _T:
    import asyncio  # Slow to import, and already there in any program that gets this far.

    return await asyncio.to_thread(call)


def threaded(
    method: Callable[Concatenate[_S, _P], _T],
) -> Callable[Concatenate[Twin[_S], _P], Coroutine[Any, Any, _T]]:
    async def run(self: Twin[_S], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        # By name, since a `Client` has its own.
        call: Callable[_P, _T] = getattr(self.sync, method.__name__)
        return await in_thread(lambda: call(*args, **kwargs))

    functools.update_wrapper(run, method)
    return run
