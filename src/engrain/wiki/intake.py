"""Adds sources to the store, updates them and removes them."""

import hashlib
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from engrain import inputs
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.decoding import decoded, detect
from engrain.errors import InvalidInput, MissingExtra, NotFound
from engrain.inputs import Progress
from engrain.read.context.wiki import COLLECTION
from engrain.records import CURRENT
from engrain.sources.files.scan import is_missing
from engrain.sources.files.sync import FolderSync
from engrain.sources.files.walk import NOT_FOR_IMPORT, Selection, is_readable_export
from engrain.text.terms import terms
from engrain.wiki import files, readers
from engrain.wiki.storage import origin_of
from engrain.write.documents import store
from engrain.write.documents.store import Document
from engrain.write.documents.wiki import document_marks
from engrain.write.erase import drop_document, erase_document, remove
from engrain.write.parses import Parses
from engrain.write.screen.redaction import screened
from engrain.write.transaction import Change, changing
from engrain.write.vectors import fill_vectors

_DOCUMENTS = Selection(links=True)
_START_BYTES = 1024
_ERASED = "It was erased from the wiki, so it stays out. To bring it back, give it alone."
_LINES_ERASED = "What was erased or forgotten from it stays out."


class _Parsed(NamedTuple):
    name: str
    origin: str
    """The file's absolute path; empty if it came in no file."""
    digest: str
    read: readers.Read
    replaces: bool = False
    """Whether it takes the place of a different source that has its name."""


@dataclass(slots=True)
class Taken:
    sources: list[str] = field(default_factory=list)
    unchanged: int = 0
    other_files: int = 0
    problems: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)


