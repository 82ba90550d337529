"""The verbs of the graph."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import click
from click import style

from engrain.cli import arguments, terminal, views
from engrain.cli.terminal import one_line
from engrain.cli.verb import Run, note_limit, verb, verb_group
from engrain.errors import NotFound
from engrain.graph.results import Edge, Entity, Subgraph
from engrain.records import Status

_nodes = arguments.together(
    click.option("--records", is_flag=True, help="Include records, with their mentions, sources and versions."),
    click.option("--as-of", metavar="TIME", help="The graph as it was then."),
)
_types = click.option("--type", "types", metavar="TYPE", multiple=True, help="Follow only these edges. Repeatable.")


@verb
@click.argument("search", default="")
@click.option("--type", "kind", metavar="TYPE", help="Only this type, such as person.")
@click.option("-n", "--limit", type=int, default=50, show_default=True, help="The most entities to print.")
def entities(run: Run, search: str, kind: str | None, limit: int) -> None:
    """List the entities, the most often named first."""
    found = run.open().graph.entities(search, type=kind, limit=limit)
    run.show(found, _entities, empty="No entities.")
    note_limit(found, limit)


@verb
@click.argument("name")
def entity(run: Run, name: str) -> None:
    """Show one entity."""
    found = run.open().graph.entity(name)
    if found is None:
        raise NotFound(f"There is no entity {name!r}. Look for it with `engrain graph entities`, and check --scope.")
    run.show(found, _entity)


@verb
@click.argument("node", required=False)
@click.option("--depth", type=int, default=1, show_default=True, help="How many edges away to go.")
@click.option("-n", "--limit", type=int, default=50, show_default=True, help="The most nodes to take.")
@_types
@_nodes
def neighbours(run: Run, node: str | None, types: tuple[str, ...], **options: Any) -> None:
    """Print the edges around an entity or a record."""
    found = run.open().graph.neighbours(node, types=types or None, **options)
    run.show(found, _subgraph, empty="No edges.")
    if found.truncated:
        terminal.note("A limit cut the search short, so there may be more. Raise --limit, or use `graph export`.")


@verb
@click.argument("start")
@click.argument("end")
@click.option("--depth", type=int, default=6, show_default=True, help="The most edges in the path.")
@_types
@_nodes
def path(run: Run, start: str, end: str, types: tuple[str, ...], **options: Any) -> None:
    """Print a shortest path, with its evidence."""
    found = run.open().graph.path(start, end, types=types or None, **options)
    run.show(found, partial(_subgraph, evidence=True), empty="No path found.")
    if found.truncated:
        terminal.note("A limit cut the search short, so there may be more. Narrow it with --type.")


@verb
@click.argument("subject")
@click.argument("kind", metavar="TYPE")
@click.argument("object")
@click.option("--weight", type=float, metavar="0..1", help="How sure it is.")
@click.option("--at", metavar="TIME", help="From when it holds.")
def link(run: Run, subject: str, kind: str, object: str, **options: Any) -> None:
    """Store an edge between entities or records."""
    edge = run.open(models=True, create=True).graph.link(subject, kind, object, **options)
    run.show(edge, partial(_edge, evidence=True))


@verb
@click.argument("name")
@click.argument("other", metavar="ALIAS")
def alias(run: Run, name: str, other: str) -> None:
    """Give an entity another name."""
    run.show(run.open().graph.alias(name, other), _entity)


@verb
@click.argument("name")
@click.argument("into")
def merge(run: Run, name: str, into: str) -> None:
    """Make two entities one, under the second name."""
    run.show(run.open().graph.merge(name, into=into), _entity)


@verb
@click.argument("name")
def split(run: Run, name: str) -> None:
    """Undo a merge or an alias."""
    run.show(run.open().graph.split(name), lambda found: _entity(found) if found else ["The alias is gone."])


@verb
@click.option("--format", type=click.Choice(["json", "csv", "graphml"]), default="json", show_default=True)
@_nodes
def export(run: Run, **options: Any) -> None:
    """Print the whole graph."""
    text = run.open().graph.export(**options)
    if terminal.width() is None:
        # As bytes, because the formats are UTF-8 whatever the locale is.
        click.echo(text.encode(), nl=False)
    else:
        terminal.out(terminal.inert(text), newline=False)


graph = verb_group(
    "graph",
    "Read and edit entities and their edges.",
    entities,
    entity,
    neighbours,
    path,
    link,
    alias,
    merge,
    split,
    export,
)


def _entities(found: Iterable[Entity]) -> Iterator[str]:
    for each in found:
        also = f"  also {one_line(', '.join(each.aliases))}" if each.aliases else ""
        yield f"{one_line(each.name)}  {style(one_line(each.type), fg='cyan')}{also}"


def _entity(found: Entity) -> Iterator[str]:
    return views.table({"name": found.name, "type": found.type, "aliases": found.aliases, "sources": found.sources})


def _subgraph(found: Subgraph, *, evidence: bool = False) -> Iterator[str]:
    for edge in found.edges:
        yield from _edge(edge, evidence=evidence)
    if found.records:
        yield ""
        yield from views.records(found.records)


def _edge(edge: Edge, *, evidence: bool) -> Iterator[str]:
    period = f"from {edge.valid_from:%Y-%m-%d}" + (f" to {edge.valid_to:%Y-%m-%d}" if edge.valid_to else "")
    notes = f"{edge.weight:.2f}, {period}" + ("" if edge.status is Status.ACTIVE else f", {edge.status}")
    ends = one_line(edge.subject), style(one_line(edge.type), fg="cyan"), one_line(edge.object)
    yield "  ".join([*ends, style(f"({notes})", dim=True)])
    for record in edge.evidence if evidence else ():
        yield f"    {style(record.id, dim=True)}  {one_line(record.text)}"
