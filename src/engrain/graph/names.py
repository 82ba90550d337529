"""Which names are one entity. An alias is a link row that points from one name to another."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from engrain.core import keys
from engrain.records import CURRENT
from engrain.store.protocol import Reader, Row, Store


class Alias(NamedTuple):
    name: str
    of: str
    merged: bool
    """Whether `name` was an entity of its own."""


def alias_in(row: Row) -> Alias | None:
    return Alias(*row.detail["alias"]) if "alias" in row.detail else None


class Names:
    """The aliases around the names that it was asked about."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self._store, self._reader = store, reader
        self._known: set[str] = set()
        self._parents: dict[str, str] = {}
        self._children: defaultdict[str, list[str]] = defaultdict(list)

    def learn(self, names: Iterable[str]) -> None:
        """Reads the aliases of many names at once."""
        while new := {keys.folded(name) for name in names} - self._known:
            self._known |= new
            filed = self._reader.find_any([keys.alias(self._store, name) for name in new])
            rows = [row for row in self._reader.rows({seq for _, seq in filed}) if row.record.status in CURRENT]
            aliases = list(filter(None, map(alias_in, rows)))
            for alias in aliases:
                self._add(alias)
            names = [name for alias in aliases for name in (alias.name, alias.of)]

    def main(self, name: str) -> str:
        """Returns the name that the entity goes by."""
        self.learn([name])
        return self._root(name)

    def aliases(self, name: str) -> list[str]:
        found = [self.main(name)]
        for each in found:
            found += self._children.get(keys.folded(each), ())
        return found[1:]

    def _root(self, name: str) -> str:
        while parent := self._parents.get(keys.folded(name)):
            name = parent
        return name

    def _add(self, alias: Alias) -> None:
        name = keys.folded(alias.name)
        # An alias that was forgotten and restored, or imported, may clash with another or close a loop.
        if name not in self._parents and keys.folded(self._root(alias.of)) != name:
            self._parents[name] = alias.of
            self._children[keys.folded(alias.of)].append(alias.name)
