"""Puts the routes behind the guard."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Scope

from engrain.api.memory import Memory, scope_of
from engrain.errors import EngrainError, InvalidInput
from engrain.server import web_app
from engrain.server.access import Policy
from engrain.server.guard import Guard, with_cors
from engrain.server.jobs import Jobs
from engrain.server.keys import Keys
from engrain.server.mcp_http import McpEndpoint
from engrain.server.metrics import Metrics
from engrain.server.observing import Observed
from engrain.server.replies import failure, reply
from engrain.server.routes import (
    admin,
    browse,
    files,
    graph,
    records,
    search,
    short,
    tools,
    upkeep,
    wiki,
    work,
    working,
)

ROUTERS = [
    module.routes
    for module in (search, records, browse, graph, work, working, wiki, files, tools, upkeep, admin, short)
]

# Any other GET is for /health, /openapi.json or the web app's files. Those get no caller, so none can reach memory.
_PRIVATE = ("v1", "mcp", "admin", "metrics", "stats", "kg-stats")


def create_app(memory: Memory, policy: Policy | None = None) -> FastAPI:
    """Returns the REST API for a store. The scope of `memory` is the default one, and closing it is up to you."""
    policy = policy or Policy()
    mcp = McpEndpoint(memory, policy)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(app.state.jobs.close)
            app.state.jobs.start_sweeping()
            await stack.enter_async_context(mcp.running())
            yield

    app = FastAPI(
        title="Engrain",
        version=version("engrain"),
        summary="Long-term memory for AI agents.",
        lifespan=lifespan,
        # Both pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own spans and logs would hold queries and the messages of errors. `Observed` makes ours.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((EngrainError, HTTPException, RequestValidationError), _failed),
    )
    app.state.memory, app.state.policy, app.state.metrics = memory, policy, Metrics()
    app.state.jobs = jobs = Jobs(memory)
    app.state.metrics.watch("jobs_unfinished", "This server's uploads that wait or run.", lambda: jobs.unfinished)
    app.state.metrics.watch("store_bytes", "The size of the store.", scope_of(memory).store.size)
    app.add_api_route("/health", health, operation_id="health", tags=["server"], response_model=dict[str, str])
    app.add_api_route("/metrics", metrics, operation_id="metrics", tags=["server"], response_class=PlainTextResponse)
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"], name=mcp.name))
    # `include_router` would build every route a second time, during the first request.
    app.router.routes.extend(route for router in ROUTERS for route in router.routes)
    app.router.routes.extend(web_app.routes())
    app.add_middleware(Guard, Keys(memory), policy, _is_public)
    app.add_middleware(Observed, app.state.metrics)
    app.add_middleware(with_cors, policy)
    return app


async def health() -> Response:
    """Whether the server is up. Needs no key."""
    return reply({"status": "ok"})


def metrics(request: Request) -> Response:
    """This server's counts, for Prometheus. Needs a key for every scope."""
    counts: Metrics = request.app.state.metrics
    return counts.reply_to(request)


def _is_public(request: Scope) -> bool:
    return request["method"] in ("GET", "HEAD") and request["path"].lstrip("/").partition("/")[0] not in _PRIVATE


async def _failed(request: Request, error: Any) -> Response:
    if isinstance(error, RequestValidationError):
        faults = [f"{'.'.join(map(str, fault['loc']))[:100]}: {fault['msg']}." for fault in error.errors()[:5]]
        error = InvalidInput(f"{' '.join(faults)} /openapi.json describes the routes.")
    return failure(error)
