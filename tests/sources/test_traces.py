import csv
import gzip
import html
import io
import json

import pytest
from support import chats

from engrain.sources.files import traces
from engrain.sources.files.traces import may_hold

SAID = 'Zoë\'s "door" code:\n4711, as in 東京 & Porto'


def as_csv(text):
    csv.writer(written := io.StringIO()).writerow([1, text])
    return written.getvalue().encode()


FORMS = {
    "json": lambda text: json.dumps({"content": text}).encode(),
    "csv": as_csv,
    "html": lambda text: f"<p>{html.escape(text)}</p>".encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: chats.zipped({"a.png": b"\x89PNG\0\0\0", "b.zip": chats.zipped({"c.json": json.dumps(text)})}),
    "across pieces": lambda text: (" " * (2**18 - 12) + text).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_words_are_found_however_they_were_written(save, form):
    file = save(FORMS[form](SAID))
    for erased in (SAID, "4711", "code: [REDACTED: a long reason for it] as in 東京"):
        assert may_hold(file, ["Something else", erased])
    assert not may_hold(file, ["The door code is 9999", "", "Porto code"])


def test_what_cannot_be_searched_may_hold_anything(save, monkeypatch):
    for content in (b"%PDF-1.7\n\0\x9c", chats.zipped({"a.txt": "Tea " * 500})[:60]):
        assert may_hold(save(content), ["4711"])
    monkeypatch.setattr(traces, "MAX_SEARCHED_BYTES", 10)
    assert may_hold(save("More than ten bytes"), ["4711"])
