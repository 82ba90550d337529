"""Stores what the wiki keeps beside its documents: pages, synthesis topics and the folders written to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.context.wiki import COLLECTION
from engrain.records import CURRENT, Function, Kind, Level, Record, Status
from engrain.store.protocol import Reader, Row, Store, Support
from engrain.wiki.drafts import Draft
from engrain.wiki.markup import caseless
from engrain.wiki.statements import heading_of
from engrain.wiki.writing import Wording
from engrain.write.documents import store as documents
from engrain.write.transaction import Change, new_id

Subject = tuple[str, str]
"""A page's type, and what it is the page of."""

SYNTHESES = keys.WIKI_SYNTHESES


@dataclass(frozen=True, slots=True)
class StoredPage:
    """A stored page. Its links are made when it is shown, so that no page changes because another comes or goes."""

    row: Row

    @property
    def note(self) -> dict[str, Any]:
        note: dict[str, Any] = self.row.detail["page"]
        return note

    @property
    def name(self) -> str:
        return str(self.note["name"])

    @property
    def path(self) -> str:
        """Its file's path in a folder."""
        return f"{self.name}.md"

    @property
    def sources(self) -> list[str]:
        """The names of the sources that it cites."""
        return list(dict.fromkeys(source for _, source, _ in self.note["cited"]))

    @property
    def title(self) -> str:
        return str(self.note["title"])

    @property
    def subject(self) -> Subject:
        return self.note["type"], self.note["subject"]


def pages(reader: Reader) -> list[StoredPage]:
    """Returns all stored pages, forgotten ones too, sorted by name."""
    return pages_among(reader.rows(reader.seqs(level=Level.PAGE)))


def pages_among(rows: Iterable[Row]) -> list[StoredPage]:
    """Returns the rows that are pages, sorted by name."""
    return sorted((StoredPage(row) for row in rows if "page" in row.detail), key=lambda page: page.name.casefold())


def current(reader: Reader, seqs: Iterable[int] | None = None) -> list[StoredPage]:
    """Returns the current pages, or those among the seqs, sorted by name."""
    found = pages(reader) if seqs is None else pages_among(reader.rows(set(seqs)))
    return [page for page in found if page.row.record.status in CURRENT]


def current_pages(scope: Scope) -> list[StoredPage]:
    with scope.read() as reader:
        return current(reader)


def standing_on(store: Store, reader: Reader, manifests: Iterable[Row]) -> list[int]:
    """Returns the seqs of the pages that were made from those documents."""
    passages = reader.find_any([keys.passages(store, each.session_key, retired=False) for each in manifests])
    return reader.dependents([seq for _, seq in passages]) if passages else []


def origin_of(document: documents.Document) -> str:
    """Returns the path of the file that the source was read from, if any."""
    return str(document.row.detail.get("origin", ""))


def names(reader: Reader) -> dict[Subject, str]:
    """Returns the name of each stored page, without reading the pages."""
    filed = reader.metadata(reader.seqs(level=Level.PAGE))
    return {(each["page_type"], each["page_of"]): each["page"] for _, each in filed}


def current_seqs(reader: Reader) -> dict[str, int]:
    """Returns the seq of each current page by its name, sorted, without reading the pages."""
    filed = reader.metadata(reader.seqs(level=Level.PAGE, status=Status.ACTIVE))
    return {each["page"]: seq for seq, each in sorted(filed, key=lambda pair: pair[1]["page"].casefold())}


def summary_names(store: Store, reader: Reader, sources: Sequence[str]) -> dict[str, str]:
    seqs = [seq for _, seq in reader.find_any([keys.metadata(store, "page_of", name) for name in sources])]
    found = (StoredPage(row) for row in reader.rows(seqs) if "page" in row.detail and row.record.status in CURRENT)
    return {page.subject[1]: page.name for page in found if page.note["role"] == "summary"}


def is_named(change: Change, name: str) -> bool:
    return bool(change.writer.find(keys.metadata(change.store, "page_key", caseless(name))))


def pages_of(change: Change, subject: Subject) -> list[Row]:
    rows = change.find(keys.metadata(change.store, "page_of", subject[1]))
    return [row for row in rows if "page" in row.detail and StoredPage(row).subject == subject]


def sources(store: Store, reader: Reader) -> Iterator[tuple[str, list[Row]]]:
    """Each source's name with its current passages, by name."""
    for document in sorted(documents.documents(store, reader, COLLECTION), key=lambda document: document.path):
        passages = documents.passages_of(store, reader, document)
        yield document.path, [row for row in passages if row.record.status in CURRENT]


def page_text(draft: Draft, wording: Wording) -> str:
    """Returns the text by which a page is searched."""
    return "\n".join([draft.title, *(line.text for line in wording.lines)])


def page_row(change: Change, draft: Draft, wording: Wording, name: str) -> Row:
    """Builds the row of a page. Its sources include all that a model was shown, as it may repeat any of that."""
    by_model = wording.author == "model"
    shown = {each.passage.seq: each.passage for each in (draft.evidence() if by_model else draft.quoted())}
    cited = {each.passage.seq: each.passage for line in wording.lines for each in line.cites}
    numbers = {seq: number for number, seq in enumerate(cited, 1)}
    metadata = {"page": name, "page_type": draft.type.name, "page_of": draft.subject, "page_key": caseless(name)}
    record = Record(
        id=new_id(), scope=change.scope, text=page_text(draft, wording),
        level=Level.PAGE, kind=Kind.OBSERVATION, at=change.now, recorded_at=change.now, valid_from=change.now,
        function=Function.FACTUAL, metadata=metadata,
    )  # fmt: skip
    supports = [Support(row.seq, row.record.id) for row in (cited | shown).values()]
    row = Row(record=record, lineage=record.id, derived=True, supports=supports)
    row.detail["page"] = {
        "name": name,
        "title": draft.title,
        "type": draft.type.name,
        "role": draft.type.role,
        "subject": draft.subject,
        "author": wording.author,
        "digest": draft.digest(by_model=by_model),
        "lines": [
            [heading, style, text, list(dict.fromkeys(numbers[each.passage.seq] for each in cites))]
            for heading, style, text, cites in wording.lines
        ],
        "cited": [[row.record.id, row.record.metadata["path"], " › ".join(heading_of(row))] for row in cited.values()],
    }
    return row


def notes(store: Store, reader: Reader, collection: str) -> Mapping[str, str]:
    """Returns the synthesis topics or the folders, each with its value. They are stored as empty documents."""
    return {document.path: document.digest for document in documents.documents(store, reader, collection)}


def put_note(change: Change, collection: str, name: str, value: str) -> None:
    found = documents.document_at(change, collection, name)
    if found is None or found.digest != value or found.row.record.status is not Status.ACTIVE:
        documents.put_document(change, collection, name, value, [])
