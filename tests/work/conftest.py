import pytest

from engrain import Memory


@pytest.fixture
def plain(tmp_path, clock):
    with Memory(tmp_path / "plain.db", embedder="none", clock=clock) as opened:
        yield opened
