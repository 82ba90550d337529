import importlib.util
import json
import sys

import pytest
from support.scripted_server import Response, ScriptedServer

from engrain.evaluate.gold import read_gold

TURN = {"speaker": "Ana", "dia_id": "D1:1", "text": "Look!", "blip_caption": "a grey cat"}
SAMPLE = {
    "sample_id": "conv-1",
    "conversation": {"speaker_a": "Ana", "session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": [TURN]},
    "qa": [
        {"question": "Which pet?", "answer": "A cat", "evidence": ["D1:1; D9:9"], "category": 4},
        {"question": "Which car?", "evidence": ["D1:1"], "category": 5},
    ],
}


@pytest.fixture
def make(request, tmp_path, monkeypatch):
    """Makes the LoCoMo set, from a stand-in for its repository."""
    spec = importlib.util.spec_from_file_location("make_data", request.config.rootpath / "benchmarks/make_data.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "sources"), str(tmp_path / "data"), "--sets", "locomo"])

    def run(origin):
        script.ORIGINS = {"locomo": origin.url}
        script.main()
        return list(read_gold(tmp_path / "data/gold/locomo.jsonl.xz"))

    return run


def test_a_set_is_downloaded_once_and_becomes_a_gold_set(make):
    with ScriptedServer(Response(json.dumps([SAMPLE]).encode())) as origin:
        (history,) = make(origin)
        assert make(origin) == [history]
    assert [request.path for request in origin.requests] == ["/data/locomo10.json"]
    assert [(message.text, message.at.hour) for message in history.messages] == [("Look! [photo: a grey cat]", 13)]
    assert [(question.query, question.evidence) for question in history.questions] == [("Which pet?", {"D1:1"})]


def test_a_download_that_is_cut_off_is_reported_and_tried_again(make):
    whole = json.dumps([SAMPLE]).encode()
    with ScriptedServer(Response(whole, cut=True), Response(whole)) as origin:
        with pytest.raises(SystemExit, match=r"Cannot download .* Save it as .*locomo10\.json"):
            make(origin)
        assert len(make(origin)) == 1
