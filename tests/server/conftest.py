from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient
from support.fakes import HashEmbedder
from support.listening import running

from engrain import Memory
from engrain.server.access import Policy
from engrain.server.app import create_app


@pytest.fixture
def local(tmp_path, clock):
    """One database is enough where the test is about HTTP."""
    with Memory(tmp_path / "served.db", embedder=HashEmbedder(), clock=clock) as opened:
        yield opened


@pytest.fixture
def connect():
    """Gives a client of a new app, with the key and the policy given."""
    with ExitStack() as stack:

        def connected(memory, key=None, **policy):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            app = create_app(memory, Policy(**policy))
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1:19191", headers=headers))

        yield connected


@pytest.fixture
def client(local, connect):
    return connect(local)


@pytest.fixture
def listening():
    return running
