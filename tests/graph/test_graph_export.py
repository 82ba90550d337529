import csv
import io
import json
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from engrain import Memory

XML = "{http://graphml.graphdrawing.org/xmlns}"


def test_json_has_every_entity_and_edge(memory):
    edge = memory.graph.link("Bob", "uses", "Vim", weight=0.5)
    note = memory.remember("it rained", entities={"Robert": "person", "Oslo": "location"})
    memory.graph.merge("Bob", into="Robert")
    document = json.loads(memory.graph.export())
    assert {node["id"]: node["aliases"] for node in document["nodes"]} == {"Oslo": [], "Robert": ["Bob"], "Vim": []}
    assert [(e["source"], e["type"], e["target"], e["weight"], e["evidence"]) for e in document["edges"]] == [
        ("Robert", "uses", "Vim", 0.5, [edge.evidence[0].id])
    ]
    nodes = json.loads(memory.graph.export(records=True))["nodes"]
    assert {"id": note.id, "label": "it rained", "type": "fact", "aliases": []} in nodes


def test_a_spreadsheet_reads_names_as_text(memory):
    memory.graph.link("=SUM(A1)", "@calls", '-2, "x"\n=y')
    memory.remember("it rained", entities=["+Oslo"])
    edge, alone = csv.DictReader(io.StringIO(memory.graph.export(format="csv").removeprefix("\ufeff")))
    assert (edge["source"], edge["type"], edge["target"]) == ("'=SUM(A1)", "'@calls", '\'-2, "x"\n=y')
    assert (alone["source"], alone["target"]) == ("'+Oslo", "")


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.text(st.sampled_from("<>&\"']\r\n\x01\x1b\uffffé预😀a "), max_size=12))
def test_graphml_is_valid_for_any_text(text):
    with Memory(":memory:", embedder="none", settings={"quarantine_threshold": 2}) as memory:
        memory.graph.link(f"a{text}z", f"b{text}", "Other")
        graph = ElementTree.fromstring(memory.graph.export(format="graphml").encode()).find(f"{XML}graph")
    labels = {node.get("id"): node[0].text for node in graph.iter(f"{XML}node")}
    (edge,) = graph.iter(f"{XML}edge")
    kept = text.translate(dict.fromkeys([0x01, 0x1B, 0xFFFF], "\ufffd"))
    assert (labels[edge.get("source")], labels[edge.get("target")]) == (f"a{kept}z", "Other")
