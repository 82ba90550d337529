"""Results and errors as HTTP responses."""

import json
import logging
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from engrain import errors
from engrain.serialise import to_json

logger = logging.getLogger("engrain")

WARNING = "Engrain-Warning"
REQUEST_ID = "X-Request-Id"
request_id = ContextVar("request_id", default="")
"""The id of the request being served, if any."""

# What a browser has cached cannot be erased, and stored text must never be taken for a page.
PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

# The first that fits decides, so a class comes before its base.
_STATUSES: Mapping[type[Exception], tuple[int, str]] = {
    errors.InvalidInput: (400, "invalid_input"),
    errors.NotFound: (404, "not_found"),
    errors.EmbedderMismatch: (409, "embedder_mismatch"),
    errors.MissingExtra: (501, "missing_extra"),
    errors.ModelUnavailable: (503, "model_unavailable"),
    errors.ModelError: (502, "model_error"),
    errors.StoreBusy: (503, "store_busy"),
    errors.ErasureIncomplete: (503, "erasure_incomplete"),
    errors.StoreError: (503, "store_error"),
}


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    """For programs, such as "invalid_input" or "not_found"."""
    message: str
    """For people: the cause and the cure."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The body of every error."""

    error: Problem


class Refused(errors.EngrainError, HTTPException):
    """The server will not do this for this caller."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        HTTPException.__init__(self, status, message, headers)
        self.code = code

    def __str__(self) -> str:
        return str(self.detail)


def reply(result: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_ENCODER.encode(result).encode(), status, {**PRIVATE, **(headers or {})}, "application/json")


def failure(error: Exception) -> Response:
    status, problem = explained(error)
    return reply(Failure(problem), status, error.headers if isinstance(error, HTTPException) else None)


def explained(error: Exception) -> tuple[int, Problem]:
    if isinstance(error, Refused):
        return error.status_code, Problem(error.code, str(error))
    if isinstance(error, HTTPException):
        code = "invalid_input" if error.status_code == 400 else HTTPStatus(error.status_code).name.lower()
        return error.status_code, Problem(code, f"{error.detail}. /openapi.json describes the routes.")
    for kind, (status, code) in _STATUSES.items():
        if isinstance(error, kind):
            return status, Problem(code, str(error))
    which = f"Request {request_id.get()}" if request_id.get() else "A request"
    logger.error("%s failed unexpectedly.", which, exc_info=error)
    return 500, Problem("internal_error", f"{which} failed unexpectedly. The server's log has the details.")


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else ()


def _one_level(value: Any) -> Any:
    """Gives the shape of `to_json`, several times faster, because the C encoder does the walking."""
    names = _field_names(value.__class__)
    return {name: getattr(value, name) for name in names} if names else to_json(value)


_ENCODER = json.JSONEncoder(default=_one_level, separators=(",", ":"), check_circular=False)
