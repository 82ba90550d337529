"""Both chat protocols against a real server. The model is tiny, so little is asked of its answers."""

import pytest

from engrain.errors import ModelError
from engrain.models.chat import Chat
from engrain.models.resolve import resolve_llm

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "enum": ["Paris", "Lisbon"]}},
    "required": ["city"],
    "additionalProperties": False,
}


@pytest.fixture(params=["openai", "anthropic"])
def model(request, llama_url):
    return resolve_llm(f"{request.param}:smollm@{llama_url}/v1", timeout=120)


def test_text_comes_back_with_its_token_counts(model):
    usage = []
    chat = Chat(model, on_usage=usage.append)
    assert "Paris" in chat.text("Be brief.", "What is the capital of France?", 16, partial=True)
    assert usage[0].input_tokens > 10
    assert 0 < usage[0].output_tokens <= 16


@pytest.mark.parametrize("model", ["openai"], indirect=True)
def test_json_fits_the_schema(model):
    answer = Chat(model).json("Name the city.", "I live in Lisbon.", CITY, 60)
    assert answer in ({"city": "Paris"}, {"city": "Lisbon"})


@pytest.mark.parametrize("model", ["anthropic"], indirect=True)
def test_a_schema_that_the_server_ignores_is_still_enforced(model):
    usage = []
    with pytest.raises(ModelError, match="reply"):
        Chat(model, on_usage=usage.append).json("Name the city.", "Write a poem.", {**CITY, "minProperties": 2}, 20)
    assert usage[0].output_tokens > 0


def test_a_reply_that_reaches_the_limit_is_an_error(model):
    with pytest.raises(ModelError, match="cut off"):
        Chat(model).text("Be thorough.", "Tell a long story.", 3)


def test_a_prompt_beyond_the_context_is_refused_and_not_cut(model):
    with pytest.raises(ModelError, match="context"):
        Chat(model).text("Be brief.", "word " * 6000, 3)
