import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import ScriptedLLM

from engrain.errors import ModelError, ModelUnavailable
from engrain.models.chat import Chat, Usage
from engrain.models.protocols import Reply

FACTS = {
    "type": "object",
    "properties": {"facts": {"type": "array", "items": {"type": "string"}}},
    "required": ["facts"],
}


def ask(reply):
    return Chat(ScriptedLLM([reply])).json("Extract.", "I like tea.", FACTS)


@pytest.mark.parametrize(
    "reply",
    [
        '{"facts": ["tea"]}',
        'Re {trip}: {"facts": ["tea"]}',
        'Sure :-{ here:\n```json\n{\n  "facts": ["tea"]\n}\n```\nAnything else? {}',
        '<think>Perhaps {"facts": ["coffee"</think>{"facts": ["tea"]}',
        'Perhaps {"facts": ["coffee"\n</think>\n{"facts": ["tea"]}',
        'The form is {"facts": [...]}, so: {"facts": ["tea"]}',
        'A draft: {"facts": []}. My answer: {"facts": ["tea"]}',
        'I will open with {" as asked.\n{"facts": ["tea"]}',
    ],
)
def test_json_is_found_in_a_chatty_reply(reply):
    assert ask(reply) == {"facts": ["tea"]}


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(["}", '{"', "\\", "<think>", "\n</think>\n", "```"])), st.booleans())
def test_any_text_survives_inside_the_json(facts, escaped):
    assert ask(f"Re {{it}}: {json.dumps({'facts': facts}, ensure_ascii=escaped)} Bye.") == {"facts": facts}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("I found nothing.", "no JSON"),
        (" ", "empty"),
        ('<think>{"facts": ["draft"]}', "empty"),
        ('{"facts": ["tea", "cof', "cut off"),
        ('{"result": {"facts": ["tea"]}, "more": [', "cut off"),
        ('Like {"facts": []}. So: {"facts": ["tea", ', "cut off"),
        ('Like {"facts": []}. So: {"facts": ["tea",]}', "malformed"),
        ('Like {"facts": []}. So: {"facts": [1]}', "must be string"),
        ('{"facts": ["tea",]}', "malformed"),
        ('{"facts": [], "confidence": NaN}', "malformed"),
        pytest.param('{"facts": ' + "[" * 100_000 + "}", "malformed", id="deep"),
        ('{"facts": [1]}', r"facts\[0\] must be string"),
        ('{"other": 1}', "schema"),
        (Reply('{"facts": []}', truncated=True), "cut off"),
        (Reply("", refused=True), "refused"),
        (42, "must return text"),
        (KeyError("boom"), "KeyError"),
    ],
)
def test_a_bad_reply_is_an_error_that_names_the_cause(reply, cause):
    with pytest.raises(ModelError, match=cause):
        ask(reply)


def test_the_model_gets_the_schema_in_the_prompt_and_beside_it():
    model = ScriptedLLM([{"facts": []}])
    Chat(model).json("Extract.", "Hello.", FACTS, max_tokens=99)
    [call] = model.calls
    assert (call.prompt, call.schema, call.max_tokens) == ("Hello.", FACTS, 99)
    assert json.dumps(FACTS) in call.system


def test_text_drops_thinking_and_is_partial_only_on_request():
    chat = Chat(ScriptedLLM(default=Reply("<think>hm</think> Use the <think> tag", truncated=True)))
    assert chat.text("", "?", partial=True) == "Use the <think> tag"
    with pytest.raises(ModelError, match="cut off"):
        chat.text("", "?")


def test_failed_calls_are_counted_with_what_they_cost():
    usage = []
    chat = Chat(ScriptedLLM([Reply("yes", 5, 1), Reply("no", 6, 2), ConnectionError()]), on_usage=usage.append)
    chat.text("", "?")
    with pytest.raises(ModelError):
        chat.json("", "?", FACTS)
    with pytest.raises(ModelUnavailable):
        chat.text("", "?")
    assert usage == [Usage(1, 0, 5, 1), Usage(1, 1, 6, 2), Usage(1, 1, 0, 0)]


def test_threads_get_their_own_answers():
    usage = []
    chat = Chat(ScriptedLLM(default=lambda call: call.prompt), on_usage=usage.append)
    prompts = [str(number) for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda prompt: chat.text("", prompt), prompts)) == prompts
    assert len(usage) == 100
