"""What every model behind an HTTP API shares: its address and key, retries, and errors that name a cure."""

import os
import random
import re
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar
from urllib.parse import urlsplit

from engrain.errors import EngrainError, InvalidInput, ModelError, ModelUnavailable
from engrain.models.lazy import Lazy, import_extra

_T = TypeVar("_T")

_ATTEMPTS = 3
_FIRST_DELAY = 0.5
_PASSING_STATUSES = {408, 409, 429}
# OpenAI says the first with a 429, and Anthropic the others with a 400.
_NO_CREDIT = ("insufficient_quota", "credit balance is too low", "API usage limits")
# By name, because the SDKs are built on three different HTTP clients, any of which may be absent.
_TIMEOUTS = {"APITimeoutError", "Timeout", "TimeoutException"}
_CONNECTION_ERRORS = {"APIConnectionError", "ConnectionError", "TransportError"}
_PLAIN_HEADERS = {"accept", "accept-encoding", "anthropic-version", "connection", "content-length"}
_PLAIN_HEADERS |= {"content-type", "host", "user-agent"}


class Rejected(ModelError):
    """The server answered that it will not take this request, and why."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class RateLimited(ModelUnavailable):
    """The server answered 429, which it also does to one request that is larger than a minute's allowance."""


class ServerFault(ModelUnavailable):
    """The server answered 5xx, which some do to a single input that they cannot handle."""


class Service:
    """A model at its provider, or at the URL in its spec. The SDK is imported on first use."""

    provider: ClassVar[str]  # Also the name of the extra.
    module: ClassVar[str]
    provider_key_variable: ClassVar[str]
    own_key_variable: ClassVar[str]

    def __init__(self, target: str, *, timeout: float) -> None:
        """Takes the model and its address from `target`, which is MODEL or MODEL@URL."""
        self.model, self.url = _split(self.provider, target)
        self.name = f"{self.provider}:{self.model}"
        self.timeout = timeout
        self._label = f"{self.name} at {self.url}" if self.url else self.name
        self._client = Lazy(self._open)

    def _connect(self, sdk: Any) -> Any:
        """Returns the SDK's client, with its own retries off."""
        raise NotImplementedError

    def _open(self) -> Any:
        client = self._connect(import_extra(self.module, self.provider))
        if hasattr(client, "close"):
            weakref.finalize(self, client.close)
        return client

    def _own_key(self) -> str:
        """Returns the key for a URL given in a spec. It is never empty, or the SDK would send the provider's."""
        return os.environ.get(self.own_key_variable, "").strip() or "none"

    def _private_hooks(self) -> dict[str, list[Callable[[Any], None]]]:
        """Keeps from such a URL all else that an SDK takes from the environment, such as account ids."""
        authorization = f"Bearer {self._own_key()}"

        def strip(request: Any) -> None:
            for header in list(request.headers):
                if header == "authorization":
                    request.headers[header] = authorization
                elif header not in _PLAIN_HEADERS:
                    del request.headers[header]

        return {"request": [strip]}

    def _no_key(self) -> ModelUnavailable:
        return ModelUnavailable(f"{self._label} needs an API key. Set {self.provider_key_variable}.")

    def _request(self, send: Callable[[Any], _T]) -> _T:
        """Calls `send` with the client, again after a passing fault, but starts nothing past the timeout."""
        deadline, attempt = None, 0
        while True:
            try:
                client = self._client.get()
                deadline = deadline or time.monotonic() + self.timeout
                return send(client)
            except EngrainError:
                raise
            except Exception as error:  # A malformed reply can raise anything inside an SDK.
                attempt += 1
                delay = _retry_delay(error, attempt)
                if delay is None or deadline is None or time.monotonic() + delay >= deadline:
                    raise self._explained(error) from error
                time.sleep(delay)

    def _explained(self, error: Exception) -> ModelError:
        status, reason = _status(error), self._reason(error)
        if _is(error, _TIMEOUTS):
            return ModelUnavailable(
                f"{self._label} did not answer within {self.timeout:g} s. Try later, or raise the timeout."
            )
        if _is(error, _CONNECTION_ERRORS):
            return ModelUnavailable(
                f"{self._label} could not be reached ({reason}). Check the address, and that it is running."
            )
        if status is None:
            return ModelError(f"{self._label} gave a malformed reply ({reason}). Check the address.")
        if cure := self._cure(status, error):
            limited = status == 429 and not _out_of_credit(error)
            kind = RateLimited if limited else ServerFault if status >= 500 else ModelUnavailable
            return kind(f"{self._label} answered {status} ({reason}). {cure}")
        return Rejected(f"{self._label} rejected the request with {status} ({reason}).", str(error))

    def _cure(self, status: int, error: Exception) -> str | None:
        """Returns what to do about a status that no other input would avoid."""
        if status in (401, 403):
            return f"Check {self.own_key_variable if self.url else self.provider_key_variable}."
        if status == 402 or _out_of_credit(error):
            return "Check the account's billing."
        if status in (404, 405):
            return "Check the model's name and the address, and that the server has that model."
        return "Try again later." if status in _PASSING_STATUSES or status >= 500 else None

    def _reason(self, error: Exception) -> str:
        """Returns the server's words, made fit for a terminal or a log."""
        reason = str(error) or type(error).__name__
        for variable in (self.own_key_variable, self.provider_key_variable):
            if len(key := os.environ.get(variable, "").strip()) >= 8:
                reason = reason.replace(key, "[key]")
        return "".join(char if char.isprintable() else " " for char in reason[:300])


