"""What an erasure means for the wiki: which documents go whole, and which pages are not made again."""

from collections.abc import Iterator, Sequence

from engrain.core import keys
from engrain.records import Level
from engrain.store.protocol import Row, Store, Turn
from engrain.write.documents import store as documents
from engrain.write.transaction import Change


def documents_erased_with(change: Change, rows: Sequence[Row]) -> Iterator[documents.Document]:
    """Yields the documents whose summary is among the rows, or all of whose passages are."""
    summarised = {page["subject"] for row in rows if (page := row.detail.get("page")) and page["role"] == "summary"}
    places = (row.record.metadata for row in rows if row.record.level is Level.PASSAGE)
    touched = {place["path"] for place in places if place.get("collection") == keys.WIKI}
    going = {row.seq for row in rows}
    for name in sorted(summarised | touched):
        if document := documents.document_at(change, keys.WIKI, name):
            passages = change.writer.find(keys.passages(change.store, document.row.session_key, retired=False))
            if name in summarised or going.issuperset(passages):
                yield document


def bury_pages(change: Change, rows: Sequence[Row]) -> None:
    """Keeps the topics' pages among the rows from being compiled again. A synthesis can be asked for anew."""
    for page in filter(None, (row.detail.get("page") for row in rows)):
        if page["role"] == "synthesis":
            asked = documents.document_at(change, keys.WIKI_SYNTHESES, page["subject"])
            marks = [change.store.key("erased", asked.row.record.id)] if asked else []
            change.delete([asked.row] if asked else [])
        else:
            marks = [] if page["role"] == "summary" else [page_mark(change.store, page["type"], page["subject"])]
        change.writer.put_turns([Turn(key, 0, key, None, None) for key in marks])


def page_mark(store: Store, type: str, subject: str) -> int:
    """Returns the key by which an erased page is recognised."""
    return store.key("erased page", type, subject)


def document_marks(change: Change, origin: str, digest: str) -> list[int]:
    """Returns the keys by which an erased document is recognised: of its file's path, and of its content."""
    return [change.store.key("erased source", mark) for mark in (origin, digest) if mark]
