import json


def test_the_graph_is_written_and_read(engrain):
    engrain("graph", "link", "Ana", "works_at", "Halden", "--at", "2025-01-01")
    assert engrain.json("graph", "link", "Halden", "uses", "Vim\u202e", "--weight", 0.5)["weight"] == 0.5
    assert "Ana  works_at  Halden  (" in engrain("graph", "neighbours", "ana").stdout
    assert "there may be more" in engrain("graph", "neighbours", "-n", 2).stderr
    path = engrain("graph", "path", "Ana", "Vim\u202e").stdout
    assert "Ana works at Halden" in path
    assert "\u202e" not in path
    assert engrain.json("graph", "alias", "Ana", "Annie")["aliases"] == ["Annie"]
    assert engrain("graph", "entities", "annie").stdout.endswith("also Annie\n")
    assert engrain.json("graph", "merge", "Halden", "Annie")["name"] == "Ana"
    assert engrain.json("graph", "split", "Halden") == engrain.json("graph", "entity", "Halden")
    assert len(json.loads(engrain("graph", "export").stdout)["edges"]) == 2
    assert "Nobody" in engrain.error("graph", "entity", "Nobody")


def test_shared_options_work_in_every_position(engrain):
    engrain("--scope", "ana", "graph", "link", "Ana", "uses", "Vim")
    assert len(json.loads(engrain("--json", "graph", "--scope", "ana", "entities").stdout)) == 2
    assert len(engrain.json("graph", "entities", "--scope", "ana")) == 2
    assert engrain.json("graph", "entities") == []