def _split(provider: str, target: str) -> tuple[str, str | None]:
    # A model's own name may hold an @, as in @cf/meta/llama or model@2025.
    match = re.fullmatch(r"(.*?)@(\w+://.*|(?:localhost|[\w.-]+:\d+)(?:/.*)?)", target)
    model, url = match.groups() if match else (target, None)
    syntax = f'Write "{provider}:MODEL" or "{provider}:MODEL@http://HOST:PORT/PATH".'
    if not model.strip() or "://" in model:
        raise InvalidInput(f"The spec names no model. {syntax}")
    if url is None:
        return model.strip(), None
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InvalidInput(f"The address in the spec is not an http or https URL. {syntax}")
    if parts.username or parts.password or parts.query:
        raise InvalidInput(
            "The address in the spec must hold no user, password or query. "
            "Put a key in ENGRAIN_LLM_API_KEY or ENGRAIN_EMBEDDER_API_KEY."
        )
    return model.strip(), url.rstrip("/")


def _is(error: Exception, names: set[str]) -> bool:
    return any(kind.__name__ in names for kind in type(error).__mro__)


def _status(error: Exception) -> int | None:
    status = getattr(error, "status_code", None) or getattr(error, "http_status", None)
    return status if isinstance(status, int) and status >= 300 else None


def _out_of_credit(error: Exception) -> bool:
    return any(words in str(error) for words in _NO_CREDIT)


def _retry_delay(error: Exception, attempt: int) -> float | None:
    """Returns the seconds to wait before another attempt; None if there should be none."""
    if attempt >= _ATTEMPTS or _is(error, _TIMEOUTS) or _out_of_credit(error):
        return None
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    status = _status(error) or 0
    passing = status in _PASSING_STATUSES or status >= 500 or _is(error, _CONNECTION_ERRORS)
    if not {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        return None
    asked = _asked_delay(headers)
    return asked if asked > 0 else _FIRST_DELAY * 2.0 ** (attempt - 1) * random.uniform(0.75, 1)


def _asked_delay(headers: Mapping[str, str]) -> float:
    from email.utils import parsedate_to_datetime  # Slow to import, and seldom needed.

    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(header, "")):
            return float(headers[header]) * unit
    try:
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    except ValueError:
        return 0.0
