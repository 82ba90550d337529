"""Keeps stored documents in step with the files of a folder. Notes and the wiki's sources both go through here."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Generic, TypeVar

from engrain.core.scope import Scope
from engrain.sources.files.scan import FolderScan
from engrain.sources.files.walk import Selection
from engrain.write.documents.store import Document, document_in
from engrain.write.parses import Parses
from engrain.write.transaction import Change, changing

_Parsed = TypeVar("_Parsed")

# A batch is one transaction: small enough that other writers wait little, and an interruption loses little.
_BATCH_FILES = 100
_BATCH_BYTES = 300_000


class FolderSync(ABC, Generic[_Parsed]):
    """One pass over a folder: stores its parsed files in batches, and removes the documents whose files have gone.

    A subclass says what storing and removing mean for its collection. Notes keep their history; a wiki does not.
    """

    def __init__(self, scope: Scope, folder: Path, selection: Selection, *, dry_run: bool = False) -> None:
        self.scan = FolderScan(folder, selection)
        self._scope, self._dry_run = scope, dry_run
        self._waiting: list[_Parsed] = []
        self._waiting_bytes = 0

    @abstractmethod
    def _prepare(self, parses: Parses, parsed: _Parsed) -> None:
        """Parses the texts that `_put` will store, before the write lock is taken."""

    @abstractmethod
    def _put(self, change: Change, parsed: _Parsed) -> None:
        """Stores one file."""

    @abstractmethod
    def _remove(self, change: Change, document: Document) -> None:
        """Removes a document whose file has gone."""

    @abstractmethod
    def _file_of(self, document: Document) -> str:
        """Returns the path of the file that the document was read from."""

    def _queue(self, parsed: _Parsed, size: int) -> None:
        """Adds a file to the batch, and stores the batch once it is full."""
        self._waiting.append(parsed)
        self._waiting_bytes += size
        if len(self._waiting) >= _BATCH_FILES or self._waiting_bytes >= _BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        """Stores the files that wait, in one transaction."""
        batch, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if not batch:
            return
        parses = Parses(self._scope.settings)
        for parsed in batch:
            self._prepare(parses, parsed)
        with changing(self._scope, dry_run=self._dry_run, parses=parses) as change:
            for parsed in batch:
                self._put(change, parsed)

    def _remove_gone(self, unseen: Collection[int], left_behind: Collection[int]) -> None:
        """Removes the unseen documents whose files have gone, and all that a moved folder left behind.

        Both are given by the seqs of their manifests.
        """
        manifests = sorted({*unseen, *left_behind})
        for start in range(0, len(manifests), _BATCH_FILES):
            with changing(self._scope, dry_run=self._dry_run) as change:
                for document in map(document_in, change.rows(manifests[start : start + _BATCH_FILES])):
                    if document.row.seq in left_behind or self.scan.is_gone(self._file_of(document)):
                        self._remove(change, document)
