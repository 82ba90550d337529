import json
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.chats import WRITERS, messages, said, texts

from engrain import InvalidInput
from engrain.decoding import decoded
from engrain.sources.formats import json_stream

quick = settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
every_format = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)

speech = st.text("ab é语🙂\"',;:\\{}[]|\t\n", max_size=20).map(lambda middle: f"a{middle}z")
dialogues = st.lists(speech, min_size=1, max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "x"]), inner),
    max_leaves=5,
)
DIALOGUE = ["one", "two", "three"]


def in_pieces(whole, size):
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@every_format
@quick
@given(dialogue=dialogues)
def test_what_is_written_is_read_back(store, save, write, dialogue):
    store.erase_scope()
    assert store.ingest(save(write(dialogue))).problems == ()
    found = [{"role": one.role, "content": one.text, "at": one.at.isoformat()} for one in said(store)]
    assert found == messages(dialogue)


@every_format
@quick
@given(data=st.data())
def test_damage_never_crashes_and_a_second_import_adds_nothing(store, save, write, data):
    store.erase_scope()
    whole = write(DIALOGUE).encode()
    start = data.draw(st.integers(0, len(whole)))
    path = save(whole[:start] + data.draw(st.binary(max_size=4)) + whole[start + data.draw(st.integers(0, 400)) :])
    with suppress(InvalidInput):
        assert store.ingest(path, dry_run=True).added == store.ingest(path).added
        assert store.ingest(path).added == 0


@pytest.mark.parametrize("form", ["lines", "array", "chatgpt", "claude.ai", "claude-code", "codex", "pi"])
@quick
@given(data=st.data(), value=values)
def test_a_value_of_any_type_may_stand_anywhere(store, save, form, data, value):
    store.erase_scope()
    lines = [json.loads(line) for line in WRITERS[form](DIALOGUE).splitlines()]
    holder, key = data.draw(st.sampled_from(list(slots(lines))))
    holder[key] = value
    try:
        added = store.ingest(save(lines)).added
    except InvalidInput:
        added = 0
    assert added == len(texts(store))


@settings(quick, max_examples=100)
@given(
    items=st.lists(st.fixed_dictionaries({"v": values, "long": st.integers(0, 1500).map("x".__mul__)}), min_size=1),
    size=st.integers(1, 2000),
    layout=st.sampled_from(["lines", "array", "object"]),
    indent=st.sampled_from([None, 0, 2]),
)
def test_json_reads_the_same_wherever_its_pieces_end(items, size, layout, indent):
    document = {"lines": items, "array": [items], "object": [{"messages": items, "after": 1}]}[layout]
    text = "\n".join(json.dumps(value, indent=indent) for value in document)
    with patch.object(json_stream, "_HELD", 1200):
        found = [entry.value for entry in json_stream.entries(iter(in_pieces(text, size)))]
    # An object that fits on a short line comes whole; any other, item by item.
    assert [item for value in found for item in value.get("messages", [value])] == items


@quick
@given(text=speech, size=st.integers(1, 5), encoding=st.sampled_from(["utf-8-sig", "utf-16", "utf-32"]))
def test_text_decodes_the_same_wherever_its_chunks_end(text, size, encoding):
    assert "".join(decoded(in_pieces(text.replace("\n", "\r\n").encode(encoding), size), encoding)) == text
