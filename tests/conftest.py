import os
from datetime import UTC, datetime, timedelta

import pytest
from support.fakes import HashEmbedder

from engrain import Memory
from engrain.claims.network import Network

pytest_plugins = ["support.llama", "support.postgres"]


class Clock:
    def __init__(self):
        self.now = datetime(2025, 9, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture(autouse=True)
def away_from_home(monkeypatch, tmp_path_factory):
    """No test reads the user's own settings or touches their store."""
    for name in list(os.environ):
        if name.startswith("ENGRAIN_") and not name.startswith("ENGRAIN_TEST_"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / "config.toml").touch()
    monkeypatch.setenv("ENGRAIN_CONFIG", str(home / "config.toml"))
    monkeypatch.setenv("ENGRAIN_RUN_DIR", str(home / "run"))
    monkeypatch.setenv("ENGRAIN_DB", str(home / "memory.db"))


@pytest.fixture(autouse=True, scope="session")
def reader_remembers():
    """Runs the real reader once on each input, since property tests say the same few things thousands of times.

    Each input runs alone: int8 scales are set by the batch, so a result would otherwise depend on the order of tests.
    """
    run, known = Network.run, {}

    def remembering(network, windows, task, floor):
        for position, window in enumerate(windows):
            name = (network.version, tuple(window.ids), task, floor)
            if name not in known:
                ((_, known[name]),) = run(network, [window], task, floor)
            yield position, known[name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "run", remembering)
        yield


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where to open an empty store, once for each database."""
    return str(tmp_path / "memory.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def memory(location, clock):
    """On each database, with a quick stand-in for the embedder."""
    with Memory(location, embedder=HashEmbedder(), clock=clock) as opened:
        yield opened


@pytest.fixture(scope="session")
def default_embedder():
    from engrain.models.resolve import resolve_embedder

    return resolve_embedder("default")


@pytest.fixture
def real_memory(default_embedder, clock):
    """In memory, with the real default embedder."""
    with Memory(":memory:", embedder=default_embedder, clock=clock) as opened:
        yield opened
