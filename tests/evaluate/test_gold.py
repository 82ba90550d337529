import gzip
import json
import lzma
from datetime import UTC, datetime

import pytest

from engrain import InvalidInput
from engrain.evaluate.gold import read_gold

HISTORY = {
    "name": "ana",
    "messages": [{"id": 1, "role": "user", "content": "I live in Évora."}],
    "questions": [{"query": "Where?", "evidence": [1], "category": "home", "at": "2025-03-01"}],
}
LINE = json.dumps(HISTORY, ensure_ascii=False)


def read(tmp_path, data):
    path = tmp_path / "gold"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return list(read_gold(path))


@pytest.mark.parametrize(
    "data",
    [
        f"{LINE}\n{LINE}",
        f"\ufeff\r\n{LINE}\r\n\r\n{LINE}\r\n",
        f"{LINE}\n{LINE}\n".encode("utf-16"),
        lzma.compress(f"{LINE}\n{LINE}\n".encode()),
        gzip.compress(f"[{LINE}, {LINE}]".encode(), mtime=0),
        json.dumps([HISTORY, HISTORY], indent=2),
        json.dumps(HISTORY, indent=2) * 2,
    ],
    ids=["lines", "windows", "utf-16", "xz", "gzip", "list", "objects"],
)
def test_every_form_reads_alike(tmp_path, data):
    first, second = read(tmp_path, data)
    (question,) = first.questions
    assert first == second
    assert (first.name, first.messages[0].text) == ("ana", "I live in Évora.")
    assert (question.evidence, question.category, question.at) == ({"1"}, "home", datetime(2025, 3, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (f"{LINE}\n\n{LINE[:-1]}\n", "gold:3: Not JSON"),
        (f"[\n{LINE},\n7]", "gold:3: A history must be"),
        (f"{LINE}\n" + json.dumps(HISTORY | {"messages": [{"role": "user"}]}), "gold:2: Message 1: .*content"),
        (json.dumps(HISTORY | {"questions": [{"query": "Where?"}]}), "gold:1: Question 1: .*evidence"),
        (LINE.replace("2025-03-01", "March"), "gold:1: Question 1: .*not a time"),
        (lzma.compress(LINE.encode())[:-20], "Cannot read .*gold"),
        (b"\x89PNG\xff", "gold is not text"),
        (LINE.encode("cp1252"), "gold is not text in a known encoding.*UTF-8"),
    ],
    ids=["syntax", "shape", "message", "question", "date", "cut off", "binary", "code page"],
)
def test_errors_name_the_place(tmp_path, data, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        read(tmp_path, data)


def test_unknown_evidence_is_reported_and_not_counted(tmp_path):
    questions = [{"query": "Where?", "evidence": evidence} for evidence in (["1", "9"], ["8"], [])]
    (history,) = read(tmp_path, json.dumps(HISTORY | {"questions": questions}))
    partly, wholly, empty = history.problems
    assert [question.evidence for question in history.questions] == [{"1"}]
    assert "gold:1: Question 1: No message has the id '9'" in partly
    assert "'8'. The question was left out" in wholly
    assert "Question 3" in empty


def test_a_null_among_the_evidence_is_reported_too(tmp_path):
    (history,) = read(tmp_path, json.dumps(HISTORY | {"questions": [{"query": "Where?", "evidence": [None, 1]}]}))
    assert "No message has the id ''. Its other evidence was used" in history.problems[0]


def test_an_empty_file_has_no_history(tmp_path):
    assert read(tmp_path, b"") == []
