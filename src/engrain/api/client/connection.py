"""Requests to one Engrain server, with its errors raised as `Memory` would raise them."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import httpx2

from engrain import errors, inputs
from engrain.api.client.operations import Operation, operations_in
from engrain.core.where import warn_of_filter
from engrain.errors import AccessDenied, EngrainError, InvalidInput, NotFound, StoreBusy, StoreError
from engrain.forking import abandon, renew_in_child

_CONNECT_SECONDS = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_BY_STATUS: Mapping[int, type[EngrainError]] = {401: AccessDenied, 403: AccessDenied, 413: InvalidInput, 429: StoreBusy}


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        # Neither is quoted in its error, since either may hold a secret.
        if not (isinstance(url, str) and re.fullmatch(r"https?://[^@?#\s/][^@?#\s]*", url)):
            raise InvalidInput("url must be like http://127.0.0.1:19191, without a password or a query.")
        if key is not None and not (isinstance(key, str) and re.fullmatch("[!-~]+", key.strip())):
            raise InvalidInput("That is not a key. `engrain keys create` makes one.")
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < 10**6:
            raise InvalidInput(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        self.url, self._timeout = url.rstrip("/"), timeout
        self._headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self._http = self._open()
        renew_in_child(self, Connection._forget_parent)

    @cached_property
    def operations(self) -> Mapping[str, Operation]:
        """The server's routes, by the names of their methods."""
        try:
            with self._response("GET", "/openapi.json") as response:
                response.read()
            return operations_in(response.json())
        except NotFound as error:
            raise self._not_ours(404) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._not_ours(200) from error

    def call(self, name: str, scope: str | None, arguments: Mapping[str, Any], file: BinaryIO | None = None) -> Any:
        """Returns the operation's answer, as JSON gives it."""
        with self.streaming(name, scope, arguments, file) as response:
            response.read()
        try:
            return response.json()
        except ValueError as error:
            raise self._not_ours(response.status_code) from error

    @contextmanager
    def streaming(
        self, name: str, scope: str | None, arguments: Mapping[str, Any], file: BinaryIO | None = None
    ) -> Iterator[httpx2.Response]:
        """Yields the operation's successful response, with its body still to be read."""
        if name not in self.operations:
            raise InvalidInput(f"{self.url} has no route for {name}. Call it on a Memory where the store is.")
        operation = self.operations[name]
        path, query, body = operation.request(arguments)
        query += [] if scope is None else [("scope", inputs.scope(scope))]
        with self._response(operation.method, path, query, file or body) as response:
            if warning := response.headers.get("Engrain-Warning"):
                warn_of_filter(warning)
            response.encoding = "utf-8"
            yield response

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _response(
        self, method: str, path: str, query: list[tuple[str, Any]] | None = None, body: bytes | BinaryIO | None = None
    ) -> Iterator[httpx2.Response]:
        if self._http.is_closed:
            raise StoreError(f"The client of {self.url} is closed. Open a new one.")
        kind = "application/json" if isinstance(body, bytes) else "application/octet-stream"
        headers = self._headers | ({} if body is None else {"Content-Type": kind})
        deadline = time.monotonic() + self._timeout
        try:
            while True:
                request = self._http.build_request(method, self.url + path, params=query, content=body, headers=headers)
                with closing(self._http.send(request, stream=True)) as response:
                    if response.is_success:
                        yield response
                        return
                    response.read()
                    # What was refused for its rate has not run, so it is safe to send again.
                    if response.status_code != 429 or time.monotonic() + 1 > deadline:
                        raise self._error(response)
                time.sleep(1)
                if body is not None and not isinstance(body, bytes):
                    body.seek(0)
        except httpx2.InvalidURL as error:
            raise InvalidInput(f"The request cannot be sent: {error}. Shorten its arguments.") from error
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise StoreError(f"Cannot reach {self.url} ({error}). Is `engrain serve` running there?") from error
        except httpx2.HTTPError as error:
            late = isinstance(error, httpx2.TimeoutException)
            reason = f"none came in {self._timeout:g} s; raise timeout" if late else error
            raise StoreError(f"{self.url} gave no whole reply ({reason}). The call may have taken effect.") from error

    def _error(self, response: httpx2.Response) -> EngrainError:
        try:
            return error_of(response.json()["error"], response.status_code)
        except (ValueError, KeyError, TypeError, AttributeError):
            return self._not_ours(response.status_code)

    def _not_ours(self, status: int) -> StoreError:
        return StoreError(f"{self.url} answered {status}, and not as Engrain does. Check the url.")

    def _open(self) -> httpx2.Client:
        try:
            # A proxy named in the environment has no business with this machine's own server.
            trust_env = httpx2.URL(self.url).host not in _LOOPBACK
        except httpx2.InvalidURL as error:
            raise InvalidInput("url must be like http://127.0.0.1:19191.") from error
        timeout = httpx2.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS))
        return httpx2.Client(timeout=timeout, trust_env=trust_env)

    def _forget_parent(self) -> None:
        if not self._http.is_closed:
            abandon(self._http)
            self._http = self._open()


def error_of(problem: Mapping[str, str], status: int = 500) -> EngrainError:
    """Returns the error that a server reported. Its code is the name of its class, such as "not_found"."""
    kind = getattr(errors, problem["code"].title().replace("_", ""), None) or _BY_STATUS.get(status, StoreError)
    return kind(problem["message"])
