import pytest

NOTES = {
    "tides.md": """# Tides

A tide is the regular rise and fall of the sea. The pull of the Moon causes most of the tide on every coast.

## Spring tides

Spring tides come when the Sun and the Moon stand in one line. Sailors in Port Halden plan their week around them.
""",
    "harbours.md": """---
author: "[[Ines Varga]]"
---
# Harbours

A harbour shelters ships from storms and from the swell of the open sea.
Large ships wait for the tide before they enter Port Halden. Its pilots carry a zorblatt lantern at night.
""",
    "deep/bread.txt": "Sourdough bread rises slowly because wild yeast ferments the flour overnight.\n",
}


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    for name, text in NOTES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def wiki(memory, notes):
    assert memory.wiki.ingest(notes).problems == ()
    return memory.wiki


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "vault"


@pytest.fixture
def written(vault):
    """All that the vault's files hold, names and hidden files included."""
    return lambda: "\n".join(
        f"{path.name}\n{path.read_text(encoding='utf-8')}" for path in vault.rglob("*") if path.is_file()
    )
