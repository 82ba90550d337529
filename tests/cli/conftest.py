import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from engrain.cli import command


class Engrain:
    """Runs the real command, without a model unless a test names one."""

    def __call__(self, *args, input=None, status=0):
        result = CliRunner().invoke(command, [str(arg) for arg in args], input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def texts(self, *args):
        return [item.get("record", item)["text"] for item in self.json(*args)]

    def error(self, *args, status=1, **options):
        result = self(*args, status=status, **options)
        assert result.stdout == ""
        (line,) = result.stderr.splitlines()
        assert line.startswith("Error: ")
        assert "Unexpected" not in line
        return line


@pytest.fixture
def engrain(away_from_home, monkeypatch):
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "none")
    return Engrain()


@pytest.fixture
def db(away_from_home):
    return Path(os.environ["ENGRAIN_DB"])


@pytest.fixture
def sample(request):
    return request.config.rootpath / "examples/conversation.jsonl"


@pytest.fixture
def broken_model(tmp_path):
    """A model's folder that resolves, but does not load."""
    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("tokenizer.json", "model.onnx"):
        (folder / name).write_text("broken")
    return folder
