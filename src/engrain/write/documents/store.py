"""Keeps documents in the store: each is a hidden manifest, and passages that know their file and lines.

A *collection* is a name that keeps one user's documents apart from another's, such as a workspace's from a wiki's.
Within it, a document is known by its path. Passages are never rewritten: one whose text changed is superseded, and
what stands on it is the caller's to renew.

With `apart=True` the passages are `derived`, which puts them in the second index. Default recall and context do not
read that (unless the setting `message_days` is on); `levels=["passage"]` reads both, and
`where={"collection": name}` narrows it to one collection. They stand on nothing, so no cascade removes them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePath, PurePosixPath
from typing import Any, NamedTuple

from engrain import inputs
from engrain.core import keys
from engrain.records import CURRENT, Function, Kind, Level, Record
from engrain.store.protocol import Reader, Row, Space, Store
from engrain.text.markdown import Section
from engrain.text.passages import passages as cut_for_vectors
from engrain.write import lifecycle, provenance
from engrain.write.documents import tombstones
from engrain.write.parses import Parses
from engrain.write.screen.redaction import screened
from engrain.write.transaction import Change, new_id


class Document(NamedTuple):
    """A stored file, as its manifest row describes it."""

    path: str
    digest: str
    size: int
    mtime: int
    row: Row


@dataclass(slots=True)
class Stored:
    """What `put_document` did."""

    document: Document
    passages: list[Row | None] = field(default_factory=list)
    """The row of each section, in order: `None` if it was erased, and an archived one if it was forgotten."""
    added: list[Row] = field(default_factory=list)
    retired: list[Row] = field(default_factory=list)


def documents(store: Store, reader: Reader, collection: str, *, digest: str | None = None) -> list[Document]:
    """Returns the collection's current documents, or only those with that digest."""
    key = keys.document(store, collection, *(["digest", digest] if digest else []))
    return [document_in(row) for row in reader.rows(reader.find(key))]


def document_at(change: Change, collection: str, path: str) -> Document | None:
    """Returns the document at that path, even a retired one, whose `row` is then superseded."""
    rows = change.find(keys.document(change.store, collection, "path", inputs.storable(path)), newest=1)
    return document_in(rows[0]) if rows else None


def free_path(change: Change, collection: str, path: str, digest: str) -> str:
    """Returns the path, or if a different document is there the like of "notes (2).md"."""
    name, free, number = PurePosixPath(path), path, 1
    while (
        (held := document_at(change, collection, free)) and held.row.record.status in CURRENT and held.digest != digest
    ):
        number += 1
        free = f"{path.removesuffix(name.suffix)} ({number}){name.suffix}"
    return free


def document_in(manifest: Row) -> Document:
    note = manifest.detail["document"]
    return Document(note["path"], note["digest"], note["size"], note["mtime"], manifest)


def passages_of(store: Store, reader: Reader, document: Document) -> list[Row]:
    """Returns the passages that the file now has, forgotten ones too, in order. Pass them to `Change.held` to edit."""
    rows = reader.rows(reader.find(keys.passages(store, document.row.session_key, retired=False)))
    return sorted(rows, key=lambda row: (row.record.metadata["line"], row.seq))


def passage_text(parses: Parses, section: Section) -> str:
    """Returns a section's text as it is stored, unless lines of it were erased."""
    text: str = parses.redacted(inputs.storable(section.text))
    return text


def prepare_passages(parses: Parses, sections: Sequence[Section], at: datetime) -> None:
    """Parses the sections that `put_document` will store with that date."""
    for section in sections:
        parses.prepare_redacted(passage_text(parses, section), at)