class Intake(FolderSync[_Parsed]):
    """Takes documents into the wiki, and removes those whose files have gone. One object serves one call."""

    def __init__(
        self, scope: Scope, path: Path | None = None, *, force: bool, progress: Progress | None = None
    ) -> None:
        super().__init__(scope, path or Path(), _DOCUMENTS)
        self._force, self._progress = force, progress
        self._revives = not (path and path.is_dir())
        """Whether a source that was erased may come back: only if it is given alone."""
        self._taken = Taken()
        with scope.read() as reader:
            self._known = {each.path: each for each in store.documents(scope.store, reader, COLLECTION)}
        self._names = {origin: name for name, each in self._known.items() if (origin := origin_of(each))}
        self._claimed: set[str] = set()
        self._moved: dict[str, Document] = {}

    def take_path(self) -> Taken:
        """Stores the file, or brings the folder's sources up to date."""
        path = self.scan.folder
        if not os.path.lexists(path):
            raise InvalidInput(f"There is no file or folder {path}. Check the path.")
        if not path.is_dir():
            if path.suffix and not readers.is_readable(path.name):
                raise InvalidInput(f"{path} is not Markdown, text, HTML or PDF by its name. Save it as one of those.")
            return self._store(self._parse_files([path], path.parent))
        found, problems = files.listed(path, _DOCUMENTS)
        for place, why in problems:
            self.scan.mark_unread(str(place))
            self._taken.problems.append(f"{inputs.storable(str(place))}: {why}")
        readable = [each for each in found if readers.is_readable(each.name)]
        self._taken.other_files += len(found) - len(readable)
        left_behind = self._follow_moves(readable)
        seen = {inputs.storable(str(each)) for each in found}
        manifests = {origin: self._known[name].row.seq for origin, name in self._names.items()}
        # Before storing, so that new files can take the names that fall free.
        self._remove_gone(
            [seq for origin, seq in manifests.items() if origin not in seen],
            {seq for origin, seq in manifests.items() if origin in left_behind},
        )
        return self._store(self._parse_files(readable, path.parent, in_folder=True))

    def take_content(self, name: str, data: bytes, replace: bool | None) -> Taken:
        """Stores a document that is in no file. Raises `InvalidInput` if it cannot be read."""
        try:
            files.check_size(len(data))
            parsed = self._parse(name, "", data)
        except InvalidInput as error:
            raise InvalidInput(f"{name}: {error}") from None
        if parsed is None:
            return self._store([])
        revised = self._revised_by(parsed) if replace is None else name if replace else None
        return self._store([parsed._replace(name=revised, replaces=True) if revised else parsed])

    def _revised_by(self, parsed: _Parsed) -> str | None:
        """Returns the added source of which this may be a new version: that of its name, or one kept beside that."""
        stem, suffix = posixpath.splitext(parsed.name)
        numbered = takewhile(self._known.__contains__, (f"{stem} ({number}){suffix}" for number in count(2)))
        new = "\n".join(section.text for section in parsed.read.sections)
        for name in (parsed.name, *numbered):
            if (known := self._known.get(name)) and not origin_of(known):
                with self._scope.read() as reader:
                    rows = store.passages_of(self._scope.store, reader, known)
                if not _is_another(parsed.name, "\n".join(row.record.text for row in rows), new):
                    return name
        return None

    def _follow_moves(self, found: Sequence[Path]) -> set[str]:
        """Matches new files to the sources of a folder that moved. Returns all of that folder's old paths."""
        new = {str(path) for path in found} - self._names.keys()
        lost = {origin: self._known[name] for origin, name in self._names.items() if new and is_missing(origin)}
        wanted = {(Path(origin).name, each.digest): origin for origin, each in lost.items()}
        names = {name for name, _ in wanted}
        for path in (path for path in map(Path, new) if path.name in names):
            with suppress(InvalidInput):
                if old := wanted.get((path.name, hashlib.sha256(files.read_bytes(path)).hexdigest())):
                    self.scan.moves.append((old, str(path)))
        now = self.scan.relocated(lost)
        self._moved = {path: lost[old] for old, path in now.items() if path in new}
        for old in map(origin_of, self._moved.values()):
            del self._names[old]
        return set(now)

    def _parse_files(self, paths: Sequence[Path], root: Path, *, in_folder: bool = False) -> Iterator[_Parsed]:
        for done, path in enumerate(paths, 1):
            name, replaces = self._name_for(path, root)
            try:
                if parsed := self._parse(name, inputs.storable(str(path)), files.read_bytes(path), in_folder=in_folder):
                    yield parsed._replace(replaces=replaces)
            except (InvalidInput, MissingExtra) as error:
                self._taken.problems.append(f"{name}: {error}{' The wiki keeps what it had.' * (name in self._known)}")
            if self._progress:
                self._progress("Reading", done, len(paths))

    def _name_for(self, path: Path, root: Path) -> tuple[str, bool]:
        """Returns the file's source name, and whether the source of that name is the file's own.

        A new name includes more of the file's folders until no other source has it.
        """
        if name := self._names.get(inputs.storable(str(path))):
            return name, True
        for above in (root, *root.parents):
            name = screened(self._scope.settings, files.name_of(path, above))
            holder = self._known.get(name)
            if name not in self._claimed and (holder is None or self._has_moved(holder, path)):
                self._claimed.add(name)
                return name, holder is not None
        return name or path.name, False

    def _has_moved(self, source: Document, path: Path) -> bool:
        """Returns whether the source's file is now at that path. That it has gone from its own does not show it."""
        if moved := self._moved.get(str(path)):
            return moved.path == source.path
        with suppress(InvalidInput):
            same = hashlib.sha256(files.read_bytes(path)).hexdigest() == source.digest
            return same and is_missing(origin_of(source))
        return False

    def _parse(self, name: str, origin: str, data: bytes, *, in_folder: bool = False) -> _Parsed | None:
        digest, known = hashlib.sha256(data).hexdigest(), self._known.get(name)
        if known and (known.digest, origin_of(known)) == (digest, origin) and not self._force:
            self._taken.unchanged += 1
        elif not _is_export(data):
            return _Parsed(name, origin, digest, readers.read_document(name, data))
        elif in_folder:
            self._taken.other_files += 1
        else:
            raise InvalidInput(NOT_FOR_IMPORT)
        return None

    def _store(self, documents: Iterable[_Parsed]) -> Taken:
        for parsed in documents:
            self._queue(parsed, sum(len(section.text) for section in parsed.read.sections))
        self._flush()
        with self._scope.read() as reader:
            ours = reader.find(keys.metadata(self._scope.store, "collection", COLLECTION))
            waiting = sorted(set(ours).intersection(reader.without_vectors()))
        self._taken.problems += fill_vectors(self._scope, waiting, progress=self._progress).problems
        return self._taken

    def _prepare(self, parses: Parses, parsed: _Parsed) -> None:
        store.prepare_passages(parses, parsed.read.sections, self._scope.now())

    def _put(self, change: Change, parsed: _Parsed) -> None:
        name, origin, digest, (sections, problem, guesses), replaces = parsed
        marks = document_marks(change, origin, digest)
        moved = self._moved.get(origin)
        if not (self._revives or moved) and name not in self._known and any(map(change.writer.session_length, marks)):
            self._taken.problems.append(f"{name}: {_ERASED}")
            return
        # Under the lock, as another process may have taken the name.
        if not replaces and (free := store.free_path(change, COLLECTION, name, digest)) != name:
            self._taken.problems.append(f"{name}: A different document has that name, so this one is kept as {free}.")
            name = free
        stored = store.put_document(change, COLLECTION, name, digest, sections, moved_from=moved, apart=True)
        # A wiki tells what its sources say now, so it keeps no earlier wording.
        for row in stored.retired:
            remove(change, row)
        if origin_of(stored.document) != origin:
            stored.document.row.detail["origin"] = origin
            change.save(stored.document.row)
        self._taken.sources.append(name)
        self._taken.problems += [f"{name}: {problem}"] if problem else []
        self._taken.guesses += [f"{name}: {guess}" for guess in guesses]
        if self._revives and any(row is None or row.record.status not in CURRENT for row in stored.passages):
            self._taken.problems.append(f"{name}: {_LINES_ERASED}")

    def _remove(self, change: Change, document: Document) -> None:
        drop_document(change, document)
        self._names.pop(origin_of(document), None)
        self._known.pop(document.path, None)
        self._taken.sources.append(document.path)

    def _file_of(self, document: Document) -> str:
        return origin_of(document)


