import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.fakes import HashEmbedder

from engrain import ModelError
from engrain.cli import command
from engrain.evaluate.cache import CachedEmbedder
from engrain.evaluate.gold import read_gold
from engrain.evaluate.run import Trial, evaluate

NOTES = {"cat": "My cat is called Miso.", "job": "I work at Halden as a welder.", "trip": "We flew to Osaka in May."}
HISTORY = {
    "messages": [{"id": id, "content": text, "session": id, "at": "2025-06-01"} for id, text in NOTES.items()],
    "questions": [
        {"query": "What is my cat called?", "evidence": ["cat"], "category": "one"},
        {"query": "Where do I work as a welder?", "evidence": ["job", "trip", "gone"], "category": "two\x1b[2J"},
    ],
}


@pytest.fixture
def gold(tmp_path):
    path = tmp_path / "gold.jsonl"
    path.write_text(f"{json.dumps(HISTORY)}\n" * 2)
    return str(path)


def run(*arguments):
    return CliRunner().invoke(command, ["eval", *arguments])


def test_every_system_is_scored_overall_and_by_category(gold, tmp_path):
    result = run(gold, "-k", "1", "--json", "--cache", str(tmp_path / "vectors"))
    (measured,) = json.loads(result.stdout)["sets"]
    assert list(measured["systems"]) == ["engrain", "bm25", "vectors", "fusion"]
    for summary in measured["systems"].values():
        overall = summary["overall"]
        assert (overall["questions"], overall["recall"], overall["all"], overall["mrr"]) == (4, 0.75, 0.5, 1)
        assert summary["categories"]["one"]["in_line"] == 1
    assert "gold.jsonl:2: Question 2: No message has the id 'gone'" in result.stderr
    assert len(measured["problems"]) == 2
    assert (tmp_path / "vectors").stat().st_size
    assert not Path(os.environ["ENGRAIN_DB"]).exists()


def test_the_table_follows_the_options(gold):
    result = run(gold, "-k", "1", "--histories", "1", "--max-tokens", "5", "--no-baselines", "--embedder", "none")
    _, headings, title, row, *rest = result.stdout.splitlines()
    assert "recall@1 " in headings
    assert title == "overall, 2 questions"
    assert row.split()[:9] == ["engrain", "0.750", "1.000", "0.500", "1.000", "1.000", "0.000", "0.000", "0"]
    assert rest[2] == r"two\x1b[2J, 1 question"
    assert "bm25" not in result.stdout


def test_a_file_that_cannot_be_measured_is_an_error(gold, tmp_path):
    (tmp_path / "empty").touch()
    for name, complaint in (("empty", "has no question"), ("missing", "Cannot read")):
        result = run(gold, str(tmp_path / name))
        assert (result.exit_code, result.stdout) == (1, "")
        assert complaint in result.stderr


def test_no_figures_are_given_if_the_embedder_fails(gold):
    class Broken(HashEmbedder):
        def embed(self, texts):
            raise ModelError("It is down.")

    with CachedEmbedder(Broken()) as embedder, pytest.raises(ModelError, match="would mislead"):
        evaluate(list(read_gold(gold)), Trial(embedder=embedder))
