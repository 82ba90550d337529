"""`Client`. Only the calls that differ from their routes are written here; the rest follow from `Memory`."""

import copy
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from engrain import inputs
from engrain.api.aio.memory import AsyncMemory
from engrain.api.client.connection import Connection
from engrain.api.client.remote import Remote, given_to, over_rest
from engrain.api.client.transfers import download, to_upload, upload
from engrain.api.graph import Graph
from engrain.api.memory import Memory
from engrain.api.work import Work
from engrain.api.working import Working
from engrain.errors import InvalidInput
from engrain.exchange.export import format_for, output
from engrain.inputs import Progress
from engrain.records import Conflict, Record
from engrain.reports import Ingested, Listing
from engrain.serialise import from_json

if TYPE_CHECKING:
    from engrain.api.wiki import Wiki

_PAGE = 500
_TIMEOUT = 300.0


@over_rest("graph_")
class RemoteGraph(Remote, Graph):
    pass


@over_rest("work_")
class RemoteWork(Remote, Work):
    pass


@over_rest("working_")
class RemoteWorking(Remote, Working):
    pass


@over_rest()
class Client(Remote, Memory):
    """A `Memory` that is kept by `engrain serve`. Safe across threads.

    Args:
        url: The server, or a load balancer before several.
        key: From `engrain keys create`.
        scope: Whose memory this is. By default the server's scope, or if the key is not for that, the key's first.
        timeout: Seconds to wait for one reply.
    """

    def __init__(
        self, url: str, *, key: str | None = None, scope: str | None = None, timeout: float = _TIMEOUT
    ) -> None:
        name = None if scope is None else inputs.scope(scope)
        Remote.__init__(self, Connection(url, key, timeout), name)
        self._owns_connection = True

    @property
    def scope(self) -> str:
        self._scope_name = self._scope_name or self._call("me")["scope"]
        return self._scope_name

    @property
    def graph(self) -> Graph:
        return RemoteGraph(self._connection, self._scope_name)

    @property
    def work(self) -> Work:
        return RemoteWork(self._connection, self._scope_name)

    @property
    def working(self) -> Working:
        return RemoteWorking(self._connection, self._scope_name)

    @property
    def wiki(self) -> "Wiki":
        from engrain.api.client.wiki import RemoteWiki

        return RemoteWiki(self._connection, self._scope_name)

    tools = Memory.tools

    def records(self, *, level: str | None = None, status: str | None = "active") -> Iterator[Record]:
        return self._onwards(self.browse(level=level, status=status, limit=_PAGE), level=level, status=status)

    def browse(self, **options: Any) -> Listing[Record]:
        given = given_to(Memory.browse, self, **options)
        given |= {"status": "all"} if given.get("status", "") is None else {}
        lists = {
            name: inputs.several(given[name]) for name in ("level", "kind", "status") if given.get(name) is not None
        }
        if not all(lists.values()):
            return Listing(items=(), next=None)
        return from_json(Listing[Record], self._call("browse", **given | lists))

    def forget(self, id: str | None = None, *, topic: str | None = None, **options: Any) -> list[Record]:
        given = given_to(Memory.forget, self, **options)
        if (id is None) == (topic is None):
            raise InvalidInput("Give either a record's id or a topic to forget.")
        if id is not None:
            return from_json(list[Record], self._call("forget", id=id, **given))
        # A topic is forgotten in this scope alone.
        given.pop("also", None)
        return from_json(list[Record], self._call("forget_topic", topic=topic, **given))

    def resolve(self, conflict: Conflict | str, strategy: str | None = None, **options: Any) -> list[Record]:
        given = given_to(Memory.resolve, self, conflict, strategy, **options)
        return from_json(list[Record], self._call("resolve", id=given.pop("conflict"), **given))

    def erase_scope(self, *, recursive: bool = False) -> int:
        answer = self._connection.call("erase_scope", self.scope, {"recursive": inputs.switch(recursive, "recursive")})
        if left := answer.get("left"):
            self._warn_of_scopes_left(left)
        return int(answer["erased"])

    def ingest(self, path: str | os.PathLike[str], *, progress: Progress | None = None, **options: Any) -> Ingested:
        given = given_to(Memory.ingest, self, path, **options)
        with to_upload(given.pop("path")) as file:
            name = given.pop("known_as", None) or Path(path).name
            return from_json(Ingested, upload(self, file, progress, name=name, **given))

    def export(self, path: str | os.PathLike[str], *, format: str | None = None, all_scopes: bool = False) -> int:
        arguments = {"format": format_for(path, format), "all_scopes": all_scopes}
        with self._connection.streaming("export", self._scope_name, arguments) as response, output(path, "") as file:
            file.writelines(response.iter_text())
        return int(response.headers["Engrain-Records"])

    def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        from engrain.store.backup import backup_target

        download(self, "backup", backup_target(path, "", overwrite=overwrite))

    def scoped(self, name: str) -> Self:
        view = copy.copy(self)
        view._scope_name, view._owns_connection = inputs.scope(name), False
        return view

    def close(self) -> None:
        """Closes the connections, unless this came from `scoped`."""
        if self._owns_connection:
            self._connection.close()

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r}, scope={self._scope_name!r})"

    def _now(self) -> datetime:
        return datetime.now(UTC)

    def _secret_patterns(self) -> Sequence[str]:
        """Returns none, since the server keeps its own to itself."""
        return ()

    def _scratch(self) -> Memory:
        """Returns one with the default settings and no language model, since the server's cannot be had."""
        return Memory(":memory:", embedder="none")

    def _onwards(self, page: Listing[Record], **filters: Any) -> Iterator[Record]:
        yield from page.items
        while page.next:
            page = self.browse(**filters, limit=_PAGE, cursor=page.next)
            yield from page.items


class AsyncClient(AsyncMemory):
    """An `AsyncMemory` that is kept by `engrain serve`. It takes the arguments of `Client`."""

    def __init__(
        self, url: str, *, key: str | None = None, scope: str | None = None, timeout: float = _TIMEOUT
    ) -> None:
        self.sync = Client(url, key=key, scope=scope, timeout=timeout)
