import json

import pytest

from engrain import Memory


@pytest.fixture
def store(clock):
    """For tests of reading, where the database makes no difference."""
    with Memory(":memory:", embedder="none", clock=clock) as opened:
        yield opened


@pytest.fixture
def save(tmp_path):
    """Saves bytes or text as they are, and a list as JSON Lines."""

    def saved(content, name="chat"):
        if isinstance(content, list):
            content = "".join(json.dumps(line) + "\n" for line in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved
