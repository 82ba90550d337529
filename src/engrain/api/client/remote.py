"""Derives a remote class from a local one: each method calls the route of its name."""

import functools
import inspect
from collections.abc import Callable
from types import NoneType
from typing import Any, NoReturn, TypeVar, get_args, get_type_hints

from engrain.api.client.connection import Connection
from engrain.errors import InvalidInput, NotFound
from engrain.serialise import from_json

_C = TypeVar("_C", bound=type)


class Remote:
    """Goes before a class of the API among the bases of its remote twin."""

    _connection: Connection
    _scope_name: str | None

    def __init__(self, connection: Connection, scope: str | None) -> None:
        self._connection, self._scope_name = connection, scope

    def __getattr__(self, name: str) -> NoReturn:
        if name == "_scope":
            raise InvalidInput(
                "This needs the store itself, which a Client does not have. Give it a Memory: "
                "many processes can open one file, or the servers' postgresql:// address."
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _call(self, operation: str, /, **arguments: Any) -> Any:
        return self._connection.call(operation, self._scope_name, arguments)


def over_rest(prefix: str = "") -> Callable[[_C], _C]:
    """Gives the class every public method of its last base that it lacks. Routes are named `prefix` + the method."""

    def derive(remote: _C) -> _C:
        for name, method in vars(remote.__bases__[-1]).items():
            if inspect.isfunction(method) and not name.startswith("_") and name not in vars(remote):
                setattr(remote, name, _calling(prefix + name, method))
        return remote

    return derive


def given_to(method: Callable[..., Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Returns the arguments by name, as the method would take them. A server cannot call `progress` back."""
    given = dict(inspect.signature(method).bind(*args, **kwargs).arguments)
    given |= given.pop("options", {})
    return {name: value for name, value in given.items() if name not in ("self", "progress")}


def _calling(operation: str, method: Callable[..., Any]) -> Callable[..., Any]:
    result = inspect.signature(method).return_annotation
    if isinstance(result, str):
        result = get_type_hints(method)["return"]

    @functools.wraps(method)
    def call(self: Remote, /, *args: Any, **kwargs: Any) -> Any:
        arguments = given_to(method, self, *args, **kwargs)
        if result is str:
            with self._connection.streaming(operation, self._scope_name, arguments) as response:
                return response.read().decode()
        try:
            return from_json(result, self._call(operation, **arguments))
        except NotFound:
            # A look-up that finds nothing is a 404.
            if NoneType in get_args(result) and self._connection.operations[operation].method == "GET":
                return None
            raise

    return call
