"""What every route shares: the caller's view of the memory, and a quick way from a result to bytes."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from starlette.responses import Response

from engrain.api.memory import Memory, fenced
from engrain.core.where import filter_warnings
from engrain.errors import InvalidInput
from engrain.server.access import MAX_PAGE, Caller, caller_of, fence_of
from engrain.server.replies import WARNING, Failure, reply

ScopeName = Annotated[str | None, Query(description="Whose memory. By default the server's scope, or the key's.")]
FurtherScopes = Annotated[list[str] | None, Query(description='Further scopes. "ana/*" is ana and all beneath it.')]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]


class Body(BaseModel):
    """A misspelt field, or a scope in the wrong place, is an error and not something to pass over."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}


class _Route(APIRoute):
    """The return annotation describes the result in OpenAPI, but results are trusted and not validated again."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        status = options.get("status_code") or 200

        @functools.wraps(endpoint)
        def replying(**arguments: Any) -> Response:
            with filter_warnings() as warnings:
                result = endpoint(**arguments)
            headers = {WARNING: warnings[0]} if warnings else None
            return result if isinstance(result, Response) else reply(result, status, headers)

        super().__init__(path, endpoint if inspect.iscoroutinefunction(endpoint) else replying, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = {field.alias for part in (self.dependant, *self.dependant.dependencies) for field in part.query_params}

        async def checked(request: Request) -> Response:
            # A misspelt `scope` must not fall back on the default one.
            if unknown := request.query_params.keys() - known - {"scope"}:
                takes = ", ".join(sorted(known)) or "none"
                raise InvalidInput(f"Unknown parameter {min(unknown)[:100]!r}. This route takes: {takes}.")
            return await handle(request)

        return checked


def router(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=_Route,
        responses={
            "4XX": {"model": Failure, "description": "Refused"},
            "5XX": {"model": Failure, "description": "Failed"},
        },
        generate_unique_id_function=lambda route: route.name,
    )


def _view(request: Request, scope: str | None, *, write: bool) -> Memory:
    caller = caller_of(request.scope)
    memory: Memory = request.app.state.memory
    request.state.scope = caller.allow(caller.home(memory.scope) if scope is None else scope, write=write)
    return memory.scoped(request.state.scope)


# These are async so that they do not each cost a trip to a worker thread.
async def _reading(request: Request, scope: ScopeName = None) -> Memory:
    return fenced(_view(request, scope, write=False), fence_of(request))


async def _writing(request: Request, scope: ScopeName = None) -> Memory:
    return _view(request, scope, write=True)


async def _selecting(request: Request, scope: ScopeName = None) -> Memory:
    return fenced(_view(request, scope, write=True), fence_of(request))


async def _administering(request: Request) -> Memory:
    caller_of(request.scope).allow_admin()
    memory: Memory = request.app.state.memory
    return memory


async def _calling(request: Request) -> Caller:
    return caller_of(request.scope)


Reading = Annotated[Memory, Depends(_reading)]
Writing = Annotated[Memory, Depends(_writing)]
Selecting = Annotated[Memory, Depends(_selecting)]
"""For a write that picks records by topic, wording or filter, and so must keep to the request's project."""
Administering = Annotated[Memory, Depends(_administering)]
Calling = Annotated[Caller, Depends(_calling)]