def put_document(
    change: Change,
    collection: str,
    path: str,
    digest: str,
    sections: Sequence[Section],
    *,
    size: int = 0,
    mtime: int = 0,
    at: datetime | None = None,
    metadata: Mapping[str, Any] | None = None,
    moved_from: Document | None = None,
    apart: bool = False,
) -> Stored:
    """Adds the document, or replaces the one at that path. Afterwards, `fill_vectors` for `change.rewritten`.

    A passage whose text is unchanged keeps its id and vectors, and takes its new lines. `moved_from` is the document
    that this one was, found by its digest, when its file has a new name. New passages are dated `at`, or now; all
    get `metadata` beside their place. Secrets are redacted, and what the user erased or forgot stays out.
    """
    path = inputs.storable(path)
    earlier = document_at(change, collection, path)
    if moved_from and earlier and earlier.row.seq != moved_from.row.seq:
        retire_document(change, earlier)
        change.delete([earlier.row])
    before = moved_from or earlier
    old = [change.held(row) for row in passages_of(change.store, change.writer, before)] if before else []
    note = {"collection": collection, "path": path, "digest": digest, "size": size, "mtime": mtime}
    stored = Stored(document_in(manifest := _manifest(change, before, note)))
    texts = [passage_text(change.parses, section) for section in sections]
    marks = [change.store.key("passage", text) for text in texts]
    kin = {*marks, change.store.key("file name", PurePath(path).name)}
    unchanged = defaultdict(list)
    for row in reversed(old):
        unchanged[row.detail.get("mark")].append(row)
    own_facts = change.writer.dependents([row.seq for row in old]) if old else ()
    cuts = tombstones.buried(change, manifest.session_key, kin, texts, despite=set(own_facts))
    for section, text, mark, spans in zip(sections, texts, marks, cuts, strict=True):
        place = {**(metadata or {}), "collection": collection, "path": path} | _place(section)
        passage = unchanged[mark].pop() if unchanged[mark] else None
        title = screened(change.settings, PurePath(path).stem) if section is sections[0] else None
        if passage:
            _move(change, passage, screened(change.settings, place), title)
        elif provenance.has_words(text := provenance.without_spans(text, spans)):
            passage = _passage(change, text, at or change.now, place)
            passage.session_key, passage.derived, passage.detail["mark"] = manifest.session_key, apart, mark
            if title:
                passage.detail["file name"] = title
            stored.added.append(passage)
        stored.passages.append(passage)
    stored.retired = [row for rows in unchanged.values() for row in rows]
    _continue_lineages(stored.retired, stored.added)
    change.add(stored.added)
    for row in stored.retired:
        lifecycle.retire(change, row, at)
    known = {turn.key for turn in change.writer.turns(kin, manifest.session_key)} if before else set()
    tombstones.mark(change, manifest.session_key, sorted(kin - known))
    return stored


def retire_document(change: Change, document: Document) -> list[Row]:
    """Takes a deleted file's passages out of recall, and returns them. `as_of` still finds them."""
    passages = [change.held(row) for row in passages_of(change.store, change.writer, document)]
    for row in passages:
        lifecycle.retire(change, row)
    lifecycle.close(change, change.held(document.row))
    return passages


def _manifest(change: Change, before: Document | None, note: dict[str, Any]) -> Row:
    if before:
        row = change.held(before.row)
        row.detail["document"] = note
        lifecycle.activate(change, row)
        return row
    record = Record(
        id=new_id(),
        scope=change.scope,
        text="",
        level=Level.LINK,
        kind=Kind.FACT,
        at=change.now,
        recorded_at=change.now,
        valid_from=change.now,
    )
    row = Row(record=record, lineage=record.id, session_key=change.store.key("document", record.id))
    row.detail["document"] = note
    change.add([row])
    return row


def _continue_lineages(retired: Sequence[Row], added: Sequence[Row]) -> None:
    """Makes each new passage the next version of a retired one under its heading, to be forgotten or erased with it."""
    by_heading = defaultdict(list)
    for row in sorted(retired, key=lambda row: -row.record.metadata["line"]):
        by_heading[row.record.metadata["heading"]].append(row.lineage)
    for row in added:
        if lineages := by_heading[row.record.metadata["heading"]]:
            row.lineage = lineages.pop()


def _place(section: Section) -> dict[str, Any]:
    heading = inputs.storable(" > ".join(section.heading))
    return {"line": section.line, "end_line": section.end_line, "heading": heading}


def _move(change: Change, passage: Row, place: dict[str, Any], title: str | None) -> None:
    if title and title != passage.detail.get("file name"):
        # New terms drop the vectors, which still fit.
        vectors = change.writer.vectors([passage.seq])
        passage.detail["file name"] = title
        passage.terms = change.terms_of(passage)
        change.save(passage, metadata=place)
        for data in vectors.values():
            dimensions = len(data) // len(cut_for_vectors(passage.record.text))
            change.writer.put_vectors(Space("", dimensions, change.writer.version().space), vectors)
    elif passage.record.metadata != place:
        change.save(passage, metadata=place)


def _passage(change: Change, text: str, at: datetime, metadata: dict[str, Any]) -> Row:
    record = Record(
        id=new_id(),
        scope=change.scope,
        text=text,
        level=Level.PASSAGE,
        kind=Kind.OBSERVATION,
        at=at,
        recorded_at=change.now,
        occurred=change.parses.occurred(text, at),
        valid_from=at,
        function=Function.FACTUAL,
        metadata=metadata,
    )
    return Row(record=record, lineage=record.id)
