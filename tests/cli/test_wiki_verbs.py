HERON = "# Heron\n\nHeron counts the birds on a river."
OTTER = "# Otter\n\nOtter sends the weather to boats at sea."


def test_a_document_is_kept_beside_another_replaced_removed_and_added_again(engrain, tmp_path):
    (file := tmp_path / "README.md").write_text(HERON)
    engrain("wiki", "ingest", file)
    assert "kept as README (2).md" in engrain("wiki", "add", "README.md", "-", input=OTTER, status=3).output
    engrain("wiki", "add", "README (2).md", "-", "--replace", input="# Pike\n\nA pike hunts alone.")
    engrain("wiki", "erase", "README.md")
    assert engrain("wiki", "pages").stdout.split() == ["summaries/Pike", "index"]
    engrain("wiki", "ingest", file)
    assert [source["title"] for source in engrain.json("wiki", "sources")] == ["Pike", "Heron"]
    assert "counts the birds" in engrain("wiki", "search", "birds").stdout
