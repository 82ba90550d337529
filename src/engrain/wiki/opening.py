"""Shows one page, reading only the pages that it may link to."""

from collections.abc import Iterator

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.store.protocol import Reader, Store
from engrain.wiki import contents, storage
from engrain.wiki.markup import caseless
from engrain.wiki.phrases import key_of
from engrain.wiki.render import Site, foremost
from engrain.wiki.results import Page
from engrain.wiki.schema import INDEX
from engrain.wiki.storage import StoredPage


def page_named(scope: Scope, name: str) -> Page | None:
    """Returns the page of that name, else of that title."""
    store, wanted = scope.store, caseless(name.removesuffix(".md"))
    with contents.of(scope) as listed:
        reader = listed.reader
        if wanted == INDEX:
            return Site(storage.current(reader)).index() if listed.page_count else None
        by_name = storage.current(reader, reader.find(keys.metadata(store, "page_key", wanted)))
        if not (page := foremost(by_name or listed.pages_titled(name))):
            return None
        linkable = _linkable(store, reader, page, listed.longest_subject)
        return Site(storage.current(reader, [page.row.seq, *linkable])).page(page)


def _linkable(store: Store, reader: Reader, page: StoredPage, longest: int) -> Iterator[int]:
    """Yields the seqs of its sources' summaries, of the topics that it may name, and of a summary's citing pages."""
    subjects = set(page.sources)
    for words in (key_of(line[2]) for line in page.note["lines"]):
        subjects.update(" ".join(words[at : at + size + 1]) for at in range(len(words)) for size in range(longest))
    yield from (seq for _, seq in reader.find_any([keys.metadata(store, "page_of", each) for each in subjects]))
    if page.note["role"] == "summary":
        manifests = reader.rows(reader.find(keys.document(store, COLLECTION, "path", page.subject[1])))
        yield from storage.standing_on(store, reader, manifests)
