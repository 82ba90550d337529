"""The whole graph as CSV, JSON or GraphML."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import Any

from engrain.graph.catalogue import every_row
from engrain.graph.results import Edge, Subgraph
from engrain.graph.stated import Node
from engrain.graph.view import View
from engrain.records import Level
from engrain.store.protocol import Reader, Row
from engrain.text.spreadsheet import as_spreadsheet_text

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NODE_FIELDS = ("label", "type", "aliases")
_EDGE_FIELDS = ("type", "weight", "status", "valid_from", "valid_to", "evidence")


def whole(view: View, reader: Reader, *, records: bool) -> Subgraph:
    rows = [*every_row(reader, None if records else Level.FACT), *every_row(reader, Level.LINK)]
    view.hold(rows)
    edges = view.edges_in(rows, records=records)
    naming: defaultdict[str, list[Row]] = defaultdict(list)
    for row in sorted(filter(view.holds, rows), key=lambda row: -row.seq):
        for node in {view.node(name) for name in row.record.entities}:
            naming[node].append(row)
    entities = {node: view.described(node, naming[node]) for node in sorted(naming)}
    seqs = sorted({end for subject, _, target in edges for end in (subject, target) if isinstance(end, int)})
    nodes: list[Node] = [*entities, *seqs]
    return view.subgraph(nodes, edges, entities)


def as_json(graph: Subgraph) -> str:
    """Returns the node-link form that NetworkX and D3 read."""
    edges = [{"source": edge.subject, "target": edge.object, **_fields(edge)} for edge in graph.edges]
    document = {"directed": True, "multigraph": True, "graph": {}, "nodes": list(_nodes(graph)), "edges": edges}
    return json.dumps(document, ensure_ascii=False) + "\n"


def as_csv(graph: Subgraph) -> str:
    """Returns a line for each edge, and one for each entity that has none."""
    types = {node["id"]: node["type"] for node in _nodes(graph)}
    lines = [
        {"source": edge.subject, "source_type": types[edge.subject], "target": edge.object,
         "target_type": types[edge.object], **_fields(edge)}
        for edge in graph.edges
    ]  # fmt: skip
    tied = {end for edge in graph.edges for end in (edge.subject, edge.object)}
    lines += [{"source": name, "source_type": kind} for name, kind in types.items() if name not in tied]
    # Without the byte order mark, Excel reads the file in a legacy encoding.
    text = io.StringIO()
    text.write("\ufeff")
    columns = ["source", "type", "target", "source_type", "target_type", *_EDGE_FIELDS[1:]]
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: as_spreadsheet_text(_flat(value)) for column, value in line.items()} for line in lines)
    return text.getvalue()


def as_graphml(graph: Subgraph) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
    for owner, names in (("node", _NODE_FIELDS), ("edge", _EDGE_FIELDS)):
        for name in names:
            kind = "double" if name == "weight" else "string"
            lines.append(f'<key id="{owner}_{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>')
    lines.append('<graph edgedefault="directed">')
    # An id there may not hold a space, so the name goes in the label.
    ids: dict[str, str] = {}
    for node in _nodes(graph):
        id = ids[node.pop("id")] = f"n{len(ids)}"
        lines.append(f'<node id="{id}">{_data("node", node)}</node>')
    for edge in graph.edges:
        ends = f'source="{ids[edge.subject]}" target="{ids[edge.object]}"'
        lines.append(f"<edge {ends}>{_data('edge', _fields(edge))}</edge>")
    return "\n".join([*lines, "</graph>", "</graphml>", ""])


FORMATS: Mapping[str, Callable[[Subgraph], str]] = {"json": as_json, "csv": as_csv, "graphml": as_graphml}


def _nodes(graph: Subgraph) -> Iterator[dict[str, Any]]:
    for entity in graph.entities:
        yield {"id": entity.name, "label": entity.name, "type": entity.type, "aliases": list(entity.aliases)}
    for record in graph.records:
        yield {"id": record.id, "label": record.text, "type": record.level.value, "aliases": []}


def _fields(edge: Edge) -> dict[str, Any]:
    return {
        "type": edge.type,
        "weight": edge.weight,
        "status": edge.status.value,
        "valid_from": edge.valid_from.isoformat(),
        "valid_to": edge.valid_to and edge.valid_to.isoformat(),
        "evidence": [record.id for record in edge.evidence],
    }


def _flat(value: object) -> str:
    return "; ".join(value) if isinstance(value, list) else "" if value is None else str(value)


def _data(owner: str, fields: Mapping[str, object]) -> str:
    texts = {
        name: escape(_NOT_XML.sub("\ufffd", _flat(value))).replace("\r", "&#13;") for name, value in fields.items()
    }
    return "".join(f'<data key="{owner}_{name}">{text}</data>' for name, text in texts.items() if text)
