"""Lists a scope's entities. The store can only be asked for a name that is known, so a process keeps the names."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator

from engrain.core import keys
from engrain.core.paging import row_pages
from engrain.forking import renew_in_child
from engrain.graph.names import alias_in
from engrain.graph.results import Entity
from engrain.graph.stated import named_in
from engrain.graph.view import View
from engrain.records import CURRENT, Level
from engrain.store.protocol import Reader, Row, Version

_SCOPES_KEPT = 4

Named = tuple[str, str]
"""A folded name and a type."""


class Catalogues:
    """How often current facts use each name, for the scopes last asked about. Safe across threads."""

    def __init__(self) -> None:
        self._start()
        renew_in_child(self, Catalogues._start)

    def _start(self) -> None:
        self._kept: OrderedDict[str, _Catalogue] = OrderedDict()
        self._lock = threading.Lock()

    def counts(self, scope: str, reader: Reader) -> Counter[Named]:
        version = reader.version()
        with self._lock:
            catalogue = self._kept.pop(scope, None)
            if catalogue and catalogue.precedes(version):
                catalogue.catch_up(reader, version)
            else:
                catalogue = _Catalogue(reader, version)
            self._kept[scope] = catalogue
            if len(self._kept) > _SCOPES_KEPT:
                self._kept.popitem(last=False)
            return catalogue.counts.copy()


class _Catalogue:
    def __init__(self, reader: Reader, version: Version) -> None:
        self.counts = Counter[Named]()
        self._named: dict[int, list[Named]] = {}
        self._version = version
        self._add(every_row(reader, Level.FACT))

    def precedes(self, version: Version) -> bool:
        return self._version.epoch == version.epoch and 0 < self._version.counter <= version.counter

    def catch_up(self, reader: Reader, version: Version) -> None:
        since, self._version = self._version.counter, version
        written = (row for derived in (False, True) for row in reader.index_rows(since, derived=derived))
        changed = [row.seq for row in written if row.level == Level.FACT]
        for seq in (*reader.removed(since), *changed):
            for named in self._named.pop(seq, ()):
                self.counts[named] -= 1
                if not self.counts[named]:
                    del self.counts[named]
        self._add(reader.rows(changed))

    def _add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if row.record.status in CURRENT and row.record.entities:
                self._named[row.seq] = _folded_names(row)
                self.counts.update(self._named[row.seq])


def listed(view: View, reader: Reader, counts: Counter[Named], search: str, kind: str | None) -> Iterator[Entity]:
    """Yields the entities with `search` in one of their names: the one of that very name, then the most named."""
    links = list(every_row(reader, Level.LINK))
    counts.update(named for link in links for named in _folded_names(link))
    aliases = [alias.name for alias in map(alias_in, links) if alias]
    view.names.learn(aliases)
    mains = {keys.folded(name): view.node(name) for name in aliases}
    search = keys.folded(search)
    by_alias = {main for name, main in mains.items() if search in name}
    totals, typed = Counter[str](), set[str]()
    for (name, its_kind), count in counts.items():
        if (node := mains.get(name, name)) in by_alias or search in node:
            totals[node] += count
            if kind in (None, its_kind):
                typed.add(node)
    exact = mains.get(search, search)
    for node in sorted(typed, key=lambda node: (node != exact, -totals[node], node)):
        # The counts know nothing of expiry, nor of which type prevails.
        if (entity := view.entity(node)) and kind in (None, entity.type):
            yield entity


def every_row(reader: Reader, level: Level | None) -> Iterator[Row]:
    for rows in row_pages(reader, level=level, status=None):
        yield from rows


def _folded_names(row: Row) -> list[Named]:
    return [(keys.folded(name), kind) for name, kind in named_in(row)]
