"""Updates the store from the notes of a folder."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from engrain import inputs
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.records import CURRENT
from engrain.sources.files.changes import Stamps
from engrain.sources.files.scan import FolderScan
from engrain.sources.files.walk import MEMORY_FILES
from engrain.sources.notes.read import Note
from engrain.write.documents import store
from engrain.write.documents.facts import follow, keep_facts
from engrain.write.transaction import Change, changing

COLLECTION = "notes"
"""One for all of a scope's folders, so that a folder that was moved or copied is known."""

BATCH_NOTES = 100
BATCH_BYTES = 300_000

_YEAR_1981 = 347_155_200 * 10**9


class Workspace:
    """For one import. Call `finish` last."""

    def __init__(self, scope: Scope, folder: str | None, stamps: Stamps, *, dry_run: bool) -> None:
        self._scope, self._folder, self._stamps, self._dry_run = scope, folder, stamps, dry_run
        self._waiting: list[Note] = []
        self._copies: list[Note] = []
        self._rehearsed: set[str] = set()
        self._unseen: set[int] = set()
        self.scan = FolderScan(Path(folder or ""), MEMORY_FILES)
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
        self._waiting.append(note)
        if len(self._waiting) >= BATCH_NOTES or sum(one.file.size for one in self._waiting) >= BATCH_BYTES:
            self._copies += self._store(self._waiting)
            self._waiting = []

    def finish(self) -> None:
        self._copies += self._store(self._waiting)
        left = self._left_behind()
        unseen = sorted(self._unseen | left)
        for start in range(0, len(unseen), BATCH_NOTES):
            with changing(self._scope, dry_run=self._dry_run) as change:
                for document in map(store.document_in, change.rows(unseen[start : start + BATCH_NOTES])):
                    if document.row.seq in left or self.scan.is_gone(document.path):
                        retired = store.retire_document(change, document)
                        keep_facts(change, (), (), retired)
                        self.counts["retired"] += len(retired)
        # The file that one is a copy of may since have been edited or retired.
        for start in range(0, len(self._copies), BATCH_NOTES):
            copies = self._store(self._copies[start : start + BATCH_NOTES])
            self.counts["skipped"] += sum(len(note.parts[0]) for note in copies)

    def _store(self, batch: Sequence[Note]) -> list[Note]:
        """Returns those that are copies of another note."""
        if not batch:
            return []
        for note in batch:
            note.parts  # noqa: B018 (parsed before the lock is taken)
        with changing(self._scope, dry_run=self._dry_run) as change:
            return [note for note in batch if not self._put(change, note)]

    def _put(self, change: Change, note: Note) -> bool:
        sections, stat = note.parts[0], note.file.stat
        earlier = store.document_at(change, COLLECTION, note.path)
        moved = None
        if sections and not (earlier and earlier.row.record.status in CURRENT):
            twins = store.documents(change.store, change.writer, COLLECTION, digest=note.digest)
            moved = next((twin for twin in twins if not os.path.lexists(twin.path)), None)
            if (twins and not moved) or note.digest in self._rehearsed:
                return False
        if moved:
            self.scan.moves.append((moved.path, note.path))
        if self._dry_run:
            self._rehearsed.add(note.digest)
        mtime = stat.st_mtime_ns if stat else 0
        written = change.now if earlier else _written(mtime, change.now)
        stored = store.put_document(
            change, COLLECTION, note.path, note.digest, sections, size=note.file.size, mtime=mtime,
            at=note.date or written, moved_from=moved,
        )  # fmt: skip
        new = {row.seq for row in stored.added}
        pairs = [(section, row) for section, row in zip(sections, stored.passages, strict=True) if row]
        stated = [one for section, row in pairs if row.seq in new for one in note.stated_in(section, row)]
        if stated or stored.retired:
            self.counts["facts"] += keep_facts(change, stated, stored.added, stored.retired)
        follow(change, [row for _, row in pairs if row.seq not in new])
        self.counts.update(added=len(new), skipped=len(sections) - len(new), retired=len(stored.retired))
        self._unseen.discard(stored.document.row.seq)
        self._stamps.add(note.file, len(sections), stored.document.row.seq)
        return True

    def _left_behind(self) -> set[int]:
        """The manifests of a folder that moved here, whose files were edited or deleted on the way."""
        if not (self._folder and self.scan.moves):
            return set()
        with self._scope.read() as reader:
            stored = {each.path: each.row.seq for each in store.documents(self._scope.store, reader, COLLECTION)}
        followed = {old for old, _ in self.scan.moves}
        return {stored[old] for old in self.scan.relocated(stored.keys() | followed) if old not in followed}


def _written(mtime: int, now: datetime) -> datetime:
    """Archives and build tools leave times of 1970 or 1980, which say nothing."""
    known = mtime > _YEAR_1981
    return datetime.fromtimestamp(min(mtime / 1e9, now.timestamp()), now.tzinfo) if known else now
