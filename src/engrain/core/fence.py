"""Keeps one project from reading the transcripts of others, which were stored in a scope that they all read."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from heapq import nlargest
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from engrain.core import keys
from engrain.records import Level, Record
from engrain.store.groups import Family
from engrain.store.protocol import Group, Reader, Row, Selection, SessionSpan, Store, Version
from engrain.text.paths import beneath, located

CODING_SOURCES = ("claude-code", "codex", "gemini-cli", "cursor", "pi/openclaw")
"""The `source` in the metadata of coding sessions."""

_ALL = 1_000_000
_LEAST_PAGE = 100
_FENCES_KEPT = 64
# The end of a scope's name as `projects.py` makes it.
_OF_A_PROJECT = re.compile(r"/[\w.-]*-[0-9a-f]{10}\Z")


class Fence(NamedTuple):
    """A session belongs to the project of the folder that it began in, and so does all that stands on its messages."""

    projects: frozenset[str]
    """Those whose sessions may be read."""
    sessions_only: bool = False
    """Whether what belongs to no project is hidden too."""

    @classmethod
    def around(cls, folder: str) -> Self:
        """Returns the fence of the folder's project, which a submodule shares with the projects around it.

        It writes nothing, so any caller may name a folder.
        """
        from engrain.core.projects import Projects

        projects = Projects()
        names = projects.names_around(folder) if Path(folder).is_absolute() else projects.names_of([folder])
        return cls(frozenset(names))

    def guards(self, scope: str) -> bool:
        """Returns whether it hides anything in the scope. All that is in a project's own scope is that project's."""
        return project_of(scope) not in self.projects


class Hidden:
    """Works out what a fence hides, once for each version of its scope."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Fence], tuple[Version, frozenset[int]]] = {}

    def seqs(self, store: Store, scope: str, fence: Fence, reader: Reader) -> frozenset[int]:
        version, found = reader.version(), self._found.get((scope, fence))
        if found is None or found[0] != version:
            if len(self._found) >= _FENCES_KEPT:
                self._found.clear()
            found = self._found[scope, fence] = version, hidden_in(store, fence, reader)
        return found[1]

    @contextmanager
    def reading(self, store: Store, scope: str, fence: Fence) -> Iterator[Reader]:
        """Opens the scope as if the hidden rows were erased. In one snapshot, so that no newer row slips through."""
        with store.read(scope) as reader:
            hidden = self.seqs(store, scope, fence, reader)
            yield cast(Reader, _FencedReader(reader, hidden)) if hidden else reader


def project_of(scope: str) -> str | None:
    """Returns the name of the project, if the scope is one project's own."""
    return scope.rpartition("/")[2] if _OF_A_PROJECT.search(scope) else None


def shared_folder(record: Record) -> str | None:
    """Returns the folder of a coding session's record, unless its scope is one project's own."""
    folder = record.metadata.get("cwd")
    is_coding = isinstance(folder, str) and record.metadata.get("source") in CODING_SOURCES
    return located(str(folder), "") if is_coding and not project_of(record.scope) else None


def are_apart(one: Record, other: Record) -> bool:
    """Whether two records of one scope come from different projects: neither's folder lies within the other's."""
    first, second = shared_folder(one), shared_folder(other)
    if not (first and second) or (one.session and one.session == other.session):
        return False
    return beneath(first, second) == first and beneath(second, first) == second


def hidden_in(store: Store, fence: Fence, reader: Reader) -> frozenset[int]:
    """Returns the seqs of the rows that the fence hides."""
    from engrain.core.projects import Projects

    folders = _by_folder(store, reader)
    own, foreign = set[int](), set[int]()
    for project, seqs in zip(Projects().names_of(folders), folders.values(), strict=True):
        (own if project in fence.projects else foreign).update(seqs)
    foreign = _with_dependents(reader, foreign)
    if fence.sessions_only:
        foreign |= set(reader.seqs()) - _with_dependents(reader, own)
    return frozenset(foreign)


def _by_folder(store: Store, reader: Reader) -> dict[str, set[int]]:
    """Returns the rows of the coding sessions, by the folder in which each began."""
    left = {seq for _, seq in reader.find_any([keys.metadata(store, "source", name) for name in CODING_SOURCES])}
    folders = defaultdict[str, set[int]](set)
    for seq in sorted(left):
        for row in reader.rows([seq]) if seq in left else ():
            # Any other derived row goes with those that it stands on.
            if not row.supports or row.record.level is Level.STEP:
                seqs = {seq, *reader.seqs(session=[row.session_key])} if row.session_key else {seq}
                folder = row.record.metadata.get("cwd")
                folders[folder if isinstance(folder, str) and "\0" not in folder else ""] |= seqs
                left -= seqs
    return folders


def _with_dependents(reader: Reader, seqs: set[int]) -> set[int]:
    found = set(seqs)
    while seqs := set(reader.dependents(seqs)) - found:
        found |= seqs
    return found


class _FencedReader:
    """Gives no hidden row, however its seq was come by."""

    def __init__(self, reader: Reader, hidden: frozenset[int]) -> None:
        self._reader, self._hidden = reader, hidden

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    def rows(self, seqs: Collection[int]) -> list[Row]:
        return self._reader.rows(self._shown(seqs))

    def row(self, id: str) -> Row | None:
        row = self._reader.row(id)
        return row if row and row.seq not in self._hidden else None

    def select(self, selection: Selection, after: int | None, limit: int) -> list[Row]:
        found: list[Row] = []
        # A short page would be taken for the last.
        while len(found) < limit and (rows := self._reader.select(selection, after, max(limit, _LEAST_PAGE))):
            found += [row for row in rows if row.seq not in self._hidden]
            after = rows[-1].seq
        return found[:limit]

    def find(self, key: int, *, newest: int | None = None) -> list[int]:
        seqs = self._shown(self._reader.find(key))
        return seqs if newest is None else seqs[max(len(seqs) - newest, 0) :]

    def members(self, family: Family, group: int, *, newest: int | None = None) -> list[int]:
        seqs = self._shown(self._reader.members(family, group))
        return seqs if newest is None else seqs[max(len(seqs) - newest, 0) :]

    def groups(self, family: Family, after: Group | None, limit: int, *, largest: bool = False) -> list[Group]:
        members = {group.key: self.members(family, group.key) for group in self._reader.groups(family, None, _ALL)}
        order = itemgetter(slice(0 if largest else 1, None))
        found = (Group(len(seqs), seqs[-1], key) for key, seqs in members.items() if seqs)
        return nlargest(limit, (group for group in found if not after or order(group) < order(after)), key=order)

    def strongest(self, now: datetime, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        return self._shown(self._reader.strongest(now, limit + len(self._hidden), kinds=kinds))[:limit]

    def sessions(self, after: Any, limit: int) -> list[SessionSpan]:
        return [span for span in self._reader.sessions(after, _ALL) if span.first_seq not in self._hidden][:limit]

    def _shown(self, seqs: Collection[int]) -> list[int]:
        return [seq for seq in seqs if seq not in self._hidden]
