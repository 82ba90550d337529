"""`Memory` for asyncio programs: the same code, on worker threads."""

import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from engrain.api.graph import Graph
from engrain.api.memory import Memory
from engrain.api.tools.toolset import Folders, Tools
from engrain.api.working import Working
from engrain.core.events import Event
from engrain.records import Record

if TYPE_CHECKING:
    from engrain.api.aio.wiki import AsyncWiki

_P = ParamSpec("_P")
_T = TypeVar("_T")
_S = TypeVar("_S")


class _Twin(Generic[_S]):
    sync: _S
    """The same thing, for code that is not async."""


async def _in_thread(call: Callable[[], _T]) -> _T:
    import asyncio  # Slow to import, and already there in any program that gets this far.

    return await asyncio.to_thread(call)


def _threaded(
    method: Callable[Concatenate[_S, _P], _T],
) -> Callable[Concatenate[_Twin[_S], _P], Coroutine[Any, Any, _T]]:
    async def run(self: _Twin[_S], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await _in_thread(lambda: method(self.sync, *args, **kwargs))

    functools.update_wrapper(run, method)
    return run


def _opening(open: Callable[_P, Memory]) -> "Callable[Concatenate[AsyncMemory, _P], None]":
    def start(self: "AsyncMemory", /, *args: _P.args, **kwargs: _P.kwargs) -> None:
        self.sync = open(*args, **kwargs)

    functools.update_wrapper(start, Memory.__init__)
    return start


class AsyncGraph(_Twin[Graph]):
    """`Graph`, as `AsyncMemory.graph` gives it."""

    def __init__(self, graph: Graph) -> None:
        self.sync = graph

    entity = _threaded(Graph.entity)
    entities = _threaded(Graph.entities)
    neighbours = _threaded(Graph.neighbours)
    path = _threaded(Graph.path)
    link = _threaded(Graph.link)
    alias = _threaded(Graph.alias)
    merge = _threaded(Graph.merge)
    split = _threaded(Graph.split)
    export = _threaded(Graph.export)


class AsyncWorking(_Twin[Working]):
    """`Working`, as `AsyncMemory.working` gives it."""

    def __init__(self, working: Working) -> None:
        self.sync = working

    add = _threaded(Working.add)
    recent = _threaded(Working.recent)
    search = _threaded(Working.search)
    clear = _threaded(Working.clear)


class AsyncTools(_Twin[Tools]):
    """`Tools`, as `AsyncMemory.tools` gives them. Only `call` is awaited."""

    def __init__(self, tools: Tools) -> None:
        self.sync, self.openai, self.anthropic = tools, tools.openai, tools.anthropic

    call = _threaded(Tools.call)


class AsyncMemory(_Twin[Memory]):
    """Takes the arguments of `Memory`. A call that is cancelled still runs to its end, so a write is never torn."""

    __init__ = _opening(Memory)
    retain = _threaded(Memory.retain)
    remember = _threaded(Memory.remember)
    recall = _threaded(Memory.recall)
    context = _threaded(Memory.context)
    ask = _threaded(Memory.ask)
    profile = _threaded(Memory.profile)
    reflect = _threaded(Memory.reflect)
    get = _threaded(Memory.get)
    browse = _threaded(Memory.browse)
    topics = _threaded(Memory.topics)
    around = _threaded(Memory.around)
    growth = _threaded(Memory.growth)
    history = _threaded(Memory.history)
    update = _threaded(Memory.update)
    forget = _threaded(Memory.forget)
    restore = _threaded(Memory.restore)
    erase = _threaded(Memory.erase)
    erase_scope = _threaded(Memory.erase_scope)
    conflicts = _threaded(Memory.conflicts)
    resolve = _threaded(Memory.resolve)
    ingest = _threaded(Memory.ingest)
    export = _threaded(Memory.export)
    backup = _threaded(Memory.backup)
    copy_to = _threaded(Memory.copy_to)
    tend = _threaded(Memory.tend)
    clean = _threaded(Memory.clean)
    reembed = _threaded(Memory.reembed)
    stats = _threaded(Memory.stats)
    check = _threaded(Memory.check)
    scopes = _threaded(Memory.scopes)
    close = _threaded(Memory.close)

    @property
    def scope(self) -> str:
        return self.sync.scope

    @property
    def graph(self) -> AsyncGraph:
        return AsyncGraph(self.sync.graph)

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
        while page := await _in_thread(lambda: list(islice(records, 500))):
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
