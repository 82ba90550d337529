"""`Wiki` for asyncio programs. Apart from `AsyncMemory`, so that the wiki is imported only when it is used."""

from engrain.api.aio.twin import Twin, threaded
from engrain.api.wiki import Wiki


class AsyncWiki(Twin[Wiki]):
    """`Wiki`, as `AsyncMemory.wiki` gives it."""

    def __init__(self, wiki: Wiki) -> None:
        self.sync = wiki

    ingest = threaded(Wiki.ingest)
    add = threaded(Wiki.add)
    erase = threaded(Wiki.erase)
    compile = threaded(Wiki.compile)
    synthesize = threaded(Wiki.synthesize)
    sources = threaded(Wiki.sources)
    pages = threaded(Wiki.pages)
    page = threaded(Wiki.page)
    search = threaded(Wiki.search)
    ask = threaded(Wiki.ask)
    write = threaded(Wiki.write)
    lint = threaded(Wiki.lint)
