import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from engrain import Memory


@pytest.fixture(autouse=True)
def home(away_from_home, monkeypatch, tmp_path):
    """No test finds this machine's own settings or servers. The models' cache stays where it is."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ENGRAIN_RUN_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "none")
    return home


@pytest.fixture
def stored(home):
    """The store that commands use."""
    with Memory(embedder="none") as opened:
        yield opened


@pytest.fixture
def serve(home):
    """Starts `engrain serve` on a free port, and gives its address."""
    with ExitStack() as stack:

        def started(*options):
            command = [sys.executable, "-m", "engrain", "serve", "--port", "0", "--json", *map(str, options)]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(server.terminate)
            return json.loads(server.stdout.readline())["url"]

        yield started
