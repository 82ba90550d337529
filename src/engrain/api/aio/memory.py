"""`Memory` for asyncio programs: the same code, on worker threads."""

import functools
from collections.abc import AsyncIterator, Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self

from engrain.api.aio.twin import Twin, in_thread, threaded
from engrain.api.graph import Graph
from engrain.api.memory import Memory
from engrain.api.tools.toolset import Folders, Tools
from engrain.api.working import Working
from engrain.core.events import Event
from engrain.records import Record

if TYPE_CHECKING:
    from engrain.api.aio.wiki import AsyncWiki
    from engrain.api.aio.work import AsyncWork

_P = ParamSpec("_P")


def _opening(open: Callable[_P, Memory]) -> "Callable[Concatenate[AsyncMemory, _P], None]":
    def start(self: "AsyncMemory", /, *args: _P.args, **kwargs: _P.kwargs) -> None:
        self.sync = open(*args, **kwargs)

    functools.update_wrapper(start, Memory.__init__)
    return start


class AsyncGraph(Twin[Graph]):
    """`Graph`, as `AsyncMemory.graph` gives it."""

    def __init__(self, graph: Graph) -> None:
        self.sync = graph

    entity = threaded(Graph.entity)
    entities = threaded(Graph.entities)
    neighbours = threaded(Graph.neighbours)
    path = threaded(Graph.path)
    link = threaded(Graph.link)
    alias = threaded(Graph.alias)
    merge = threaded(Graph.merge)
    split = threaded(Graph.split)
    export = threaded(Graph.export)


class AsyncWorking(Twin[Working]):
    """`Working`, as `AsyncMemory.working` gives it."""

    def __init__(self, working: Working) -> None:
        self.sync = working

    add = threaded(Working.add)
    recent = threaded(Working.recent)
    search = threaded(Working.search)
    clear = threaded(Working.clear)


class AsyncTools(Twin[Tools]):
    """`Tools`, as `AsyncMemory.tools` gives them. Only `call` is awaited."""

    def __init__(self, tools: Tools) -> None:
        self.sync, self.openai, self.anthropic = tools, tools.openai, tools.anthropic

    call = threaded(Tools.call)


class AsyncMemory(Twin[Memory]):
    """Takes the arguments of `Memory`. A call that is cancelled still runs to its end, so a write is never torn."""

    __init__ = _opening(Memory)
    retain = threaded(Memory.retain)
    remember = threaded(Memory.remember)
    recall = threaded(Memory.recall)
    context = threaded(Memory.context)
    ask = threaded(Memory.ask)
    profile = threaded(Memory.profile)
    reflect = threaded(Memory.reflect)
    get = threaded(Memory.get)
    browse = threaded(Memory.browse)
    topics = threaded(Memory.topics)
    speakers = threaded(Memory.speakers)
    around = threaded(Memory.around)
    growth = threaded(Memory.growth)
    history = threaded(Memory.history)
    update = threaded(Memory.update)
    forget = threaded(Memory.forget)
    restore = threaded(Memory.restore)
    quarantine = threaded(Memory.quarantine)
    erase = threaded(Memory.erase)
    preview_erase = threaded(Memory.preview_erase)
    erase_matching = threaded(Memory.erase_matching)
    erase_scope = threaded(Memory.erase_scope)
    conflicts = threaded(Memory.conflicts)
    resolve = threaded(Memory.resolve)
    ingest = threaded(Memory.ingest)
    imports = threaded(Memory.imports)
    undo_import = threaded(Memory.undo_import)
    export = threaded(Memory.export)
    backup = threaded(Memory.backup)
    copy_to = threaded(Memory.copy_to)
    tend = threaded(Memory.tend)
    clean = threaded(Memory.clean)
    reread = threaded(Memory.reread)
    reembed = threaded(Memory.reembed)
    stats = threaded(Memory.stats)
    check = threaded(Memory.check)
    scopes = threaded(Memory.scopes)
    close = threaded(Memory.close)

    @property
    def scope(self) -> str:
        return self.sync.scope

    @property
    def graph(self) -> AsyncGraph:
        return AsyncGraph(self.sync.graph)

    @property
    def work(self) -> "AsyncWork":
        from engrain.api.aio.work import AsyncWork

        return AsyncWork(self.sync.work)

    @property
    def working(self) -> AsyncWorking:
        return AsyncWorking(self.sync.working)

    @property
    def wiki(self) -> "AsyncWiki":
        from engrain.api.aio.wiki import AsyncWiki

        return AsyncWiki(self.sync.wiki)

    async def records(self, *, level: str | None = None, status: str | None = "active") -> AsyncIterator[Record]:
        """`Memory.records`, for `async for`."""
        records = self.sync.records(level=level, status=status)
        while page := await in_thread(lambda: list(islice(records, 500))):
            for record in page:
                yield record

    def on(self, event: str, handler: Callable[[Event], object]) -> Callable[[], None]:
        """`Memory.on`. A plain handler runs on the worker thread; an async one on the loop that subscribed it."""
        import asyncio
        import inspect

        if not inspect.iscoroutinefunction(handler):
            return self.sync.on(event, handler)
        loop = asyncio.get_running_loop()

        def schedule(event: Event) -> None:
            # Taking the result lets a failure of the handler reach the log.
            asyncio.run_coroutine_threadsafe(handler(event), loop).add_done_callback(lambda done: done.result())

        return self.sync.on(event, schedule)

    def tools(self, *, read_only: bool = False, folders: Folders = (), also: str | Iterable[str] = ()) -> AsyncTools:
        return AsyncTools(self.sync.tools(read_only=read_only, folders=folders, also=also))

    def scoped(self, name: str) -> Self:
        view = object.__new__(type(self))
        view.sync = self.sync.scoped(name)
        return view

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"Async{self.sync!r}"
