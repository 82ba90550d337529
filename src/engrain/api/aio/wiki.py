"""`Wiki` for asyncio programs. Apart from `async_memory`, so that the wiki is imported only when it is used."""

from engrain.api.aio.memory import _threaded, _Twin
from engrain.api.wiki import Wiki


class AsyncWiki(_Twin[Wiki]):
    """`Wiki`, as `AsyncMemory.wiki` gives it."""

    def __init__(self, wiki: Wiki) -> None:
        self.sync = wiki

    ingest = _threaded(Wiki.ingest)
    add = _threaded(Wiki.add)
    erase = _threaded(Wiki.erase)
    compile = _threaded(Wiki.compile)
    synthesize = _threaded(Wiki.synthesize)
    sources = _threaded(Wiki.sources)
    pages = _threaded(Wiki.pages)
    page = _threaded(Wiki.page)
    search = _threaded(Wiki.search)
    ask = _threaded(Wiki.ask)
    write = _threaded(Wiki.write)
    lint = _threaded(Wiki.lint)
