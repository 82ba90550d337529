import subprocess
import sys

import pytest
from support.fakes import HashEmbedder

from engrain.errors import InvalidInput, MissingExtra, ModelError
from engrain.models.resolve import resolve_embedder, resolve_llm, resolve_reranker

NAMES = {
    "default": "onnx:Xenova/all-MiniLM-L6-v2",
    "multilingual": "onnx:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "onnx:owner/model": "onnx:owner/model",
    "sentence-transformers:owner/model": "sentence-transformers:owner/model",
    "openai:small@https://models.example/v1": "openai:small",
    "openai:@cf/baai/bge@2": "openai:@cf/baai/bge@2",
    "ollama:nomic-embed-text:v1.5": "ollama:nomic-embed-text:v1.5",
    "voyage:voyage-4": "voyage:voyage-4",
}


@pytest.mark.parametrize("spec", NAMES)
def test_a_spec_names_its_vector_space(spec):
    assert resolve_embedder(spec).name == NAMES[spec]


def test_none_means_no_model():
    assert [resolve_embedder("none"), resolve_reranker(None), resolve_llm(None), resolve_llm("none")] == [None] * 4


def test_resolving_imports_no_sdk_and_no_runtime():
    script = f"""
import sys
from engrain.models.resolve import *
[resolve_embedder(spec).name for spec in {list(NAMES)}]
resolve_reranker("default"), resolve_llm("openai:m"), resolve_llm("anthropic:m"), resolve_llm("ollama:m")
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    heavy = {"anthropic", "huggingface_hub", "ollama", "onnxruntime", "openai", "tokenizers", "torch", "voyageai"}
    assert "engrain.models.openai" in loaded
    assert not loaded & heavy


async def asynchronous(system, prompt):
    return ""


@pytest.mark.parametrize(
    ("resolve", "spec", "cure"),
    [
        (resolve_embedder, "", '"default"'),
        (resolve_embedder, "defualt", '"default"'),
        (resolve_embedder, "anthropic:claude", "voyage:MODEL"),
        (resolve_embedder, "onnx:./missing/folder", "no folder"),
        (resolve_embedder, "~nobody-at-all/model", "folder that exists"),
        (resolve_embedder, None, r"embed\(texts\)"),
        (resolve_embedder, 3, r"embed\(texts\)"),
        (resolve_embedder, HashEmbedder, "instance"),
        (resolve_reranker, True, r"score\(query, texts\)"),
        (resolve_llm, "gpt-5", "openai:MODEL"),
        (resolve_llm, "openai:", "openai:MODEL"),
        (resolve_llm, "openai:http://models.example/v1", "MODEL@http"),
        (resolve_llm, "openai:m@localhost:8080/v1", "MODEL@http"),
        (resolve_llm, "openai:m@http://models.example:port", "MODEL@http"),
        (resolve_llm, "openai:m@http://ana:hunter2@models.example", "ENGRAIN_LLM_API_KEY"),
        (resolve_llm, "opneai:m@http://ana:hunter2@models.example", "openai:MODEL"),
        (resolve_llm, lambda prompt: "", r"complete\(system, prompt\)"),
        (resolve_llm, asynchronous, "async"),
    ],
)
def test_a_bad_spec_is_refused_with_the_cure(resolve, spec, cure):
    with pytest.raises(InvalidInput, match=cure) as raised:
        resolve(spec)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "5"])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(InvalidInput, match="timeout"):
        resolve_llm("openai:m", timeout=timeout)


@pytest.mark.parametrize(
    ("provider", "module", "extra"),
    [
        ("openai", "openai", "openai"),
        ("ollama", "ollama", "ollama"),
        ("voyage", "voyageai", "voyage"),
        ("sentence-transformers", "sentence_transformers", "transformers"),
    ],
)
def test_a_missing_sdk_names_its_extra(provider, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=rf"pip install .*\[{extra}\]"):
        resolve_embedder(f"{provider}:m").embed(["tea"])


class Unnamed:
    def embed(self, texts):
        return ([len(text), 1] for text in texts)

    def embed_query(self, text):
        return [0, 9]


def lengths(texts):
    return [[len(text), 1] for text in texts]


@pytest.mark.parametrize(("own", "name", "query"), [(Unnamed(), "Unnamed", [0, 9]), (lengths, "lengths", [3, 1])])
def test_an_embedder_without_a_name_is_named_after_its_class_or_function(own, name, query):
    embedder = resolve_embedder(own)
    assert embedder.name == f"custom:{name}"
    assert embedder.embed(["tea", "milk"]).tolist() == [[3, 1], [4, 1]]
    assert embedder.embed_query("tea").tolist() == query


def test_an_embedder_keeps_its_own_name():
    assert resolve_embedder(HashEmbedder(8, "mine")).name == "mine"


@pytest.mark.parametrize("rows", [None, [1, 2], [[1, 2]], [[1], [1, 2]], [[], []], [[1], [float("nan")]], "ab"])
def test_unusable_vectors_are_an_error(rows):
    with pytest.raises(ModelError, match="one vector"):
        resolve_embedder(lambda texts: rows).embed(["tea", "milk"])


def test_an_own_reranker_is_checked():
    reranker = resolve_reranker(lambda query, texts: [text.count(query) for text in texts[:2]])
    assert reranker.score("a", ["banana", "kiwi"]) == [3, 0]
    with pytest.raises(ModelError, match="each of 3"):
        reranker.score("a", ["banana", "kiwi", "fig"])


@pytest.mark.parametrize(
    ("own", "answer"),
    [
        (lambda system, prompt: system + prompt, "sp"),
        (lambda system, prompt, max_tokens: str(max_tokens), "5"),
        (lambda system, prompt, **options: " ".join(options), "schema max_tokens"),
    ],
)
def test_a_chat_function_gets_the_options_it_names(own, answer):
    assert resolve_llm(own).complete("s", "p", max_tokens=5) == answer
