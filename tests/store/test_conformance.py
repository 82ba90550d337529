"""Both stores pass the suite that a store of one's own is given."""

import inspect
from contextlib import closing, contextmanager

import pytest

from engrain.store import Reader, Store, Writer, open_store
from engrain.testing import StoreConformance

TESTS = [test for name, test in inspect.getmembers(StoreConformance(), inspect.ismethod) if name.startswith("test")]


class TestOurStores(StoreConformance):
    @pytest.fixture
    def store(self, location):
        with closing(open_store(location, busy_timeout=30)) as opened:
            yield opened

    same_store = store


class Foreign:
    """Has only what the protocol names, and notes each use. One method may be made to do nothing."""

    def __init__(self, real, protocol, used, idle):
        self._real, self._protocol, self._used, self._idle = real, protocol, used, idle

    def __getattr__(self, name):
        getattr(self._protocol, name)
        self._used.add(name)
        if name == self._idle:
            return lambda *_, **__: None
        if name not in ("read", "write", "write_together"):
            return getattr(self._real, name)

        def foreign(real):
            return Foreign(real, Reader if name == "read" else Writer, self._used, self._idle)

        @contextmanager
        def opened(*args, **options):
            with getattr(self._real, name)(*args, **options) as found:
                yield list(map(foreign, found)) if isinstance(found, list) else foreign(found)

        return opened


def run_all(folder, used, idle=None):
    for number, test in enumerate(TESTS):
        stores = [Foreign(open_store(folder / f"{number}.db", busy_timeout=30), Store, used, idle) for _ in range(2)]
        with closing(stores[0]), closing(stores[1]):
            test(*stores[: len(inspect.signature(test).parameters)])


def test_the_suite_uses_the_whole_protocol_and_nothing_else(tmp_path):
    run_all(tmp_path, used := set())
    assert used == {name for protocol in (Store, Writer) for name in dir(protocol) if not name.startswith("_")}


@pytest.mark.parametrize("idle", ["delete", "unfile", "put_turns"])
def test_a_store_that_skips_a_write_fails(tmp_path, idle):
    with pytest.raises(AssertionError):
        run_all(tmp_path, set(), idle)
