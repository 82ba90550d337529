"""Files in and out."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import gettempdir
from typing import Annotated, Literal

from fastapi import Query, Request
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, Response

from engrain import inputs
from engrain.drafts import draft_folder
from engrain.errors import InvalidInput, StoreError
from engrain.reports import Import, Ingested, Listing
from engrain.server.jobs import Job, Jobs
from engrain.server.keys import EVERY_SCOPE
from engrain.server.replies import PRIVATE, reply
from engrain.server.routes.browse import Cursor
from engrain.server.routes.common import Body, Calling, Limit, Reading, Writing, router

routes = router("files")

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_EXPORTS = {"jsonl": ("jsonl", "application/x-ndjson"), "markdown": ("md", "text/markdown"), "csv": ("csv", "text/csv")}
_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^[.\s]+|[.\s]+$')


class Ingest(Body):
    path: str
    """On the server, under a folder that its owner allowed."""
    session: str | None = None
    embed: bool | None = None
    since: str | None = None
    dry_run: bool | None = None
    encoding: str | None = None
    day_first: bool | None = None
    restore: bool | None = None


@routes.post("/ingest")
def ingest(memory: Writing, caller: Calling, body: Ingest) -> Ingested:
    """Imports a file, folder or archive that is on the server."""
    options = body.given()
    return memory.ingest(caller.allow_path(options.pop("path")), other_scopes=caller.sees_all, **options)


@routes.get("/imports")
def imports(memory: Reading, limit: Limit = 50, cursor: Cursor = None) -> Listing[Import]:
    """Returns the imports that changed the scope, newest first, each with the formats read and what was left out."""
    return memory.imports(limit=limit, cursor=cursor)


@routes.delete("/imports/{id}")
def undo_import(memory: Writing, id: str) -> int:
    """Removes what the import added, revives what it replaced, and gives how many records went."""
    return memory.undo_import(id)


@routes.post(
    "/uploads",
    status_code=202,
    response_model=Job,
    openapi_extra={"requestBody": {"required": True, "content": _BYTES}},
)
async def upload(
    memory: Writing,
    caller: Calling,
    request: Request,
    name: Annotated[str, Query(description="The file's name.")] = "upload",
    into: Annotated[Literal["memory", "wiki"], Query(description="Chats and exports, or a document.")] = "memory",
    force: Annotated[bool, Query(description="Into the wiki, reads it even if it is unchanged.")] = False,
    session: Annotated[str | None, Query(description="For the messages that name none.")] = None,
    since: Annotated[str | None, Query(description="Leaves out what was said before then.")] = None,
    embed: Annotated[bool, Query(description="If false, upkeep makes the vectors and asks the language model.")] = True,
    dry_run: Annotated[bool, Query(description="Into memory, only counts what would be added.")] = False,
    other_scopes: Annotated[bool, Query(description="Whether a whole store's export may fill its scopes.")] = True,
    encoding: Annotated[str | None, Query(description="In place of the detected one, into memory.")] = None,
    day_first: Annotated[bool | None, Query(description="How to read a date such as 01/02/2024.")] = None,
    restore: Annotated[bool, Query(description="Whether an export may bring an erased scope back.")] = False,
    replace: Annotated[
        bool | None, Query(description="If false, a different note or document of that name stays.")
    ] = None,
) -> Response:
    """Takes a file's bytes and imports them in the background. Poll the job for progress and the result."""
    name = inputs.name(name, "name")
    await run_in_threadpool(_jobs(request).check_room, memory)
    replace = replace if into == "wiki" else replace is not False
    options = {"other_scopes": caller.sees_all, "encoding": encoding, "day_first": day_first, "replace": replace}
    options |= {"other_scopes": caller.sees_all and other_scopes}
    if into == "wiki" and dry_run:
        raise InvalidInput("The wiki has no dry run. Nothing was added.")
    options |= (
        {"force": force} if into == "wiki" else {"session": session, "since": since, "embed": embed, "dry_run": dry_run}
    )
    options |= {"restore": True} if restore and into == "memory" else {}
    with draft_folder(Path(gettempdir())) as folder:
        path = folder / _UNSAFE_IN_NAMES.sub("_", name.encode()[-200:].decode(errors="ignore"))
        await _save(request, path)
        return reply(await run_in_threadpool(_jobs(request).start, memory, name, into, path, **options), 202)


@routes.get("/jobs")
def jobs(
    memory: Reading,
    request: Request,
    imported: Annotated[bool, Query(description="If false, leaves out those that GET /v1/imports reports.")] = True,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> list[Job]:
    """Returns the scope's uploads, newest first, whichever server took them. With a `limit`, the running ones lead."""
    found = sorted(_jobs(request).all(memory), key=lambda job: bool(limit) and job.state != "running")
    return [job for job in found if imported or not (isinstance(job.result, Ingested) and job.result.id)][:limit]


@routes.get("/jobs/{id}")
def job(memory: Reading, request: Request, id: str) -> Job:
    """How far an upload has come."""
    return _jobs(request).get(memory, id)


@routes.post("/jobs/{id}/resume", status_code=202)
def resume_job(memory: Writing, caller: Calling, request: Request, id: str) -> Job:
    """Has this server go on with an upload that was interrupted. Only what is missing is added."""
    return _jobs(request).resume(memory, id, other_scopes=caller.sees_all)


@routes.delete("/jobs/{id}")
def cancel_job(memory: Writing, request: Request, id: str) -> Job:
    """Stops an upload after its present batch. What it has stored stays."""
    return _jobs(request).cancel(memory, id)


@routes.get(
    "/export", response_class=Response, responses={200: {"content": {kind: {} for _, kind in _EXPORTS.values()}}}
)
def export(
    memory: Reading, caller: Calling, format: Literal["jsonl", "markdown", "csv"] = "jsonl", all_scopes: bool = False
) -> Response:
    """Returns the whole scope as a file.

    `jsonl` loses nothing, and can be uploaded again. `Engrain-Records` counts them.
    """
    if all_scopes:
        caller.allow(EVERY_SCOPE)
    (suffix, kind), counts = _EXPORTS[format], []
    response = download(
        f"memory.{suffix}", kind, lambda path: counts.append(memory.export(path, format=format, all_scopes=all_scopes))
    )
    response.headers["Engrain-Records"] = str(counts[0])
    return response


def download(name: str, kind: str, write: Callable[[Path], object]) -> Response:
    """Through a file, so that a failure is an error and never a short download."""
    folder, cleanup = _temporary_folder()
    try:
        write(folder / name)
    except BaseException:
        cleanup()
        raise
    return FileResponse(folder / name, 200, PRIVATE, kind, filename=name, background=BackgroundTask(cleanup))


def _temporary_folder() -> tuple[Path, Callable[[], None]]:
    """Returns a private folder that outlasts the request, and the function that removes it."""
    stack = ExitStack()
    return stack.enter_context(draft_folder(Path(gettempdir()))), stack.close


async def _save(request: Request, path: Path) -> None:
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
    except OSError as error:
        raise StoreError(f"The server cannot keep the upload: {error.strerror}. Check its temporary folder.") from error
    if not path.stat().st_size:
        raise InvalidInput("The upload is empty. Send the file's bytes as the body.")


def _jobs(request: Request) -> Jobs:
    found: Jobs = request.app.state.jobs
    return found
