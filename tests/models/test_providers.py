"""The real SDKs against a scripted server."""

import os
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from support.scripted_server import (
    Response,
    ScriptedServer,
    anthropic_reply,
    closed_port,
    ollama_reply,
    openai_reply,
)

from engrain.errors import ModelError, ModelUnavailable
from engrain.models import service
from engrain.models.chat import Chat, Usage
from engrain.models.resolve import resolve_embedder, resolve_llm

REPLIES = {"openai": openai_reply, "anthropic": anthropic_reply, "ollama": ollama_reply}
EMBEDDERS = ["openai", "ollama", "voyage"]
EVERY = [f"{name} llm" for name in REPLIES] + [f"{name} embedder" for name in EMBEDDERS]
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 1}},
    "required": ["n"],
    "additionalProperties": False,
}


@pytest.fixture(autouse=True)
def no_accounts(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "OLLAMA_", "VOYAGE_", "ENGRAIN_LLM", "ENGRAIN_EMBEDDER")):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, which take no time here."""
    waits = []
    monkeypatch.setattr(service, "time", SimpleNamespace(sleep=waits.append, monotonic=time.monotonic, time=time.time))
    return waits


@pytest.fixture
def server():
    with ScriptedServer(success) as server:
        yield server


def success(request):
    if "input" not in request.body:
        paths = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic", "/api/chat": "ollama"}
        return REPLIES[paths[request.path]]('{"n": 1}')
    vectors = [[len(text), 1.0] for text in request.body["input"]]
    if request.path == "/api/embed":
        return {"embeddings": vectors}
    assert request.path == "/v1/embeddings"
    data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return {"data": data[::-1], "usage": {"total_tokens": 1}}


def failure(status, message="no", headers=None):
    return Response({"error": {"message": message}, "detail": message}, status, headers or {})


def chat(provider, server, **options):
    return Chat(resolve_llm(f"{provider}:m@{server.url}/v1"), **options)


def use(model, url=None, timeout=30):
    """Makes one call, and checks its result."""
    provider, role = model.split()
    spec = f"{provider}:m@{url}/v1" if url else f"{provider}:m"
    if role == "llm":
        assert Chat(resolve_llm(spec, timeout=timeout)).json("Count.", "One.", SCHEMA) == {"n": 1}
    else:
        assert resolve_embedder(spec, timeout=timeout).embed(["a", "tea"]).tolist() == [[1, 1], [3, 1]]


@pytest.mark.parametrize("model", EVERY)
class TestEveryProvider:
    def test_passing_faults_are_retried(self, model, server, waits):
        server.script = [failure(429), failure(529 if "anthropic" in model else 503), success]
        use(model, server.url)
        assert len(server.requests) == 3
        assert 0 < waits[0] < waits[1] <= 1

    def test_a_connection_that_drops_mid_reply_is_retried(self, model, server):
        server.script = [lambda request: Response(success(request), cut=True), success]
        use(model, server.url)
        assert len(server.requests) == 2

    @pytest.mark.parametrize(
        ("response", "requests", "cure"),
        [
            (failure(429), 3, "later"),
            (failure(503), 3, "later"),
            (failure(429, "insufficient_quota"), 1, "billing"),
            (failure(401), 1, r"ENGRAIN_\w+_API_KEY"),
            (failure(404), 1, "model's name"),
        ],
    )
    def test_a_lasting_fault_makes_the_model_unavailable(self, model, server, response, requests, cure):
        server.script = [response]
        with pytest.raises(ModelUnavailable, match=cure):
            use(model, server.url)
        assert len(server.requests) == requests

    def test_a_silent_server_costs_one_timeout(self, model, server, waits):
        server.script = [Response(hang=True)]
        with pytest.raises(ModelUnavailable, match=r"within 0\.1 s"):
            use(model, server.url, timeout=0.1)
        assert waits == []

    def test_a_server_that_is_down_is_named(self, model):
        with closed_port() as url, pytest.raises(ModelUnavailable, match=f"{url}/v1 could not be reached"):
            use(model, url)

    @pytest.mark.parametrize(
        "response",
        [
            failure(400, "too long"),
            Response(b"<html>Sign in</html>", headers={"content-type": "text/html"}),
            Response(b'{"choices": [{"mess'),
            Response({}),
            Response({"choices": [], "content": None, "data": [], "embeddings": []}),
        ],
    )
    def test_one_bad_request_or_reply_is_a_plain_model_error(self, model, server, response):
        server.script = [response]
        with pytest.raises(ModelError) as raised:
            use(model, server.url)
        assert not isinstance(raised.value, ModelUnavailable)
        assert len(server.requests) == 1

    def test_a_url_in_the_spec_gets_none_of_the_providers_secrets(self, model, server, monkeypatch):
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{model.split()[0].upper()}_{name}", "real-secret")
        headers = "authorization: Bearer real-secret\nX-Api-Key: real-secret"
        monkeypatch.setenv(f"{model.split()[0].upper()}_CUSTOM_HEADERS", headers)
        use(model, server.url)
        assert "real-secret" not in repr(server.requests)

    def test_a_url_in_the_spec_gets_the_key_meant_for_it(self, model, server, monkeypatch):
        monkeypatch.setenv("ENGRAIN_LLM_API_KEY", "key-for-llm")
        monkeypatch.setenv("ENGRAIN_EMBEDDER_API_KEY", "key-for-embedder")
        server.script = [lambda request: failure(401, f"Bad {request.headers['authorization']}")]
        with pytest.raises(ModelUnavailable) as raised:
            use(model, server.url)
        assert server.requests[0].headers["authorization"] == f"Bearer key-for-{model.split()[1]}"
        assert "key-for" not in str(raised.value)


@pytest.mark.parametrize(
    ("provider", "variable", "path"),
    [("openai", "OPENAI_BASE_URL", "/v1"), ("anthropic", "ANTHROPIC_BASE_URL", ""), ("ollama", "OLLAMA_HOST", "")],
)
def test_the_sdks_own_variables_work(provider, variable, path, server, monkeypatch):
    monkeypatch.setenv(variable, server.url + path)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "real-secret")
    use(f"{provider} llm")
    assert server.requests[0].headers["authorization"] == "Bearer real-secret"


@pytest.mark.parametrize("model", ["openai llm", "anthropic llm", "voyage embedder"])
def test_a_missing_key_is_named(model, server, monkeypatch):
    monkeypatch.setenv(f"{model.split()[0].upper()}_BASE_URL", server.url)
    with pytest.raises(ModelUnavailable, match=f"Set {model.split()[0].upper()}_API_KEY"):
        use(model)


@pytest.mark.parametrize("model", ["openai llm", "anthropic llm", "voyage embedder"])
def test_the_server_may_set_the_pause_within_the_timeout(model, server, waits):
    server.script = [
        failure(429, headers={"retry-after-ms": "1500", "retry-after": "9"}),
        lambda request: failure(429, headers={"retry-after": formatdate(time.time() + 10, usegmt=True)}),
        success,
        failure(429, headers={"retry-after": "3600"}),
    ]
    use(model, server.url)
    with pytest.raises(ModelUnavailable, match="429"):
        use(model, server.url)
    assert waits == [1.5, pytest.approx(9, abs=3)]


def test_the_server_may_forbid_a_retry(server):
    server.script = [failure(500, headers={"x-should-retry": "false"}), success]
    with pytest.raises(ModelUnavailable):
        use("openai llm", server.url)


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("openai", openai_reply('{"n": 1}', "length"), "cut off"),
        ("openai", openai_reply(None, refusal="No."), "refused"),
        ("openai", openai_reply("", "content_filter"), "refused"),
        ("anthropic", anthropic_reply('{"n": 1}', "max_tokens"), "cut off"),
        ("anthropic", anthropic_reply("", "refusal"), "refused"),
        ("anthropic", anthropic_reply('{"n": 0}'), "schema"),
        ("ollama", ollama_reply('{"n": 1}', "length"), "cut off"),
    ],
)
def test_an_unusable_answer_is_an_error_and_its_tokens_count(provider, reply, cause, server):
    server.script, usage = [reply], []
    with pytest.raises(ModelError, match=cause):
        chat(provider, server, on_usage=usage.append).json("Count.", "One.", SCHEMA)
    assert usage == [Usage(1, 1, 11 * len(server.requests), 7 * len(server.requests))]


def test_each_api_gets_the_schema_and_the_limit_in_its_own_form(server):
    for provider in REPLIES:
        chat(provider, server).json("Count.", "One \ud83d.", SCHEMA, 50)
    chat("openai", server).json("Count.", "One.", {**SCHEMA, "required": []})
    openai, anthropic, ollama, lenient = (request.body for request in server.requests)
    assert openai["response_format"]["json_schema"] == {"name": "reply", "schema": SCHEMA, "strict": True}
    assert lenient["response_format"]["json_schema"]["strict"] is False
    assert "minimum" not in anthropic["output_config"]["format"]["schema"]["properties"]["n"]
    assert "temperature" not in anthropic
    assert ollama["format"] == SCHEMA
    assert openai["max_tokens"] == anthropic["max_tokens"] == ollama["options"]["num_predict"] == 50


def test_options_that_a_server_refuses_are_dropped_for_good(server):
    server.script = [
        failure(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        failure(400, "'temperature' does not support 0 with this model."),
        failure(400, "This response_format type is unavailable."),
        success,
    ]
    model = chat("openai", server)
    assert [model.json("Count.", "One.", SCHEMA) for _ in range(2)] == [{"n": 1}] * 2
    assert [set(request.body) for request in server.requests[3:]] == [
        {"model", "messages", "max_completion_tokens"}
    ] * 2


THINKING_PART = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
HIDDEN_USAGE = {"usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 21}}
NO_ROOM = "Could not finish the message because max_tokens or model output limit was reached."


def limits(server):
    return [request.body.get("max_tokens") or request.body["options"]["num_predict"] for request in server.requests]


@pytest.mark.parametrize(
    ("provider", "cut", "whole", "tokens"),
    [
        ("openai", openai_reply("", "length", reasoning="Hm"), openai_reply("Yes."), (22, 14)),
        ("openai", failure(400, NO_ROOM), openai_reply("Yes."), (11, 7)),
        ("openai", openai_reply("Ye", "length") | HIDDEN_USAGE, openai_reply("Yes."), (22, 17)),
        (
            "openai",
            openai_reply([THINKING_PART], "length"),
            openai_reply([THINKING_PART, {"type": "text", "text": "Yes."}]),
            (22, 14),
        ),
        ("ollama", ollama_reply("Okay, so", "length"), ollama_reply("Okay, so tea.\n</think>\n\nYes."), (22, 14)),
    ],
)
def test_a_model_that_thinks_gets_room_for_it(server, provider, cut, whole, tokens):
    server.script, usage = [cut, whole], []
    model = chat(provider, server, on_usage=usage.append)
    assert [model.text("Answer.", "Tea?", 10, partial=True) for _ in range(2)] == ["Yes."] * 2
    assert limits(server) == [10, 4106, 4106]
    assert usage[0] == Usage(1, 0, *tokens)


def test_a_model_that_only_runs_on_is_given_room_once(server):
    server.script = [ollama_reply("Yes, and", "length")]
    model = chat("ollama", server)
    assert [model.text("Answer.", "Tea?", 7, partial=True) for _ in range(2)] == ["Yes, and"] * 2
    assert limits(server) == [7, 4103, 7]


def test_an_empty_balance_at_anthropic_makes_the_model_unavailable(server):
    server.script = [failure(400, "Your credit balance is too low to access the Anthropic API.")]
    with pytest.raises(ModelUnavailable, match="billing"):
        use("anthropic llm", server.url)


def test_ollama_may_not_cut_a_prompt_and_is_noticed_if_it_does(server):
    server.script = [{**ollama_reply("Yes."), "prompt_eval_count": 2050}]
    model = chat("ollama", server)
    assert model.text("Answer.", "word " * 2000) == "Yes."
    with pytest.raises(ModelError, match="dropped part of the prompt"):
        model.text("Answer.", "word " * 5000, partial=True)
    assert server.requests[0].body["truncate"] is server.requests[0].body["shift"] is False


def test_ollama_is_asked_for_a_context_that_holds_the_prompt(server):
    model = chat("ollama", server)
    for prompt in ("short", "word " * 10_000, "short"):
        model.text("Answer.", prompt)
    assert [request.body["options"]["num_ctx"] for request in server.requests] == [8192, 32_768, 32_768]
    with pytest.raises(ModelError, match="too long"):
        model.text("Answer.", "word " * 100_000)
    server.script = [{**ollama_reply("Yes."), "prompt_eval_count": 32_768}]
    with pytest.raises(ModelError, match="larger context"):
        model.text("Answer.", "short")


@pytest.mark.parametrize(
    ("provider", "most_texts", "most_bytes"),
    [("openai", 2048, 300_000), ("ollama", 64, 64_000), ("voyage", 128, 120_000)],
)
def test_batches_keep_to_the_limits_and_vectors_to_their_order(provider, most_texts, most_bytes, server):
    texts = ["x" * (1 + number % 7) for number in range(most_texts + 1)] + ["é" * 4000] * 40
    vectors = resolve_embedder(f"{provider}:m@{server.url}/v1").embed(texts)
    assert vectors[:, 0].tolist() == [len(text) for text in texts]
    batches = [request.body["input"] for request in server.requests]
    assert max(map(len, batches)) == most_texts
    assert max(len("".join(batch).encode()) for batch in batches) <= most_bytes


def test_texts_that_a_provider_would_refuse_are_made_acceptable(server):
    resolve_embedder(f"openai:m@{server.url}/v1").embed(["", "a\ud83d", "é" * 50_000])
    assert server.requests[0].body["input"] == [" ", "a?", "é" * 4095]


def test_voyage_is_told_which_text_is_a_query(server):
    embedder = resolve_embedder(f"voyage:m@{server.url}/v1")
    embedder.embed(["tea"])
    assert embedder.embed_query("tea?").tolist() == [4, 1]
    assert [request.body["input_type"] for request in server.requests] == ["document", "query"]
