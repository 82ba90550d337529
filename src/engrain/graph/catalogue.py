"""Lists a scope's entities, from the groups that the store keeps of the rows that name them."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from engrain.core import keys
from engrain.core.paging import group_pages, row_pages
from engrain.graph.names import alias_in
from engrain.graph.results import Entity
from engrain.graph.view import View
from engrain.records import Level
from engrain.store import groups
from engrain.store.protocol import Reader, Row, Store


def listed(store: Store, view: View, reader: Reader, search: str, kind: str | None, limit: int) -> list[Entity]:
    """Returns the entities with `search` in one of their names: the one of that very name, then the most named."""
    links = reader.rows(reader.members(groups.ALIASES, keys.group(store, "")))
    aliases = [alias.name for alias in map(alias_in, links) if alias]
    view.names.learn(aliases)
    mains = {keys.folded(name): view.node(name) for name in aliases}
    search = keys.folded(search)
    exact = mains.get(search, search)

    @cache
    def shown(node: str) -> Entity | None:
        # The groups know nothing of expiry, nor of which type prevails.
        entity = view.entity(node)
        return entity if entity and kind in (None, entity.type) else None

    # An entity with aliases is in several groups, so its place cannot be told from the order of any one.
    merged = set(mains.values())
    names = _most_named(store, reader, groups.entities(kind), limit)
    plain = (name for name in names if search in name and name not in mains and name not in merged and shown(name))
    nodes = {exact, *islice(plain, limit), *(main for name, main in mains.items() if search in name or search in main)}
    totals = dict.fromkeys(nodes, 0)
    node_of = {keys.group(store, name): mains.get(name, name) for name in (*nodes, *mains)}
    for key, size in reader.group_sizes(groups.entities(), node_of).items():
        if node_of[key] in totals:
            totals[node_of[key]] += size
    ordered = sorted(filter(totals.get, nodes), key=lambda node: (node != exact, -totals[node], node))
    return list(islice(filter(None, map(shown, ordered)), limit))


def _most_named(store: Store, reader: Reader, family: groups.Family, expected: int) -> Iterator[str]:
    """Yields the folded names of the family's groups, the largest first."""
    for group, row in group_pages(reader, family, expected, largest=True):
        yield next(name for name in map(keys.folded, row.record.entities) if keys.group(store, name) == group.key)


def every_row(reader: Reader, level: Level | None) -> Iterator[Row]:
    for rows in row_pages(reader, level=level, status=None):
        yield from rows
