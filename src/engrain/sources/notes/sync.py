"""Updates the store from the notes of a folder."""

import os
from collections import Counter
from datetime import datetime
from pathlib import Path

from engrain import inputs
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.records import CURRENT
from engrain.sources.files.changes import Stamps
from engrain.sources.files.sync import FolderSync
from engrain.sources.files.walk import MEMORY_FILES
from engrain.sources.journal import Importing
from engrain.sources.notes.read import Note
from engrain.store.protocol import Row
from engrain.write.documents import store
from engrain.write.documents.facts import follow, keep_facts
from engrain.write.documents.store import Document
from engrain.write.facts.build import prepare_facts
from engrain.write.parses import Parses
from engrain.write.transaction import Change

COLLECTION = "notes"
"""One for all of a scope's folders, so that a folder that was moved or copied is known."""

_YEAR_1981 = 347_155_200 * 10**9


class NotesSync(FolderSync[Note]):
    """Stores the notes of one import, and retires those whose files have gone. Call `finish` last."""

    def __init__(
        self, scope: Scope, folder: str | None, stamps: Stamps, *, dry_run: bool, replace: bool = True
    ) -> None:
        super().__init__(scope, Path(folder or ""), MEMORY_FILES, dry_run=dry_run)
        self._folder, self._stamps = folder, stamps
        self._replace = replace
        self.renamed: dict[str, str] = {}
        """Without `replace`, the names that notes got because other notes have theirs."""
        self._copies: list[Note] = []
        self._rehearsed: set[str] = set()
        self._unseen: set[int] = set()
        self.counts = Counter[str]()
        if folder:
            with scope.read() as reader:
                key = keys.document(scope.store, COLLECTION, "folder", inputs.storable(folder))
                self._unseen = set(reader.find(key))

    def confirm(self, manifest: int) -> bool:
        """Notes that the manifest's file is unchanged. False if it has since been retired, and must be read again."""
        known = manifest in self._unseen
        self._unseen.discard(manifest)
        return known

    def take(self, note: Note) -> None:
        """Stores the note, with the next batch."""
        self._queue(note, note.file.size)

    def finish(self) -> None:
        """Stores the last batch, and retires the notes whose files have gone."""
        self._flush()
        self._remove_gone(self._unseen, self._left_behind())
        # The file that one is a copy of may since have been edited or retired.
        copies, self._copies = self._copies, []
        for note in copies:
            self.take(note)
        self._flush()
        self.counts["skipped"] += sum(len(note.parts[0]) for note in self._copies)

    def _prepare(self, parses: Parses, note: Note) -> None:
        now = self._scope.now()
        # Without a date of its own, a new note takes its file's and an edited one today's.
        for at in [note.date] if note.date else [_written(note.mtime, now), now]:
            store.prepare_passages(parses, note.parts[0], at)
            for section in note.parts[0] if note.parts[1] else ():
                text = store.passage_text(parses, section)
                prepare_facts(parses, (one.claim for one in note.statements_in(section, text)), text, at, None)

    def _put(self, change: Change, note: Note) -> None:
        sections = note.parts[0]
        if not self._replace and (free := store.free_path(change, COLLECTION, note.path, note.digest)) != note.path:
            self.renamed[note.path] = free
            note.path = free
        earlier = store.document_at(change, COLLECTION, note.path)
        moved = None
        if sections and not (earlier and earlier.row.record.status in CURRENT):
            twins = store.documents(change.store, change.writer, COLLECTION, digest=note.digest)
            moved = next((twin for twin in twins if not _is_there(twin.path)), None)
            if (twins and not moved) or note.digest in self._rehearsed:
                self._copies.append(note)
                return
        if moved:
            self.scan.moves.append((moved.path, note.path))
        if self._dry_run:
            self._rehearsed.add(note.digest)
        written = change.now if earlier else _written(note.mtime, change.now)
        stored = store.put_document(
            change,
            COLLECTION,
            note.path,
            note.digest,
            sections,
            size=note.file.size,
            mtime=note.mtime,
            at=note.date or written,
            moved_from=moved,
        )
        new = {row.seq for row in stored.added}
        pairs = [(section, row) for section, row in zip(sections, stored.passages, strict=True) if row]
        stated = [one for section, row in pairs if row.seq in new for one in note.stated_in(section, row)]
        if stated or stored.retired:
            self.counts["facts"] += keep_facts(change, stated, stored.added, stored.retired)
        self._note_retired(stored.retired)
        follow(change, [row for _, row in pairs if row.seq not in new])
        self.counts.update(added=len(new), skipped=len(sections) - len(new), retired=len(stored.retired))
        self._unseen.discard(stored.document.row.seq)
        self._stamps.add(note.file, len(sections), stored.document.row.seq)

    def _remove(self, change: Change, document: Document) -> None:
        retired = store.retire_document(change, document)
        keep_facts(change, (), (), retired)
        self._note_retired(retired)
        self.counts["retired"] += len(retired)

    def _note_retired(self, passages: list[Row]) -> None:
        if isinstance(self._scope, Importing):
            self._scope.journal.retired += [row.seq for row in passages]

    def _file_of(self, document: Document) -> str:
        return document.path

    def _left_behind(self) -> set[int]:
        """Returns the manifests of a folder that moved here, whose files were edited or deleted on the way."""
        if not (self._folder and self.scan.moves):
            return set()
        with self._scope.read() as reader:
            stored = {each.path: each.row.seq for each in store.documents(self._scope.store, reader, COLLECTION)}
        followed = {old for old, _ in self.scan.moves}
        return {stored[old] for old in self.scan.relocated(stored.keys() | followed) if old not in followed}


def _is_there(path: str) -> bool:
    """Returns whether the file exists, or the archive that its path leads into."""
    return os.path.lexists(path) or any(map(os.path.isfile, Path(path).parents))


def _written(mtime: int, now: datetime) -> datetime:
    """Returns when a file was written, or now if that is unknown.

    Archives and build tools leave times of 1970 or 1980, which say nothing.
    """
    known = mtime > _YEAR_1981
    return datetime.fromtimestamp(min(mtime / 1e9, now.timestamp()), now.tzinfo) if known else now