def erase_source(scope: Scope, given: str) -> str:
    """Erases a source, given by its name or its file's path, and returns its name. Call `Store.scrub` afterwards."""
    with changing(scope) as change:
        known = store.documents(scope.store, change.writer, COLLECTION)
        origin = str(files.absolute(given))
        found = [each for each in known if each.path == given] or [each for each in known if origin_of(each) == origin]
        if not found:
            raise NotFound(f"The wiki of {scope.name!r} has no source {given!r}. List its sources for their names.")
        erase_document(change, found[0])
    return found[0].path


def has_changed(source: Document) -> bool:
    """Returns whether the source was read from a file that has changed or gone."""
    if not (origin := origin_of(source)):
        return False
    try:
        return hashlib.sha256(files.read_bytes(Path(origin))).hexdigest() != source.digest
    except InvalidInput:
        return True


def _is_export(data: bytes) -> bool:
    encoding = detect([start := data[:_START_BYTES]]).encoding
    return is_readable_export(next(decoded([start], encoding))) if encoding else False


def _is_another(name: str, old: str, new: str) -> bool:
    """Returns whether two texts are plainly different documents: their own titles share no word, and they no line."""
    stem = set(terms(posixpath.splitext(posixpath.basename(name))[0]))
    titles, lines = [], []
    for text in (old, new):
        title, _, body = text.partition("\n")
        # A document without a title of its own was given its name as one.
        titles.append(set(terms(title)) - stem)
        lines.append({line.strip() for line in body.split("\n") if len(line.split()) > 3 and line[0] != "#"})
    return all(titles) and not titles[0] & titles[1] and not lines[0] & lines[1]
