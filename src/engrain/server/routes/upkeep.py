"""A scope as a whole: who may see it, its counts, its upkeep and its end."""

from dataclasses import dataclass, fields
from typing import Annotated

from fastapi import Query, Request

from engrain.api.memory import scope_of
from engrain.core.scope import BENEATH
from engrain.errors import InvalidInput
from engrain.records import Profile
from engrain.reports import Cleaned, Reflection, Stats, Tended
from engrain.server.access import MAX_BATCH, MAX_PAGE
from engrain.server.metrics import Timing
from engrain.server.routes.common import Body, Calling, FurtherScopes, Reading, Writing, router

routes = router("scopes")


@dataclass(frozen=True, kw_only=True, slots=True)
class Access:
    scope: str
    """The one that a request gets if it names none."""
    key: str | None
    scopes: tuple[str, ...]
    write: bool
    admin: bool
    limits: dict[str, int]
    version: str


@dataclass(frozen=True, kw_only=True)
class ServedStats(Stats):
    requests: dict[str, Timing]
    """By operation, this scope's requests since the server started."""


@dataclass(frozen=True, slots=True)
class Erased:
    erased: int


@dataclass(frozen=True, slots=True)
class ErasedAbove(Erased):
    left: list[str]
    """The scopes beneath it that still exist, as far as this caller may see them."""


class Tend(Body):
    dry_run: bool = False


class Clean(Body):
    apply: bool = False


@routes.get("/me")
def me(caller: Calling, request: Request) -> Access:
    """What this caller may do."""
    policy = request.app.state.policy
    limits = {name: getattr(policy, name) for name in ("body_bytes", "upload_bytes", "requests_a_second")}
    return Access(
        scope=caller.home(request.app.state.memory.scope),
        key=caller.key,
        scopes=caller.scopes,
        write=caller.write,
        admin=caller.admin,
        limits=limits | {"batch": MAX_BATCH, "page": MAX_PAGE},
        version=request.app.version,
    )


@routes.get("/scopes")
def scopes(caller: Calling, request: Request, prefix: str = "") -> list[str]:
    """Returns the scopes that exist and that this caller may see. A prefix matches whole segments."""
    return list(filter(caller.sees, request.app.state.memory.scopes(prefix)))


@routes.delete("/scope")
def erase_scope(memory: Writing, caller: Calling, request: Request, recursive: bool = False) -> Erased | ErasedAbove:
    """Removes the whole scope for good, and with `recursive` all beneath it. Here `scope` must be given."""
    if "scope" not in request.query_params:
        raise InvalidInput("Name the scope to erase, as in ?scope=ana. Nothing was erased.")
    if recursive:
        caller.allow(memory.scope + BENEATH)
    request.app.state.jobs.end_all([memory, *map(memory.scoped, scope_of(memory).beneath() if recursive else ())])
    erased = memory.erase_scope(recursive=recursive)
    left = list(filter(caller.sees, scope_of(memory).beneath()))
    return ErasedAbove(erased, left) if left else Erased(erased)


@routes.get("/stats")
def stats(memory: Reading, caller: Calling, request: Request) -> ServedStats:
    """Counts, pending work and request times. `store_bytes` is 0 unless the caller may see every scope."""
    counted = memory.stats()
    values = {field.name: getattr(counted, field.name) for field in fields(counted)}
    values["store_bytes"] = counted.store_bytes if caller.sees_all else 0
    return ServedStats(**values, requests=request.app.state.metrics.of(memory.scope))


@routes.get("/profile")
def profile(
    memory: Reading,
    caller: Calling,
    max_tokens: Annotated[int, Query(ge=0, le=1_000_000)] = 500,
    also: FurtherScopes = None,
) -> Profile:
    """Who this is, as a block of lines for a system prompt."""
    return memory.profile(max_tokens=max_tokens, also=[caller.allow(scope) for scope in also or ()])


@routes.get("/reflect")
def reflect(memory: Reading) -> Reflection:
    """Patterns, open goals and conflicts."""
    return memory.reflect()


@routes.post("/tend")
def tend(memory: Writing, body: Tend | None = None) -> Tended:
    """Does the upkeep that is due, or with `dry_run` says what that is."""
    return memory.tend(dry_run=bool(body and body.dry_run))


@routes.post("/clean")
def clean(memory: Writing, body: Clean | None = None) -> Cleaned:
    """Scans for secrets and junk. With `apply`, removes the first for good and quarantines the second."""
    return memory.clean(apply=bool(body and body.apply))
