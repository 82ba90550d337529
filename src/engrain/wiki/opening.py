"""Shows one page, reading only the pages that it may link to."""

from collections.abc import Iterable, Iterator

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.records import CURRENT
from engrain.store.protocol import Reader, Store
from engrain.wiki import contents, storage
from engrain.wiki.markup import caseless
from engrain.wiki.phrases import key_of
from engrain.wiki.render import Site, named
from engrain.wiki.results import Page
from engrain.wiki.schema import INDEX
from engrain.wiki.storage import StoredPage


def page_named(scope: Scope, name: str) -> Page | None:
    """Returns the page of that name, else of that title."""
    store, wanted = scope.store, caseless(name.removesuffix(".md"))
    with scope.read() as reader:
        order = contents.stored(store, reader)
        by_name = reader.find(keys.metadata(store, "page_key", wanted))
        by_subject = _pages_of(store, reader, [" ".join(key_of(name)), name.casefold()])
        if order and wanted != INDEX and (page := named(_current(reader, [*by_name, *by_subject]), name)):
            return Site(_current(reader, [page.row.seq, *_linkable(store, reader, page, order["longest"])])).page(page)
    # The index lists them all, and no key leads from a summary's title to it.
    return Site(storage.current_pages(scope)).named(name)


def _linkable(store: Store, reader: Reader, page: StoredPage, longest: int) -> Iterator[int]:
    """Yields the seqs of its sources' summaries, of the topics that it may name, and of a summary's citing pages."""
    subjects = {source for _, source, _ in page.note["cited"]}
    for words in (key_of(line[2]) for line in page.note["lines"]):
        subjects.update(" ".join(words[at : at + size + 1]) for at in range(len(words)) for size in range(longest))
    yield from _pages_of(store, reader, subjects)
    if page.note["role"] == "summary":
        for manifest in reader.rows(reader.find(keys.document(store, COLLECTION, "path", page.subject[1]))):
            yield from reader.dependents(reader.find(keys.passages(store, manifest.session_key, retired=False)))


def _pages_of(store: Store, reader: Reader, subjects: Iterable[str]) -> list[int]:
    return [seq for _, seq in reader.find_any([keys.metadata(store, "page_of", subject) for subject in subjects])]


def _current(reader: Reader, seqs: Iterable[int]) -> list[StoredPage]:
    return storage.pages_among(row for row in reader.rows(set(seqs)) if row.record.status in CURRENT)
